package bench

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/orphans"
	"github.com/providergke/provider-gke/test/kubeapi"
)

// A fleet is a stack with a growing number of pools, each with a NodePool.
type fleet struct {
	*localstack.Stack
	shape
	binary string
	size   int
	// sizes holds the size in each zone that each pool was last given.
	sizes map[int]int64
	// checks is the manifests' spec.disruption.workloads.checks, or "" for the default.
	checks string
	// apis has the API of each cluster that serves one, and withNodes is how many pools have Nodes there.
	apis      []*kubeapi.API
	withNodes int
}

func newFleet(b *testing.B, s shape) *fleet {
	b.Helper()
	if _, err := localstack.Assets(); err != nil {
		b.Skip("run make bench: ", err)
	}
	log.SetLogger(logr.Discard()) // Our own client would complain of having none.
	binary, err := localstack.BuildProvider(b.Context(), b.TempDir())
	must(b, err)
	stack, err := localstack.Start(b.Context(), localstack.Options{Sim: gkesim.Options{LogLimit: 1}, APIServerFlags: []string{"--watch-cache=true"}})
	must(b, err)
	b.Cleanup(func() { must(b, stack.Stop()) })
	return &fleet{Stack: stack, shape: s, binary: binary, sizes: map[int]int64{}}
}

// slowDown makes every GKE and Compute call take the shape's latency.
func (f *fleet) slowDown(b *testing.B) {
	b.Helper()
	if f.latency > 0 {
		_, err := f.Sim.Inject(gkesim.Fault{Kind: gkesim.FaultHang, Delay: f.latency})
		must(b, err)
	}
}

func (f *fleet) clusters() int { return (f.size + f.perCluster - 1) / f.perCluster }

func (f *fleet) ref(i int) gkesim.Ref {
	return gkesim.Ref{Project: localstack.Project, Location: f.location, Cluster: fmt.Sprint("c", i/f.perCluster), Pool: fmt.Sprint("p", i)}
}

// addClusters adds the clusters that the first n pools need.
func (f *fleet) addClusters(b *testing.B, n int) {
	b.Helper()
	for i := 0; i < n; i += f.perCluster {
		cluster := f.ref(i).WithPool("")
		if _, found := f.Sim.Get(cluster); !found {
			must(b, f.Sim.AddCluster(cluster, nil))
		}
	}
}

// serveAPIs gives the clusters of the first n pools an API, in which each pool has six Nodes.
func (f *fleet) serveAPIs(b *testing.B, n int) {
	b.Helper()
	f.addClusters(b, n)
	for i := f.withNodes; i < n; i++ {
		if i%f.perCluster == 0 {
			api := &kubeapi.API{}
			_, err := f.Sim.ServeAPI(f.ref(i).WithPool(""), api)
			must(b, err)
			f.apis = append(f.apis, api)
		}
		labels := map[string]string{}
		for key, value := range dozen("example.com/label", i) {
			labels[key], _ = value.(string)
		}
		f.apis[i/f.perCluster].AddNodes(6, kubeapi.Machine{Pool: f.ref(i).Pool, Zone: zone, CPUs: 4, Labels: labels})
	}
	f.withNodes = n
}

func (f *fleet) object(i int) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetAPIVersion("container.gcp.upbound.io/v1beta2")
	o.SetKind("NodePool")
	o.SetName(f.ref(i).Pool)
	return o
}

// manifest returns a pool's, as it would be in Git.
func (f *fleet) manifest(i int) *unstructured.Unstructured {
	o, ref := f.object(i), f.ref(i)
	spec := map[string]any{"forProvider": map[string]any{
		"project": ref.Project, "location": f.location, "cluster": ref.Cluster, "nodeConfig": f.config(i, "taint"),
		"autoscaling": map[string]any{"minNodeCount": int64(1), "maxNodeCount": int64(9)},
		"management":  map[string]any{"autoRepair": true, "autoUpgrade": true},
	}}
	if o.Object["spec"] = spec; f.full {
		o.SetLabels(map[string]string{"tier": "web", "env": []string{"canary", "prod"}[min(i/f.perCluster, 1)]})
		disruption := map[string]any{"budgets": []any{
			map[string]any{"nodes": "20%"},
			map[string]any{"nodes": "0", "reasons": []any{"Version"}, "schedule": "0 9 * * mon-fri", "duration": "8h", "timeZone": "Europe/Stockholm"},
		}}
		if f.checks != "" {
			disruption["workloads"] = map[string]any{"checks": f.checks}
		}
		spec["disruption"] = disruption
	}
	return o
}

