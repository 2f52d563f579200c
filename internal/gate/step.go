package gate

import (
	"maps"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// A Step is a write that has been proposed, with all that the checks must know of it.
type Step struct {
	Request gke.Request
	Purpose Purpose

	// Fields are the paths that an update changes, and Rolls is set if it rebuilds nodes.
	Fields []string
	Rolls  bool
	// Replaces names the pool that a new successor is for.
	Replaces string
	// Brings are the paths of the disruptive changes that a new successor is built with.
	Brings []string

	// Nodes is how many nodes an update takes out at once. The gate counts a deletion's nodes itself.
	Nodes int64
	// DrainsAtOnce is set for the steps of a replacement whose pods we move ourselves. It is how many nodes the
	// drain takes out at once, and counts in the place of the whole pool.
	DrainsAtOnce int64
	// Patches and Evictions are what a step of a drain sends, to the Nodes and pods of its target.
	Patches   []drain.Patch
	Evictions []drain.Eviction
	// Touches holds, for an update of a cluster, how many nodes it takes out of each pool.
	Touches map[string]int64
	// FollowsUpgradeSettings is set if the pool's upgradeSettings decide how many nodes go at once.
	FollowsUpgradeSettings bool
	// Reasons are the names under which budgets match the step.
	Reasons []fields.Reason
	// Changes are the change IDs that the step makes or prepares. RolloutPolicies go by these.
	Changes []string
	// Slot is filled in by the gate. It is the slot to take from the RolloutPolicies before the
	// step is sent, or nil if the step needs none.
	Slot *shared.SlotRequest

	// No check reads the rest. Summary gives the step's values for people, and the others go into the journal.
	Summary string
	Calls   []string
	Etag    string
	Roll    *journal.Roll
}

// deletes reports whether the step deletes a pool or a cluster.
func (s Step) deletes() bool {
	return s.Request.Method == fields.DeleteNodePool || s.Request.Method == fields.DeleteCluster
}

// drains reports whether the step cordons Nodes or evicts pods.
func (s Step) drains() bool {
	return s.Request.Method == fields.CordonNodes || s.Request.Method == fields.EvictPods
}

// keepsToMethod reports whether the step's patches and evictions do only what its method says, and take out only Nodes of its target.
func (s Step) keepsToMethod() bool {
	oversteps := func(p drain.Patch) bool {
		takesOut := (p.Marks.Closed && !p.Node.Marks.Closed) || (p.Marks.Cordoned && !p.Node.Marks.Cordoned)
		if s.Request.Method == fields.CordonNodes {
			return p.Node.Pool != s.Request.Target.PoolID()
		}
		return takesOut || s.Request.Method != fields.ReleaseNodes
	}
	return !slices.ContainsFunc(s.Patches, oversteps) && (len(s.Evictions) == 0 || s.Request.Method == fields.EvictPods)
}

// reasons returns the names under which budgets match the step. The drain or deletion of a pool whose
// object stays always counts as a replacement.
func (s Step) reasons() []fields.Reason {
	reasons := slices.Clone(s.Reasons)
	if s.deletes() || s.drains() {
		reasons = append(reasons, fields.ReasonReplacement)
	}
	return reasons
}

// nodesOut returns how many nodes the step takes out of its target at once. It may return UnknownNodes.
func (s Step) nodesOut(sizes Sizes) int64 {
	pool := s.Request.Target.PoolID()
	if s.deletes() || s.drains() {
		return s.nodesOutOfWhole(pool, sizes)
	}
	return sizes.atMost(pool, s.Nodes)
}

// nodesOutOfWhole returns how many nodes are out at once while a whole pool goes.
func (s Step) nodesOutOfWhole(pool string, sizes Sizes) int64 {
	if s.DrainsAtOnce > 0 {
		return sizes.atMost(pool, s.DrainsAtOnce)
	}
	return sizes.all(pool)
}

// clone returns a copy that shares nothing with the step.
func (s Step) clone() Step {
	if s.Request.Body != nil {
		s.Request.Body = s.Request.Body.Clone()
	}
	s.Fields, s.Brings = slices.Clone(s.Fields), slices.Clone(s.Brings)
	s.Reasons, s.Changes, s.Calls = slices.Clone(s.Reasons), slices.Clone(s.Changes), slices.Clone(s.Calls)
	s.Patches, s.Evictions = slices.Clone(s.Patches), slices.Clone(s.Evictions)
	s.Touches = maps.Clone(s.Touches)
	s.Slot = s.Slot.DeepCopy()
	s.Roll = s.Roll.Clone()
	return s
}

// An Admitted is a step that has passed the gate. It cannot be changed: it holds a copy of
// the step, and hands out only copies. The zero value is no step.
type Admitted struct{ step *Step }

// Step returns a copy of the step, or nil if there is none.
func (a Admitted) Step() *Step {
	if a.step == nil {
		return nil
	}
	return new(a.step.clone())
}

// WithOwnerStamp returns the creation of a pool with the resource label that ties the pool to its
// ledger entry. The entry is made only once the step has been admitted, and no check reads the label.
// Any other step is returned as it is.
func (a Admitted) WithOwnerStamp(stamp string) Admitted {
	step := a.Step()
	if step == nil || step.Request.Method != fields.CreateNodePool {
		return a
	}
	step.Request.Body.Ensure("nodePool.config.resourceLabels")[shared.LabelOwner] = stamp
	return Admitted{step: step}
}
