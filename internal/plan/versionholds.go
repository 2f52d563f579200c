package plan

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// older reports whether version a is below b. A prefix, such as 1.33, is below no release
// that it stands for, and an alias is below nothing.
func older(a, b string) bool {
	if fields.MinorVersion(a) == 0 || fields.MinorVersion(b) == 0 {
		return false
	}
	return fields.VersionSatisfies(a, b, true) && !fields.VersionSatisfies(a, b, false) && !fields.VersionSatisfies(b, a, false)
}

// holdDowngrade holds a lower node version, unless the edit that lowered the field asks for
// it. Otherwise the nodes are ahead because GKE or a person upgraded them, and a downgrade
// would rebuild every node to undo that.
func (p *Plan) holdDowngrade(row *fields.Field, r *roller) {
	m := &p.Memory
	if asked := p.Spec.Text(row.Path); asked != m.NodeVersion && !p.follows {
		respelled := fields.VersionSatisfies(asked, m.NodeVersion, false) || fields.VersionSatisfies(m.NodeVersion, asked, false)
		m.VersionLowered = older(asked, m.NodeVersion) || (respelled && m.VersionLowered)
		m.NodeVersion = asked
	}
	if p.follows {
		m.NodeVersion, m.VersionLowered = "", false
	}

	wanted, live := p.Spec.Text(row.Path), p.Observed.Text(row.Path)
	changes := p.Changes.at([]string{row.Path})
	rolling := p.Journal.Roll != nil && slices.Contains(p.Journal.Roll.Fields, row.Path)
	if len(changes) == 0 || !older(wanted, live) {
		// The edit has had its effect, or had none. It must not excuse a later downgrade.
		if !p.waiting && !rolling && len(p.comingDowngrade(p.Changes)) == 0 {
			m.VersionLowered = false
		}
		return
	}
	// A revert of our own unfinished upgrade is a rollback, which nothing holds.
	if m.VersionLowered || (rolling && r.reverted) || !p.Input.Policy.Update {
		return
	}
	p.applyHold(hold{
		reason: WouldDowngrade, changes: changes, subject: []string{live, wanted},
		danger:    fmt.Sprintf("The nodes run %s, so %s %s would downgrade them, and no edit has lowered it", live, row.Path, manifest.Show(row, wanted)),
		otherwise: fmt.Sprintf("raise %s to %s, or remove it", row.Path, live),
	})
}

// comingDowngrade returns the downgrade that follows once the changes have turned a pool's
// auto-upgrade off. Until then a newer version matches the spec, so no change shows it.
func (p *Plan) comingDowngrade(changes Changes) Changes {
	wanted, live := p.Spec.Text(rowVersion.Path), p.Observed.Text(rowVersion.Path)
	endsAutoUpgrade := slices.ContainsFunc(changes, func(c *Change) bool { return c.Row.Path == rowAutoUpgrade.Path && c.Live == true })
	if !endsAutoUpgrade || !older(wanted, live) {
		return nil
	}
	return Changes{{Change: manifest.Set(rowVersion, wanted, live)}}
}

// holdRepeatedUpgrade holds the upgrade of a control plane that has run a newer version
// before. The provider never takes a control plane back, so a person has.
func (p clusterPlan) holdRepeatedUpgrade() {
	m, live := &p.Memory, p.in.Cluster.ControlPlane.Version
	changes := p.Changes.at([]string{rowMinMasterVersion.Path})
	if p.Journal.Write != nil && m.ControlPlane != "" {
		// GKE may show the new version during an upgrade of ours that is yet to fail.
		return
	}
	if len(changes) == 0 {
		// The spec is content with this version, so a later upgrade takes a new edit.
		m.ControlPlane = live
		return
	}
	if m.ControlPlane == "" || older(m.ControlPlane, live) {
		m.ControlPlane = live
	}

	// Our own upgrade may have been taken back before any pass saw the new version.
	reached := m.ControlPlane
	if c := changes[0]; !p.waiting && p.history(c.Row.Call.Name).Successes > 0 && !older(live, reached) {
		reached = p.Spec.Text(c.Row.Path)
		if c.interim != nil {
			reached = fmt.Sprint(c.interim)
		}
		m.ControlPlane = reached
	}
	if !older(live, reached) || !p.in.Policy.Update {
		return
	}

	wanted := p.Spec.Text(rowMinMasterVersion.Path)
	// A shared read can be older than the upgrade itself.
	p.needsFreshRead = true
	p.applyHold(hold{
		reason: RolledBackInGKE, changes: changes, subject: []string{live, wanted},
		danger: fmt.Sprintf("The control plane was upgraded to %s, and has been taken back to %s. minMasterVersion %s would upgrade it again",
			reached, live, manifest.Show(rowMinMasterVersion, wanted)),
		otherwise: "lower minMasterVersion to " + live,
	})
}

// awaitExclusions keeps a following pool from a version that GKE chose by itself, while an
// exclusion forbids that upgrade of the nodes. GKE applies exclusions only to its own
// upgrades, so following would carry its choice straight through them.
func (p poolPlan) awaitExclusions() {
	changes := p.Changes.at([]string{rowVersion.Path}).in(Due, Failing)
	if !p.follows || len(changes) == 0 || !p.in.Policy.Update {
		return
	}
	live, wanted := p.Observed.Text(rowVersion.Path), p.Spec.Text(rowVersion.Path)
	if older(live, p.in.ClusterObject.MinMasterVersion) {
		// A person has asked for this upgrade, in the Cluster.
		return
	}
	for _, e := range p.in.Exclusions {
		isPatch := fields.MinorVersion(live) == fields.MinorVersion(wanted)
		if !e.InForce(p.in.Now) || (e.MinorOnly && isPatch) {
			continue
		}
		until := "it ends"
		if !e.End.IsZero() {
			until = Timestamp(e.End)
		}
		changes.set(Postponed, Finding{})
		p.report(Finding{Severity: Waiting, Reason: MaintenanceExclusion, Field: rowVersion.Path, Until: e.End, Message: fmt.Sprintf(
			"The control plane has moved to %s, which no Cluster asks for, and the maintenance exclusion %q keeps the nodes at %s until %s; to upgrade them now, set the Cluster's minMasterVersion to that version",
			wanted, e.Name, live, until)})
		return
	}
}
