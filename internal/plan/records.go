package plan

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// updateRecords brings the records up to date with what was just read. healthy is set if GKE
// reports the resource as RUNNING.
func (p *Plan) updateRecords(healthy bool) {
	p.keepWorkloadTokens()
	p.spendTokens()
	p.updateManagedFields()
	if !p.waiting {
		p.dropFinishedCalls(healthy)
	}
}

func (p *Plan) updateManagedFields() {
	// A stranger manages nothing yet, so a field that leaves its spec is not to be cleared.
	if p.Input.Policy.Update && !p.Memory.Stranger {
		p.noteReleased()
		p.ManagedFields = p.Comparison.ManagedFields(p.Changes.plain())
	}
	// While GKE is at work, a field may look cleared that a write in flight is yet to set.
	if p.waiting || p.Journal.Roll != nil {
		p.ManagedFields = p.ManagedFields.Union(p.Input.ManagedFields)
	}
}

// dropFinishedCalls forgets the history of each call that is no longer needed, and of all calls from before an edit.
func (p *Plan) dropFinishedCalls(healthy bool) {
	outstanding := append(p.Changes.callNames(), p.outstanding...)
	p.Journal = p.Journal.KeepCalls(func(call string, h journal.CallHistory) bool {
		if h.Generation != p.Input.Generation {
			return false
		}
		// After a failure GKE may show the new value, so that no change is left. The failure is
		// still worth showing if it has left the nodes mixed, or the resource unhealthy.
		leftNodesMixed := h.HalfDone && h.Cause != gke.Cancelled
		failureStands := h.Result == journal.Failed && (leftNodesMixed || !healthy)
		return failureStands || slices.Contains(outstanding, call)
	})
}

// noteReleased names the fields that have left the spec and keep their values in GKE.
// Whoever removed them may well expect them to go back to their defaults.
func (p *Plan) noteReleased() {
	paths := collect(p.Released(), func(row *fields.Field) string { return row.Path })
	// A field that a roll has yet to finish with may still be rolled back.
	if unfinished := p.Journal.Roll; unfinished != nil {
		paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(unfinished.Fields, path) })
	}
	if len(paths) == 0 || p.Find(NoLongerManaged).Reason != "" {
		return
	}
	fate := "left as GKE has it"
	if len(p.Changes.with(fields.Replace)) > 0 && p.Input.replacesPool() {
		fate = "kept only as far as it suits the successor"
	}
	p.report(Finding{Severity: Note, Reason: NoLongerManaged, Field: paths[0], Message: "No longer managed, and " + fate + ": " + strings.Join(paths, ", ")})
}

// forgetResource drops what was remembered of a resource that is not there. Call it once the
// next step is chosen. A stranger stays a stranger until it creates the resource itself, since
// whoever owned the last resource of that name may build it again.
func (p *Plan) forgetResource() {
	p.Memory = journal.Memory{
		Stranger:    p.Memory.Stranger && p.Next.Step() == nil,
		ProjectID:   p.Memory.ProjectID,
		SeenCluster: p.Memory.SeenCluster,
		Spent:       sortedSet(slices.Concat(p.Memory.Spent, p.Memory.Accepted)),
	}
}
