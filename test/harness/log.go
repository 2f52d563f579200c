package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
)

// A passKey names an object as the provider's log does.
type passKey struct{ controller, namespace, name string }

// An activity is what the log has shown of one object.
type activity struct {
	// passes counts the reconciles that have begun.
	passes int
	// polls counts the passes that looked at the object, and the poller's looks in their place.
	polls int
	// plannedVersion is the object's resourceVersion in the last pass that got through the engine
	// with nothing to send to GKE.
	plannedVersion string
}

// A providerLog collects the output of all providers of a suite.
type providerLog struct {
	mu      sync.Mutex
	lines   []string
	objects map[passKey]activity
}

// writer returns the output of one provider, so that partial lines do not mix.
func (l *providerLog) writer() io.Writer { return &lineWriter{log: l} }

type lineWriter struct {
	log     *providerLog
	partial []byte
}

func (w *lineWriter) Write(b []byte) (int, error) {
	w.log.mu.Lock()
	defer w.log.mu.Unlock()
	w.partial = append(w.partial, b...)
	for {
		line, rest, complete := bytes.Cut(w.partial, []byte("\n"))
		if !complete {
			return len(b), nil
		}
		w.log.add(line)
		w.partial = rest
	}
}

// add notes what a line shows of an object. It keeps the line, unless it only marks a pass or a poll.
func (l *providerLog) add(line []byte) {
	var entry struct {
		Msg, Controller, Version string
		Request                  struct{ Namespace, Name string }
	}
	_ = json.Unmarshal(line, &entry) // A line that is not JSON, such as a panic's, is kept like any other.
	key := passKey{entry.Controller, entry.Request.Namespace, entry.Request.Name}
	seen, keep := l.objects[key], true

	// "Unchanged" is the poller's message. The others are crossplane-runtime's.
	switch entry.Msg {
	case "Reconciling":
		seen.passes++
		seen.polls++
		keep = false
	case "Unchanged":
		seen.polls++
		keep = false
	case "Cannot get managed resource":
		// That pass looked at nothing. Many come in a burst while the cache is behind a write.
		seen.polls--
	case "External resource is up to date":
		seen.plannedVersion = entry.Version
	}
	l.objects[key] = seen
	if keep {
		l.lines = append(l.lines, string(line))
	}
}

func (l *providerLog) activityOf(key passKey) activity {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.objects[key]
}

func (l *providerLog) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clip(l.lines)
}

func (l *providerLog) faults() error {
	const context = 60
	lines := l.all()
	for i, line := range lines {
		if strings.Contains(line, "WARNING: DATA RACE") || strings.Contains(line, "Observed a panic") {
			return fmt.Errorf("the provider logged:\n%s", strings.Join(lines[i:min(i+context, len(lines))], "\n"))
		}
	}
	return nil
}

// Log returns what the provider has logged since the test began, about any
// test's objects, at debug level and as one JSON object to a line.
func (e *Env) Log() string { return strings.Join(e.suite.log.all()[e.firstLine:], "\n") }
