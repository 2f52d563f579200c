package plan

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// PoolInput is what a plan for a NodePool starts from.
type PoolInput struct {
	Input
	// Name is the pool's full name under its external name.
	Name      gke.PoolName
	Protected bool
	// NewClaim is set if the object may write, and has not had the pool to itself so far.
	NewClaim bool
	// Found is set if the object has found its pool before.
	Found bool
	// LastObserved is the last plan's Pool.Observed.
	LastObserved string

	// Members are the pools that answer to the name, oldest first: one, or two
	// during a replacement. None must rest on a fresh 404.
	Members []*gke.Pool
	// Listed are all pools of the cluster, if they were listed.
	Listed []*gke.Pool
	// ClusterMissing is set if the cluster itself was not found.
	ClusterMissing bool
	// Exclusions are read for a pool that follows its control plane and is behind it.
	Exclusions []gke.Exclusion
	// ClusterZones is needed only if NeedsClusterZones.
	ClusterZones int
	// Sizes holds the instance groups that could be read.
	Sizes   map[gke.GroupName]gke.GroupSize
	SizeErr error
	// GroupErrors holds the newest error of each group that is not stable.
	GroupErrors map[gke.GroupName]gke.GroupError
	// Machines holds the members' machine types, by the member's name.
	Machines map[string]Machine
}

// A Machine is a machine type's size, or why that is unknown.
type Machine struct {
	gke.Machine
	Err error
}

// A poolPlan is a Plan while it is being made for a pool that exists.
type poolPlan struct {
	*Plan
	in PoolInput
	// serving is the member that the object stands for, and size its size.
	serving *gke.Pool
	size    size
	// stopped is the serving member's autoscaling if we have turned that off, or nil.
	stopped fields.Doc
	roller  *roller
}

// ForPool plans one NodePool.
func ForPool(in PoolInput) (*Plan, error) {
	follows := in.Disruption.FollowControlPlane && len(in.Members) > 0 && !in.Deleting
	if follows && in.ControlPlane.Version != "" {
		in.Spec = following(in.Spec, in.ControlPlane)
	}
	p := poolPlan{Plan: newPlan(in.Input, in.Name), in: in}
	p.follows, p.NeedsMore = follows, follows
	defer p.describeRollout()
	if obstacle := in.obstacle(); obstacle.Reason != "" {
		p.awaitFinalizers()
		if p.unsure = !p.awaitsFinalizers(); !in.Deleting {
			p.report(obstacle)
		}
		return p.Plan, nil
	}
	if len(in.Members) == 0 {
		p.Journal.AutoscalerStopped, p.Journal.Autoscaler, p.Journal.Draining, p.Journal.Roll = false, nil, "", nil
		if in.Stop.Reason != "" {
			p.report(in.Stop)
		} else {
			p.choose(p.proposeCreation(fields.NodePool(), "node pool", p.createOnceAllowed)...)
		}
		p.forgetResource()
		return p.Plan, nil
	}
	if err := p.observe(); err != nil {
		return nil, err
	}
	defer p.explainAutoscaler()
	p.roller = newRoller(p.Plan, in.nameOf(p.serving), p.serving)
	p.roller.describe()
	if len(in.Members) > 1 && (in.Deleting || in.Stop.Reason != "") {
		// Claims and the ledger know the second pool by this.
		p.Pool.Replacement = &shared.ReplacementStatus{Step: stepStopped, Successor: in.Members[1].Name}
	}
	if in.Deleting {
		p.planDeletion()
		return p.Plan, nil
	}
	if in.Stop.Reason != "" {
		p.report(in.Stop)
		p.Changes = nil
		p.choose(p.giveBack()...)
		return p.Plan, nil
	}

	p.awaitMembers()
	var resize Changes
	// Sizes mean little while GKE adds and drains nodes for some other reason, so then only an edit counts.
	if p.Pool.Capacity.SizeOwner == shared.SizeOwnerSpec && (!p.inFlux() || len(sizeChange(p.Sides, nil)) > 0) {
		resize = sizeChange(p.Sides, p.size)
	}
	p.Changes = append(p.Changes, resize...)
	p.followControlPlane()
	updates := p.updater(p.serving, p.Comparison, p.Changes)
	updates.classify()
	p.holdDowngrade(rowVersion, p.roller)
	p.holdStaleCount(resize)
	p.holdStranger(p.Changes, p.sizeIsSettled())
	p.awaitExclusions()
	p.checkNodeVersion(rowVersion)
	p.checkMachineType()
	p.checkRolls()
	updates.first = p.roller.steer()
	if p.inFlux() && !p.waiting {
		// A blue-green roll has stopped with both sets of nodes standing.
		resize.set(Halted, Finding{})
	}
	p.keepCapacity()
	if !p.Memory.Stranger {
		if err := p.replaceOrUpdate(updates); err != nil {
			return nil, err
		}
	}
	p.updateRecords(!slices.ContainsFunc(in.Members, func(m *gke.Pool) bool { return m.Status != gke.StatusRunning }))
	if len(in.Members) > 1 {
		// What is cleared on one member is still to be cleared on the other.
		p.ManagedFields = p.ManagedFields.Union(in.ManagedFields)
	}
	advice := "revert the edit, or replace the pool with spec.disruption.replacePolicy: CreateBeforeDelete"
	if in.Disruption.ReplacePolicy == shared.ReplaceCreateBeforeDelete {
		advice = "that is what the replacement is for"
	}
	p.explainChanges(advice)
	p.reportCaveats()
	p.describe()
	return p.Plan, nil
}

