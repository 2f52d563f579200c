package lab

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

var (
	started   *Lab
	sharedLab = sync.OnceValues(func() (_ *Lab, err error) {
		started, err = Start(context.Background())
		return started, err
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if started != nil {
		if err := started.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// A world is one test's cluster, alone on the shared lab.
type world struct {
	*Cluster

	t   *testing.T
	sim *gkesim.Sim
}

func newWorld(t *testing.T) *world {
	t.Helper()
	if err := Available(); err != nil {
		t.Skip(err)
	}
	w := &world{t: t, sim: gkesim.New(gkesim.Options{})}
	l, err := sharedLab()
	w.must(err)
	ref := gkesim.Ref{Project: "p", Location: "us-central1-a", Cluster: "c"}
	w.must(w.sim.AddCluster(ref, nil))
	w.Cluster, err = l.Attach(w.sim, ref)
	w.must(err)
	t.Cleanup(func() {
		w.must(l.Reset(context.Background()))
		w.sim.Close()
	})
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) addPool(name, spec string) {
	w.t.Helper()
	var doc gkesim.Doc
	w.must(yaml.Unmarshal([]byte(spec), &doc))
	w.must(w.sim.AddPool(w.Ref.WithPool(name), doc))
	w.settle()
}

// call sends GKE a request about a pool, such as "PUT a" or "POST a:setSize".
func (w *world) call(request, body string) {
	w.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	w.send(method, w.Ref.Path()+"/nodePools/"+target, body)
}

func (w *world) send(method, path, body string) {
	w.t.Helper()
	content, err := yaml.YAMLToJSON([]byte(body))
	w.must(err)
	r := httptest.NewRequestWithContext(w.t.Context(), method, "/v1/"+path, strings.NewReader(string(content)))
	r.Header.Set("Authorization", "Bearer "+w.sim.Token("tester"))
	reply, err := w.sim.RoundTrip(r)
	w.must(err)
	w.must(reply.Body.Close())
	if reply.StatusCode != http.StatusOK {
		w.t.Fatalf("%s %s: %s", method, path, reply.Status)
	}
}

func (w *world) settle() {
	w.t.Helper()
	w.must(w.WaitSettled(w.t.Context()))
}

// deploy runs a Deployment in the default namespace.
func (w *world) deploy(name string, replicas int, cpu string) {
	w.t.Helper()
	w.must(w.Apply(w.t.Context(), fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {replicas: %[2]d,
		selector: {matchLabels: {app: %[1]s}}, template: {metadata: {labels: {app: %[1]s}},
		spec: {containers: [{name: c, image: i, resources: {requests: {cpu: %[3]q}}}]}}}}`, name, replicas, cpu)))
}

// nodeUIDs returns the UIDs of all Nodes.
func (w *world) nodeUIDs() sets.Set[types.UID] {
	w.t.Helper()
	var nodes corev1.NodeList
	w.must(w.Client.List(w.t.Context(), &nodes))
	uids := sets.New[types.UID]()
	for _, node := range nodes.Items {
		uids.Insert(node.UID)
	}
	return uids
}

// wantKept checks how many of some earlier Nodes are still there, as the same objects.
func (w *world) wantKept(earlier sets.Set[types.UID], want int) {
	w.t.Helper()
	if got := w.nodeUIDs().Intersection(earlier).Len(); got != want {
		w.t.Errorf("%d of the %d earlier Nodes are left, want %d", got, earlier.Len(), want)
	}
}

// caller returns a client that goes through the cluster's endpoint, with a token of the simulator's.
func (w *world) caller(identity string) kubernetes.Interface {
	w.t.Helper()
	doc, _ := w.sim.Get(w.Ref)
	encodedCA, _ := doc["masterAuth"].(gkesim.Doc)["clusterCaCertificate"].(string)
	ca, _ := base64.StdEncoding.DecodeString(encodedCA)
	endpoint, _ := doc["endpoint"].(string)
	kube, err := kubernetes.NewForConfig(&rest.Config{Host: "https://" + endpoint, BearerToken: w.sim.Token(identity), TLSClientConfig: rest.TLSClientConfig{CAData: ca}})
	w.must(err)
	return kube
}

func (w *world) protect(name string) {
	w.t.Helper()
	w.must(w.Apply(w.t.Context(), fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s},
		spec: {maxUnavailable: 0, selector: {matchLabels: {app: %[1]s}}}}`, name)))
	w.must(w.WaitReady(w.t.Context(), metav1.NamespaceDefault))
}

type tally = map[string]int

func (w *world) waitTally(want tally, count func(context.Context, tally) error) {
	w.t.Helper()
	w.must(eventually(w.t.Context(), func(ctx context.Context) error {
		got := tally{}
		if err := count(ctx, got); err != nil || maps.Equal(got, want) {
			return err
		}
		return fmt.Errorf("got %v, want %v", got, want)
	}))
}

// waitNodes waits for so many Nodes of each value of a label. A cordon or NotReady is added to the value.
func (w *world) waitNodes(label string, want tally) {
	w.t.Helper()
	w.waitTally(want, func(ctx context.Context, got tally) error {
		var nodes corev1.NodeList
		err := w.Client.List(ctx, &nodes)
		for _, node := range nodes.Items {
			value := node.Labels[label]
			if node.Spec.Unschedulable {
				value += " cordoned"
			}
			if !takesPods(&node) {
				value += " unready"
			}
			got[value]++
		}
		return err
	})
}

// waitPods waits for so many pods of each app and state, such as "web Ready".
func (w *world) waitPods(want tally) {
	w.t.Helper()
	w.waitTally(want, func(ctx context.Context, got tally) error {
		var pods corev1.PodList
		err := w.Client.List(ctx, &pods)
		for _, pod := range pods.Items {
			got[pod.Labels["app"]+" "+describe(&pod)]++
		}
		return err
	})
}

func describe(pod *corev1.Pod) string {
	if Unschedulable(pod) {
		return "Unschedulable"
	}
	if finished(pod) {
		return strings.TrimSpace(string(pod.Status.Phase) + " " + pod.Status.Reason)
	}
	for _, c := range pod.Status.ContainerStatuses {
		switch {
		case c.RestartCount > 1 && c.State.Waiting != nil:
			return fmt.Sprintf("%s %s, restarted again", pod.Status.Phase, c.State.Waiting.Reason)
		case c.State.Waiting != nil:
			return c.State.Waiting.Reason
		case c.Ready:
			return "Ready"
		}
	}
	return string(pod.Status.Phase)
}
