package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/workload"
)

// These keep the regressions small enough to store.
const (
	maxRegressions = 5
	maxNamedNodes  = 3
)

// Machines is what Compute says of the pools of a change.
type Machines struct {
	Running int64
	// AwaitedSince comes from the Vitals' method of that name.
	AwaitedSince time.Time
}

// A Comparison is how the workloads fare, beside their baseline.
type Comparison struct {
	// Regressions are gravest first.
	Regressions []shared.Regression
	// StartingSince is when the oldest trouble began that has yet to last long enough to count. It is zero if there is none.
	StartingSince time.Time
	// IsFailing is set if some of that trouble is a crash or a failed pull, and no mere slowness.
	IsFailing bool

	// Nodes counts the changed Nodes, and Pods and ReadyPods the pods that were read on them.
	Nodes, Pods, ReadyPods int
	// HasFailingNewcomer is set if a revision that the baseline does not know crashes on a changed Node, or cannot
	// pull its image there. That may be its own fault, so it is no regression. But it may be the change's.
	HasFailingNewcomer bool
	// ServesPods is set if a changed Node has a Ready pod that is neither GKE's nor on every node. Beside a
	// failing newcomer, only a pod of a revision that also ran before the change counts.
	ServesPods bool
}

// Compare finds what a change has made worse.
func Compare(v *Vitals, machines Machines) Comparison {
	c := Comparison{Nodes: len(v.changedNodes())}
	if v.Baseline.Reach == NewNodes {
		c.compareMachines(v, machines)
		c.compareNodes(v)
	}
	for _, p := range v.pods {
		c.count(v, p)
	}
	c.weighEvidence(v)

	var ofWorkloads []shared.Regression
	for revision, found := range v.siblings {
		if regression, isFound := v.judge(revision, found); isFound {
			ofWorkloads = append(ofWorkloads, regression)
		}
	}
	gravity := func(r shared.Regression) int { return slices.Index(workload.Symptoms(), workload.Symptom(r.Symptom)) }
	slices.SortFunc(ofWorkloads, func(a, b shared.Regression) int {
		return cmp.Or(cmp.Compare(gravity(a), gravity(b)), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Workload, b.Workload))
	})

	c.Regressions = append(c.Regressions, ofWorkloads...)
	c.Regressions = c.Regressions[:min(len(c.Regressions), maxRegressions)]
	for i, r := range c.Regressions {
		c.Regressions[i].Nodes = r.Nodes[:min(len(r.Nodes), maxNamedNodes)]
	}
	return c
}

func (c *Comparison) count(v *Vitals, p pod) {
	if v.mayBeOurs(p) && !v.Patience.isUsedUp(p.ailment, v.At) {
		c.noteStart(p.ailment.Since)
		c.IsFailing = c.IsFailing || isFailure(p.ailment)
	}
	if n := v.nodes[p.node]; n == nil || !n.isChanged {
		return
	}
	c.Pods++
	if p.ailment == nil {
		c.ReadyPods++
	}
}

// weighEvidence sets HasFailingNewcomer and ServesPods.
func (c *Comparison) weighEvidence(v *Vitals) {
	var servesKnown, servesNewcomer bool
	for _, p := range v.pods {
		if n := v.nodes[p.node]; n == nil || !n.isChanged {
			continue
		}
		w, isKnown := p.revision.Workload, v.Baseline.lookUp(p.revision).wasRunning
		switch {
		case p.ailment != nil:
			c.HasFailingNewcomer = c.HasFailingNewcomer || (!isKnown && isFailure(p.ailment))
		case w.RunsOnEachNode() || w.BelongsToGKE():
		case isKnown:
			servesKnown = true
		default:
			servesNewcomer = true
		}
	}
	c.ServesPods = servesKnown || (servesNewcomer && !c.HasFailingNewcomer)
}

func (c *Comparison) noteStart(since time.Time) {
	if c.StartingSince.IsZero() || since.Before(c.StartingSince) {
		c.StartingSince = since
	}
}

// A spread is the pods of one revision, by where they are.
type spread struct {
	onChanged, elsewhere, unplaced []pod
	// onDownNodes counts the pods whose own state says nothing, since their Node is not Ready.
	onDownNodes int
}

func (v *Vitals) spreadOf(pods []pod) spread {
	var s spread
	for _, p := range pods {
		switch n := v.nodes[p.node]; {
		case p.node == "":
			s.unplaced = append(s.unplaced, p)
		case n != nil && !n.isReady:
			s.onDownNodes++
		case n != nil && n.isChanged:
			s.onChanged = append(s.onChanged, p)
		default:
			s.elsewhere = append(s.elsewhere, p)
		}
	}
	return s
}

