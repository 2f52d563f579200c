package pods

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
)

var errUnreachable = errors.New("the cluster does not answer")

// encoder needs no scheme, since each list names its own kind.
var encoder = protobuf.NewSerializer(nil, nil)

// latency is how long an answer takes. Virtual time moves only while all else waits, so a read
// that nobody waits for ends at the same point each time that a run is repeated.
const latency = time.Millisecond

// Address returns the endpoint of a cluster. Nothing can listen on port 0, so only RoundTrip reaches it.
func (m *Model) Address(cluster string) string {
	return fmt.Sprintf("127.0.1.%d:0", slices.Index(m.clusters, m.cluster(cluster))+1)
}

// RoundTrip answers a list in process, in one page.
func (m *Model) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(latency)
	m.mu.Lock()
	defer m.mu.Unlock()

	at := slices.IndexFunc(m.clusters, func(c *cluster) bool { return m.Address(c.ref.Cluster) == r.URL.Host })
	if at < 0 || m.clusters[at].blindness == Unreachable {
		return nil, errUnreachable
	}
	c, name := m.clusters[at], path.Base(r.URL.Path)
	if c.blindness == PodsForbidden && name == "pods" {
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
	}
	wanted, err := parseSelection(r.URL.Query())
	if err != nil {
		return nil, err
	}
	list := c.list(name, wanted)
	if list == nil {
		return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
	}
	var body bytes.Buffer
	if err := encoder.Encode(list, &body); err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(&body)}, nil
}

// A selection is the part of a resource that a request asks for.
type selection struct {
	labels labels.Selector
	fields fields.Selector
}

func parseSelection(query url.Values) (selection, error) {
	byLabel, labelErr := labels.Parse(query.Get("labelSelector"))
	byField, fieldErr := fields.ParseSelector(query.Get("fieldSelector"))
	return selection{labels: byLabel, fields: byField}, errors.Join(labelErr, fieldErr)
}

// list returns nil for a resource that the cluster does not serve.
func (c *cluster) list(resource string, wanted selection) runtime.Object {
	switch resource {
	case "nodes":
		return &corev1.NodeList{TypeMeta: kind("v1", "NodeList"), Items: c.listNodes(wanted)}
	case "pods":
		return &corev1.PodList{TypeMeta: kind("v1", "PodList"), Items: c.listPods(wanted)}
	case "persistentvolumes":
		return &corev1.PersistentVolumeList{TypeMeta: kind("v1", "PersistentVolumeList")}
	case "persistentvolumeclaims":
		return &corev1.PersistentVolumeClaimList{TypeMeta: kind("v1", "PersistentVolumeClaimList")}
	case "poddisruptionbudgets":
		return &policyv1.PodDisruptionBudgetList{TypeMeta: kind("policy/v1", "PodDisruptionBudgetList")}
	case "daemonsets":
		return &appsv1.DaemonSetList{TypeMeta: kind("apps/v1", "DaemonSetList"), Items: c.listDaemonSets()}
	}
	return nil
}

func kind(apiVersion, name string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: name}
}

func (c *cluster) listNodes(wanted selection) (items []corev1.Node) {
	for _, n := range append([]*node{c.spare}, c.nodes...) {
		object := n.object()
		if wanted.labels.Matches(labels.Set(object.Labels)) && wanted.fields.Matches(fields.Set{"metadata.name": n.name}) {
			items = append(items, object)
		}
	}
	return items
}

func (c *cluster) listDaemonSets() (items []appsv1.DaemonSet) {
	for _, w := range c.workloads {
		if w.isDaemonSet {
			items = append(items, w.daemonSet())
		}
	}
	return items
}

func (c *cluster) listPods(wanted selection) (items []corev1.Pod) {
	for _, p := range c.pods {
		known := fields.Set{"metadata.name": p.name, "metadata.namespace": namespace, "spec.nodeName": p.node.name, "status.phase": string(corev1.PodRunning)}
		if wanted.fields.Matches(known) && wanted.labels.Matches(labels.Set(p.of.labels())) {
			items = append(items, p.object())
		}
	}
	return items
}
