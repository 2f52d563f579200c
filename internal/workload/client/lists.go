package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/workload"
)

const (
	pageSize = "500"
	// maxListTime ends a list whose pages keep coming. The API server forgets a list after about as long.
	maxListTime = 5 * time.Minute

	acceptProtobuf = runtime.ContentTypeProtobuf + ", " + runtime.ContentTypeJSON
)

// A resource is something that is listed.
type resource struct {
	// name is for messages, and permission is the one that IAM has for the list.
	name, permission string
	path, accept     string
	// The selectors may be empty.
	fieldSelector, labelSelector string
}

var (
	nodes = resource{name: "Nodes", permission: "container.nodes.list", path: "/api/v1/nodes", accept: acceptProtobuf}
	pods  = resource{
		name: "Pods", permission: "container.pods.list", path: "/api/v1/pods", accept: acceptProtobuf,
		fieldSelector: "status.phase!=Succeeded,status.phase!=Failed",
	}
	budgets        = resource{name: "PodDisruptionBudgets", permission: "container.podDisruptionBudgets.list", path: "/apis/policy/v1/poddisruptionbudgets", accept: acceptProtobuf}
	volumes        = resource{name: "PersistentVolumes", permission: "container.persistentVolumes.list", path: "/api/v1/persistentvolumes", accept: acceptProtobuf}
	claims         = resource{name: "PersistentVolumeClaims", permission: "container.persistentVolumeClaims.list", path: "/api/v1/persistentvolumeclaims", accept: acceptProtobuf}
	daemonSets     = resource{name: "DaemonSets", permission: "container.daemonSets.list", path: "/apis/apps/v1/daemonsets", accept: acceptProtobuf}
	computeClasses = resource{name: "ComputeClasses", permission: "container.thirdPartyObjects.list", path: "/apis/cloud.google.com/v1/computeclasses", accept: runtime.ContentTypeJSON}
)

// decoder takes protobuf and JSON.
var decoder = sync.OnceValue(func() runtime.Decoder {
	scheme := runtime.NewScheme()
	utilruntime.Must(corev1.AddToScheme(scheme))
	utilruntime.Must(appsv1.AddToScheme(scheme))
	utilruntime.Must(policyv1.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme).UniversalDeserializer()
})

// readNodes counts a cluster's Nodes, and adds them to the builder unless that is nil. It also asks for the rights to drain.
func (c *Client) readNodes(ctx context.Context, state *clusterState, builder *workload.Builder) (workload.Census, error) {
	census, total := workload.Census{}, 0
	err := c.visit(ctx, state, func(s *session) error {
		err := list(ctx, s, nodes, func(page *corev1.NodeList) error {
			total += len(page.Items)
			if total > workload.MaxNodes {
				return fmt.Errorf("%w: it has more than %d nodes", workload.ErrTooLarge, workload.MaxNodes)
			}
			census.Add(page.Items)
			if builder == nil {
				return nil
			}
			return builder.AddNodes(page.Items)
		})
		if err == nil {
			_, err = c.askRights(ctx, state, s)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return census, nil
}

// readWorkloads adds all but the Nodes to the builder.
func (c *Client) readWorkloads(ctx context.Context, state *clusterState, b *workload.Builder) error {
	return c.visit(ctx, state, func(s *session) error {
		// The route has just answered, and a list of pods can take a while to begin.
		s.answered = true
		for _, add := range []func() error{
			func() error { return list(ctx, s, pods, func(l *corev1.PodList) error { return b.AddPods(l.Items) }) },
			func() error {
				return list(ctx, s, budgets, func(l *policyv1.PodDisruptionBudgetList) error { return b.AddBudgets(l.Items) })
			},
			func() error {
				return list(ctx, s, volumes, func(l *corev1.PersistentVolumeList) error { return b.AddVolumes(l.Items) })
			},
			func() error {
				return list(ctx, s, claims, func(l *corev1.PersistentVolumeClaimList) error { return b.AddClaims(l.Items) })
			},
			func() error {
				return list(ctx, s, daemonSets, func(l *appsv1.DaemonSetList) error { return b.AddDaemonSets(l.Items) })
			},
			func() error { return listComputeClasses(ctx, s, b) },
		} {
			if err := add(); err != nil {
				return err
			}
		}
		return nil
	})
}

// list hands each page of a built-in resource to add, and keeps none.
func list[Page metav1.ListInterface](ctx context.Context, s *session, what resource, add func(Page) error) error {
	return eachPage(ctx, s, what, func(body []byte) (next string, _ error) {
		// The reply must name its kind. Otherwise any JSON would pass for a cluster with no pods.
		decoded, _, err := decoder().Decode(body, nil, nil)
		page, isPage := decoded.(Page)
		if err != nil || !isPage {
			return "", errNoList(what)
		}
		s.answered = true
		return page.GetContinue(), add(page)
	})
}

func errNoList(what resource) error {
	return gke.Unavailablef("answers with something other than a list of %s", what.name)
}

// eachPage calls take with the body of each page. take returns the token for the next one.
func eachPage(ctx context.Context, s *session, what resource, take func(body []byte) (next string, _ error)) error {
	ctx, cancel := context.WithTimeout(ctx, maxListTime)
	defer cancel()
	query := url.Values{"limit": {pageSize}}
	if what.fieldSelector != "" {
		query.Set("fieldSelector", what.fieldSelector)
	}
	if what.labelSelector != "" {
		query.Set("labelSelector", what.labelSelector)
	}
	for {
		body, err := s.ask(ctx, http.MethodGet, what, query, nil)
		if err != nil {
			return err
		}
		next, err := take(body)
		if err != nil || next == "" {
			return err
		}
		query.Set("continue", next)
	}
}

type computeClassListJSON struct {
	Metadata metav1.ListMeta    `json:"metadata"`
	Items    []computeClassJSON `json:"items"`
}

type computeClassJSON struct {
	Metadata struct {
		Name string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Priorities []struct {
			Pools []string `json:"nodepools"`
		} `json:"priorities"`
		AutoCreation struct {
			Enabled bool `json:"enabled"`
		} `json:"nodePoolAutoCreation"`
	} `json:"spec"`
}

func (c computeClassJSON) class() workload.ComputeClass {
	class := workload.ComputeClass{Name: c.Metadata.Name, CreatesPools: c.Spec.AutoCreation.Enabled}
	for _, priority := range c.Spec.Priorities {
		if len(priority.Pools) == 0 {
			class.Pools = nil
			break
		}
		class.Pools = append(class.Pools, priority.Pools...)
	}
	return class
}

// listComputeClasses does without the classes of a cluster that has no such kind, or does not let them be read.
func listComputeClasses(ctx context.Context, s *session, b *workload.Builder) error {
	err := eachPage(ctx, s, computeClasses, func(body []byte) (next string, _ error) {
		var page computeClassListJSON
		if json.Unmarshal(body, &page) != nil {
			return "", errNoList(computeClasses)
		}
		var classes []workload.ComputeClass
		for _, item := range page.Items {
			classes = append(classes, item.class())
		}
		return page.Metadata.Continue, b.AddComputeClasses(classes)
	})
	return orMissing(err)
}