// judge returns the gravest symptom of one revision for which the change is to blame.
func (v *Vitals) judge(revision workload.Revision, found *siblings) (_ shared.Regression, isFound bool) {
	past, pods := v.Baseline.lookUp(revision), v.spreadOf(found.pods)
	isWitness := func(p pod) bool { return p.ailment == nil && p.created.Before(v.Baseline.TakenAt) }
	if !past.wasRunning && !slices.ContainsFunc(pods.elsewhere, isWitness) {
		// The template is new, or was failing already.
		return shared.Regression{}, false
	}

	for _, symptom := range workload.Symptoms() {
		if ailing := v.overdue(pods.onChanged, symptom); v.blamesNodes(symptom, len(ailing), past, pods) {
			return regressionOf(ailing), true
		}
	}

	// Pods that a scale-up has added may well find no room. So it takes fewer pods with a node than before.
	stuck := v.overdue(pods.unplaced, workload.Unschedulable)
	hasLostGround := found.areAll && len(found.pods)-len(stuck) < past.mustBePlaced
	if len(stuck) > 0 && hasLostGround && !v.hasNewReleaseOnChangedNodes(revision) {
		return regressionOf(stuck), true
	}
	return shared.Regression{}, false
}

// hasNewReleaseOnChangedNodes reports whether a revision's workload has put pods of a new template on the changed
// Nodes. They have the room that was made for the revision's own pods, and keep it if the release is stuck.
func (v *Vitals) hasNewReleaseOnChangedNodes(revision workload.Revision) bool {
	return slices.ContainsFunc(v.pods, func(p pod) bool {
		n := v.nodes[p.node]
		isOtherTemplate := p.revision.Workload == revision.Workload && p.revision != revision
		return isOtherTemplate && n != nil && n.isChanged && !v.Baseline.lookUp(p.revision).wasRunning
	})
}

// overdue returns the pods that have had a symptom for too long.
func (v *Vitals) overdue(pods []pod, symptom workload.Symptom) []pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p pod) bool {
		return p.ailment == nil || p.ailment.Symptom != symptom || !v.Patience.isUsedUp(p.ailment, v.At)
	})
}

// minFarWorse is how many pods must fail on changed Nodes to outweigh the same failure elsewhere.
const minFarWorse = 3

// blamesNodes reports whether the changed Nodes are why some pods on them have a symptom.
func (v *Vitals) blamesNodes(symptom workload.Symptom, ailing int, past pastState, pods spread) bool {
	if ailing == 0 || isRare(ailing, len(pods.onChanged)) {
		return false
	}
	var ailingElsewhere int
	for _, p := range pods.elsewhere {
		if v.showsToo(p, symptom) {
			ailingElsewhere++
		}
	}
	ailedBefore := slices.ContainsFunc(past.symptoms, func(earlier workload.Symptom) bool { return explains(earlier, symptom) })
	if ailingElsewhere == 0 && !ailedBefore {
		return true
	}
	// A large workload always has some pod in trouble. That must not excuse a fault in most of its new pods.
	isCommonHere := ailing >= minFarWorse && 2*ailing > len(pods.onChanged)
	return isCommonHere && isRare(ailingElsewhere, len(pods.elsewhere))
}

// showsToo reports whether a pod on an unchanged node has trouble that explains a symptom.
func (v *Vitals) showsToo(p pod, symptom workload.Symptom) bool {
	// A pod in a crash loop runs for a moment now and then.
	crashedLately := v.At.Sub(p.lastCrash) < v.Patience.StartupGrace
	if crashedLately && explains(workload.CrashLoop, symptom) {
		return true
	}
	if p.ailment == nil || !explains(p.ailment.Symptom, symptom) {
		return false
	}
	// A drain keeps sending new pods to the other nodes, and those are only starting.
	return isFailure(p.ailment) || v.At.Sub(p.created) >= v.Patience.StartupGrace
}

// explains reports whether a workload's own symptom accounts for another. Mere unreadiness
// explains no crash: the members of a quorum turn unready because the others crash.
func explains(own, other workload.Symptom) bool {
	return own == other || (other == workload.NotReady && own != workload.Unschedulable)
}

// isRare reports whether fewer than one in ten ail. What harms so few is not the change, which all the others have too.
func isRare(ailing, all int) bool { return 10*ailing < all }

func regressionOf(ailing []pod) shared.Regression {
	first := ailing[0]
	regression := shared.Regression{
		Workload: first.revision.Workload.String(), Symptom: string(first.ailment.Symptom), Reason: first.ailment.Reason, Count: int64(len(ailing)),
	}
	for _, p := range ailing {
		if p.node != "" {
			regression.Nodes = append(regression.Nodes, p.node)
		}
	}
	slices.Sort(regression.Nodes)
	regression.Nodes = slices.Compact(regression.Nodes)
	return regression
}
