package forecast

import (
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/workload"
)

// A Forecast is what would happen to each object.
type Forecast struct {
	// Objects are in the order of the input. After them come the objects that the edit deletes,
	// and the objects outside the edit that it affects.
	Objects []*Object
	// Rollouts are sorted by the name of their policy.
	Rollouts []*Rollout
	// Unknown says what cannot be known of the edit as a whole.
	Unknown []string
}

// An Action is what would happen to a resource, in one word.
type Action string

// The actions.
const (
	None    Action = "None"
	Create  Action = "Create"
	Update  Action = "Update"
	Replace Action = "Replace"
	Delete  Action = "Delete"
	// Blocked means that a person must act before GKE can match the spec. The object's Calls are
	// then those that go first, without that person. There is one exception: if a RolloutPolicy
	// is what blocks the object, its Calls include those that follow once the person has acted.
	Blocked Action = "Blocked"
)

// An Object is the forecast for one NodePool or Cluster.
type Object struct {
	Managed shared.Managed
	// Kind is NodePool or Cluster.
	Kind string
	// Resource is the pool or cluster in GKE. It is nil if the spec names none.
	Resource gke.Name
	// Err is why there is no forecast. Action is then None.
	Err error

	// Action is what happens to the resource, whether by this object's calls or by its Cluster's.
	Action Action
	// Adopts is set for a new object whose resource exists already.
	Adopts bool
	// MovedFrom is the deleted object whose resource this object takes over, as in a rename.
	MovedFrom *Place
	// Outside is set for an object that is not in the files, but that the edit affects.
	Outside bool
	// MovedByCluster is set for a pool whose nodes the calls of its Cluster rebuild, move or delete.
	// Those nodes are counted in the Cluster's Impact.
	MovedByCluster bool
	// Fields are the fields in which GKE differs or, for a creation, the fields that the spec sets.
	Fields []Field
	// Calls are the writes that the provider would send, in order.
	Calls []Call
	Impact
	// Drains are those of the pools that go, in order. They include one that is held.
	Drains []Drain
	// Workloads is what the whole edit does to the workloads that this object has a part in, gravest first.
	// It includes the steps that are held for the sake of those workloads.
	Workloads []workload.Impact
	// WorkloadsUnseen says why Workloads is not known, if the object moves pods.
	// MustSeeWorkloads is then set if its spec demands a check, or the provider has lost sight of the
	// cluster. It is also set whenever the provider holds a step as WorkloadsUnseen.
	WorkloadsUnseen  string
	MustSeeWorkloads bool
	Holds            []Hold
	// Blockers say why the action is Blocked.
	Blockers []string
	// OnceAccepted is this object's forecast if a person accepted every hold in its cluster.
	// It is nil if that makes no difference to this object.
	OnceAccepted *Object
	// RebuildsControlPlane is set if a call makes GKE rebuild the control plane, other than by an upgrade.
	RebuildsControlPlane bool
	// ProtectionsOff name the protections that are on before the edit and off after it.
	ProtectionsOff []string
	// Loosened are the limits on disruption that the edit relaxes.
	Loosened []Loosening
	// Notes are remarks for the reviewer.
	Notes []string
	// Unknown says what this forecast leaves out or has to assume.
	Unknown []string
}

// A Place is where an object is kept in Kubernetes. The namespace is empty for a cluster-scoped object.
type Place struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// A Field is one difference between GKE and the spec.
type Field struct {
	Path string
	// Live and Wanted are ready to print. A hidden value says only that it is hidden.
	Live, Wanted string
	Effect       fields.Effect
	// Reason is the name under which budgets limit the change, if they do.
	Reason fields.Reason
	// Escalation says why these values have a graver effect than the field usually has.
	Escalation string
	// OthersStay is set for a map or a list of which Live and Wanted show only the entries that
	// change. The entries that are not shown stay as they are.
	OthersStay bool
}

// A Call is one write, as the gate admitted it. Its request may hold hidden values.
type Call struct {
	*gate.Step
}

