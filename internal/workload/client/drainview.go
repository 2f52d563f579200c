package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/workload"
)

var (
	deployments  = resource{name: "Deployments", permission: "container.deployments.list", path: "/apis/apps/v1/deployments", accept: acceptProtobuf}
	statefulSets = resource{name: "StatefulSets", permission: "container.statefulSets.list", path: "/apis/apps/v1/statefulsets", accept: acceptProtobuf}
	reviews      = resource{name: "SelfSubjectAccessReviews", path: "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", accept: runtime.ContentTypeJSON}
)

// rightsToDrain are what a drain needs beyond the lists.
var rightsToDrain = []authorizationv1.ResourceAttributes{
	{Verb: "patch", Resource: "nodes"},
	{Verb: "create", Resource: "pods", Subresource: "eviction"},
}

// MayDrain reports whether the credential had the rights for a drain when the cluster's Nodes were last read. It makes no request.
func (c *Client) MayDrain(cluster gke.ClusterName) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stateOf(cluster).mayDrain
}

// askRights asks the cluster whether the credential may drain, and remembers the answer. It fails if the cluster gives
// no answer, since a passing fault must not hand a drain to GKE.
func (c *Client) askRights(ctx context.Context, state *clusterState, s *session) (mayDrain bool, _ error) {
	mayDrain = true
	for _, right := range rightsToDrain {
		review := authorizationv1.SelfSubjectAccessReview{
			TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
			Spec:     authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right},
		}
		question, _ := json.Marshal(review) // It has only plain values.
		answer, err := s.ask(ctx, http.MethodPost, reviews, nil, bytes.NewReader(question))
		if orMissing(err) != nil {
			return false, err
		}
		if err != nil || json.Unmarshal(answer, &review) != nil || !review.Status.Allowed {
			mayDrain = false
			break
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	state.mayDrain = mayDrain
	return mayDrain, nil
}

// orMissing drops the error of something that the cluster does not serve, or does not let us read.
func orMissing(err error) error {
	if kind := gke.KindOf(err); kind == gke.NotFound || kind == gke.Denied {
		return nil
	}
	return err
}

// DrainView reads what a drain goes by. It is never shared or kept, since an eviction must rest on a read that is newer than the last.
func (c *Client) DrainView(ctx context.Context, cluster gke.ClusterName, question drain.Question) (*drain.View, error) {
	defer notifyIfSlow(ctx)()
	state, began := c.use(cluster), time.Now()
	var view *drain.View
	err := c.visit(ctx, state, func(s *session) (err error) {
		view = &drain.View{At: c.options.Clock.Now()}
		err = list(ctx, s, nodesOf(question.Pools), func(page *corev1.NodeList) error {
			for i := range page.Items {
				if node := drain.NodeOf(&page.Items[i]); slices.Contains(question.Pools, node.Pool) {
					view.Nodes = append(view.Nodes, node)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if view.MayDrain, err = c.askRights(ctx, state, s); err != nil || !view.MayDrain || question.Drained == "" {
			return err
		}
		view.Pods = drain.NewPods(question, view.Nodes, view.At)
		return readPodsToDrain(ctx, s, view.Pods)
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(view.Nodes, func(a, b drain.Node) int { return cmp.Compare(a.Name, b.Name) })
	view.Took = time.Since(began)
	return view, nil
}

func readPodsToDrain(ctx context.Context, s *session, found *drain.Pods) error {
	for _, add := range []func() error{
		func() error {
			return list(ctx, s, pods, func(l *corev1.PodList) error { found.AddPods(l.Items); return nil })
		},
		func() error {
			return list(ctx, s, budgets, func(l *policyv1.PodDisruptionBudgetList) error { found.AddBudgets(l.Items); return nil })
		},
		func() error {
			return orMissing(list(ctx, s, deployments, func(l *appsv1.DeploymentList) error { found.AddDeployments(l); return nil }))
		},
		func() error {
			return orMissing(list(ctx, s, statefulSets, func(l *appsv1.StatefulSetList) error { found.AddStatefulSets(l); return nil }))
		},
	} {
		if err := add(); err != nil {
			return err
		}
	}
	return nil
}

// nodesOf returns the Nodes of some pools. No names stand for all pools.
func nodesOf(pools []string) resource {
	selected := nodes
	if len(pools) > 0 {
		selected.labelSelector = workload.LabelPool + " in (" + strings.Join(pools, ",") + ")"
	}
	return selected
}

// use returns what is known of a cluster, and keeps that for longer.
func (c *Client) use(cluster gke.ClusterName) *clusterState {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.stateOf(cluster)
	c.keep(state)
	return state
}

// notifyIfSlow detaches the pass unless the function that it returns is called soon.
func notifyIfSlow(ctx context.Context) (done func()) {
	notified := make(chan struct{})
	timer := time.AfterFunc(gkeclient.SlowAfter, func() {
		defer close(notified)
		gkeclient.NotifySlow(ctx)
	})
	return func() {
		if !timer.Stop() {
			<-notified
		}
	}
}
