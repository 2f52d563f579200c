package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/gke"
)

// An observation is all that a trial saw. Fit is asked afterwards, so it cannot have steered anything.
type observation struct {
	// These are from before the edit.
	Pools      []observedPool
	Nodes      corev1.NodeList
	Pods       corev1.PodList
	Budgets    policyv1.PodDisruptionBudgetList
	Claims     corev1.PersistentVolumeClaimList
	Volumes    corev1.PersistentVolumeList
	DaemonSets appsv1.DaemonSetList

	// These count each app's running pods: before the edit, after it, and after the
	// pods whose Nodes no longer admit them have been created again.
	Before, After, Recreated map[string]int
	// Left describes the Nodes and pods at the end, for a person to read.
	Left []string
}

type observedPool struct {
	Doc   doc
	Sizes map[string]int64
}

// A trial plays one scenario on a lab, in a namespace that it has to itself.
type trial struct {
	*scenario

	sim       *gkesim.Sim
	cluster   *lab.Cluster
	namespace string
	// live are the apps that are deployed.
	live []app
}

func observe(ctx context.Context, l *lab.Lab, namespace string, s *scenario) (_ *observation, err error) {
	t := &trial{scenario: s, sim: gkesim.New(gkesim.Options{}), namespace: namespace, live: slices.Clone(s.apps)}
	defer t.sim.Close()
	ref := gkesim.Ref{Project: "p", Location: "us-central1", Cluster: s.name()}
	if err := t.sim.AddCluster(ref, nil); err != nil {
		return nil, err
	}
	for _, p := range s.pools {
		if err := t.sim.AddPool(ref.WithPool(p.name), p.request()); err != nil {
			return nil, err
		}
	}
	if t.cluster, err = l.Attach(t.sim, ref); err != nil {
		return nil, err
	}
	o := &observation{}
	defer func() { err = errors.Join(err, t.cleanUp(ctx)) }()
	for _, step := range []func(context.Context, *observation) error{t.deploy, t.record, t.applyEdits, t.recreateMisplaced} {
		if err := step(ctx, o); err != nil {
			return nil, err
		}
	}
	o.Left = t.describe()
	return o, nil
}

func (t *trial) cleanUp(ctx context.Context) error {
	var volumes corev1.PersistentVolumeList
	errs := []error{t.cluster.Empty(ctx, t.namespace), t.cluster.Detach(ctx), t.listVolumes(ctx, &volumes)}
	for _, volume := range volumes.Items {
		errs = append(errs, t.cluster.Kube.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{}))
	}
	return errors.Join(errs...)
}

func (t *trial) listVolumes(ctx context.Context, list *corev1.PersistentVolumeList) error {
	err := t.cluster.Client.List(ctx, list)
	list.Items = slices.DeleteFunc(list.Items, func(v corev1.PersistentVolume) bool { return v.Spec.ClaimRef.Namespace != t.namespace })
	return err
}

// objects returns what runs an app, its controller first. ReplicaSets stand in for Deployments, which would only add writes.
func (t *trial) objects(a app) ([]client.Object, error) {
	template, err := a.template(t.name())
	meta, selector := metav1.ObjectMeta{Namespace: t.namespace, Name: a.name}, &metav1.LabelSelector{MatchLabels: template.Labels}
	replicas := ptr.To(int32(a.replicas))
	var objects []client.Object
	switch {
	case a.replicas == 0:
		objects = append(objects, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}})
	case a.withDisk:
		claim := corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: "data"}}
		claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
		claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")}
		objects = append(objects, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: replicas, Selector: selector, Template: template,
			PodManagementPolicy: appsv1.ParallelPodManagement, VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
		}})
	default:
		objects = append(objects, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: replicas, Selector: selector, Template: template}})
	}
	if a.guarded {
		spec := policyv1.PodDisruptionBudgetSpec{Selector: selector, MaxUnavailable: ptr.To(intstr.FromInt32(1))}
		objects = append(objects, &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: spec})
	}
	return objects, err
}

