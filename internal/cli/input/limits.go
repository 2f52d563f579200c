package input

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// The limits on input. docs/reference/cli.md states them.
const (
	// MaxFileSize is the most bytes in one file, or on standard input.
	MaxFileSize = 32 << 20
	// MaxTotalSize is the most bytes in all files together.
	MaxTotalSize = 128 << 20
	// MaxAliasSize is the most bytes that aliases may stand for, in all files together.
	MaxAliasSize = 8 << 20

	// MaxDocumentMarks is the most marks in one document.
	MaxDocumentMarks = 500_000
	// MaxTotalMarks is the most marks in all files together.
	MaxTotalMarks = 4_000_000

	// MaxObjects is the most objects of the provider's kinds.
	MaxObjects = 20_000
	// MaxObjectValues is the most values in one such object. Status is not read.
	MaxObjectValues = 10_000
	// MaxTotalValues is the most values in all of them.
	MaxTotalValues = 600_000

	// MaxBuildMarks is the most marks in the files of one kustomization. Kustomize holds them all in memory.
	MaxBuildMarks = 250_000
	// MaxBuildDocuments is the most documents in those files. Kustomize's time grows with their square.
	MaxBuildDocuments = 1500
	// MaxBuildKeys is the most keys in one map of those files. Kustomize compares each key with every other.
	MaxBuildKeys = 5000

	// MaxProblems is how many problems are reported before the search for more ends.
	MaxProblems = 1000
)

// marks are the characters of which YAML and JSON need one for every value or pair of key and value.
// The parser takes some 200 bytes for a value however short it is, so it is these, and not the size
// of a document, that tell beforehand how much memory and time it needs.
const marks = ",:-?[{"

func countMarks(data []byte) int {
	count := 0
	for _, mark := range []byte(marks) {
		count += bytes.Count(data, []byte{mark})
	}
	return count
}

// usage is how much of each total limit the input has used.
type usage struct {
	size, aliased, marks, values int
	// refusal names the limit that was passed. Nothing is read after that.
	refusal *Error
}

func (l *loader) stopped() bool { return l.usage.refusal != nil }

// stop ends all reading, at a line of the file that is being read.
func (l *loader) stop(line int, format string, args ...any) {
	if !l.stopped() {
		l.usage.refusal = &Error{File: l.file, Line: line, Message: fmt.Sprintf(format, args...)}
	}
}

func (l *loader) fileFits(data []byte) bool {
	l.usage.size += len(data)
	l.usage.marks += countMarks(data)
	switch {
	case len(data) > MaxFileSize:
		l.stop(0, "larger than the limit of %d MiB for one file; split it", MaxFileSize>>20)
	case l.usage.size > MaxTotalSize:
		l.stop(0, "with this file the input is larger than the limit of %d MiB; name fewer files", MaxTotalSize>>20)
	case l.usage.marks > MaxTotalMarks:
		l.stop(0, "with this file the input has too many values, past the limit of %d of the characters %s; give less at a time", MaxTotalMarks, marks)
	}
	return !l.stopped()
}

func (l *loader) documentFits(d document) bool {
	if countMarks(d.data) > MaxDocumentMarks {
		l.stop(d.before+1, "this document has too many values, past the limit of %d of the characters %s; split it with ---", MaxDocumentMarks, marks)
	}
	return !l.stopped()
}

// nodeSize is what a value counts for besides its text.
const nodeSize = 16

// aliasesFit measures what the aliases below root stand for, without expanding them.
func (l *loader) aliasesFit(root *yaml.Node) bool {
	sizes := map[*yaml.Node]int{}
	var measure func(*yaml.Node) int
	measure = func(n *yaml.Node) int {
		if l.stopped() {
			return 0
		}
		if n.Kind == yaml.AliasNode {
			size, complete := sizes[n.Alias]
			l.usage.aliased += size
			if !complete {
				l.stop(n.Line, "the alias *%s is inside its own anchor", n.Value)
			}
			if l.usage.aliased > MaxAliasSize {
				l.stop(n.Line, "aliases stand for more than the limit of %d MiB", MaxAliasSize>>20)
			}
			return size
		}
		size := nodeSize + len(n.Value)
		for _, child := range n.Content {
			size += measure(child)
		}
		if n.Anchor != "" {
			sizes[n] = size
		}
		return size
	}
	measure(root)
	return !l.stopped()
}
