package lab

import (
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// These tests are of what a client that drains Nodes itself relies on.

func (w *world) patchNode(name, patch string) {
	w.t.Helper()
	_, err := w.Kube.CoreV1().Nodes().Patch(w.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	w.must(err)
}

func TestTheAutoscalerHeedsAClientsTaintAndAnnotation(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 1, autoscaling: {enabled: true, maxNodeCount: 3}, config: {machineType: e2-standard-4}}`)
	marked := w.tracker.Instances()[0].Name
	w.patchNode(marked, fmt.Sprintf(`{"metadata": {"annotations": {%q: "true"}}, "spec": {"taints": [{"key": "mine", "effect": "NoSchedule"}]}}`, NoScaleDown))
	// The lab rewrites the Node for this, and must keep both.
	w.call("PUT a", `{labels: {labels: {new: "1"}}}`)
	w.waitNodes("new", tally{"1": 1})

	w.deploy("web", 1, "100m")
	w.waitPods(tally{"web Ready": 1})
	w.waitNodes(PoolLabel, tally{"a": 2})

	w.deploy("web", 0, "100m")
	w.RemoveIdleNodes(time.Millisecond)
	w.waitNodes(corev1.LabelHostname, tally{marked: 1})
	w.patchNode(marked, `{"metadata": {"annotations": null}}`)
	w.waitNodes(PoolLabel, tally{})
}

func TestAVolumeIsAttachedUntilItsPodHasGone(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 1}`)
	waitAttached := func(want int) {
		w.waitTally(tally{"volumes": want}, func(ctx context.Context, got tally) error {
			node, err := w.Kube.CoreV1().Nodes().Get(ctx, w.tracker.Instances()[0].Name, metav1.GetOptions{})
			got["volumes"] = len(node.Status.VolumesAttached)
			return err
		})
	}
	w.must(w.Apply(t.Context(), `
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {containers: [{name: c, image: i}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}`))
	waitAttached(1)
	w.must(w.Kube.CoreV1().Pods(metav1.NamespaceDefault).Delete(t.Context(), "db", metav1.DeleteOptions{}))
	waitAttached(0)
}