// deploy starts the apps, and then stops those that do not wholly fit, unless the scenario keeps them.
func (t *trial) deploy(ctx context.Context, _ *observation) error {
	if err := t.cluster.WaitSettled(ctx); err != nil {
		return err
	}
	for _, a := range t.live {
		objects, err := t.objects(a)
		for _, o := range objects {
			err = errors.Join(err, t.cluster.Client.Create(ctx, o))
		}
		if err != nil {
			return err
		}
	}
	if t.keepsPending {
		return t.settle(ctx)
	}
	if err := t.waitUntil(ctx, t.atRest); err != nil {
		return err
	}
	running := t.running()
	var errs []error
	t.live = slices.DeleteFunc(t.live, func(a app) bool {
		if running[a.name] >= a.replicas {
			return false
		}
		objects, err := t.objects(a)
		errs = append(errs, err, t.cluster.Client.Patch(ctx, objects[0], client.RawPatch(types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`))))
		return true
	})
	return errors.Join(append(errs, t.settle(ctx))...)
}

func (t *trial) record(ctx context.Context, o *observation) error {
	for _, ref := range t.sim.Pools(t.cluster.Ref) {
		live, _ := t.sim.Get(ref)
		o.Pools = append(o.Pools, observedPool{live, t.sim.Sizes(ref)})
	}
	pods, nodes := t.cached()
	for _, pod := range pods {
		o.Pods.Items = append(o.Pods.Items, *pod)
	}
	for _, node := range nodes {
		o.Nodes.Items = append(o.Nodes.Items, *node)
	}
	o.Before = t.running()
	errs := []error{t.listVolumes(ctx, &o.Volumes)}
	for _, list := range []client.ObjectList{&o.Budgets, &o.Claims, &o.DaemonSets} {
		errs = append(errs, t.cluster.Client.List(ctx, list, client.InNamespace(t.namespace)))
	}
	return errors.Join(errs...)
}

// applyEdits first makes new pools and sets limits. Then it starts all that disrupts, at once.
func (t *trial) applyEdits(ctx context.Context, o *observation) error {
	var errs []error
	send := func(method, target string, body doc) {
		errs = append(errs, call(t.sim, method, "/v1/"+t.cluster.Ref.Path()+"/nodePools"+target, body, &doc{}))
	}
	for _, e := range t.edits {
		if e.successor != nil {
			send(http.MethodPost, "", doc{"nodePool": e.successor.request()})
		}
		if e.autoscaling != nil {
			send(http.MethodPost, "/"+e.pool+":setAutoscaling", doc{"autoscaling": e.autoscaling})
		}
	}
	errs = append(errs, t.cluster.WaitSettled(ctx))
	for _, e := range t.edits {
		switch {
		case e.delete:
			send(http.MethodDelete, "/"+e.pool, doc{})
		case e.resize != nil:
			send(http.MethodPost, "/"+e.pool+":setSize", doc{"nodeCount": *e.resize})
		default:
			send(http.MethodPut, "/"+e.pool, e.update)
		}
	}
	errs = append(errs, t.settle(ctx))
	for _, op := range t.sim.Operations(t.cluster.Ref) {
		if op.Error != "" {
			errs = append(errs, fmt.Errorf("%s of %s failed: %s", op.Type, op.Pool, op.Error))
		}
	}
	o.After = t.stillRunning(o)
	return errors.Join(errs...)
}

// stillRunning counts each app's running pods. A StatefulSet's pods are not
// interchangeable, so one that did not run before cannot make up for one that is lost.
func (t *trial) stillRunning(o *observation) map[string]int {
	counts := t.running()
	pods, _ := t.cached()
	for _, pod := range pods {
		wasPending := slices.ContainsFunc(o.Pods.Items, func(old corev1.Pod) bool {
			return old.Name == pod.Name && old.Status.Phase != corev1.PodRunning
		})
		if wasPending && pod.Status.Phase == corev1.PodRunning && metav1.GetControllerOf(pod).Kind == "StatefulSet" {
			counts[pod.Labels["app"]]--
		}
	}
	return counts
}

// recreateMisplaced shows what a lost label or a NoSchedule taint does when the pods are next created.
func (t *trial) recreateMisplaced(ctx context.Context, o *observation) error {
	pods, nodes := t.cached()
	misplaced := slices.DeleteFunc(pods, func(pod *corev1.Pod) bool {
		node := nodes[pod.Spec.NodeName]
		return node == nil || lab.Admits(node, pod)
	})
	var err error
	if len(misplaced) > 0 {
		err = errors.Join(t.recreate(ctx, misplaced), t.settle(ctx))
	}
	o.Recreated = t.stillRunning(o)
	return err
}

func call[T any](sim *gkesim.Sim, method, path string, body doc, into *T) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request := httptest.NewRequestWithContext(context.Background(), method, path, bytes.NewReader(content))
	request.Header.Set("Authorization", "Bearer "+sim.Token("tester"))
	reply, err := sim.RoundTrip(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close() //nolint:errcheck // It is only read.
	answer, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		return errors.Join(err, fmt.Errorf("%s %s: %s", method, path, answer))
	}
	return json.Unmarshal(answer, into)
}

var compute = sync.OnceValue(func() *gkesim.Sim { return gkesim.New(gkesim.Options{}) })

// machineOf asks Compute for the size of a machine type, as the provider does.
func machineOf(machineType string) gke.Machine {
	var size struct{ GuestCpus, MemoryMb int64 }
	if err := call(compute(), http.MethodGet, "/compute/v1/projects/p/zones/"+allZones[0]+"/machineTypes/"+machineType, nil, &size); err != nil {
		panic(err)
	}
	return gke.Machine{CPUs: size.GuestCpus, MemoryMiB: size.MemoryMb}
}
