package rollouts

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/rollout"
)

// memberOf returns what the policies need to know about a NodePool or a Cluster.
func memberOf(mg shared.Managed) *rollout.Member {
	m := rollout.Member{
		Holder:     holderOf(mg),
		Labels:     mg.GetLabels(),
		Generation: mg.GetGeneration(),
		Cluster:    objectindex.ClusterOf(mg),
		Paused:     policy.Of(mg, true).Paused,
		Deleting:   meta.WasDeleted(mg),
	}
	if names := objectindex.PinnedNames(mg); len(names) > 0 {
		m.Resource = names[0].String()
	}
	for _, pool := range objectindex.PinnedPools(mg) {
		m.PoolNames = append(m.PoolNames, pool.PoolID())
	}
	return m.Observe(shared.PoolStatusOf(mg), objectindex.Journal(mg))
}

// holderOf returns how a slot identifies an object.
func holderOf(mg shared.Managed) v1alpha1.Holder {
	kind := fields.Cluster().Kind
	if _, isPool := mg.(shared.NodePool); isPool {
		kind = fields.NodePool().Kind
	}
	return v1alpha1.Holder{Kind: kind, Namespace: mg.GetNamespace(), Name: mg.GetName(), UID: string(mg.GetUID())}
}

// refOf returns how an index identifies a slot's holder.
func refOf(h v1alpha1.Holder) objectindex.Ref {
	return objectindex.Ref{ObjectKey: client.ObjectKey{Namespace: h.Namespace, Name: h.Name}, UID: types.UID(h.UID)}
}
