package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
)

// maxSkew is how many minor versions nodes may trail their control plane.
const maxSkew = 2

// newestFor returns the newest version that a control plane allows its nodes.
func newestFor(cp gke.ControlPlane) string {
	if minor := fields.MinorVersion(cp.Emulated); minor > 0 && minor < fields.MinorVersion(cp.Version) {
		return minorVersion(minor)
	}
	return cp.Version
}

func minorVersion(minor int) string { return fmt.Sprint("1.", minor) }

// following returns a spec that asks for the control plane's version.
func following(spec manifest.Spec, cp gke.ControlPlane) manifest.Spec {
	spec.For = maps.Clone(spec.For)
	spec.For[rowVersion.Path] = newestFor(cp)
	return spec
}

// versionToSend returns what to send for a wanted node version, or why nothing can be sent yet.
func (p *Plan) versionToSend(row *fields.Field, wanted string) (string, Finding) {
	cp := p.Input.ControlPlane
	switch {
	case fields.MinorVersion(wanted) == 0:
		// GKE resolves an alias, such as latest, by itself.
		return wanted, Finding{}
	case cp == nil:
		return "", controlPlaneUnread(row)
	case cp.Version == "":
		// In a forecast, GKE has yet to choose the version of a new cluster.
		return wanted, Finding{}
	}

	newest := newestFor(*cp)
	if fields.VersionSatisfies(wanted, newest, false) {
		// GKE would read 1.33 as the newest patch of that, which may be ahead of the control plane.
		return newest, Finding{}
	}
	// While a control plane emulates an older minor version, nodes may have any patch of that minor version.
	isEmulating := newest != cp.Version
	isAhead := !fields.VersionSatisfies(wanted, newest, true) && (!isEmulating || fields.MinorVersion(wanted) > fields.MinorVersion(newest))
	if isAhead {
		return "", Finding{Severity: Waiting, Reason: WaitingForControlPlane, Field: row.Path, Message: fmt.Sprintf(
			"%s %s is ahead of the control plane, at %s, and is applied once that has been upgraded; if no such upgrade is planned, correct the version",
			row.Path, manifest.Show(row, wanted), newest)}
	}
	return wanted, Finding{}
}

// controlPlaneUnread keeps a change back that depends on a control plane which the snapshot lacks.
func controlPlaneUnread(row *fields.Field) Finding {
	return Finding{Severity: Retrying, Reason: CannotObserve, Field: row.Path, Message: row.Path + " depends on the control plane's version, which has not been read"}
}

// checkNodeVersion postpones a node version that would be ahead of the control plane.
func (p *Plan) checkNodeVersion(row *fields.Field) {
	wanted, live := p.Spec.Text(row.Path), p.Observed.Text(row.Path)
	changes := p.Changes.at([]string{row.Path})
	if len(changes) == 0 {
		p.noteOvertakenVersion(row, wanted, live)
	}
	// A control plane is at least as new as its nodes, so a downgrade cannot be ahead of it.
	if !p.Input.Policy.Update || older(wanted, live) {
		return
	}
	for _, c := range changes.in(Due, Failing) {
		version, wait := p.versionToSend(row, wanted)
		if wait.Reason != "" {
			c.State = Postponed
			p.report(wait)
			continue
		}
		c.Change = c.Sending(version)
	}
}

// noteOvertakenVersion explains a version in the spec that auto-upgrade has taken the nodes past.
func (p *Plan) noteOvertakenVersion(row *fields.Field, wanted, live string) {
	isOvertaken := wanted != "" && live != "" && !fields.VersionSatisfies(wanted, live, false)
	if !isOvertaken || p.follows || p.Journal.Roll != nil {
		return
	}
	cure := "lower it in an edit that also sets " + rowPoolExclusion.Path + " to true, or management.autoUpgrade to false"
	if row != rowVersion {
		cure = "manage default-pool with a NodePool that sets management.autoUpgrade to false"
	}
	p.note(row, "%s %s changes nothing, as the nodes run %s and auto-upgrade is on; to go back, %s", row.Path, manifest.Show(row, wanted), live, cure)
}

