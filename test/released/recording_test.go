package released

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	gkeFile  = "gke.json"
	etcdFile = "etcd.jsonl"
)

// A recording is GKE as a release left it. A running operation cannot be saved,
// so it holds the calls that led there.
type recording struct {
	At time.Time `json:"at"`
	// Scenes name those that were played. An older release has fewer.
	Scenes []string `json:"scenes"`
	Calls  []call   `json:"calls"`
	// Names are those that the simulator made up; see madeUpNames.
	Names map[string]string `json:"names"`
}

type call struct {
	Target gkesim.Ref    `json:"target"`
	Method gkesim.Method `json:"method"`
	Path   string        `json:"path"`
	Body   harness.Doc   `json:"body,omitempty"`
	// Running is set if its operation had not ended.
	Running bool `json:"running,omitempty"`
	// Stopped is set if its operation failed or was cancelled. The replay leaves it
	// running, for the scene to stop.
	Stopped bool `json:"stopped,omitempty"`
}

// storedKinds are in their storage versions.
var storedKinds = []schema.GroupVersionKind{
	{Group: "container.gcp.upbound.io", Version: "v1beta2", Kind: "NodePool"},
	{Group: "container.gcp.upbound.io", Version: "v1beta2", Kind: "Cluster"},
	{Group: "container.gcp.m.upbound.io", Version: "v1beta1", Kind: "NodePool"},
	{Group: "container.gcp.m.upbound.io", Version: "v1beta1", Kind: "Cluster"},
	{Group: "gcp.upbound.io", Version: "v1beta1", Kind: "ProviderConfig"},
	{Group: "gcp.upbound.io", Version: "v1beta1", Kind: "ProviderConfigUsage"},
	{Group: "gcp.m.upbound.io", Version: "v1beta1", Kind: "ProviderConfig"},
	{Group: "gcp.m.upbound.io", Version: "v1beta1", Kind: "ProviderConfigUsage"},
	{Group: "fleet.provider-gke.dev", Version: "v1alpha1", Kind: "RolloutPolicy"},
	{Version: "v1", Kind: "ConfigMap"},
}

// stored returns the objects of the test that a provider reads or writes.
func stored(t *testing.T, e *harness.Env) []unstructured.Unstructured {
	t.Helper()
	var all []unstructured.Unstructured
	for _, kind := range storedKinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		e.Must(e.Client.List(t.Context(), list))
		for _, o := range list.Items {
			if strings.Contains(string(harness.Doc(o.Object).JSON()), e.ID) {
				o.SetResourceVersion("")
				all = append(all, o)
			}
		}
	}
	return all
}

// save records GKE and etcd. The provider must have stopped.
func (r release) save(t *testing.T, e *harness.Env, scenes []string) {
	t.Helper()
	rec := recording{At: time.Now().UTC(), Scenes: scenes, Names: madeUpNames(e)}
	writes, operations := e.Writes(), e.Sim.Operations(e.Scope())
	for i, w := range writes {
		if w.Status != http.StatusOK && w.Status != 0 {
			t.Fatalf("GKE refused a call, so the calls cannot be matched with their operations:\n%s", writes)
		}
		last := !slices.ContainsFunc(writes[i+1:], func(later gkesim.Request) bool { return later.Ref == w.Ref })
		running := slices.ContainsFunc(operations, func(op gkesim.Operation) bool { return op.Ref == w.Ref && !op.Done })
		stopped := slices.ContainsFunc(operations, func(op gkesim.Operation) bool { return op.Ref == w.Ref && op.Error != "" })
		rec.Calls = append(rec.Calls, call{
			Target: w.Ref, Method: w.Method, Path: w.Path, Body: w.Doc(), Running: last && running, Stopped: last && stopped,
		})
	}
	content, err := json.MarshalIndent(rec, "", " ")
	must(t, err)
	r.write(t, gkeFile, append(content, '\n'))

	var objects []byte
	for _, o := range stored(t, e) {
		objects = fmt.Appendf(objects, "%s\n", harness.Doc(o.Object).JSON())
	}
	r.write(t, etcdFile, objects)
}

