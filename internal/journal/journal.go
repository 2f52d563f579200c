// Package journal holds what an object remembers between passes, in the formats that its
// annotations store. Every later release must read these formats.
//
// The methods of a Journal return a changed copy, and leave the original as it is.
package journal

import (
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/roll"
)

// The names of the calls that create and delete pools and clusters.
const (
	CallCreate = "create"
	CallDelete = "delete"
	// CallDeleteBackingPool deletes either pool of a replacement.
	CallDeleteBackingPool = "replace-delete"
)

// A Journal is the work in progress that must outlive the process: the write in flight, an
// unfinished roll or replacement, and the calls that went wrong. An object at rest has none.
type Journal struct {
	// Write is the one write in flight, or nil.
	Write *Write `json:"write,omitempty"`
	// Roll is the unfinished roll, or nil.
	Roll *Roll `json:"roll,omitempty"`
	// Overtaken is a stopped roll that waits while Roll changes the pool's zones, which may cure
	// a stock-out. New zones rebuild no node that stays, so the stopped roll goes on afterwards.
	Overtaken *Roll `json:"overtaken,omitempty"`
	// Watch is the change whose workloads are being watched, or nil.
	Watch *Watch `json:"watch,omitempty"`
	// Calls holds the history of each call that has yet to show its effect, by the call's name.
	Calls map[string]CallHistory `json:"setbacks,omitempty"`

	// FirstPool names an instance group of the default pool that a Cluster's cluster was created
	// with. Group names are random, so this tells that pool from a later one of the same name.
	FirstPool string `json:"firstPool,omitempty"`

	// AutoscalerStopped is set once a replacement turns the old pool's autoscaler off.
	AutoscalerStopped bool `json:"autoscalerStopped,omitempty"`
	// Autoscaler holds the limits to restore if the old pool stays. Release 48a0231 did not store them.
	Autoscaler *Autoscaler `json:"autoscaler,omitempty"`
	// Draining names the pool of a replacement whose deletion GKE has begun.
	Draining string `json:"draining,omitempty"`
	// Drain is our own drain, or nil.
	Drain *Drain `json:"drain,omitempty"`
	// Replacing is the RolloutPolicy's slot that a replacement keeps between its steps.
	Replacing *shared.SlotRequest `json:"replacing,omitempty"`

	// Failures are the target values that were tried under a RolloutPolicy and have yet to work, by change ID.
	// They are stored in the same write as the end of the operation. Otherwise the policy could
	// see the slot free before it sees the failure, and let the next member start.
	Failures []Failure `json:"failures,omitempty"`

	// Spec is a hash of what the object asked for at Generation. See AtGeneration.
	Spec       string `json:"spec,omitempty"`
	Generation int64  `json:"generation,omitempty"`
}

// An Autoscaler is a pool's autoscaling, in GKE's JSON, from before the provider stopped it.
type Autoscaler struct {
	Pool   string     `json:"pool"`
	Limits fields.Doc `json:"limits"`
}

// Parse reads the journal annotation. An empty text gives an empty Journal.
func Parse(text string) (Journal, error) {
	if text == "" {
		return Journal{}, nil
	}
	version, err := versionOf(text, version2)
	if err != nil {
		return Journal{}, err
	}

	var j Journal
	if version == version1 {
		j, err = parseV1(text)
	} else {
		err = decode(text, &j)
	}
	if err != nil {
		return Journal{}, err
	}

	j.Roll, j.Overtaken = repaired(j.Roll), repaired(j.Overtaken)
	if j.Roll == nil {
		j = j.PopRoll()
	}
	if j.Watch != nil && len(j.Watch.Fields) == 0 {
		// Only an edit by hand leaves a watch of nothing.
		j.Watch = nil
	}
	if j.Write != nil {
		j.Write.Roll = repaired(j.Write.Roll)
	}
	return j, nil
}

// repaired makes a roll usable after its annotation has been edited by hand. A roll of no fields
// is dropped. A roll in an unknown phase is halted, since it may have been stopped for a reason.
func repaired(r *Roll) *Roll {
	if r == nil || len(r.Fields) == 0 {
		return nil
	}
	if !slices.Contains(roll.Phases, r.Phase) {
		r.Phase = roll.Cancelled
	}
	return r
}

