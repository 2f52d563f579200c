// Package journal holds what an object remembers between passes, in the formats
// that its annotations store. Every later release must read them.
package journal

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// Names of the calls that create and delete an object's resource.
const (
	CallCreate = "create"
	CallDelete = "delete"
	// CallDeleteMember deletes either pool of a replacement.
	CallDeleteMember = "replace-delete"
)

// A Journal is what must outlive the process between two passes: the write in
// flight, and the writes that went wrong. A quiet object has none.
type Journal struct {
	Write *Write `json:"write,omitempty"`
	Roll  *Roll  `json:"roll,omitempty"`
	// Calls are keyed by call name.
	Calls map[string]CallHistory `json:"setbacks,omitempty"`
	// FirstPool is an instance group of the pool that a Cluster was born with.
	FirstPool string `json:"firstPool,omitempty"`
	// AutoscalerStopped is set once a replacement turns the old pool's autoscaler off.
	AutoscalerStopped bool `json:"autoscalerStopped,omitempty"`
	// Autoscaler is what to give back. An earlier release did not record it.
	Autoscaler *Autoscaler `json:"autoscaler,omitempty"`
	// Draining is the member whose deletion GKE has begun. There is no way back for it.
	Draining string `json:"draining,omitempty"`
	// Replacing is the roll-out slot that a replacement keeps between its steps.
	Replacing *shared.SlotRequest `json:"replacing,omitempty"`
	// FailedChanges are the IDs of changes that were tried under a RolloutPolicy and
	// have yet to work. They are stored along with the end of the operation, so that
	// nobody can see the slot free and not the failure.
	FailedChanges []string `json:"failedChanges,omitempty"`
	// Spec is a hash of what the object asked for at Generation.
	Spec       string `json:"spec,omitempty"`
	Generation int64  `json:"generation,omitempty"`
}

// An Autoscaler is a pool's autoscaling, in GKE's JSON, from before we stopped it.
type Autoscaler struct {
	Pool   string     `json:"pool"`
	Limits fields.Doc `json:"limits"`
}

// A Write is stored before its request is sent, so that a request whose reply
// we never saw is read back instead of repeated.
type Write struct {
	Calls  []string      `json:"calls"`
	Method fields.Method `json:"method"`
	Pool   string        `json:"pool,omitempty"`
	Fields []string      `json:"fields,omitempty"`
	// Generation is that of the spec which asked for the write.
	Generation int64     `json:"generation"`
	Etag       string    `json:"etag,omitempty"`
	Nodes      int64     `json:"nodes,omitempty"`
	Rolls      bool      `json:"rolls,omitempty"`
	At         time.Time `json:"at"`
	// Slot is what the write has leave for, if a RolloutPolicy governs it.
	Slot *shared.SlotRequest `json:"slot,omitempty"`
	// Roll becomes the journal's once GKE has taken the request.
	Roll *Roll `json:"roll,omitempty"`
	// Operation is empty until GKE has answered.
	Operation string `json:"operation,omitempty"`
	// Guessed means that Operation was found by looking, and may not be ours.
	Guessed bool `json:"guessed,omitempty"`
	// Answer is what came back in place of an operation, such as a 500.
	Answer string `json:"answer,omitempty"`
}

// MayBe reports whether an operation could be the one that the write started.
func (w *Write) MayBe(op *gke.Operation) bool {
	kind := func(word string) bool {
		return strings.HasPrefix(op.Type, strings.ToUpper(word)) == strings.HasSuffix(string(w.Method), "."+word)
	}
	return op.Pool == w.Pool && kind("create") && kind("delete") && (!op.Done || !op.Started.Before(w.At))
}

// Parse reads the journal annotation. None is an empty Journal.
func Parse(text string) (Journal, error) {
	var j Journal
	if err := decodeVersioned(text, &j); err != nil {
		return Journal{}, err
	}
	return j.rollOfRelease(), nil
}

