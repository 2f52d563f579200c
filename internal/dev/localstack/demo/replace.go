package demo

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providergke/provider-gke/internal/dev/lab"
)

// This file is the part of the shop's story in which its pods move to a new pool.

const (
	newMachine = "n2-standard-4"
	podStartup = time.Second
)

func (s shopStory) replacePool() {
	s.step("The shop moves to N2 machines instead, by a new pool. The provider moves one pod of each workload at a time.")
	defer s.cluster.Inject(lab.Fault{Symptom: lab.NeverReady, Until: podStartup, SparesRunningPods: true})()
	meter, err := s.cluster.StartMeter(s.ctx, lab.ShopNamespace)
	if s.do(err); err != nil {
		return
	}
	s.show("patch", s.object, "--type=merge", "-p", fmt.Sprintf(
		`{"spec":{"disruption":{"rollBy":"Replacement","workloads":{"startupGrace":"8s"}},"forProvider":{"nodeConfig":{"machineType":%q}}}}`, newMachine))
	s.showMoves(meter)
	s.await(".status.atProvider.nodeConfig.machineType", newMachine)
	s.awaitInSync()
	s.show("get", s.object)

	apps := meter.Apps()
	s.expect("Fewest Ready pods of checkout's 2", apps["checkout"].Fewest, 1)
	s.expect("Fewest Ready pods of web's 3", apps["web"].Fewest, 2)
	s.expect("Fewest Ready pods of ledger's 3", apps["ledger"].Fewest, 2)
	s.expect("Pools in GKE", len(s.stack.Sim.Pools(shopCluster)), 1)
}

// showMoves prints each pod that leaves the old pool or turns Ready on the new one, until the old pool's Nodes are gone.
func (s shopStory) showMoves(meter *lab.Meter) {
	if s.err != nil {
		return
	}
	began, served := time.Now(), s.servingPods()
	tell := func(pod *corev1.Pod, what string) {
		app := pod.Labels["app"]
		fmt.Fprintf(s.out, "%5.1fs  %-26s %-26s %s has %d Ready\n", time.Since(began).Seconds(), pod.Name, what, app, meter.Apps()[app].Ready)
	}
	s.do(wait.PollUntilContextTimeout(s.ctx, 20*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
		serving := s.servingPods()
		for uid, pod := range served {
			if serving[uid] == nil {
				tell(pod, "leaves the old pool")
			}
		}
		for uid, pod := range serving {
			if served[uid] == nil {
				tell(pod, "is Ready on the new pool")
			}
		}
		served = serving
		_, nodes := s.cluster.Cached(lab.ShopNamespace)
		return !slices.ContainsFunc(nodes, lab.Labelled(lab.PoolLabel, lab.ShopPoolName)), nil
	}))
}

// servingPods leaves out the DaemonSet's, which come and go with their Nodes.
func (s shopStory) servingPods() map[types.UID]*corev1.Pod {
	pods, _ := s.cluster.Cached(lab.ShopNamespace)
	serving := map[types.UID]*corev1.Pod{}
	for _, pod := range pods {
		if lab.Serves(pod) && metav1.GetControllerOf(pod).Kind != "DaemonSet" {
			serving[pod.UID] = pod
		}
	}
	return serving
}
