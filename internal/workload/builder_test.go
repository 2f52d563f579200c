package workload

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestBuilderGroupsLikePodsAndKeepsTheirPlaces(t *testing.T) {
	w := &world{t: t}
	w.run("api", `{cpu: 1}`, ``, "one", "two", "ended", "leaving")
	w.run("api", `{cpu: 2}`, ``, "")
	w.pods[1].Status = corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
		{RestartCount: 4, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}},
	}}
	w.pods[2].Status.Phase = corev1.PodSucceeded
	w.pods[3].DeletionTimestamp = &metav1.Time{}

	var got [][]Pod
	for _, group := range w.summary().Groups {
		if name := group.Workload.String(); name != "shop/Deployment/api" {
			t.Errorf("the workload is %s, want the Deployment", name)
		}
		got = append(got, group.Pods)
	}
	want := [][]Pod{
		{{Name: "api-0", Node: "one", Ready: true}, {Name: "api-1", Node: "two", Ailment: &Ailment{Symptom: CrashLoop, Reason: "CrashLoopBackOff", Restarts: 4}}},
		{{Name: "api-4", Ready: true}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want, +got:\n%s", diff)
	}
}

func TestSummaryHasNoEnvironmentArgumentsOrAnnotations(t *testing.T) {
	const private = `{containers: [{name: a, image: hush, command: [hush], args: [hush], env: [{name: A, value: hush}]}]}`
	w := &world{t: t}
	w.run("api", `{cpu: 1}`, private, "one")
	w.pods[0].Annotations = map[string]string{"a": "hush"}
	w.daemonSet("logs", `{cpu: 1}`, private)
	got := asJSON(t, w.summary())
	if strings.Contains(got, "hush") || !strings.Contains(got, "api-0") {
		t.Errorf("want the pod's name and nothing private in %s", got)
	}
}

func TestClusterPastALimitHasNoSummary(t *testing.T) {
	b := NewBuilder()
	page := make([]corev1.Pod, 1000)
	for range MaxPods / len(page) {
		if err := b.AddPods(page); err != nil {
			t.Fatal(err)
		}
	}
	if err := b.AddPods(page[:1]); !errors.Is(err, ErrTooLarge) {
		t.Errorf("AddPods past the limit: %v, want ErrTooLarge", err)
	}
	if summary, err := b.Summary(); summary != nil || !errors.Is(err, ErrTooLarge) {
		t.Errorf("Summary: %v, want ErrTooLarge and no summary", err)
	}
}
