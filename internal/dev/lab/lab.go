// Package lab puts a real Kubernetes control plane behind a simulated GKE
// cluster: kube-apiserver, etcd, kube-scheduler and kube-controller-manager, on
// loopback. It plays the rest itself: Nodes that follow the simulator's pools,
// kubelets, GKE's drains, the autoscaler and the disk driver.
//
// It shares no code with the provider, so that it can contradict it.
//
// # In a test
//
//	e := harness.New(t)
//	cluster := e.Lab()
//	e.Must(e.Sim.AddPool(e.PoolRef("shop"), lab.ShopPool()))
//	e.Must(cluster.StartShop(t.Context()))
//	cluster.Inject(lab.Fault{Symptom: lab.CrashLoop, On: lab.Labelled(lab.MachineTypeLabel, "n2-standard-4")})
//
// A lab takes seconds of CPU to start, so a package's tests take turns on two, which are reset in between.
// They are skipped if the scheduler and the controller manager are not installed.
//
// # How it drains
//
// A surge roll takes one node at a time, whatever maxSurge is. It adds a node, awaits Ready unless that is
// Spot, and then evicts. With maxSurge 0 it evicts first. A cluster's update does the same, pool by pool. A
// blue-green roll evicts in batches, and deletes the pods that are left after the soak. A shrink takes empty
// nodes first. A deletion evicts only with respectPdbDuringNodePoolDeletion, and otherwise deletes the pods.
//
// Operations wait for their drains, and a drain gives up after an hour on the simulator's clock. The
// simulator's Advance and Finish do not wait, and leave the drains to go on by themselves.
//
// # What it leaves out
//
// No container runs, so a pod ends only by a [Fault]. Nodes have no system pods of GKE's, no local SSDs, and
// not the larger reservation of Windows. The simulator's Patch rolls no node. The autoscaler never scales
// down, provisions no pools, and knows anti-affinity but no pod affinity or spread. There are no regional disks.
package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/workqueue"

	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// ErrUnavailable means that the control plane's folder lacks the two programs that only a lab needs.
var ErrUnavailable = errors.New("kube-scheduler and kube-controller-manager are not installed: " +
	"install micromamba and run `make dev` again, or put them in the folder that KUBEBUILDER_ASSETS names")

const (
	scheduler         = "kube-scheduler"
	controllerManager = "kube-controller-manager"

	// byNode indexes pods by the name of their Node, which is empty until they are bound.
	byNode = "node"
)

var controllers = []string{
	"deployment", "replicaset", "statefulset", "daemonset", "job", "disruption", "nodelifecycle",
	"taint-eviction-controller", "persistentvolume-binder",
}

// A Lab is a running control plane. Attach puts it behind a simulated cluster.
type Lab struct {
	// ControlPlane gives an administrator's Client, Config and Kubectl.
	*localstack.ControlPlane

	// Kube is an administrator's too.
	Kube kubernetes.Interface

	lean     bool
	programs []*localstack.Process
	// ctx ends, and running then empties, when the lab stops.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	nodes          corelisters.NodeLister
	podInformer    cache.SharedIndexInformer
	pods           cache.Indexer
	claims         corelisters.PersistentVolumeClaimLister
	volumes        corelisters.PersistentVolumeLister
	storageClasses storagelisters.StorageClassLister
	daemonSets     cache.Store
	podQueue       workqueue.TypedRateLimitingInterface[string]
	claimQueue     workqueue.TypedRateLimitingInterface[string]

	mu        sync.Mutex
	clusters  []*Cluster
	faults    []*Fault
	machines  map[string]startedMachine
	podStarts map[types.UID]time.Time
}

// Available returns nil if Start has the programs that it needs.
func Available() error {
	dir, err := localstack.Assets()
	if err != nil {
		return err
	}
	for _, program := range []string{scheduler, controllerManager} {
		if _, err := os.Stat(filepath.Join(dir, program)); err != nil {
			return ErrUnavailable
		}
	}
	return nil
}

// An Option changes what Start sets up.
type Option func(*Lab)

// Lean saves work that places no pod. The lab records no events, and deleting
// an owner or a namespace deletes nothing else: use Empty.
func Lean(l *Lab) { l.lean = true }

// Start starts a lab without Nodes. That takes seconds of CPU, so prefer Reset to a second lab. ctx bounds only the starting.
func Start(ctx context.Context, options ...Option) (*Lab, error) {
	if err := Available(); err != nil {
		return nil, err
	}
	plane, err := localstack.StartControlPlane(ctx, "--watch-cache=true",
		// GKE gives pods that ask for a GPU or a TPU the toleration for it.
		"--enable-admission-plugins=ExtendedResourceToleration",
		// No controller here makes service accounts or lifts the protection of volumes, and a Node is born Ready.
		"--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection,TaintNodesByCondition",
		// This gate only checks objects a second time.
		"--feature-gates=DeclarativeValidation=false")
	if err != nil {
		return nil, err
	}
	l := &Lab{ControlPlane: plane, machines: map[string]startedMachine{}, podStarts: map[types.UID]time.Time{}}
	for _, apply := range options {
		apply(l)
	}
	l.ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	if err := l.start(ctx); err != nil {
		return nil, errors.Join(err, l.Stop())
	}
	return l, nil
}

func (l *Lab) start(ctx context.Context) (err error) {
	config := rest.CopyConfig(l.Config)
	config.ContentType, config.WarningHandler = runtime.ContentTypeProtobuf, rest.NoWarnings{}
	if l.Kube, err = kubernetes.NewForConfig(config); err != nil {
		return fmt.Errorf("cannot connect to the lab: %w", err)
	}
	if err := l.Apply(ctx, baseManifests); err != nil {
		return err
	}
	enabled := strings.Join(controllers, ",")
	if !l.lean {
		enabled += ",garbagecollector,namespace"
	}
	if err := errors.Join(
		l.runProgram(scheduler),
		l.runProgram(controllerManager, "--controllers="+enabled, "--pvclaimbinder-sync-period=1s",
			// The kubelets send no heartbeats.
			"--node-monitor-grace-period=8760h"),
	); err != nil {
		return err
	}
	return l.watch(ctx)
}

