package forecast

import (
	"cmp"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// grantSlots gives a policy member every slot that a pass has asked for, so that its dry run can go on.
// It records the requests for the scheduler, and reports whether the member's grant has grown.
func (r *dryRun) grantSlots(out engine.Outcome) bool {
	previous := status.Status{PoolStatus: r.member.status}
	newest := status.Of(status.Input{Outcome: out, Previous: previous, Generation: r.state.Generation, Now: r.clock.now})
	r.member.setStatus(newest.PoolStatus)
	if !r.member.hasReported {
		return false
	}

	// The object's clones share its decision, so the decision is copied and not edited in place.
	decision := *r.state.RolloutDecision
	earlierGrant := decision.Grant
	grantedMore := false
	for _, request := range newest.Rollout.Requests {
		if earlierGrant.Covers(request) {
			continue
		}
		grant := cmp.Or(decision.Grant, &shared.SlotRequest{}).And(request)
		decision.Grant = &grant
		grantedMore = true
		r.recordRequest(request, out.Plan)
	}
	r.state.RolloutDecision = &decision
	return grantedMore
}

// recordRequest keeps a request for the scheduler. It leaves out the version that a pool follows its
// control plane to, if GKE has yet to choose the patch. The change ID depends on the exact version,
// so an approval of the forecast's ID would not match the provider's.
func (r *dryRun) recordRequest(request shared.SlotRequest, p *plan.Plan) {
	versionID := p.ChangeID("version")
	followsUnknownVersion := r.isPool() && r.state.Disruption.FollowControlPlane && r.overlay.patchVersionUnknown
	if followsUnknownVersion && slices.Contains(request.Changes, versionID) {
		r.result.Unknown = appendUnique(r.result.Unknown, "GKE has yet to choose the version that the pool follows its control plane to, so the plan has no ID and no holds for that change. Its RolloutPolicies govern it all the same.")
		request.Changes = slices.DeleteFunc(slices.Clone(request.Changes), func(id string) bool { return id == versionID })
		if len(request.Changes) == 0 {
			return
		}
	}
	r.member.addRequest(request, r.clock.now)
}
