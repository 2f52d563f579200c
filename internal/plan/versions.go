package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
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

// nodeVersion returns what to send for a wanted version, or why nothing can be yet.
func (p *Plan) nodeVersion(row *fields.Field, wanted string) (string, Finding) {
	cp := p.Input.ControlPlane
	newest := newestFor(cp)
	switch {
	case fields.MinorVersion(wanted) == 0:
	case cp.Version == "":
		p.NeedsMore = true
	case fields.VersionSatisfies(wanted, newest, false):
		// GKE would read 1.33 as its newest patch, which can lead the control plane.
		return newest, Finding{}
	case !fields.VersionSatisfies(wanted, newest, true) && (newest == cp.Version || fields.MinorVersion(wanted) > fields.MinorVersion(newest)):
		return "", Finding{Severity: Waiting, Reason: WaitingForControlPlane, Field: row.Path, Message: fmt.Sprintf(
			"%s %s is ahead of the control plane, at %s, and is applied once that has been upgraded; if no such upgrade is planned, correct the version", row.Path, manifest.Show(row, wanted), newest)}
	}
	return wanted, Finding{}
}

// checkNodeVersion holds back a version that would lead the control plane, and explains one that lags.
func (p *Plan) checkNodeVersion(row *fields.Field) {
	wanted, live := p.Spec.Text(row.Path), p.Observed.Text(row.Path)
	changes := p.Changes.at([]string{row.Path})
	if len(changes) == 0 && wanted != "" && live != "" && !p.follows && p.Journal.Roll == nil && !fields.VersionSatisfies(wanted, live, false) {
		cure := "lower it in an edit that also sets " + rowPoolExclusion.Path + " to true, or management.autoUpgrade to false"
		if row != rowVersion {
			cure = "manage default-pool with a NodePool that sets management.autoUpgrade to false"
		}
		p.note(row, "%s %s changes nothing, as the nodes run %s and auto-upgrade is on; to go back, %s", row.Path, manifest.Show(row, wanted), live, cure)
	}
	for _, c := range changes.in(Due, Failing) {
		if !p.Input.Policy.Update {
			return
		}
		version, wait := p.nodeVersion(row, wanted)
		if c.Change = c.Sending(version); wait.Reason != "" {
			c.State = Ahead
			p.report(wait)
		}
	}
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

// stepTo makes a call of its own for a version that moves while the spec stays. The
// brake would otherwise take two steps for one call that has no effect.
func (c *Change) stepTo(version string) { c.step(version, version) }

// step sends a value on the way to the wanted one, in a call of its own.
func (c *Change) step(name string, value any) {
	row, call := *c.Row, *c.Row.Call
	call.Name += "/" + name
	c.Row, row.Call = &row, &call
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

// checkSkew holds back a step that GKE would refuse.
func (p clusterPlan) checkSkew() {
	cp := p.in.Cluster.ControlPlane
	next := fields.MinorVersion(cp.Version) + 1
	for _, c := range p.Changes.at([]string{rowMinMasterVersion.Path}).in(Due, Failing) {
		if fields.MinorVersion(p.Spec.Text(c.Row.Path)) < next || !p.in.Policy.Update {
			return
		}
		why := Finding{Severity: Waiting, Reason: WaitingForNodePools, Field: c.Row.Path}
		var behind, advice []string
		for _, pool := range p.in.Cluster.Pools {
			if minor := fields.MinorVersion(pool.Version); minor > 0 && next-minor > maxSkew {
				how, stalled := p.catchesUp(pool, minorVersion(next-1))
				if behind, advice, p.NeedsMore = append(behind, pool.Name+" ("+pool.Version+")"), append(advice, how), true; stalled {
					why.Severity = Stalled
				}
			}
		}
		switch {
		case newestFor(cp) != cp.Version:
			why.Severity, why.Reason = Waiting, WaitingForControlPlane
			why.Message = fmt.Sprintf("The control plane goes on to %s once GKE has finished its upgrade from %s", minorVersion(next), newestFor(cp))
		case len(behind) > 0:
			why.Message = fmt.Sprintf("The control plane cannot go to %s, which would leave these pools more than %d minor versions behind: %s. %s",
				minorVersion(next), maxSkew, strings.Join(behind, ", "), strings.Join(sortedSet(advice), ". "))
		default:
			return
		}
		c.State = Ahead
		p.report(why)
	}
}

// catchesUp says how a pool that is too far behind gets to a version, and whether that needs a person.
func (p clusterPlan) catchesUp(pool *gke.Pool, version string) (how string, stalled bool) {
	at := slices.IndexFunc(p.in.Managers[pool.Name], func(m Manager) bool { return m.FollowsControlPlane })
	switch {
	case at >= 0 && p.in.Managers[pool.Name][at].Stalled:
		return p.in.Managers[pool.Name][at].Name + " follows the control plane, but is stalled; see its conditions", true
	case at >= 0, pool.Working(), p.in.Cluster.Autopilot:
		return "It goes on once the pools that are being upgraded are done", false
	}
	return "Upgrade the pools to " + version + ", or set their spec.disruption.followControlPlane", true
}
