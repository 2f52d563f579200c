package plan

import (
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
)

// proposeCreation is for a resource that is not there. noun names its kind in messages. request turns
// the resource, in GKE's JSON, into the request that creates it, or says why it cannot be created.
func (p *Plan) proposeCreation(noun string, request func(resource fields.Doc) (gke.Request, Finding)) []candidate {
	p.comesOrGoes = true
	// Reads can trail a creation. Creating the resource again would fail, and letting a deleted object go would leak the resource.
	if h := p.Journal.Calls[journal.CallCreate]; h.Result == journal.Succeeded && p.Input.Now.Before(h.RetryAt) {
		p.waitFor("GKE to show the new %s", noun)
	}
	if p.Input.Deleting {
		p.awaitFinalizers()
		return nil
	}
	if !p.Input.Policy.Allows(gate.Create) {
		p.report(Stall(NotFound, "the %s does not exist, and managementPolicies do not allow creating it", noun))
		return nil
	}
	// The histories of the other calls were about a resource that has gone.
	p.Journal = p.Journal.KeepCalls(func(call string, _ journal.CallHistory) bool { return call == journal.CallCreate })
	resource, managed, err := manifest.Creation(p.Input.Table, p.Input.Spec)
	if err != nil {
		p.report(Stall(InvalidSpec, "%s", err))
		return nil
	}
	if unknown := p.Input.unknownMachine(); unknown.Reason != "" {
		p.report(unknown)
		return nil
	}
	create, obstacle := request(resource)
	if obstacle.Reason != "" {
		p.report(obstacle)
		return nil
	}
	// An earlier request may yet land, with fields that have since left the spec.
	p.ManagedFields = p.ManagedFields.Union(managed)
	return []candidate{call(journal.CallCreate, "create the "+noun, gate.Create, create)}
}

// unbuildable is for an adopted resource that has vanished, whose spec may be a stub.
func unbuildable(noun string) Finding {
	return Stall(NotFound, "the adopted %s has vanished, and the spec may not be enough to build it as it was; complete the spec, then set the annotation %s to %s",
		noun, shared.AnnotationOrigin, shared.OriginCreated)
}
