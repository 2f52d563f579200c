package lab

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	checkEvery = 50 * time.Millisecond
	// waitLimit is generous because a busy machine can take many times the usual.
	waitLimit = 3 * time.Minute
)

//go:embed base.yaml
var baseManifests string

// Apply applies YAML documents, server-side. Objects without a namespace go to default.
func (l *Lab) Apply(ctx context.Context, manifests string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		o := &unstructured.Unstructured{}
		err := decoder.Decode(&o.Object)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot read a manifest: %w", err)
		}
		if len(o.Object) == 0 {
			continue
		}
		if namespaced, _ := l.Client.IsObjectNamespaced(o); namespaced && o.GetNamespace() == "" {
			o.SetNamespace(metav1.NamespaceDefault)
		}
		if err := l.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), client.FieldOwner("lab"), client.ForceOwnership); err != nil {
			return fmt.Errorf("cannot apply %s %s: %w", o.GetKind(), o.GetName(), err)
		}
	}
}

// eventually calls check until it returns nil. When time is up it returns the last error.
func eventually(ctx context.Context, check func(context.Context) error) error {
	var last error
	if err := wait.PollUntilContextTimeout(ctx, checkEvery, waitLimit, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	}); err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// WaitReady waits until every Deployment, StatefulSet and DaemonSet of a namespace
// has all its pods Ready, and its PodDisruptionBudgets have counted them.
func (l *Lab) WaitReady(ctx context.Context, namespace string) error {
	return eventually(ctx, func(ctx context.Context) error { return l.ready(ctx, namespace) })
}

func (l *Lab) ready(ctx context.Context, namespace string) error {
	var (
		deployments  appsv1.DeploymentList
		statefulSets appsv1.StatefulSetList
		daemonSets   appsv1.DaemonSetList
		budgets      policyv1.PodDisruptionBudgetList
	)
	for _, list := range []client.ObjectList{&deployments, &statefulSets, &daemonSets, &budgets} {
		if err := l.Client.List(ctx, list, client.InNamespace(namespace)); err != nil {
			return fmt.Errorf("cannot list workloads: %w", err)
		}
	}
	var problems []error
	want := func(o metav1.ObjectMeta, observed int64, ready, wanted int32) {
		if observed < o.Generation || ready != wanted {
			problems = append(problems, fmt.Errorf("%s/%s has %d of %d pods ready", namespace, o.Name, ready, wanted))
		}
	}
	for _, o := range deployments.Items {
		want(o.ObjectMeta, o.Status.ObservedGeneration, o.Status.ReadyReplicas, *o.Spec.Replicas)
	}
	for _, o := range statefulSets.Items {
		want(o.ObjectMeta, o.Status.ObservedGeneration, o.Status.ReadyReplicas, *o.Spec.Replicas)
	}
	for _, o := range daemonSets.Items {
		want(o.ObjectMeta, o.Status.ObservedGeneration, o.Status.NumberReady, o.Status.DesiredNumberScheduled)
	}
	for _, o := range budgets.Items {
		want(o.ObjectMeta, o.Status.ObservedGeneration, o.Status.CurrentHealthy, o.Status.ExpectedPods)
	}
	return errors.Join(problems...)
}

// Empty deletes a namespace's workloads, pods, budgets, claims and events, far sooner than deleting the namespace would.
func (l *Lab) Empty(ctx context.Context, namespace string) error {
	remove := func(ctx context.Context, kinds ...client.Object) error {
		for _, kind := range kinds {
			err := l.Client.DeleteAllOf(ctx, kind, client.InNamespace(namespace), client.GracePeriodSeconds(0), client.PropagationPolicy(metav1.DeletePropagationBackground))
			if err != nil {
				return fmt.Errorf("cannot empty %s: %w", namespace, err)
			}
		}
		return nil
	}
	if err := remove(ctx, &policyv1.PodDisruptionBudget{}, &appsv1.Deployment{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{}, &batchv1.Job{}); err != nil {
		return err
	}
	// A controller that has not yet seen its object go may make another pod.
	return eventually(ctx, func(ctx context.Context) error {
		if err := remove(ctx, &appsv1.ReplicaSet{}, &corev1.Pod{}, &corev1.PersistentVolumeClaim{}, &corev1.Event{}); err != nil {
			return err
		}
		pods, err := l.Kube.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{Limit: 1})
		if err == nil && len(pods.Items) > 0 {
			return fmt.Errorf("cannot empty %s: pod %s stays", namespace, pods.Items[0].Name)
		}
		return err
	})
}

// Reset detaches all clusters, ends all faults, deletes all Nodes and volumes,
// and empties every namespace. Namespaces and other cluster-scoped objects stay.
func (l *Lab) Reset(ctx context.Context) error {
	l.detachAll()
	l.mu.Lock()
	l.faults = nil
	clear(l.machines)
	l.mu.Unlock()
	namespaces, err := l.Kube.CoreV1().Namespaces().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("cannot list namespaces: %w", err)
	}
	for _, namespace := range namespaces.Items {
		if err := l.Empty(ctx, namespace.Name); err != nil {
			return err
		}
	}
	return errors.Join(l.Client.DeleteAllOf(ctx, &corev1.Node{}), l.Client.DeleteAllOf(ctx, &corev1.PersistentVolume{}))
}
