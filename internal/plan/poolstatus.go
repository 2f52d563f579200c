package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/capacity"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/observe"
)

// A Pool is what a plan has to say about a node pool in particular.
type Pool struct {
	// Name is that of the backing pool in service.
	Name string
	// BackingPools are the names of all the pools that the object has, oldest first.
	BackingPools []string
	Capacity     *shared.Capacity
	Disruption   *shared.DisruptionStatus
	Replacement  *shared.ReplacementStatus
	// Observed is an adopted pool in the form that it would be built again from.
	Observed string
	// DriftedNodes do not yet run what the spec asks; nil if that is unknown.
	DriftedNodes *int64
	// BudgetsChangeAt is when a budget next starts or ends; zero if none does.
	BudgetsChangeAt time.Time
}

// describeSize starts Pool, with the size and capacity of the serving pool.
func (p poolPlan) describeSize(owner shared.SizeOwner) {
	pool, machine := p.serving, p.in.Machines[p.serving.Name]
	shortage := capacity.Shortage(pool.Groups, p.in.GroupErrors, p.in.Now)
	if shortage != "" && !p.in.Deleting {
		p.report(Finding{Severity: Note, Reason: MachinesUnavailable, Message: shortage})
	}
	p.Pool = &Pool{
		Name:         pool.Name,
		BackingPools: namesOfPools(p.in.BackingPools),
		Capacity: capacity.Of(capacity.Input{
			Owner: owner, Pool: p.Live, Sizes: p.in.Sizes, SizeErr: p.in.SizeErr, Machine: machine.Machine, MachineErr: machine.Err,
			Groups: pool.Groups, BlueGroups: pool.BlueGroups, GreenGroups: pool.GreenGroups, Idle: !pool.IsBusy(), Shortage: shortage,
			Nodes: p.in.nodesForCapacity(pool),
		}),
	}
	if p.size != nil {
		p.Observed[rowNodeCount.Path] = float64(p.size.Total() / int64(len(p.size)))
	}
}

// AtProvider returns status.atProvider, without the id, project and location.
func (p *Plan) AtProvider() fields.Doc {
	doc := manifest.AtProvider(p.Table, p.Observed, p.Input.Spec)
	if p.Pool != nil {
		// A size that is unknown must not show as the spec's.
		doc[rowNodeCount.Path] = p.Observed[rowNodeCount.Path]
	}
	return doc
}

// Differed returns a function that tells whether the spec would also have differed from an earlier
// observation in a change's field. If so, GKE has stayed as it was, and an edit has caused the change.
func (p *Plan) Differed(earlier fields.Doc) func(*Change) bool {
	differedBefore := collect(p.Comparison.Changes(earlier), func(c manifest.Change) string { return c.Row.Path })
	return func(c *Change) bool {
		sizeDiffered := c.Row.Call == sizeCall && earlier[rowNodeCount.Path] != c.Wanted
		return sizeDiffered || touches(differedBefore, c.Row.Path)
	}
}

// describe finishes Pool, and notes the settings that have no effect. It comes after the next step is chosen.
func (p poolPlan) describe() {
	cluster := p.in.Target.InCluster()
	p.noteIfOverruled(rowLocation, cluster.Location)
	p.noteIfOverruled(rowProject, cluster.Project)
	if p.Pool.Capacity.SizeOwner == shared.SizeOwnerAutoscaler && p.in.Spec.For[rowNodeCount.Path] != nil {
		p.report(Finding{
			Severity: Note, Reason: NodeCountNotEnforced, Field: rowNodeCount.Path,
			Message: "nodeCount only seeded the pool, as the autoscaler owns its size; move it to initProvider",
		})
	}
	if v := p.Spec.Text(rowVersion.Path); fields.IsVersionAlias(v) {
		p.note(rowVersion, "version %q applies only at creation; name a version to upgrade", v)
	}

	p.roller.describe()
	p.describeNodes()
	p.Pool.Disruption = p.disruption()
	if at, changes := budget.NextChange(p.in.Disruption.Budgets, p.in.Now); changes {
		p.Pool.BudgetsChangeAt = at
	}
}

func (p poolPlan) noteIfOverruled(row *fields.Field, actual string) {
	if given := strings.TrimSpace(p.Spec.Text(row.Path)); given != "" && !strings.EqualFold(given, actual) {
		p.note(row, "%s is overruled by the full path in cluster, which gives %s", row.Path, actual)
	}
}

// disruption shows how many nodes the budgets allow the pending changes to take out. With no
// change pending, it shows what they would allow any change.
func (p poolPlan) disruption() *shared.DisruptionStatus {
	status := &shared.DisruptionStatus{}
	verdict := budget.Allowance(p.in.Disruption.Budgets, p.Changes.reasons(), p.size.Total(), p.in.Now)
	if p.budgetHold != nil {
		verdict = p.budgetHold.Verdict
		if !p.budgetHold.Until.IsZero() {
			status.HeldUntil = p.budgetHold.Until.UTC().Format(time.RFC3339)
		}
	}
	if verdict.Limited {
		status.Allowed = &verdict.Allowed
	}
	if w := p.Journal.Write; w != nil {
		status.Current = w.Nodes
	}
	if d := p.Journal.Drain; d != nil && !d.Progress.IsOver {
		status.Current = max(status.Current, int64(len(d.Progress.Open)))
	}
	return status
}

// driftedNodes estimates, from GKE and the journal, how many nodes do not run what the spec asks. It returns nil if the pool's size is unknown.
func (p poolPlan) driftedNodes() *int64 {
	write, size := p.Journal.Write, p.size
	isRolling := write != nil && write.Rolls
	if len(p.Changes) == 0 && !isRolling && p.Roll == nil {
		return new(int64(0))
	}
	if size == nil {
		return nil
	}

	var nodes int64
	var countedByRoll []string
	switch {
	case p.Roll != nil && (p.roller.reverted || p.roller.stillAsksFor(p.roller.record, p.Roll.Fields)):
		nodes, countedByRoll = p.roller.nodesLeft(size.Total()), p.Roll.Fields
	case isRolling:
		// The roll is for values that the spec has moved on from.
		nodes = size.Total()
	}
	for _, c := range p.Changes {
		if !slices.Contains(countedByRoll, c.Row.Path) {
			nodes = max(nodes, nodesAffected(c, size))
		}
	}
	return &nodes
}

// nodesAffected returns how many nodes a change would add, remove or alter.
func nodesAffected(c *Change, size observe.Size) int64 {
	switch {
	case c.Row.Call == sizeCall:
		perZone, _ := fields.AsNumber(c.Wanted)
		add, remove := size.Gap(int64(perZone))
		return add + remove
	case c.Row.Reason == fields.ReasonZones:
		return size.Outside(fields.AsStrings(c.Wanted))
	case c.Row.Effect != fields.InPlace, manifest.Within(c.Row.Path, rowNodeConfig.Path):
		return size.Total()
	}
	return 0
}
