package kubeapi

import (
	"net/http"
	"path"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// Requests counts the requests for a resource, such as pods. Each page is a request.
func (a *API) Requests(resource string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.requests[resource]
}

// Items counts the objects of a resource that have been listed.
func (a *API) Items(resource string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.items[resource]
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if a.write(w, r) {
		return
	}
	q, err := queryOf(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	list := a.list(q)
	if list == nil {
		http.NotFound(w, r)
		return
	}
	kinds, _, err := scheme.Scheme.ObjectKinds(list)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	list.GetObjectKind().SetGroupVersionKind(kinds[0])
	w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
	_ = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(list, w) // The client has gone.
}

// A query is a request for one page of a list.
type query struct {
	resource, namespace string
	labels              labels.Selector
	// node is the one field that can be selected. It is nil for any node.
	node         *string
	start, limit int
}

func queryOf(r *http.Request) (q query, err error) {
	q.resource = path.Base(r.URL.Path)
	if _, rest, isNamespaced := strings.Cut(r.URL.Path, "/namespaces/"); isNamespaced {
		q.namespace = path.Dir(rest)
	}
	q.start, _ = strconv.Atoi(r.FormValue("continue")) // The first page has none.
	q.limit, _ = strconv.Atoi(r.FormValue("limit"))    // None is no limit.
	if q.labels, err = labels.Parse(r.FormValue("labelSelector")); err != nil {
		return query{}, err
	}
	byField, err := fields.ParseSelector(r.FormValue("fieldSelector"))
	if err != nil {
		return query{}, err
	}
	if node, isSelected := byField.RequiresExactMatch("spec.nodeName"); isSelected {
		q.node = &node
	}
	return q, nil
}

func (q query) selects(o *metav1.ObjectMeta) bool {
	return (q.namespace == "" || q.namespace == o.Namespace) && q.labels.Matches(labels.Set(o.Labels))
}

func (a *API) list(q query) runtime.Object {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.requests == nil {
		a.requests, a.items = map[string]int{}, map[string]int{}
	}
	a.requests[q.resource]++
	switch q.resource {
	case "nodes":
		items, meta := page(q, a.nodes, func(n *corev1.Node) bool { return q.selects(&n.ObjectMeta) })
		a.items[q.resource] += len(items)
		return &corev1.NodeList{ListMeta: meta, Items: items}
	case "pods":
		items, meta := page(q, a.pods, func(p *corev1.Pod) bool {
			return (q.node == nil || *q.node == p.Spec.NodeName) && q.selects(&p.ObjectMeta)
		})
		a.items[q.resource] += len(items)
		return &corev1.PodList{ListMeta: meta, Items: items}
	case "poddisruptionbudgets":
		items, meta := page(q, a.budgets, func(b *policyv1.PodDisruptionBudget) bool { return q.selects(&b.ObjectMeta) })
		return &policyv1.PodDisruptionBudgetList{ListMeta: meta, Items: items}
	case "persistentvolumes":
		return &corev1.PersistentVolumeList{Items: a.volumes}
	case "persistentvolumeclaims":
		return &corev1.PersistentVolumeClaimList{Items: a.claims}
	case "daemonsets":
		return &appsv1.DaemonSetList{}
	}
	return nil
}

func page[T any](q query, all []T, matches func(*T) bool) (items []T, meta metav1.ListMeta) {
	for i := q.start; i < len(all); i++ {
		if !matches(&all[i]) {
			continue
		}
		if q.limit > 0 && len(items) == q.limit {
			return items, metav1.ListMeta{Continue: strconv.Itoa(i)}
		}
		items = append(items, all[i])
	}
	return items, meta
}
