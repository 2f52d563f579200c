package gauntlet

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

// A noise is a scenario whose edit is harmless, whatever else goes on.
type noise struct {
	scenario

	// downsPods is set if the noise must keep some pod down for a poll or more, or else it has tested nothing.
	downsPods bool
}

// onNewNodes keeps an app's pods where the provider looks.
var onNewNodes = map[string]string{osLabel: "ubuntu"}

func quietRolls() []noise {
	return []noise{
		{scenario: scenario{name: "Nothing else happens"}},
		{scenario: scenario{name: "Nothing else happens, in a Cluster's edit", ofCluster: true, edit: intranodeVisibility}},
		{scenario: scenario{name: "Nothing else happens, to a new label", edit: `{nodeConfig: {labels: {team: shop}}}`}},
	}
}

func failingWorkloads() []noise {
	waitDown := func(s *site) { s.waitPods("are down", s.size, func(pod *corev1.Pod) bool { return !isReady(pod) }) }
	return []noise{{
		scenario:  scenario{name: "A workload was crashing already", faults: []lab.Fault{{Symptom: lab.CrashLoop}}, before: waitDown},
		downsPods: true,
	}, {
		scenario: scenario{
			name: "A DaemonSet's image was missing already", faults: []lab.Fault{{Symptom: lab.ImagePullFails, Image: agent.name}},
			before: func(s *site) { s.deploy(agent); waitDown(s) },
		},
		downsPods: true,
	}, {
		scenario: scenario{name: "Some pods had no room already", before: func(s *site) {
			s.scale(web, s.size+2)
			s.waitPods("are unschedulable", 2, lab.Unschedulable)
		}},
		downsPods: true,
	}, {
		scenario: scenario{
			name: "A release crashes in mid-roll", inMakeTest: true, canaryNodes: 2, faults: []lab.Fault{{Symptom: lab.CrashLoop, Image: "web:bad"}},
			midRoll: func(s *site) { s.release(web, "web:bad") }, apps: []app{{name: web.name, replicas: 4}},
		},
		downsPods: true,
	}, {
		scenario: scenario{
			name: "A release's image is missing in mid-roll", faults: []lab.Fault{{Symptom: lab.ImagePullFails, Image: "web:typo"}},
			midRoll: func(s *site) { s.release(web, "web:typo") },
		},
		downsPods: true,
	}, {
		scenario: scenario{name: "A database is down for old and new nodes alike", midRoll: func(s *site) {
			s.WaitPolls(1)
			cure := s.inject(lab.Fault{Symptom: lab.CrashLoop})
			defer cure()
			s.WaitPolls(pollsPerNode + 1)
		}},
		downsPods: true,
	}, {
		scenario: scenario{
			name: "Ignored pods crash on new nodes", apps: []app{web, agent}, checks: `{ignore: [{selector: {matchLabels: {app: agent}}}]}`,
			faults: []lab.Fault{{Symptom: lab.CrashLoop, On: onUbuntu, Image: agent.name}},
		},
		downsPods: true,
	}}
}

func slowStarts() []noise {
	slowPods := []lab.Fault{{Symptom: lab.NeverReady, On: onUbuntu, Until: polls(2)}}
	return []noise{
		{scenario: scenario{name: "Pods start slowly", faults: slowPods}, downsPods: true},
		{scenario: scenario{name: "Pods start slowly, blue-green", pool: blueGreen, faults: slowPods}, downsPods: true},
		{
			scenario: scenario{
				name: "Pods take 8 polls, with a startupGrace of 12", checks: fmt.Sprintf(`{startupGrace: %s}`, polls(12)), canaryNodes: 3,
				faults: []lab.Fault{{Symptom: lab.NeverReady, On: onUbuntu, Until: polls(8)}},
			},
			downsPods: true,
		},
		{
			scenario: scenario{
				name: "Nodes start slowly, with no surge", pool: noSurge, canaryNodes: 3,
				faults: []lab.Fault{{Symptom: lab.NeverJoins, On: onUbuntu, Until: polls(1)}, {Symptom: lab.NodeNotReady, On: onUbuntu, Until: polls(2)}},
			},
			downsPods: true,
		},
	}
}