// observe compares the serving member with the spec, and gives the gate its facts.
func (p *poolPlan) observe() error {
	in := p.in
	p.serving = in.serving()
	p.size = in.sizeOf(p.serving)
	for _, m := range in.Members {
		_, prepared := in.Journal.Calls[callPrepareDeletion+"/"+m.Name]
		if !in.Deleting || in.Journal.AutoscalerStopped || prepared {
			p.awaitOwnWrite(m.Etag)
		}
	}
	live, err := p.serving.Doc()
	if err != nil {
		return err
	}
	if err := p.recallAutoscaler(live); err != nil {
		return err
	}
	// Our own stop is no drift, and leaves the size the autoscaler's.
	if p.stopped != nil {
		live[rowAutoscaling.APIPath] = map[string]any(p.stopped.Clone())
	}
	p.Input.Spec.ExactVersion = p.downgradesUnderExclusion(live)
	p.compare(fields.NodePool(), live, false)
	if p.stopped != nil {
		delete(p.Observed, rowAutoscaling.Path)
	}
	p.observeHealth(p.serving.Status, p.serving.Problem, p.serving.Cause)
	owner, err := p.sizeOwner()
	if err != nil {
		return err
	}
	p.describeSize(owner)
	if in.Adopted {
		p.Pool.Observed = p.snapshot()
	}
	p.rules.Protected, p.protection = in.Protected, "set spec.disruption.deletionProtection to false"

	p.rules.Autoscaled, p.rules.Budgets, p.rules.Nodes = owner == shared.SizeOwnerAutoscaler, in.Disruption.Budgets, map[string]int64{}
	for _, m := range in.Members {
		p.rules.Own = append(p.rules.Own, in.nameOf(m))
		// The pool in service counts in full, as nodes under repair will be back.
		if s := in.sizeOf(m); s != nil && m == p.serving {
			p.rules.Nodes[m.Name] = s.total()
		} else if s != nil {
			p.rules.Nodes[m.Name] = in.running(m)
		}
	}
	return nil
}

func (in PoolInput) nameOf(member *gke.Pool) gke.PoolName {
	return in.Name.InCluster().Pool(member.Name)
}

func (p poolPlan) updater(member *gke.Pool, c *manifest.Comparison, changes Changes) updater {
	return updater{
		plan: p.Plan, comparison: c, changes: changes, roller: p.roller,
		weigh: func(step *gate.Step, changes Changes) {
			step.Nodes = slices.Max(collect(changes, func(change *Change) int64 { return nodesOut(change, c.Live, p.in.sizeOf(member)) }))
			step.Paced = changes.paced() && !isSlice(c.Live)
		},
		route: func(fields.Method) (gke.Name, string) { return p.in.nameOf(member), member.Etag },
	}
}

// obstacle says why the pool can be neither read nor created, if so.
func (in PoolInput) obstacle() Finding {
	switch {
	case in.ClusterMissing:
		return Finding{Severity: Retrying, Reason: ClusterNotFound, Message: fmt.Sprintf(
			"cluster %s was not found; check cluster, location and project, or wait for it to be created", in.Name.ClusterName)}
	case !in.Found && in.Policy.Create && len(in.Members) == 1 && isBootstrap(in.Members[0]):
		// Adopting it would end with its Cluster deleting a pool that is in use.
		return Finding{Severity: Retrying, Reason: BootstrapPool, Message: fmt.Sprintf(
			"%s is the bootstrap pool, which its Cluster is about to remove; to keep it instead, remove its resource label %s", in.Name.Pool, shared.LabelBootstrap)}
	}
	return Finding{}
}

// createOnceAllowed waits for the control plane if the new pool would lead it.
func (p poolPlan) createOnceAllowed(pool fields.Doc) (gke.Request, Finding) {
	if wanted := pool.Text(rowVersion.APIPath); wanted != "" {
		version, wait := p.nodeVersion(rowVersion, wanted)
		if pool[rowVersion.APIPath] = version; wait.Reason != "" {
			return gke.Request{}, wait
		}
	}
	return p.in.create(pool)
}

func createPool(name gke.PoolName, pool fields.Doc, perZone float64) gke.Request {
	pool[apiName], pool[rowInitialNodeCount.APIPath] = name.Pool, perZone
	return gke.Request{Method: fields.CreateNodePool, Target: name, Body: fields.Doc{"nodePool": map[string]any(pool)}}
}

// Stamp gives the pool that a request creates a resource label.
func Stamp(create gke.Request, label, value string) {
	create.Body.Ensure("nodePool").Ensure(rowResourceLabels.APIPath)[label] = value
}

// awaitMembers waits out work that GKE would not let a call overlap.
func (p poolPlan) awaitMembers() {
	if p.serving.Working() {
		p.waitFor("the pool, which is %s", p.serving.Status)
		p.unready = p.serving.Status != gke.StatusReconciling
	}
}

// sizeIsSettled reports whether the pool's size could be compared with the spec, or need not be.
func (p poolPlan) sizeIsSettled() bool {
	return p.Pool.Capacity.SizeOwner != shared.SizeOwnerSpec || !p.inFlux()
}

func (p poolPlan) inFlux() bool {
	if w := p.Journal.Write; w != nil && w.Method == fields.SetNodePoolSize {
		return false
	}
	return p.serving.Phase != "" || p.Journal.Write != nil || p.in.Running != nil || p.serving.Working()
}
