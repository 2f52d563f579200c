package engine

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// recall reads what earlier passes stored. A damaged annotation counts as none,
// which clears nothing and reads before it writes. A newer one is left for the
// release that understands it.
func (p *pass) recall() error {
	o := &p.object
	var own bool
	if p.records, own = journal.Own(o.UID, o.Annotations, o.Status.Status, o.ObservedID); !own {
		p.copied = true
		// A copy, or a restore. Only a restore, or a twin that its rival will stop, names the same resource.
		wanted, unnamed := o.name(p.Project)
		if pinned, _ := p.pin(); unnamed != nil || pinned != wanted {
			if p.records, o.Created = nil, false; o.Deleting {
				return errNotOurs
			}
		}
	}
	record, recordErr := journal.ParseManagedFields(p.records[shared.AnnotationManagedFields])
	stored, journalErr := journal.Parse(p.records[shared.AnnotationJournal])
	memory, memoryErr := journal.ParseMemory(p.records[shared.AnnotationMemory])
	p.in = plan.Input{
		Memory: memory, Deletion: o.Deletion,
		Spec: o.Spec, Generation: o.Generation, Policy: o.Policy, Deleting: o.Deleting, Finalizers: o.Finalizers,
		Disruption: o.Disruption, RolloutDecision: o.RolloutDecision, Annotations: o.Annotations, Notes: o.Notes,
		ManagedFields: record, Journal: stored.Bounded(p.Clock.Now(), p.Retry), Retry: p.Retry,
	}
	if !stored.Settled() {
		p.in.Journal = p.in.Journal.At(o.Generation, p.specHash(), !own)
	}
	if o.Status.Drift != nil {
		p.in.EarlierDrift = o.Status.Drift.Fields
	}

	for _, parsed := range []struct {
		key string
		err error
	}{{shared.AnnotationJournal, journalErr}, {shared.AnnotationManagedFields, recordErr}, {shared.AnnotationMemory, memoryErr}} {
		if errors.Is(parsed.err, journal.ErrNewerFormat) && !o.Deleting {
			return plan.Stall(plan.UnreadableAnnotation, "cannot read annotation %s: %v; upgrade the provider, or remove the annotation", parsed.key, parsed.err)
		}
	}
	return nil
}

// firstSight reports whether a resource that is there would be news to the object. An object
// that comes from provider-upjet-gcp has no pin, but has observed or created its resource.
func (p *pass) firstSight() bool {
	o := p.object
	switch {
	case o.ObservedID == p.out.Target.String():
		return false
	case p.in.Journal.Calls[journal.CallCreate].Result == journal.Refused:
		// It has tried to create the resource, but whatever has the name by now is another's work.
		return true
	}
	return p.records[o.pinKey()] == "" && !o.Created
}

// specHash covers all that a person can edit, but not what is filled in for them
// and so comes and goes with a replace.
func (p *pass) specHash() string {
	o := p.object
	wanted := maps.Clone(o.Spec.For)
	for _, row := range []*fields.Field{rowProject, rowLocation, rowCluster} {
		delete(wanted, row.Path)
	}
	text, _ := json.Marshal([]any{wanted, o.Spec.Init, o.Disruption, o.Policy, p.Credentials}) // They came from JSON.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// adopted reports whether the object found its resource. Without a record of that,
// it did unless it has asked GKE to create one.
func (p *pass) adopted(exists bool) bool {
	if p.in.Memory.Stranger {
		// If the resource of its name has gone, the object builds its own, and no copy of that one.
		return exists
	}
	if origin := p.records[shared.AnnotationOrigin]; origin != "" {
		return !strings.EqualFold(strings.TrimSpace(origin), shared.OriginCreated)
	}
	return !p.object.Created && (exists || p.object.ObservedID == p.out.Target.String())
}

// record takes over the plan's records. An object that has neither a resource nor
// a step is not pinned, so that a wrong name can still be corrected.
func (p *pass) record() {
	made, pin := p.out.Plan, p.object.pinKey()
	p.in.ManagedFields, p.in.Journal, p.in.Memory = made.ManagedFields, made.Journal, made.Memory
	p.out.Gone, p.out.Disposal = made.Gone(), made.Disposal
	wasStranger, mayWrite := made.Input.FirstSight || made.Input.Memory.Stranger, p.in.Policy.Update || p.in.Policy.Delete
	p.out.Adopted = made.Exists() && wasStranger && !made.Memory.Stranger && mayWrite && !p.in.Deleting
	// The plan that follows a write starts from the new record, and cannot find this again.
	if released := made.Find(plan.NoLongerManaged); released.Reason != "" {
		p.in.Notes = append(slices.Clip(p.in.Notes), released)
	}
	changes := journal.Records{shared.AnnotationClaim: p.claim}
	if made.Exists() || made.Next.Step() != nil || p.records[pin] != "" {
		origin := shared.OriginCreated
		if made.Input.Adopted {
			origin = shared.OriginAdopted
		}
		changes[pin], changes[shared.AnnotationJournal] = p.out.Target.String(), made.Journal.String()
		changes[shared.AnnotationOrigin] = cmp.Or(p.records[shared.AnnotationOrigin], origin)
		if made.Memory.Stranger {
			changes[shared.AnnotationOrigin] = ""
		}
		changes[shared.AnnotationMemory] = made.Memory.String()
		if len(made.ManagedFields.Paths) > 0 || p.records[shared.AnnotationManagedFields] != "" {
			changes[shared.AnnotationManagedFields] = made.ManagedFields.String()
		}
	}
	p.out.Records = p.records.With(p.object.UID, changes)
}

func (p *pass) note(j journal.Journal) {
	p.in.Journal = j.At(p.in.Generation, p.specHash(), false)
	p.out.Records = p.out.Records.With(p.object.UID, journal.Records{shared.AnnotationJournal: p.in.Journal.String()})
}