// stepControlPlane turns an upgrade by several minor versions into one by the next.
// Call it before the changes get their states.
func (p clusterPlan) stepControlPlane() {
	current := fields.MinorVersion(p.in.Cluster.ControlPlane.Version)
	for _, c := range p.Changes.at([]string{rowMinMasterVersion.Path}) {
		if current == 0 || fields.MinorVersion(p.Spec.Text(c.Row.Path)) <= current+1 {
			return
		}
		c.stepTo(minorVersion(current + 1))
	}
}

// stepTo sends one of several versions that follow each other while the spec stays the same. Each
// version gets a call of its own. Otherwise the second upgrade would look like a repeat of a
// call that had no effect, and be reported as not converging.
func (c *Change) stepTo(version string) { c.step(version, version) }

// step sends a value on the way to the wanted one. name sets the history of this call apart from the field's usual call.
func (c *Change) step(name string, value any) {
	// Rows and calls are shared by all objects, so the change gets copies.
	row, call := *c.Row, *c.Row.Call
	call.Name += "/" + name
	row.Call = &call
	c.Row = &row
	c.Change, c.interim = c.Sending(value), value
}

// followControlPlane gives each version that the pool follows its own call. Call it
// before the changes get their states.
func (p poolPlan) followControlPlane() {
	if p.follows {
		for _, c := range p.Changes.at([]string{rowVersion.Path}) {
			c.stepTo(p.Spec.Text(rowVersion.Path))
		}
	}
}

// checkSkew postpones an upgrade of the control plane to the next minor version, while GKE would refuse it.
func (p clusterPlan) checkSkew() {
	cp := p.in.Cluster.ControlPlane
	next := fields.MinorVersion(cp.Version) + 1
	upgrade := p.Changes.at([]string{rowMinMasterVersion.Path}).in(Due, Failing)
	if len(upgrade) == 0 || fields.MinorVersion(p.Spec.Text(rowMinMasterVersion.Path)) < next || !p.in.Policy.Update {
		return
	}

	why := p.poolsLeftBehind(next)
	if emulated := newestFor(cp); emulated != cp.Version {
		why = Finding{Severity: Waiting, Reason: WaitingForControlPlane, Field: rowMinMasterVersion.Path, Message: fmt.Sprintf(
			"The control plane goes on to %s once GKE has finished its upgrade from %s", minorVersion(next), emulated)}
	}
	if why.Reason != "" {
		upgrade.set(Postponed, why)
		p.report(why)
	}
}

// poolsLeftBehind reports the pools that would trail a control plane of a minor version too far,
// or returns the zero value if there are none.
func (p clusterPlan) poolsLeftBehind(minor int) Finding {
	why := Finding{Severity: Waiting, Reason: WaitingForNodePools, Field: rowMinMasterVersion.Path}
	var behind, advice []string
	for _, pool := range p.in.Cluster.Pools {
		ofPool := fields.MinorVersion(pool.Version)
		if ofPool == 0 || minor-ofPool <= maxSkew {
			continue
		}
		how, needsPerson := p.howPoolCatchesUp(pool, minorVersion(minor-1))
		behind = append(behind, pool.Name+" ("+pool.Version+")")
		advice = append(advice, how)
		if needsPerson {
			why.Severity = Stalled
		}
	}
	if len(behind) == 0 {
		return Finding{}
	}
	why.Message = fmt.Sprintf("The control plane cannot go to %s, which would leave these pools more than %d minor versions behind: %s. %s",
		minorVersion(minor), maxSkew, strings.Join(behind, ", "), strings.Join(sortedSet(advice), ". "))
	return why
}

// howPoolCatchesUp says how a pool that is too far behind gets to a version.
func (p clusterPlan) howPoolCatchesUp(pool *gke.Pool, version string) (how string, needsPerson bool) {
	managers := p.in.Managers[pool.Name]
	follower := slices.IndexFunc(managers, func(m object.Manager) bool { return m.FollowsControlPlane })
	switch {
	case follower >= 0 && managers[follower].Stalled:
		return managers[follower].Name + " follows the control plane, but is stalled; see its conditions", true
	case follower >= 0, pool.IsBusy(), p.in.Cluster.Autopilot:
		return "It goes on once the pools that are being upgraded are done", false
	}
	return "Upgrade the pools to " + version + ", or set their spec.disruption.followControlPlane", true
}
