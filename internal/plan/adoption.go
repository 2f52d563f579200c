package plan

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// isStranger reports whether the object has yet to show that the resource is its own.
func (in *Input) isStranger() bool { return in.FirstSight || in.Memory.Stranger }

// holdStranger keeps every write back from a resource that the object did not create, if
// the spec would disrupt that resource. The two may share a name by accident.
// changes are all the differences, and settled is set if GKE is not at work on the resource.
func (p *Plan) holdStranger(changes Changes, settled bool) {
	in := &p.Input
	p.Memory.Stranger = false
	// An object that only observes does no harm, and shows its author what it has found.
	if !in.isStranger() || (!in.Policy.Update && !in.Policy.Delete) {
		return
	}

	disruptive := slices.Concat(changes.where((*Change).disrupts), p.comingDowngrade(changes), changes.where(lowersAutoscalersLimit))
	switch {
	case len(disruptive) == 0:
		// While GKE is at work on a pool, its size says nothing. Decide afterwards.
		p.Memory.Stranger = !settled
	case in.Deleting:
		p.Memory.Stranger = true
	default:
		p.Memory.Stranger = p.applyHold(hold{
			reason: AdoptionDiffers, changes: disruptive, subject: collect(disruptive, exactly),
			danger: fmt.Sprintf("%s exists already, and this object did not create it. The spec would change %s, so nothing is written", in.Target, disruptive.summary()),
			otherwise: "make the spec match, give the annotation crossplane.io/external-name another name, " +
				"or delete this object, which leaves the resource as it is",
		})
	}

	if p.Memory.Stranger {
		p.Changes.in(Due, Failing).set(Unaccepted, Finding{})
		if in.replacesPool() {
			// Only the hold keeps these from being made, by a replacement.
			p.Changes.in(Immutable).set(Unaccepted, Finding{})
		}
	}
}

// lowersAutoscalersLimit reports whether a change lowers the most nodes that a pool may have.
// That removes no node at once, but leaves the pool's real owner short at the next peak.
func lowersAutoscalersLimit(c *Change) bool {
	wanted, _ := fields.AsNumber(c.Wanted)
	live, _ := fields.AsNumber(c.Live)
	return (c.Row.Path == rowMaxNodes.Path || c.Row.Path == rowTotalMaxNodes.Path) && wanted < live
}

// exactly describes a change for a token: its field, and both values.
func exactly(c *Change) string {
	return manifest.ChangeID(c.Row.Path, c.Live) + manifest.ChangeID(c.Row.Path, c.Wanted)
}
