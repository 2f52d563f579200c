package engine

import (
	"context"
	"errors"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// recall reads what earlier passes have stored. A damaged annotation counts as none. That is safe,
// because an object without records clears no field, and reads GKE before it writes. An annotation
// in a newer format stops the pass, and is left for the release that understands it.
func (p *pass) recall() error {
	o := p.in.Object
	records, own := journal.Own(o.UID, o.Annotations, o.Status.Status, o.ObservedID)
	p.records, p.recordsAreCopied = records, !own
	if !own && !p.specNamesPin() {
		// The object is a copy of another, for another resource. A restored object names the
		// resource of its records, and keeps them. So does an exact twin, but the original's claim stops that.
		if o.Deleting {
			return errNotOurs
		}
		p.records, o.Created = nil, false
	}

	managedFields, managedFieldsErr := journal.ParseManagedFields(p.records[shared.AnnotationManagedFields])
	stored, journalErr := journal.Parse(p.records[shared.AnnotationJournal])
	memory, memoryErr := journal.ParseMemory(p.records[shared.AnnotationMemory])
	p.in = plan.Input{
		Object: o, Retry: p.Retry,
		ManagedFields: managedFields, Journal: stored.WithPlausibleTimes(p.Clock.Now(), p.Retry), Memory: memory,
	}
	p.history = history.Open(p.records[shared.AnnotationHistory], o.Status.History)
	p.was = activityOf(stored)
	if !stored.Settled() {
		p.in.Journal = p.in.Journal.AtGeneration(o.Generation, o.SpecHash(p.Credentials), !own)
	}

	for _, parsed := range []struct {
		key string
		err error
	}{{shared.AnnotationJournal, journalErr}, {shared.AnnotationManagedFields, managedFieldsErr}, {shared.AnnotationMemory, memoryErr}} {
		if errors.Is(parsed.err, journal.ErrNewerFormat) && !o.Deleting {
			return plan.Stall(plan.UnreadableAnnotation, "cannot read annotation %s: %v; upgrade the provider, or remove the annotation", parsed.key, parsed.err)
		}
	}
	return nil
}

// specNamesPin reports whether the spec names the very resource that the records are for.
func (p *pass) specNamesPin() bool {
	wanted, err := p.in.Naming().Resolve(p.Project)
	pinned, _ := p.pin() // A pin that cannot be read names nothing.
	return err == nil && pinned == wanted
}

// isFirstSight reports whether a resource that is there would be news to the object. An object
// that comes from provider-upjet-gcp has no pin, but has observed or created its resource.
func (p *pass) isFirstSight() bool {
	switch creation := p.in.Journal.Calls[journal.CallCreate].Result; {
	case p.in.ObservedID == p.out.Target.String():
		return false
	case creation == journal.Refused, creation == journal.Deferred && p.in.Journal.Write == nil:
		// The object has tried to create the resource, but whatever has the name by now is another's work.
		return true
	}
	return p.records[p.in.PinKey()] == "" && !p.in.Created
}

// isAdopted reports whether the object found its resource, and did not create it.
func (p *pass) isAdopted(exists bool) bool {
	if p.in.Memory.Stranger {
		// If the resource of its name has gone, the object builds its own, and no copy of that resource.
		return exists
	}
	if origin := p.records[shared.AnnotationOrigin]; origin != "" {
		return !strings.EqualFold(strings.TrimSpace(origin), shared.OriginCreated)
	}
	hasSeenIt := exists || p.in.ObservedID == p.out.Target.String()
	return hasSeenIt && !p.in.Created
}

// record makes the plan's records the outcome's.
func (p *pass) record(ctx context.Context) {
	made := p.out.Plan
	wasStranger := made.Input.FirstSight || made.Input.Memory.Stranger
	mayWrite := p.in.Policy.Update || p.in.Policy.Delete
	p.out.Adopted = made.Exists() && wasStranger && !made.Memory.Stranger && mayWrite && !p.in.Deleting
	p.out.Gone, p.out.Disposal = made.Gone(), made.Disposal
	p.noteSightings(ctx)
	p.out.Records, p.out.History = p.records.With(p.in.UID, p.changedRecords(made)), p.history.Unshown()

	// The plan that follows a write starts from the new records.
	p.in.ManagedFields, p.in.Journal, p.in.Memory = made.ManagedFields, made.Journal, made.Memory
	// Those no longer list a field that has left the spec, so that plan could not find this note again.
	if released := made.Find(plan.NoLongerManaged); released.Reason != "" {
		p.in.Notes = append(p.in.Notes, released)
	}
}

func (p *pass) changedRecords(made *plan.Plan) journal.Records {
	changes := journal.Records{shared.AnnotationClaim: p.claim, shared.AnnotationHistory: p.history.String()}
	// An object that has neither a resource nor a step is not pinned, so that a wrong name can still be corrected.
	if !made.Exists() && made.Next.Step() == nil && p.records[p.in.PinKey()] == "" {
		return changes
	}

	changes[p.in.PinKey()] = p.out.Target.String()
	changes[shared.AnnotationJournal] = made.Journal.String()
	changes[shared.AnnotationMemory] = made.Memory.String()
	if len(made.ManagedFields.Paths) > 0 || p.records[shared.AnnotationManagedFields] != "" {
		changes[shared.AnnotationManagedFields] = made.ManagedFields.String()
	}
	switch {
	case made.Memory.Stranger:
		changes[shared.AnnotationOrigin] = ""
	case p.records[shared.AnnotationOrigin] != "":
	case made.Input.Adopted:
		changes[shared.AnnotationOrigin] = shared.OriginAdopted
	default:
		changes[shared.AnnotationOrigin] = shared.OriginCreated
	}
	return changes
}

// setJournal changes the journal, for the next plan and in the outcome's records. Those get the history's new entries along with it.
func (p *pass) setJournal(j journal.Journal) {
	p.in.Journal = j.AtGeneration(p.in.Generation, p.in.SpecHash(p.Credentials), false)
	p.out.Records = p.out.Records.With(p.in.UID, journal.Records{
		shared.AnnotationJournal: p.in.Journal.String(), shared.AnnotationHistory: p.history.String(),
	})
	p.out.History = p.history.Unshown()
}