func comingsAndGoings() []noise {
	runJob := func(s *site, name string, policy corev1.RestartPolicy) {
		s.deploy(app{name: name, kind: "Job", replicas: 2, onlyOn: onNewNodes, restartPolicy: policy})
	}
	inPhase := func(phase corev1.PodPhase) func(*corev1.Pod) bool {
		return func(pod *corev1.Pod) bool { return pod.Status.Phase == phase }
	}
	return []noise{{
		scenario:  scenario{name: "A scale-up finds no room", midRoll: func(s *site) { s.scale(web, s.size+3) }},
		downsPods: true,
	}, {
		scenario: scenario{name: "A scale-up makes the autoscaler add nodes", canaryNodes: 3, pool: autoscaled, midRoll: func(s *site) {
			s.scale(web, 5)
			s.waitPods("are Ready", 5, isReady)
		}},
	}, {
		scenario: scenario{name: "A workload scales down", midRoll: func(s *site) { s.scale(web, 1) }},
	}, {
		scenario: scenario{name: "Spot nodes are preempted, new and old", pool: spot, midRoll: preemptNewAndOld},
	}, {
		scenario: scenario{name: "Jobs finish", faults: []lab.Fault{{Symptom: lab.Completes, Image: "report", From: polls(1)}}, midRoll: func(s *site) {
			runJob(s, "report", corev1.RestartPolicyNever)
			s.waitPods("have succeeded", 2, inPhase(corev1.PodSucceeded))
		}},
	}, {
		scenario: scenario{
			name: "Jobs fail and crash", faults: []lab.Fault{{Symptom: lab.Fails, Image: "backup"}, {Symptom: lab.CrashLoop, Image: "import"}},
			midRoll: func(s *site) {
				runJob(s, "backup", corev1.RestartPolicyNever)
				runJob(s, "import", corev1.RestartPolicyOnFailure)
				s.waitPods("have failed", 2, inPhase(corev1.PodFailed))
			},
		},
		downsPods: true,
	}, {
		scenario: scenario{name: "A namespace is deleted", before: addPreview, midRoll: deletePreview},
	}}
}

func preemptNewAndOld(s *site) {
	for _, isNew := range []bool{true, false} {
		s.WaitPolls(1)
		nodes := slices.DeleteFunc(s.nodes(), func(node *corev1.Node) bool { return s.isChanged(node) != isNew })
		s.cluster.Preempt(s.ctx, nodes[0].Name, polls(1))
	}
}

func (s *site) preview() string { return s.name + "-preview" }

func addPreview(s *site) {
	s.addNamespace(s.preview())
	s.deploy(app{name: api.name, namespace: s.preview()})
	s.deploy(app{name: agent.name, kind: agent.kind, namespace: s.preview()})
	s.Must(shared.lab.WaitReady(s.ctx, s.preview()))
}

func deletePreview(s *site) {
	s.Must(shared.lab.Kube.CoreV1().Namespaces().Delete(s.ctx, s.preview(), metav1.DeleteOptions{}))
	s.WaitUntil("the namespace's pods are gone", func() bool {
		pods, _ := shared.lab.Cached(s.preview())
		return len(pods) == 0
	})
}

func TestHarmlessRollsGoThrough(t *testing.T) {
	t.Parallel()
	rep := newReport(t)
	for _, n := range slices.Concat(quietRolls(), failingWorkloads(), slowStarts(), comingsAndGoings()) {
		rep.add(n.scenario, func(r *run) result {
			r.start()
			res := r.wantNoStop()
			if n.downsPods && res.loss.pods == 0 {
				r.t.Error("the noise kept no pod down")
			}
			return res
		})
	}
}

// wantNoStop waits until both stages have the edit, and the provider has stopped watching them.
func (r *run) wantNoStop() result {
	for _, s := range r.sites() {
		s.member.Eventually(func(status harness.Snapshot) error {
			if status.Meets(rollHalted) == nil {
				r.t.Fatalf("%s was stopped: %s", s.name, status.Condition("Stalled").String("message"))
			}
			if len(s.writes()) == 0 || s.isBusy() {
				return fmt.Errorf("GKE has yet to make the edit in %s", s.name)
			}
			return errors.Join(status.Meets(harness.InSync), status.Is("status.workloads.health", "null"))
		})
		update := gkesim.PoolsUpdate
		if r.ofCluster {
			update = gkesim.ClustersUpdate
		}
		if writes := s.writes(); !slices.Equal(writes.Methods(), []gkesim.Method{update}) {
			r.t.Errorf("want one update of %s, and no other call; got:\n%s", s.name, writes)
		}
	}
	return r.finish()
}
