package drain_test

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/drain"
)

func patched(t *testing.T, n corev1.Node, patches []drain.Patch) corev1.Node {
	t.Helper()
	for _, patch := range patches {
		before, err := json.Marshal(n)
		if err != nil {
			t.Fatal(err)
		}
		after, err := jsonpatch.MergePatch(before, patch.JSON())
		n = corev1.Node{}
		if err != nil || json.Unmarshal(after, &n) != nil {
			t.Fatalf("cannot apply %s: %v", patch.JSON(), err)
		}
	}
	return n
}

func TestAReleaseUndoesOnlyOurOwnMarks(t *testing.T) {
	for name, edit := range map[string]func(*corev1.Node){
		"APlainNode":     func(*corev1.Node) {},
		"APersonsCordon": func(n *corev1.Node) { n.Spec.Unschedulable = true },
		"AnotherTaint": func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
		},
		"APersonsKeeping": func(n *corev1.Node) {
			n.Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster()
			c.nodes = c.nodes[:1]
			edit(&c.nodes[0])
			original := *c.nodes[0].DeepCopy()
			c.run("api", "a new")
			summary := func() []drain.Node { return []drain.Node{drain.NodeOf(&c.nodes[0])} }

			c.nodes[0] = patched(t, c.nodes[0], drain.Releases(summary(), "", "old"))
			c.nodes[0] = patched(t, c.nodes[0], drain.Closings(summary(), "old"))
			c.nodes[0] = patched(t, c.nodes[0], c.next(drain.Progress{}).Cordons)
			marked := c.nodes[0]
			isKept := marked.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] == "true"
			if !marked.Spec.Unschedulable || len(marked.Spec.Taints) != len(original.Spec.Taints)+1 || !isKept {
				t.Fatalf("the Node is not cordoned, tainted and kept: %+v", marked)
			}

			if diff := cmp.Diff(original, patched(t, marked, drain.Releases(summary(), "", "")), cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("-before +after:\n%s", diff)
			}
		})
	}
}
