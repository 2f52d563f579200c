package harness

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/localstack"
)

const (
	firstCheckAfter = 20 * time.Millisecond
	checkAtLeast    = 250 * time.Millisecond
	// rereadAtLeast bounds how late a wait sees a write that was not the provider's.
	rereadAtLeast = time.Second
)

// Eventually calls check until it returns nil. If time runs out, or the
// provider crashes, the test fails with the last error.
func (e *Env) Eventually(check func() error) {
	e.t.Helper()
	deadline := time.Now().Add(waitLimit)
	for pause := firstCheckAfter; ; pause = min(pause*3/2, checkAtLeast) {
		err := check()
		if err == nil {
			return
		}
		e.Must(e.suite.provider.crashed())
		if time.Now().After(deadline) {
			e.t.Fatalf("after %s: %v", waitLimit, err)
		}
		time.Sleep(pause)
	}
}

// WaitUntil waits until holds returns true. what says what that means.
func (e *Env) WaitUntil(what string, holds func() bool) {
	e.t.Helper()
	e.Eventually(func() error {
		if !holds() {
			return errors.New("still waiting until " + what)
		}
		return nil
	})
}

// A rereader reads an object over and over for one wait. It spares the API server, which is
// what limits the tests' speed, by repeating its last reading until the provider writes the object.
type rereader struct {
	object *Object
	last   Snapshot
	// readAt is zero unless the last reading succeeded.
	readAt time.Time
	// requestsBefore is how many requests the provider had made by then.
	requestsBefore int
}

func (r *rereader) read() (Snapshot, error) {
	requests := r.object.env.suite.proxy.Requests()
	written := func(request localstack.KubeRequest) bool { return request.IsWrite() && request.Name == r.object.Name }
	if time.Since(r.readAt) < rereadAtLeast && !slices.ContainsFunc(requests[r.requestsBefore:], written) {
		return r.last, nil
	}
	s, err := r.object.TryGet()
	if err != nil {
		r.readAt = time.Time{}
		return s, err
	}
	r.last, r.readAt, r.requestsBefore = s, time.Now(), len(requests)
	return s, nil
}

// Eventually reads the object until check returns nil, and returns that reading.
func (o *Object) Eventually(check func(Snapshot) error) Snapshot {
	o.env.t.Helper()
	var s Snapshot
	r := rereader{object: o}
	o.env.Eventually(func() (err error) {
		s, err = r.read()
		if err == nil {
			err = check(s)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", o, err)
		}
		return nil
	})
	return s
}

// WaitFor waits until the object has all the conditions at once, at its current generation.
func (o *Object) WaitFor(conditions ...Cond) Snapshot {
	o.env.t.Helper()
	return o.Eventually(func(s Snapshot) error { return s.Meets(conditions...) })
}

// WaitValue waits for the value at a path; see Doc.Is.
func (o *Object) WaitValue(path, want string) Snapshot {
	o.env.t.Helper()
	return o.Eventually(func(s Snapshot) error { return s.Is(path, o.env.Expand(want)) })
}

// WaitSettled waits until the current spec has reached GKE: Ready, Synced, not
// drifted, and no operation running. After a change made in GKE, first wait
// for a sign that it was seen, as the status is settled until then.
func (o *Object) WaitSettled() Snapshot {
	o.env.t.Helper()
	return o.Eventually(func(s Snapshot) error {
		return errors.Join(s.Meets(Ready, Synced, InSync), s.Is("status.operation", "null"))
	})
}