// madeUpNames returns the names that differ in each run of the simulator, by
// what they name: operations, etags and instance groups.
func madeUpNames(e *harness.Env) map[string]string {
	names, counts := map[string]string{}, map[gkesim.Ref]int{}
	resources := e.Sim.Pools(e.Scope())
	for _, op := range e.Sim.Operations(e.Scope()) {
		counts[op.Ref]++
		names[fmt.Sprintf("%s/%s operation %d", op.Cluster, op.Pool, counts[op.Ref])] = op.Name
		resources = append(resources, op.WithPool(""))
	}
	for _, ref := range resources {
		live := e.Live(ref)
		names[ref.Cluster+"/"+ref.Pool+" etag"] = live.String("etag")
		if ref.Pool != "" {
			names[ref.Cluster+"/"+ref.Pool+" group"] = path.Base(live.String("instanceGroupUrls[0]"))
		}
	}
	return names
}

func (r release) recording(t *testing.T) recording {
	t.Helper()
	var rec recording
	must(t, json.Unmarshal(r.read(t, gkeFile), &rec))
	return rec
}

// replay sends the recorded calls, and leaves held those that did not finish.
func (rec recording) replay(t *testing.T, e *harness.Env) {
	t.Helper()
	verbs := map[gkesim.Method]string{
		gkesim.PoolsUpdate: http.MethodPut, gkesim.ClustersUpdate: http.MethodPut,
		gkesim.PoolsDelete: http.MethodDelete, gkesim.ClustersDelete: http.MethodDelete,
	}
	for _, c := range rec.Calls {
		unfinished := c.Running || c.Stopped
		if unfinished {
			e.Sim.Hold(c.Target.WithPool(""))
		}
		verb, special := verbs[c.Method]
		if !special {
			verb = http.MethodPost
		}
		delete(c.Body, "etag") // It was the recorded simulator's.
		var body []byte
		if c.Body != nil {
			body = c.Body.JSON()
		}
		request, err := http.NewRequestWithContext(t.Context(), verb, e.Sim.URL()+c.Path, bytes.NewReader(body))
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+e.Sim.Token("release@example.com"))
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		answer, _ := io.ReadAll(response.Body) // It only explains a refusal.
		must(t, response.Body.Close())
		if response.StatusCode != http.StatusOK {
			t.Fatalf("the simulator refuses the recorded %s of %s: %s", c.Method, c.Target.Path(), answer)
		}
		if !unfinished {
			e.Sim.Finish(c.Target)
		}
	}
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// restore puts the objects back into etcd, UIDs and generations included, as an
// upgrade in place finds them. They differ from the recording in two ways only.
// The simulator's names are those of the replay. And all times move up to the
// present, so that the test does not change as the recording ages.
func (r release) restore(t *testing.T, e *harness.Env, rec recording) {
	t.Helper()
	objects, replayed := string(r.read(t, etcdFile)), madeUpNames(e)
	for what, name := range rec.Names {
		if replayed[what] == "" {
			t.Fatalf("the replay has no %s", what)
		}
		objects = strings.ReplaceAll(objects, name, replayed[what])
	}
	age := time.Since(rec.At).Truncate(time.Second)
	objects = timestamp.ReplaceAllStringFunc(objects, func(text string) string {
		const layout = "2006-01-02T15:04:05"
		at, err := time.Parse(layout, text)
		if err != nil || at.IsZero() {
			return text
		}
		return at.Add(age).Format(layout)
	})
	for line := range strings.Lines(objects) {
		o := &unstructured.Unstructured{}
		must(t, o.UnmarshalJSON([]byte(line)))
		must(t, e.Stack.Restore(t.Context(), o))
	}
}
