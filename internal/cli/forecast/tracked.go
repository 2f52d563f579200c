package forecast

import (
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// A trackedObject is one NodePool or Cluster on its way through the forecast.
type trackedObject struct {
	// state is the object as the engine takes it. Passes update its annotations and status,
	// as the controller would in Kubernetes.
	state object.Object
	// result is the object's forecast, as far as it has been worked out.
	result *Object

	// before is the object's version in the base or, after a rename, the object that it takes over from.
	// It is nil if the base has neither. It is also nil for an object that only the base has.
	before *trackedObject
	// outsideEdit is set for a stored object that the edit neither lists nor deletes. Such an
	// object is tracked because the edit's objects may refer to it, wait for it or affect it.
	outsideEdit bool
	// seesBase is set for the dry run that shows what an object outside the edit would do without
	// the edit. The NodePools around it are then as the base has them.
	seesBase bool

	// canonicalName is result.Resource with the project's ID, even if the object gives the
	// project's number. Objects that name the same resource have the same canonicalName.
	canonicalName gke.Name
	// defaultProject is used if the spec names no project.
	defaultProject string
	// unresolved are the Ref and Selector fields that are yet to be resolved.
	unresolved []reference

	// member is nil unless a RolloutPolicy governs the object.
	member *policyMember
	// assumedTokens are the tokens that the forecast has accepted in a person's place, to see what follows.
	assumedTokens []string
}

// An objectKey identifies an object in Kubernetes.
type objectKey struct{ kind, namespace, name string }

func (k objectKey) String() string { return k.kind + " " + path.Join(k.namespace, k.name) }

func (o *trackedObject) key() objectKey { return objectKey{o.result.Kind, o.namespace(), o.name()} }

func (o *trackedObject) namespace() string { return o.result.Managed.GetNamespace() }

func (o *trackedObject) name() string { return o.result.Managed.GetName() }

func (o *trackedObject) labels() map[string]string { return o.result.Managed.GetLabels() }

// String names the object as the provider's own messages do.
func (o *trackedObject) String() string {
	return fmt.Sprintf("%s %q", o.result.Kind, objectindex.RefOf(o.result.Managed).Path())
}

func (o *trackedObject) isPool() bool { return o.state.IsPool() }

// mayWrite reports whether the object's managementPolicies allow any write to GKE.
func (o *trackedObject) mayWrite() bool {
	allowed := o.state.Policy
	return allowed.Create || allowed.Update || allowed.Delete
}

// specEdited reports whether the object asks for anything else than o.before did. o.before must be set.
func (o *trackedObject) specEdited() bool { return object.Edited(o.before.state, o.state) }

// editsLimitsOnCluster reports whether the edit changes a NodePool's budgets or protection, which its Cluster obeys too.
func (o *trackedObject) editsLimitsOnCluster() bool {
	if !o.isPool() || o.before == nil {
		return false
	}
	was, is := o.before.state, o.state
	return was.IsProtected() != is.IsProtected() || !reflect.DeepEqual(was.Disruption.Budgets, is.Disruption.Budgets)
}

// isNew reports whether the edit is known to add the object. Without a base, that is never known.
func (f *forecaster) isNew(o *trackedObject) bool {
	inFiles := !o.outsideEdit && !o.state.Deleting
	return f.Source != NoBase && inFiles && o.before == nil
}

// clone returns a copy that can be given a dry run without changing the original.
func (o *trackedObject) clone() *trackedObject {
	clone := *o
	clone.result = new(*o.result)
	clone.result.Unknown = slices.Clone(o.result.Unknown)
	clone.state.Annotations = maps.Clone(o.state.Annotations)
	if o.member != nil {
		clone.member = new(*o.member)
	}
	return &clone
}

// copyResultFrom keeps what a dry run of one of the object's clones has found.
func (o *trackedObject) copyResultFrom(clone *trackedObject) {
	o.result = clone.result
	o.member = clone.member
	o.state.RolloutDecision = clone.state.RolloutDecision
}