// An Impact is what an object's calls do to nodes.
type Impact struct {
	// NodesRolled counts a node each time that it is rebuilt, by a roll or by the replacement of its pool.
	NodesRolled int64
	// NodesRemoved go for good, with a deletion, a resize or a zone.
	NodesRemoved int64
	// NodesEvicted are not rebuilt or removed, but all lose their pods at the same time, as to a NoExecute taint.
	NodesEvicted int64
	// NodesOut is the most nodes that are out of service at once, as budgets count them.
	NodesOut int64
	// PeakExtraNodes is the most nodes that run at once beyond today's number.
	PeakExtraNodes int64
	// Uncounted is set if the size of a disrupted pool could not be read, so that these numbers are too low.
	Uncounted bool
	// uncountedEffects says what the calls do to the pools whose size could not be read.
	uncountedEffects nodeEffects
	// Before and After are the capacity of a pool. They are nil for a Cluster, and where they are unknown.
	Before, After *Capacity
}

// A Capacity is the size of a pool over all its zones.
type Capacity struct{ Nodes, CPUs, MemoryBytes int64 }

// A Hold keeps calls back. One with an Accept token lasts until a person accepts it.
// Any other ends by itself, as when a budget's window opens or an earlier stage is done.
type Hold struct {
	Reason  plan.Reason
	Message string
	// Until is zero if the end is not a known time.
	Until time.Time
	// Accept is the token with which a person overrules the hold.
	Accept string
}

// NeedsReview reports whether the edit does anything to the object that a reviewer should see.
func (o *Object) NeedsReview() bool {
	return o.Action != None || len(o.ProtectionsOff) > 0 || len(o.Loosened) > 0
}

// Tokens returns what a person must add to the accept annotation for the object to go ahead.
func (o *Object) Tokens() []string {
	var tokens []string
	for _, hold := range o.Holds {
		if hold.Accept != "" {
			tokens = append(tokens, hold.Accept)
		}
	}
	return tokens
}

// UpgradesControlPlane reports whether a control plane would get another version, now or after a wait.
func (o *Object) UpgradesControlPlane() bool {
	// An upgrade that is held has a field, but no call yet.
	if o.Action == Update && slices.ContainsFunc(o.Fields, Field.IsControlPlaneVersion) {
		return true
	}
	return slices.ContainsFunc(o.Calls, func(c Call) bool { return slices.Contains(c.Fields, pathMinMasterVersion) })
}

const pathMinMasterVersion = "minMasterVersion"

// IsControlPlaneVersion reports whether a change of the field upgrades a control plane.
func (f Field) IsControlPlaneVersion() bool { return f.Path == pathMinMasterVersion }

// Removes reports whether nodes would go for good. A pool of unknown size is taken to have nodes.
func (o *Object) Removes() bool { return o.NodesRemoved > 0 || o.uncountedEffects.removes }

// Evicts reports whether running nodes would lose their pods. A pool of unknown size is taken to have nodes.
func (o *Object) Evicts() bool { return o.NodesEvicted > 0 || o.uncountedEffects.evicts }

// Rolls reports whether nodes would be rebuilt. A pool of unknown size is taken to have nodes.
func (o *Object) Rolls() bool { return o.NodesRolled > 0 || o.uncountedEffects.rolls }

// Replaces reports whether a step of a replacement would be taken, even if a later step is blocked.
func (o *Object) Replaces() bool { return o.hasCall(gate.Replace) }

// Deletes reports whether a pool or a cluster would go with nothing in its place.
func (o *Object) Deletes() bool {
	return o.Action == Delete || o.hasCall(gate.Delete) || o.hasCall(gate.RemoveDefaultPool)
}

func (o *Object) hasCall(purpose gate.Purpose) bool {
	return slices.ContainsFunc(o.Calls, func(c Call) bool { return c.Purpose == purpose })
}

// sameOutcome reports whether two forecasts of one object have the same action, fields and calls.
func sameOutcome(a, b *Object) bool {
	if a.Action != b.Action || a.MovedByCluster != b.MovedByCluster {
		return false
	}
	sameCall := func(x, y Call) bool { return x.Request.Method == y.Request.Method && x.Summary == y.Summary }
	return slices.Equal(a.Fields, b.Fields) && slices.EqualFunc(a.Calls, b.Calls, sameCall)
}

// appendUnique appends an item unless the list has it. Many passes report the same hold or note.
func appendUnique[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
