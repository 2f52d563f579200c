package rollouts

import (
	"context"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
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

// A store is the rollout.Store of a real API server.
type store struct {
	client client.Client
	live   client.Reader
	events event.Recorder
	// indexes are by kind.
	indexes map[string]*objectindex.Index
}

func (s store) Policies(ctx context.Context) (all []*v1alpha1.RolloutPolicy, _ error) {
	list := &v1alpha1.RolloutPolicyList{}
	if err := s.live.List(ctx, list); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("cannot list RolloutPolicies: %w", err)
	}
	for i := range list.Items {
		all = append(all, &list.Items[i])
	}
	return all, nil
}

func (s store) Policy(ctx context.Context, name string) (*v1alpha1.RolloutPolicy, error) {
	p := &v1alpha1.RolloutPolicy{}
	if err := s.live.Get(ctx, client.ObjectKey{Name: name}, p); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return p, nil
}

func (s store) SaveStatus(ctx context.Context, p *v1alpha1.RolloutPolicy, events []rollout.Event) error {
	// The reply is read into the object, whose status shares memory with the decision.
	if err := s.client.Status().Update(ctx, p.DeepCopy()); err != nil {
		return err
	}
	for _, e := range events {
		out := event.Normal(event.Reason(e.Reason), e.Message)
		if e.Warning {
			out.Type = event.TypeWarning
		}
		s.events.Event(p, out)
	}
	return nil
}

func (s store) Members(ctx context.Context) (all []*rollout.Member, _ error) {
	for _, index := range s.indexes {
		if _, err := index.ListUncached(ctx, func(mg shared.Managed) { all = append(all, MemberOf(mg)) }); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (s store) Member(ctx context.Context, h v1alpha1.Holder) (m *rollout.Member, _ error) {
	index := s.indexes[h.Kind]
	if index == nil {
		return m, nil
	}
	mg, err := index.GetUncached(ctx, refOf(h))
	if mg != nil {
		m = MemberOf(mg)
	}
	return m, err
}

func refOf(h v1alpha1.Holder) objectindex.Ref {
	return objectindex.Ref{ObjectKey: client.ObjectKey{Namespace: h.Namespace, Name: h.Name}, UID: types.UID(h.UID)}
}

func holderOf(mg shared.Managed) v1alpha1.Holder {
	h := v1alpha1.Holder{Kind: fields.Cluster().Kind, Namespace: mg.GetNamespace(), Name: mg.GetName(), UID: string(mg.GetUID())}
	if _, isPool := mg.(shared.NodePool); isPool {
		h.Kind = fields.NodePool().Kind
	}
	return h
}

// MemberOf returns what the policies need of an object.
func MemberOf(mg shared.Managed) *rollout.Member {
	m := rollout.Member{Holder: holderOf(mg), Labels: mg.GetLabels(), Generation: mg.GetGeneration(), Paused: policy.Of(mg, true).Paused, Deleting: meta.WasDeleted(mg)}
	records, _ := objectindex.Records(mg)
	if m.Cluster = records[shared.AnnotationCluster]; m.Cluster == "" {
		if pin, pinned := objectindex.Pin(mg); pinned {
			m.Cluster = pin.ClusterName.String()
		}
	}
	return m.Observe(shared.PoolStatusOf(mg), objectindex.Journal(mg))
}
