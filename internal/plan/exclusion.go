package plan

import "github.com/providergke/provider-gke/internal/fields"

var rowPoolExclusion = poolRow("maintenancePolicy.exclusionUntilEndOfSupport.enabled")

// downgradesUnderExclusion reports whether an edit has lowered the version of a pool that
// is excluded from automatic upgrades. That is Google's recipe for a downgrade, and leaves
// auto-upgrade on.
//
// The exclusion alone does not make the version exact. The nodes may have been upgraded
// before it began or by a person, and that is no drift.
func (p poolPlan) downgradesUnderExclusion(live fields.Doc) bool {
	spec, memory := p.in.Spec.For, p.in.Memory
	excluded := live.Flag(rowPoolExclusion.APIPath)
	if spec.Get(rowPoolExclusion.Path) != nil {
		excluded = spec.Flag(rowPoolExclusion.Path)
	}
	wanted := spec.Text(rowVersion.Path)
	lowered := older(wanted, memory.NodeVersion) || (memory.VersionLowered && !older(memory.NodeVersion, wanted))
	return excluded && lowered && !p.follows
}
