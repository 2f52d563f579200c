package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/capacity"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A Pool is what a plan has to say about a node pool in particular.
type Pool struct {
	// Name is that of the member that serves.
	Name string
	// Members are the names of all the pools that the object has.
	Members     []string
	Capacity    *shared.Capacity
	Disruption  *shared.DisruptionStatus
	Replacement *shared.ReplacementStatus
	// Observed is an adopted pool in the form that it would be built again from.
	Observed string
	// DriftedNodes do not yet run what the spec asks; nil if that is unknown.
	DriftedNodes *int64
	// BudgetsChangeAt is when a budget next starts or ends; zero if none does.
	BudgetsChangeAt time.Time
}

func (p poolPlan) describeSize(owner shared.SizeOwner) {
	pool, machine := p.serving, p.in.Machines[p.serving.Name]
	shortage := capacity.Shortage(pool.Groups, p.in.GroupErrors, p.in.Now)
	if shortage != "" && !p.in.Deleting {
		p.report(Finding{Severity: Note, Reason: MachinesUnavailable, Message: shortage})
	}
	p.Pool = &Pool{Name: pool.Name, Members: collect(p.in.Members, func(m *gke.Pool) string { return m.Name }), Capacity: capacity.Of(capacity.Input{
		Owner: owner, Pool: p.Live, Sizes: p.in.Sizes, SizeErr: p.in.SizeErr, Machine: machine.Machine, MachineErr: machine.Err,
		Groups: pool.Groups, BlueGroups: pool.BlueGroups, GreenGroups: pool.GreenGroups, Idle: !pool.Working(), Shortage: shortage,
	})}
	if p.size != nil {
		p.Observed[rowNodeCount.Path] = float64(p.size.total() / int64(len(p.size)))
	}
}

// AtProvider returns status.atProvider, but for what names the resource.
func (p *Plan) AtProvider() fields.Doc {
	doc := manifest.AtProvider(p.Table, p.Observed, p.Input.Spec)
	if p.Pool != nil {
		// A size that is unknown must not show as the spec's.
		doc[rowNodeCount.Path] = p.Observed[rowNodeCount.Path]
	}
	return doc
}

// Differed returns a test of whether the spec would also have differed from an
// earlier observation, in which case an edit is behind the change.
func (p *Plan) Differed(earlier fields.Doc) func(*Change) bool {
	before := p.Comparison.Changes(earlier)
	return func(c *Change) bool {
		return (c.Row.Call == sizeCall && earlier[rowNodeCount.Path] != c.Wanted) ||
			slices.ContainsFunc(before, func(b manifest.Change) bool { return manifest.Related(b.Row.Path, c.Row.Path) })
	}
}

func (p poolPlan) describe() {
	for i, row := range []*fields.Field{rowLocation, rowProject} {
		actual := []string{p.in.Name.Location, p.in.Name.Project}[i]
		if given := strings.TrimSpace(p.Spec.Text(row.Path)); given != "" && !strings.EqualFold(given, actual) {
			p.note(row, "%s is overruled by the full path in cluster, which gives %s", row.Path, actual)
		}
	}
	if p.rules.Autoscaled && p.in.Spec.For[rowNodeCount.Path] != nil {
		p.report(Finding{
			Severity: Note, Reason: NodeCountNotEnforced, Field: rowNodeCount.Path,
			Message: "nodeCount only seeded the pool, as the autoscaler owns its size; move it to initProvider",
		})
	}
	if v := p.Spec.Text(rowVersion.Path); fields.IsVersionAlias(v) {
		p.note(rowVersion, "version %q applies only at creation; name a version to upgrade", v)
	}
	p.Roll = nil
	p.roller.describe()
	p.Pool.DriftedNodes, p.Pool.Disruption = p.driftedNodes(), p.disruption()
	if at, changes := budget.NextChange(p.rules.Budgets, p.in.Now); changes {
		p.Pool.BudgetsChangeAt = at
	}
}

// disruption shows what the budgets allow the pending changes, or any if none is.
func (p poolPlan) disruption() *shared.DisruptionStatus {
	status := &shared.DisruptionStatus{}
	verdict := budget.Allowance(p.rules.Budgets, p.Changes.reasons(), p.size.total(), p.in.Now)
	if p.hold != nil {
		verdict = p.hold.Verdict
		if !p.hold.Until.IsZero() {
			status.HeldUntil = p.hold.Until.UTC().Format(time.RFC3339)
		}
	}
	if verdict.Limited {
		status.Allowed = &verdict.Allowed
	}
	if w := p.Journal.Write; w != nil {
		status.Current = w.Nodes
	}
	return status
}

func (p poolPlan) driftedNodes() *int64 {
	var nodes int64
	w, live := p.Journal.Write, p.size
	rolling := w != nil && w.Rolls
	if len(p.Changes) == 0 && !rolling && p.Roll == nil {
		return &nodes
	}
	if live == nil {
		return nil
	}
	var rolled []string
	if p.Roll != nil && (p.roller.reverted || p.roller.sameTarget(p.Roll.Fields)) {
		nodes, rolled = p.roller.nodesLeft(live.total()), p.Roll.Fields
	} else if rolling {
		nodes = live.total()
	}
	for _, c := range p.Changes {
		switch {
		case slices.Contains(rolled, c.Row.Path):
		case c.Row.Call == sizeCall:
			perZone, _ := fields.AsNumber(c.Wanted)
			add, remove := live.gap(int64(perZone))
			nodes = max(nodes, add+remove)
		case c.Row.Reason == fields.ReasonZones:
			nodes = max(nodes, live.outside(fields.AsStrings(c.Wanted)))
		case c.Row.Effect != fields.InPlace, manifest.Within(c.Row.Path, rowNodeConfig.Path):
			nodes = max(nodes, live.total())
		}
	}
	return &nodes
}
