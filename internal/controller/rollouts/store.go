package rollouts

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/rollout"
)

// indexesByKind holds the index of NodePools and the index of Clusters.
type indexesByKind map[string]*objectindex.Index

// An apiStore is the rollout.Store of a real API server.
type apiStore struct {
	// client is only used for writes, because its reads come from a cache.
	client   client.Client
	uncached client.Reader
	events   event.Recorder
	log      logging.Logger
	indexes  indexesByKind
}

func (s apiStore) Policies(ctx context.Context) ([]*v1alpha1.RolloutPolicy, error) {
	list := &v1alpha1.RolloutPolicyList{}
	// NotFound means that the CRD has been deleted, and every policy with it.
	if err := s.uncached.List(ctx, list); client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("cannot list RolloutPolicies: %w", err)
	}
	policies := make([]*v1alpha1.RolloutPolicy, len(list.Items))
	for i := range list.Items {
		policies[i] = &list.Items[i]
	}
	return policies, nil
}

func (s apiStore) Policy(ctx context.Context, name string) (*v1alpha1.RolloutPolicy, error) {
	p := &v1alpha1.RolloutPolicy{}
	if err := s.uncached.Get(ctx, client.ObjectKey{Name: name}, p); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return p, nil
}

func (s apiStore) SaveStatus(ctx context.Context, p *v1alpha1.RolloutPolicy, news rollout.News) error {
	// Update decodes the reply into its argument. It gets a copy, because the status
	// shares memory with the decision, which other goroutines read.
	saved := p.DeepCopy()
	if err := s.client.Status().Update(ctx, saved); err != nil {
		return err
	}
	p.ResourceVersion = saved.ResourceVersion
	for _, e := range news.History {
		s.log.Info(history.LogMessage, history.LogValues("RolloutPolicy "+p.Name, e)...)
	}
	for _, e := range news.Events {
		recorded := event.Normal(event.Reason(e.Reason), e.Message)
		if e.Warning {
			recorded.Type = event.TypeWarning
		}
		s.events.Event(p, recorded)
	}
	return nil
}

func (s apiStore) SaveMetadata(ctx context.Context, p *v1alpha1.RolloutPolicy) error {
	// A patch leaves the spec as its author wrote it. An update would drop empty lists, and so count as an edit.
	var halts *string
	if text, isSet := p.Annotations[v1alpha1.AnnotationHalts]; isSet {
		halts = &text
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
		"resourceVersion": p.ResourceVersion,
		"finalizers":      p.Finalizers,
		"annotations":     map[string]*string{v1alpha1.AnnotationHalts: halts},
	}})
	if err != nil {
		return err
	}
	return s.client.Patch(ctx, p.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

func (s apiStore) Members(ctx context.Context) ([]*rollout.Member, error) {
	var members []*rollout.Member
	add := func(mg shared.Managed) { members = append(members, memberOf(mg)) }
	for _, index := range s.indexes {
		if _, err := index.ListUncached(ctx, add); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (s apiStore) Member(ctx context.Context, holder v1alpha1.Holder) (*rollout.Member, error) {
	index := s.indexes[holder.Kind]
	if index == nil {
		return nil, nil // A damaged slot names an unknown kind, so its holder does not exist.
	}
	mg, err := index.GetUncached(ctx, refOf(holder))
	if err != nil || mg == nil {
		return nil, err
	}
	return memberOf(mg), nil
}