// String returns the annotation's text, or "" if there is nothing to keep.
func (j Journal) String() string {
	if j.Settled() {
		keepsFacts := j.FirstPool != "" || j.AutoscalerStopped || j.Draining != "" || j.Replacing != nil || len(j.Failures) > 0 || j.Watch != nil || j.Drain != nil
		if !keepsFacts {
			return ""
		}
		// Only writes and the histories of calls go by the generation.
		j.Spec, j.Generation = "", 0
	}

	version := version1
	if j.Roll != nil || j.Watch != nil || j.Drain != nil || (j.Write != nil && (j.Write.Roll != nil || j.Write.Watch != nil)) {
		version = version2
	}
	return encode(struct {
		Version int `json:"v"`
		Journal
	}{version, j})
}

// Settled reports whether every write is over and has had its effect.
func (j Journal) Settled() bool { return j.Write == nil && j.Roll == nil && len(j.Calls) == 0 }

// Forgets reports whether next lacks something that the journal has. Forgetting must rest on a
// fresh read of GKE, since it cannot be taken back.
func (j Journal) Forgets(next Journal) bool {
	return len(next.Calls) < len(j.Calls) ||
		len(next.Failures) < len(j.Failures) ||
		(j.Roll != nil && next.Roll == nil) ||
		(j.AutoscalerStopped && !next.AutoscalerStopped) ||
		(j.Drain != nil && next.Drain == nil) ||
		(j.Draining != "" && next.Draining == "") ||
		(j.Replacing != nil && next.Replacing == nil)
}

// Disrupting returns what the write in flight takes out of service, or nil if it disrupts nothing.
// A write that needed no slot counts too, such as a rollback, or a roll that began before its RolloutPolicy existed.
func (j Journal) Disrupting() *shared.SlotRequest {
	w := j.Write
	if w == nil {
		return nil
	}
	if w.Slot != nil {
		return w.Slot
	}
	upgradesControlPlane := slices.Contains(w.Fields, "minMasterVersion")
	if w.Nodes > 0 || w.Rolls || w.Method == fields.RollbackNodePool || upgradesControlPlane {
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
	inFlight := j.Write != nil && slices.Contains(j.Write.Calls, CallDelete)
	return inFlight || j.Calls[CallDelete].Result == Succeeded
}

// FirstCall returns the first call, by name, whose history matches. The name is "" if none does.
func (j Journal) FirstCall(match func(CallHistory) bool) (string, CallHistory) {
	for _, call := range slices.Sorted(maps.Keys(j.Calls)) {
		if match(j.Calls[call]) {
			return call, j.Calls[call]
		}
	}
	return "", CallHistory{}
}

// KeepCalls drops the history of each call for which keep returns false.
func (j Journal) KeepCalls(keep func(call string, h CallHistory) bool) Journal {
	j.Calls = maps.Clone(j.Calls)
	maps.DeleteFunc(j.Calls, func(call string, h CallHistory) bool { return !keep(call, h) })
	return j
}

// editCalls changes the history of every call.
func (j Journal) editCalls(edit func(*CallHistory)) Journal {
	j.Calls = maps.Clone(j.Calls)
	for call, h := range j.Calls {
		edit(&h)
		j.Calls[call] = h
	}
	return j
}

// AtGeneration brings the journal to an object's present generation and the hash of its spec.
//
// A call's history counts only under the generation that it has, which is how an edit makes the
// provider try a call again. But `kubectl replace` and a restore change the generation without
// being edits. So if the spec is the same, each history is given the new generation.
//
// fromOtherObject is set if the journal was written for another object, as after a restore. That
// object's generations mean nothing here, and could match the present one by chance.
func (j Journal) AtGeneration(generation int64, spec string, fromOtherObject bool) Journal {
	const noGeneration = 0
	renumber := func(stored int64) int64 {
		switch {
		case j.Spec == spec && stored == j.Generation:
			return generation
		case fromOtherObject && j.Spec != "":
			return noGeneration
		}
		return stored
	}

	next := j.editCalls(func(h *CallHistory) { h.Generation = renumber(h.Generation) })
	if j.Write != nil {
		w := *j.Write
		w.Generation = renumber(w.Generation)
		next.Write = &w
	}
	next.Spec, next.Generation = spec, generation
	return next
}

// storedTime returns a time as the journal stores it, so that it reads back equal.
func storedTime(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