// String returns the annotation's text, or "" if there is nothing to keep.
func (j Journal) String() string {
	if j.Settled() {
		if j.FirstPool == "" && !j.AutoscalerStopped && j.Draining == "" && j.Replacing == nil && len(j.FailedChanges) == 0 {
			return ""
		}
		j.Spec, j.Generation = "", 0
	}
	return encode(struct {
		Version int `json:"v"`
		Journal
	}{formatVersion, j})
}

// Settled reports whether every write is over and has had its effect.
func (j Journal) Settled() bool { return j.Write == nil && j.Roll == nil && len(j.Calls) == 0 }

// Disrupting returns what the write in flight takes out, or nil. One that went
// without a slot counts too: a rollback, or one that is older than its policy.
func (j Journal) Disrupting() *shared.SlotRequest {
	switch w := j.Write; {
	case w == nil:
	case w.Slot != nil:
		return w.Slot
	case w.Nodes > 0, w.Rolls, w.Method == fields.RollbackNodePool, slices.Contains(w.Fields, "minMasterVersion"):
		return &shared.SlotRequest{Nodes: w.Nodes}
	}
	return nil
}

// MayHaveCreated reports whether a resource may exist that reads do not show yet.
func (j Journal) MayHaveCreated() bool {
	return j.Write != nil || j.Calls[CallCreate].Result == Succeeded
}

// DeletionBegun reports whether GKE has taken, or may have taken, the request to delete the
// object's resource. No other object can take the resource over after that.
func (j Journal) DeletionBegun() bool {
	return (j.Write != nil && slices.Contains(j.Write.Calls, CallDelete)) || j.Calls[CallDelete].Result == Succeeded
}

// Succeeded reports whether a write that is over did what it asked.
func (j Journal) Succeeded(w *Write) bool {
	return !slices.ContainsFunc(w.Calls, func(call string) bool {
		h, kept := j.Calls[call]
		return kept && h.Result != Succeeded
	})
}

// First returns the first call, by name, whose history matches, or "".
func (j Journal) First(match func(CallHistory) bool) (string, CallHistory) {
	for _, call := range slices.Sorted(maps.Keys(j.Calls)) {
		if match(j.Calls[call]) {
			return call, j.Calls[call]
		}
	}
	return "", CallHistory{}
}

// Keep drops the histories that are over.
func (j Journal) Keep(live func(call string, h CallHistory) bool) Journal {
	j.Calls = maps.Clone(j.Calls)
	maps.DeleteFunc(j.Calls, func(call string, h CallHistory) bool { return !live(call, h) })
	return j
}

// Begin notes that a write is about to be sent.
func (j Journal) Begin(w Write) Journal {
	w.At = instant(w.At)
	j.Write = &w
	return j
}

// Follow notes the operation that carries out the write.
func (j Journal) Follow(operation string, guessed bool) Journal {
	w := *j.Write
	w.Operation, w.Guessed, w.Answer = operation, guessed, ""
	if slices.Contains(w.Calls, CallDeleteMember) {
		j.Draining = w.Pool
	}
	if w.Roll != nil {
		r := *w.Roll
		r.Operation, r.StartedAt = operation, w.At
		j.Roll, w.Roll = &r, nil
	}
	return j.Begin(w)
}

// At moves the journal to an object's present generation. A replace or a restore
// changes that number without being an edit, and must release no brake.
func (j Journal) At(generation int64, spec string, restored bool) Journal {
	move := func(g int64) int64 {
		switch {
		case j.Spec == spec && g == j.Generation:
			return generation
		case restored && j.Spec != "":
			return 0
		}
		return g
	}
	next := j.each(func(h *CallHistory) { h.Generation = move(h.Generation) })
	if j.Write != nil {
		w := *j.Write
		w.Generation = move(w.Generation)
		next.Write = &w
	}
	next.Spec, next.Generation = spec, generation
	return next
}

func instant(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
