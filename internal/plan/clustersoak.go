package plan

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// firstTwoStepMinor is the oldest minor version that a control plane can reach in two steps.
const firstTwoStepMinor = 33

// soak returns how long the control plane's next upgrade must stay undoable, or nil.
// GKE offers that only between minor versions.
func (p clusterPlan) soak() any {
	if fields.MinorVersion(p.Spec.Text(rowMinMasterVersion.Path)) <= fields.MinorVersion(p.in.Cluster.ControlPlane.Version) {
		return nil
	}
	return p.in.Spec.AtCreation().Get(rowControlPlaneSoak.Path)
}

// checkSoak holds back an upgrade that would otherwise be made with no way back.
func (p clusterPlan) checkSoak() {
	soak := p.soak()
	if soak == nil {
		return
	}
	upgrade := p.Changes.at([]string{rowMinMasterVersion.Path})
	next := fields.MinorVersion(p.in.Cluster.ControlPlane.Version) + 1
	if err := rowControlPlaneSoak.Check(soak); err != nil {
		upgrade.set(Invalid, Stall(InvalidSpec, "%s: %s", rowControlPlaneSoak.Path, err))
	} else if next < firstTwoStepMinor {
		upgrade.set(Invalid, Stall(InvalidSpec, "%s: GKE offers a soak only for upgrades to %s or later, and the next is to %s; remove the field until then",
			rowControlPlaneSoak.Path, minorVersion(firstTwoStepMinor), minorVersion(next)))
	}
}

// withSoak adds the soak to the upgrade among the updates, as GKE takes it only there.
func (p clusterPlan) withSoak(updates []candidate) []candidate {
	for _, c := range updates {
		if soak := p.soak(); soak != nil && slices.Contains(c.Fields, rowMinMasterVersion.Path) {
			c.Request.Body.Set("update.desiredRollbackSafeUpgrade.controlPlaneSoakDuration", rowControlPlaneSoak.ToAPI(soak))
		}
	}
	return updates
}
