package lab

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var onSmall = Labelled(MachineTypeLabel, "e2-standard-2")

func TestARollWithoutASurgeLosesANodeThatNeverJoins(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 2, config: {machineType: e2-standard-4}, upgradeSettings: {maxSurge: 0, maxUnavailable: 1}}`)
	original := w.nodeUIDs()
	w.Inject(Fault{Symptom: NeverJoins, On: onSmall})
	w.call("PUT a", toSmall)
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-4": 1})
	if w.sim.Cancel(w.Ref) != 1 {
		t.Fatal("the roll did not wait for the missing Node")
	}
	w.call("POST a:rollback", `{}`)
	w.settle()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-4": 2})
	w.wantKept(original, 1)
}

func TestASurgeOfSpotMachinesWaitsForNoNode(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 2, config: {machineType: e2-standard-4, spot: true}}`)
	cure := w.Inject(Fault{Symptom: NeverJoins, On: onSmall})
	w.call("PUT a", toSmall)
	w.waitNodes(MachineTypeLabel, tally{})
	cure()
	w.waitNodes(MachineTypeLabel, tally{"e2-standard-2": 2})
}

func TestAPreemptionFailsANodesPodsAndBringsAnotherNode(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 1, config: {spot: true}}`)
	w.must(w.Apply(t.Context(), `{apiVersion: v1, kind: Pod, metadata: {name: bare, labels: {app: bare}}, spec: {containers: [{name: c, image: i}]}}`))
	w.waitPods(tally{"bare Ready": 1})
	original, node := w.nodeUIDs(), w.tracker.Instances()[0].Name

	// A notice that outlasts the test leaves time to look.
	notice, withdraw := context.WithCancel(t.Context())
	defer withdraw()
	go w.Preempt(notice, node, time.Hour)
	w.waitPods(tally{"bare Failed Terminated": 1})
	w.waitNodes(PoolLabel, tally{"a unready": 1})

	w.Preempt(t.Context(), node, 0)
	w.waitPods(tally{})
	w.waitNodes(PoolLabel, tally{"a": 1})
	w.wantKept(original, 0)
}

func TestAFaultLastsForItsPartOfAPodsLife(t *testing.T) {
	l := &Lab{faults: []*Fault{
		{Symptom: NeverReady, Until: time.Second},
		{Symptom: CrashLoop, From: 3 * time.Second},
		{Symptom: ImagePullFails, Image: "another", Until: time.Hour},
	}}
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: "ours"}}}}
	for age, want := range map[time.Duration]struct {
		symptoms  map[Symptom]bool
		changesIn []time.Duration
	}{
		0:               {map[Symptom]bool{NeverReady: true}, []time.Duration{time.Second, 3 * time.Second}},
		time.Second:     {map[Symptom]bool{}, []time.Duration{2 * time.Second}},
		3 * time.Second: {map[Symptom]bool{CrashLoop: true}, nil},
	} {
		symptoms, changesIn := l.symptomsOf(pod, &corev1.Node{}, age)
		if diff := cmp.Diff(want.symptoms, symptoms) + cmp.Diff(want.changesIn, changesIn); diff != "" {
			t.Errorf("at the age of %s (-want +got):\n%s", age, diff)
		}
	}
}

func TestPodsAndNodesShowTheirFaults(t *testing.T) {
	const moment = 200 * time.Millisecond
	w := newWorld(t)
	for _, f := range []Fault{
		{Symptom: NeverJoins, Until: moment},
		{Symptom: NeverReady, Image: "slow", Until: moment},
		{Symptom: CrashLoop, Image: "late", From: moment},
		{Symptom: VolumeNeverAttaches},
		{Symptom: Completes, Image: "report", From: moment},
		{Symptom: Fails, Image: "backup"},
	} {
		w.Inject(f)
	}
	w.addPool("a", `{initialNodeCount: 1}`)
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, spec: {containers: [{name: c, image: %[1]s}], volumes: [%[2]s]}}`
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: %[1]s}, spec: {backoffLimit: 0,
		template: {metadata: {labels: {app: %[1]s}}, spec: {restartPolicy: Never, containers: [{name: c, image: %[1]s}]}}}}`
	for _, manifest := range []string{
		`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`,
		fmt.Sprintf(pod, "disk", "{name: data, persistentVolumeClaim: {claimName: data}}"),
		fmt.Sprintf(pod, "slow", ""), fmt.Sprintf(pod, "late", ""),
		fmt.Sprintf(job, "report"), fmt.Sprintf(job, "backup"),
	} {
		w.must(w.Apply(t.Context(), manifest))
	}
	w.waitPods(tally{
		"slow Ready": 1, "late Running CrashLoopBackOff, restarted again": 1, "disk ContainerCreating": 1, "report Succeeded": 1, "backup Failed": 1,
	})
	w.waitTally(tally{"report succeeded": 1, "report failed": 0, "backup succeeded": 0, "backup failed": 1}, func(ctx context.Context, got tally) error {
		jobs, err := w.Kube.BatchV1().Jobs(metav1.NamespaceDefault).List(ctx, metav1.ListOptions{})
		for _, job := range jobs.Items {
			got[job.Name+" succeeded"], got[job.Name+" failed"] = int(job.Status.Succeeded), int(job.Status.Failed)
		}
		return err
	})
}

func TestDeletingANamespaceDeletesItsPods(t *testing.T) {
	w := newWorld(t)
	w.addPool("a", `{initialNodeCount: 1}`)
	w.must(w.Apply(t.Context(), `{apiVersion: v1, kind: Namespace, metadata: {name: preview}}`))
	w.must(w.Apply(t.Context(), `{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: preview, labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}`))
	w.waitPods(tally{"web Ready": 1})
	w.must(w.Kube.CoreV1().Namespaces().Delete(t.Context(), "preview", metav1.DeleteOptions{}))
	w.waitPods(tally{})
}

func TestAnAnnotationMakesAPodCrashOnSomeNodes(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"os": "ubuntu"}}}
	for selector, want := range map[string]bool{"os=ubuntu": true, "os=cos": false, "os in (": true} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{CrashesOn: selector}}}
		if got, _ := (&Lab{}).symptomsOf(pod, node, 0); got[CrashLoop] != want {
			t.Errorf("with %q the pod has %v", selector, got)
		}
	}
}
