// Package forecast tells what the provider would do with a set of manifests. It runs
// the engine against a copy of what GKE holds, in which every write succeeds at once.
package forecast

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// A Forecast is what would happen to each object.
type Forecast struct {
	// Objects are in the order of the input, followed by those that the change deletes, or moves from outside the files.
	Objects []*Object
	// Rollouts are by the name of their policy.
	Rollouts []*Rollout
	// Unknown says what cannot be known of the change as a whole.
	Unknown []string
}

// An Action is what would happen to a resource, in one word.
type Action string

// The actions. Blocked means that a person must act before GKE can match the spec,
// though some calls may go first. If it is for a RolloutPolicy, the calls follow once they have.
const (
	None    Action = "None"
	Create  Action = "Create"
	Update  Action = "Update"
	Replace Action = "Replace"
	Delete  Action = "Delete"
	Blocked Action = "Blocked"
)

// An Object is the forecast for one NodePool or Cluster.
type Object struct {
	Managed shared.Managed
	// Kind is NodePool or Cluster.
	Kind string
	// Resource is nil if the spec names none.
	Resource gke.Name
	// Err is why there is no forecast. Action is then None.
	Err error

	// Action is what happens to the resource, whether by this object's calls or by its Cluster's.
	Action Action
	// Adopts is set for a new object whose resource exists already.
	Adopts bool
	// MovedFrom is the deleted object whose resource this one takes over, as in a rename.
	MovedFrom *Place
	// Outside is set for an object that is not in the files, and that the change moves all the same.
	Outside bool
	// MovedByCluster is set for a pool whose nodes the calls of its Cluster rebuild, move or delete.
	// Those nodes are in the Cluster's Impact.
	MovedByCluster bool
	// Fields are those in which GKE differs or, for a creation, those that the spec sets.
	Fields []Field
	Calls  []Call
	Impact
	Holds []Hold
	// Blockers say why the action is Blocked.
	Blockers []string
	// OnceAccepted is the whole forecast as it would be if every hold in the cluster were accepted.
	// It is nil if that makes no difference to this object.
	OnceAccepted *Object
	// RebuildsControlPlane is set if a call makes GKE rebuild the control plane, other than by an upgrade.
	RebuildsControlPlane bool
	// ProtectionsOff name what is on before the change and off after it.
	ProtectionsOff []string
	// Loosened are the limits on disruption that the change relaxes.
	Loosened       []Loosening
	Notes, Unknown []string
}

// A Field is one difference. Its values are text, and a hidden one says only that.
type Field struct {
	Path, Live, Wanted string
	Effect             fields.Effect
	// Reason is the change's name in budgets, if they limit it.
	Reason fields.Reason
	// Escalation says why these values have a graver effect than the field usually has.
	Escalation string
	// OthersStay is set if the field is a map or a list with more entries than those shown.
	OthersStay bool
}

// A Call is one write, as the gate admitted it. Its request may hold hidden values.
type Call struct {
	*gate.Step
}

// An Impact is what the calls do to nodes.
type Impact struct {
	// NodesRolled counts a node each time that it is rebuilt, by a roll or with its pool.
	NodesRolled int64
	// NodesRemoved go for good: with a deletion, a resize or a zone.
	NodesRemoved int64
	// NodesEvicted stay, but lose their pods at once.
	NodesEvicted int64
	// NodesOut is the most that are out at once, as budgets count them.
	NodesOut int64
	// PeakExtraNodes is the most that run beyond those of today.
	PeakExtraNodes int64
	// Uncounted is set if a size could not be read, so that these numbers are too low.
	Uncounted bool
	// uncounted says what the calls do to the pools whose size could not be read.
	uncounted struct{ rolls, removes, evicts bool }
	// Before and After are a pool's, and nil where they are unknown.
	Before, After *Capacity
}

// A Capacity is the size of a pool over all its zones.
type Capacity struct{ Nodes, CPUs, MemoryBytes int64 }

// A Hold keeps calls back. It ends by itself, unless it has a token to accept.
type Hold struct {
	Reason  plan.Reason
	Message string
	// Until is zero if the end is not a known time.
	Until time.Time
	// Accept is the token with which a person overrules the hold.
	Accept string
}

// Changes reports whether the object needs a reviewer's attention.
func (o *Object) Changes() bool {
	return o.Action != None || len(o.ProtectionsOff) > 0 || len(o.Loosened) > 0
}

// UpgradesControlPlane reports whether a control plane would get another version, now or after a wait.
func (o *Object) UpgradesControlPlane() bool {
	if o.Action == Update && slices.ContainsFunc(o.Fields, Field.IsControlPlaneVersion) {
		return true
	}
	return slices.ContainsFunc(o.Calls, func(c Call) bool { return slices.Contains(c.Fields, pathMinMasterVersion) })
}

const pathMinMasterVersion = "minMasterVersion"

// IsControlPlaneVersion reports whether the field is the one that upgrades a control plane.
func (f Field) IsControlPlaneVersion() bool { return f.Path == pathMinMasterVersion }

// Removes reports whether nodes would go for good, or may for all that is known.
func (o *Object) Removes() bool { return o.NodesRemoved > 0 || o.uncounted.removes }

// Evicts reports whether running nodes would lose their pods, or may for all that is known.
func (o *Object) Evicts() bool { return o.NodesEvicted > 0 || o.uncounted.evicts }

// Rolls reports whether nodes would be rebuilt, or may be for all that is known.
func (o *Object) Rolls() bool { return o.NodesRolled > 0 || o.uncounted.rolls }

// Replaces reports whether a step of a replacement would be taken, even if a later one is blocked.
func (o *Object) Replaces() bool { return o.sends(gate.Replace) }

// Deletes reports whether a pool or a cluster would go with nothing in its place.
func (o *Object) Deletes() bool {
	return o.Action == Delete || o.sends(gate.Delete) || o.sends(gate.RemoveDefaultPool)
}

func (o *Object) sends(purpose gate.Purpose) bool {
	return slices.ContainsFunc(o.Calls, func(c Call) bool { return c.Purpose == purpose })
}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