func (f *fleet) apply(ctx context.Context, o *unstructured.Unstructured) error {
	return f.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("gitops"), client.ForceOwnership)
}

// grow brings the fleet to n pools, as a takeover or a restore would: the pools
// exist, and their objects come with a finalizer and an external name.
func (f *fleet) grow(b *testing.B, n int) {
	b.Helper()
	f.addClusters(b, n)
	var group errgroup.Group
	group.SetLimit(8)
	for i := f.size; i < n; i++ {
		ref, o := f.ref(i), f.manifest(i)
		if _, found := f.Sim.Get(ref); !found {
			must(b, f.Sim.AddPool(ref, gkesim.Doc{
				"initialNodeCount": 2, "config": f.config(i, "taints"),
				"autoscaling": gkesim.Doc{"enabled": true, "minNodeCount": 1, "maxNodeCount": 9},
			}))
		}
		annotations := map[string]string{"crossplane.io/external-name": ref.Pool}
		if f.full {
			annotations[shared.AnnotationOrigin] = shared.OriginCreated
		}
		o.SetFinalizers([]string{"finalizer.managedresource.crossplane.io"})
		o.SetAnnotations(annotations)
		group.Go(func() error {
			if err := f.apply(b.Context(), o); err != nil || !f.full {
				return err
			}
			return f.Client.Create(b.Context(), ledgerEntry(ref, o))
		})
	}
	must(b, group.Wait())
	f.size = n
}

// ledgerEntry is what creating a pool leaves, in format 1. Creating 10,000 would take an hour.
func ledgerEntry(ref gkesim.Ref, owner *unstructured.Unstructured) *corev1.ConfigMap {
	sum := sha256.Sum256([]byte(ref.Path()))
	config, _ := json.Marshal(connection.ConfigRef{Kind: "ProviderConfig", Legacy: true, Name: "default"}) // Strings and a bool always encode.
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: localstack.Namespace, Name: "provider-gke-pool-" + hex.EncodeToString(sum[:12]), Labels: map[string]string{orphans.LabelLedger: "node-pool"}},
		Data: map[string]string{
			"format": "1", "cluster": ref.WithPool("").Path(), "pool": ref.Pool, "externalName": ref.Pool, "owner": owner.GetName(), "ownerUID": string(owner.GetUID()),
			"providerConfig": string(config), "recordedAt": "2026-01-01T00:00:00Z", "deletable": "true", "paused": "false", "collect": "false",
		},
	}
}

// resize has a pool's autoscaler give it another size, and returns its nodes.
func (f *fleet) resize(b *testing.B, i int) int64 {
	b.Helper()
	f.sizes[i] = 3 + (f.sizes[i]+1)%5
	must(b, f.Sim.Autoscale(f.ref(i), f.sizes[i]))
	return f.Sim.Nodes(f.ref(i))
}

// nodes returns what status says of a pool's size.
func (f *fleet) nodes(b *testing.B, i int) int64 {
	b.Helper()
	o := f.object(i)
	must(b, f.Client.Get(b.Context(), client.ObjectKeyFromObject(o), o))
	n, _, _ := unstructured.NestedInt64(o.Object, "status", "capacity", "nodes")
	return n
}

func await(b *testing.B, every time.Duration, done func() bool) {
	b.Helper()
	must(b, wait.PollUntilContextTimeout(b.Context(), every, 30*time.Minute, true, func(ctx context.Context) (bool, error) { return done(), ctx.Err() }))
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}
