package input

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/providergke/provider-gke/internal/cli/text"
)

// An Error is a reason why a file, or an object in it, cannot be used.
type Error struct {
	File string
	// Line is 0 if the cause is not on one line.
	Line    int
	Message string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return text.Line(e.File + ": " + e.Message)
	}
	return text.Line(fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message))
}

// Errors is all that Read found wrong.
type Errors []*Error

func (es Errors) Error() string {
	lines := make([]string, len(es))
	for i, e := range es {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

func (l *loader) unreadable(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	l.failAt(Place{File: path}, "%v", err)
}

// fail reports a line of the file that is being read. A line of kustomize's output
// would mean nothing to the reader, so the start of the source stands in for it.
func (l *loader) fail(line int, format string, args ...any) {
	if l.build != nil {
		line = 0
	}
	l.failAt(Place{File: l.file, Line: line}, format, args...)
}

func (l *loader) failAt(at Place, format string, args ...any) {
	if l.stopped() {
		return
	}
	l.errs = append(l.errs, &Error{File: at.File, Line: at.Line, Message: fmt.Sprintf(format, args...)})
	if len(l.errs) >= MaxProblems {
		l.stop(at.Line, "stopped after %d problems; correct those first", MaxProblems)
	}
}
