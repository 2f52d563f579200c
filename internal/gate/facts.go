package gate

import (
	"math"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
)

// A Fact is a value that the caller has either stated or not. The zero value is unknown, which is
// not the same as a known false, or a known empty list.
type Fact[T any] struct {
	value T
	known bool
}

// Known states a fact.
func Known[T any](value T) Fact[T] { return Fact[T]{value: value, known: true} }

// Facts are what the steps of one object are judged by.
type Facts struct {
	Policy Fact[Policy]
	// Deleting is true once the object has been deleted.
	Deleting Fact[bool]

	// Autoscaled is true if the pool's size is the autoscaler's.
	Autoscaled Fact[bool]

	// Stranger is true if the object has found a resource that may be someone else's.
	Stranger Fact[bool]
	// Own lists the resources that the object has shown to be its own. No other may be deleted.
	Own Fact[[]gke.Name]
	// Protected is true if deletion protection keeps the object's resource.
	Protected Fact[bool]

	Halt Fact[Halt]
	// Unaccepted are the paths of the changes that wait for a person's token.
	Unaccepted Fact[[]string]

	// Clearance says what the step at hand does to workloads. Unlike the other facts, it differs from step to step.
	Clearance Fact[Clearance]

	// Sizes are those of the pools that a step can reach.
	Sizes Fact[Sizes]
	// Budgets are the object's own.
	Budgets Fact[[]shared.Budget]
	// Managers are the NodePools of a Cluster's pools. The Cluster obeys their budgets too.
	Managers Fact[[]Manager]
	// Now decides which budgets are in force.
	Now Fact[time.Time]

	// RolloutDecision is nil if no RolloutPolicy governs the object.
	RolloutDecision Fact[*RolloutDecision]
}

// A Halt is what a stopped roll keeps back. The zero value keeps nothing back.
type Halt struct {
	// AllRolls is set while the pool's roll is halted, or is about to be undone. Any other roll, and any
	// successor, would carry the values of that roll to more nodes.
	AllRolls bool
	// Fields are the paths of changes that are halted by themselves, as is a setting of a
	// cluster that has failed too often at rebuilding the nodes.
	Fields []string
}

// A Manager is the NodePool that manages one of a cluster's pools.
type Manager struct {
	// Name is the NodePool's, for messages.
	Name    string
	Pool    string
	Budgets []shared.Budget
}

// Sizes holds the number of nodes of each pool, by the pool's name, and of a whole cluster under
// WholeCluster. A size that could not be read is left out.
type Sizes map[string]int64

// WholeCluster is the key of a cluster's size in Sizes. It is the PoolID of a cluster's name.
const WholeCluster = ""

// UnknownNodes stands for a number of nodes that could not be read. It exceeds every budget.
const UnknownNodes = math.MaxInt32

// all returns the size of a pool, or UnknownNodes.
func (s Sizes) all(pool string) int64 {
	if nodes, known := s[pool]; known {
		return nodes
	}
	return UnknownNodes
}

// atMost limits a number of nodes to the size of their pool, if that is known.
func (s Sizes) atMost(pool string, nodes int64) int64 { return min(nodes, s.all(pool)) }

// missing is the hold of a check that lacks a fact. what completes "does not know".
func missing(what string) *Hold {
	return &Hold{Law: ByMissingFact, Message: "held, as the provider does not know " + what}
}