func (l *Lab) runProgram(name string, flags ...string) error {
	kubeconfig, err := clientcmd.LoadFromFile(l.Kubeconfig)
	if err != nil {
		return fmt.Errorf("cannot read the lab's kubeconfig: %w", err)
	}
	if l.lean {
		for _, user := range kubeconfig.AuthInfos {
			user.Impersonate = "lab:without-events"
		}
	}
	path := filepath.Join(l.Dir, name+".kubeconfig")
	if err := clientcmd.WriteToFile(*kubeconfig, path); err != nil {
		return fmt.Errorf("cannot write a kubeconfig for %s: %w", name, err)
	}
	// Without a secure port, the program listens nowhere.
	flags = append(flags, "--kubeconfig="+path, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=2000")
	process, err := l.Run(name, flags...)
	if err == nil {
		l.programs = append(l.programs, process)
	}
	return err
}

// watch fills the caches, and starts the kubelets and the disk driver.
func (l *Lab) watch(ctx context.Context) error {
	factory := informers.NewSharedInformerFactory(l.Kube, 0)
	core := factory.Core().V1()
	l.nodes, l.claims, l.volumes = core.Nodes().Lister(), core.PersistentVolumeClaims().Lister(), core.PersistentVolumes().Lister()
	l.storageClasses = factory.Storage().V1().StorageClasses().Lister()
	l.daemonSets = factory.Apps().V1().DaemonSets().Informer().GetStore()
	pods := core.Pods().Informer()
	l.podInformer, l.pods = pods, pods.GetIndexer()
	err := pods.AddIndexers(cache.Indexers{byNode: func(o any) ([]string, error) {
		return []string{o.(*corev1.Pod).Spec.NodeName}, nil //nolint:forcetypeassert // The informer holds only pods.
	}})
	if err != nil {
		return fmt.Errorf("cannot index pods: %w", err)
	}
	if l.podQueue, err = l.control(pods, l.runPod); err != nil {
		return err
	}
	if l.claimQueue, err = l.control(core.PersistentVolumeClaims().Informer(), l.provision); err != nil {
		return err
	}
	// A Node's pods go with it, and a fault may select a Node by a label that changes in place.
	revisitNode := func(o any) {
		if name, err := cache.DeletionHandlingObjectToName(o); err == nil {
			l.revisit(l.podsOn(name.Name))
		}
	}
	onChange := cache.ResourceEventHandlerFuncs{DeleteFunc: revisitNode, UpdateFunc: func(_, o any) { revisitNode(o) }}
	if _, err := core.Nodes().Informer().AddEventHandler(onChange); err != nil {
		return fmt.Errorf("cannot watch nodes: %w", err)
	}
	if _, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: func(o any) {
		if pod, ok := o.(*corev1.Pod); ok {
			l.forgetPod(pod)
		}
	}}); err != nil {
		return fmt.Errorf("cannot watch pods: %w", err)
	}
	factory.Start(l.ctx.Done())
	for kind, synced := range factory.WaitForCacheSync(ctx.Done()) {
		if !synced {
			return fmt.Errorf("cannot list %s: %w", kind, ctx.Err())
		}
	}
	return nil
}

// control calls reconcile with the key of each object that changes, and again after an error.
func (l *Lab) control(informer cache.SharedIndexInformer, reconcile func(ctx context.Context, key string) error) (workqueue.TypedRateLimitingInterface[string], error) {
	const workers = 4
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](20*time.Millisecond, time.Second))
	context.AfterFunc(l.ctx, queue.ShutDown)
	enqueue := func(o any) {
		if key, err := cache.MetaNamespaceKeyFunc(o); err == nil {
			queue.Add(key)
		}
	}
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: enqueue, UpdateFunc: func(_, o any) { enqueue(o) }}); err != nil {
		return nil, fmt.Errorf("cannot watch: %w", err)
	}
	for range workers {
		l.running.Go(func() {
			for {
				key, shutDown := queue.Get()
				if shutDown {
					return
				}
				if reconcile(l.ctx, key) == nil {
					queue.Forget(key)
				} else {
					queue.AddRateLimited(key)
				}
				queue.Done(key)
			}
		})
	}
	return queue, nil
}

// podsOn returns the cached pods of a Node, or with an empty name those that have no Node.
func (l *Lab) podsOn(node string) []*corev1.Pod {
	objects, _ := l.pods.ByIndex(byNode, node) // The index exists.
	pods := make([]*corev1.Pod, 0, len(objects))
	for _, o := range objects {
		if pod, ok := o.(*corev1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	return pods
}

// Cached returns a namespace's pods and all Nodes as the kubelets and the autoscaler
// last saw them. It costs no request. The caller must not change the objects.
func (l *Lab) Cached(namespace string) (pods []*corev1.Pod, nodes []*corev1.Node) {
	// Listing a cache cannot fail.
	pods, _ = corelisters.NewPodLister(l.pods).Pods(namespace).List(labels.Everything())
	nodes, _ = l.nodes.List(labels.Everything())
	return pods, nodes
}

// Stop ends all that the lab started, and removes its files.
func (l *Lab) Stop() error {
	l.detachAll()
	l.cancel()
	l.running.Wait()
	for _, p := range l.programs {
		p.Kill()
	}
	return l.ControlPlane.Stop()
}
