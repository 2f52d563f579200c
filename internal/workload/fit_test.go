package workload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providergke/provider-gke/internal/gke"
)

// A scenario fills a world, and returns the pools as they would be.
type scenario struct {
	build func(w *world) []Pool
	// want has a line for each impact: effect, workload, pods, pools, why and cure.
	want []string
}

func runScenarios(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			w := &world{t: t}
			var got []string
			for _, i := range w.fit(s.build(w)) {
				line := fmt.Sprintf("%s %s %d %v: %s | %s", i.Effect, i.Workload.Name, i.Pods, i.Pools, i.Why, i.Cure)
				got = append(got, strings.TrimSuffix(line, " | "))
			}
			if diff := cmp.Diff(s.want, got); diff != "" {
				t.Errorf("Fit(...): -want, +got:\n%s", diff)
			}
		})
	}
}

const (
	twoZones  = `{locations: [r-a, r-b]}`
	noExecute = `{config.taints: [{key: team, value: ml, effect: NO_EXECUTE}]}`
	apart     = `{affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
  {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: %s}}}]}}}`
)

// checkout adds a pool of three large nodes, each with a pod that needs 3 CPUs.
func checkout(w *world) Pool {
	w.run("checkout", `{cpu: 3}`, ``, "web-a-0", "web-a-1", "web-a-2")
	return w.pool("web", "e2-standard-8", 3, ``)
}

func rolled(pool Pool) Pool {
	pool.Rebuilt = true
	return pool
}

func TestFitJudgesRoom(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"NoChange": {build: func(w *world) []Pool { return []Pool{checkout(w)} }},
		"MachineTooSmall": {
			build: func(w *world) []Pool { return []Pool{w.edit(checkout(w), `{config.machineType: e2-standard-2}`)} },
			want:  []string{"Stranded checkout 3 [web]: needs 3 CPUs, and a node would have 1.93 free | e2-standard-4 would fit"},
		},
		"MachineLargeEnough": {build: func(w *world) []Pool { return []Pool{w.edit(checkout(w), `{config.machineType: e2-standard-4}`)} }},
		"DaemonSetsTakeTheRoom": {
			build: func(w *world) []Pool {
				w.daemonSet("logs", `{cpu: 1}`, ``)
				w.daemonSet("elsewhere", `{cpu: 1}`, `{nodeSelector: {gpu: "yes"}}`)
				return []Pool{w.edit(checkout(w), `{config.machineType: e2-standard-4}`)}
			},
			want: []string{"Stranded checkout 3 [web]: needs 3 CPUs, and a node would have 2.92 free | e2-standard-8 would fit"},
		},
		"NearMissInMemory": {
			build: func(w *world) []Pool {
				w.run("cache", `{memory: 6050Mi}`, ``, "web-a-0", "web-a-1")
				return []Pool{w.edit(w.pool("web", "e2-standard-8", 2, ``), `{config.machineType: e2-standard-2}`)}
			},
			want: []string{"Uncertain cache 2 [web]: needs 5.91 GiB of memory, which is too near to what a node would have free to tell | e2-standard-4 would fit"},
		},
		"MachineOfUnknownSize": {
			build: func(w *world) []Pool {
				pool := w.edit(checkout(w), `{config.machineType: z9-standard-2}`)
				pool.Machine = gke.Machine{}
				return []Pool{pool}
			},
			want: []string{"Uncertain checkout 3 [web]: would move to z9-standard-2, whose size is not known | e2-standard-8 would fit"},
		},
		"ShrinkLeavesEnough": {build: func(w *world) []Pool { return []Pool{checkout(w).Resized(2)} }},
		"ShrinkLeavesTooLittle": {
			build: func(w *world) []Pool { return []Pool{checkout(w).Resized(1)} },
			want:  []string{"Stranded checkout 1 [web]: needs room for 3 pods of 3 CPUs, and there would be room for 2 | a nodeCount of 2 would fit"},
		},
		"WorkloadsShareAShortage": {
			build: func(w *world) []Pool {
				w.run("search", `{cpu: 3500m}`, ``, "web-a-0", "web-a-1")
				return []Pool{checkout(w).Resized(2)}
			},
			want: []string{"Stranded checkout 1 [web]: together with shop/Deployment/search, needs room for 5 pods of 3 CPUs, " +
				"and there would be room for 4 | a nodeCount of 3 would fit"},
		},
		"OnlyALuckyPackingFits": {
			build: func(w *world) []Pool {
				w.run("large", `{cpu: 5}`, ``, "web-a-0", "web-a-1")
				w.run("small", `{cpu: 2}`, ``, "web-a-2", "web-a-2")
				return []Pool{w.pool("web", "e2-standard-8", 3, ``).Resized(2)}
			},
			want: []string{
				"Interrupted small 2 [web]: has all its replicas on one node, and no PodDisruptionBudget, if its node is one that goes | add a PodDisruptionBudget",
				"Uncertain large 2 [web]: needs 5 CPUs, and whether that is left depends on how the scheduler packs the other pods | a nodeCount of 3 would fit",
			},
		},
		"FullPoolRollsNodeByNode": {build: func(w *world) []Pool {
			w.run("large", `{cpu: 5}`, ``, "web-a-0", "web-a-1")
			w.run("small", `{cpu: 2}`, ``, "web-a-0", "web-a-1")
			return []Pool{rolled(w.pool("web", "e2-standard-8", 2, ``))}
		}},
		"AutoscalerAddsNodes": {build: func(w *world) []Pool {
			return []Pool{w.edit(checkout(w).Resized(1), `{config.machineType: e2-standard-4, autoscaling: {enabled: true, maxNodeCount: 3}}`)}
		}},
		"AutoscalerReachesItsTotal": {
			build: func(w *world) []Pool {
				return []Pool{w.edit(checkout(w).Resized(1),
					`{config.machineType: e2-standard-4, locations: [r-a, r-b], autoscaling: {enabled: true, totalMaxNodeCount: 2}}`)}
			},
			want: []string{"Stranded checkout 1 [web]: needs room for 3 pods of 3 CPUs, and there would be room for 2 | e2-standard-8 would fit"},
		},
		"AutoProvisioningMayHelp": {
			build: func(w *world) []Pool {
				w.options.AutoProvisioning = true
				return []Pool{w.edit(checkout(w), `{config.machineType: e2-standard-2}`)}
			},
			want: []string{"Uncertain checkout 3 [web]: needs 3 CPUs, and a node would have 1.93 free; auto-provisioning may add a pool for it | e2-standard-4 would fit"},
		},
		"HigherPriorityPreempts": {
			build: func(w *world) []Pool {
				w.run("api", `{cpu: 3}`, `{priority: 10}`, "old-a-0", "old-a-1")
				w.run("batch", `{cpu: 3}`, ``, "web-a-0", "web-a-1")
				w.pool("old", "e2-standard-4", 2, ``)
				return []Pool{w.pool("web", "e2-standard-4", 2, ``)}
			},
			want: []string{
				"Uncertain api 2 [old]: needs 3 CPUs, and fits only by preempting other pods | a nodeCount of 4 in the pool web would fit",
				"Uncertain batch 2 [old]: may be preempted by shop/Deployment/api, which has a higher priority",
			},
		},
		"NodesThatAreNotReadyOrCordoned": {
			build: func(w *world) []Pool {
				checkout(w)
				spare := w.pool("spare", "e2-standard-16", 2, ``)
				w.nodes[3].Spec.Unschedulable = true
				w.nodes[4].Status.Conditions = nil
				return []Pool{spare}
			},
			want: []string{"Uncertain checkout 3 [web]: fits only on nodes that are not Ready | a nodeCount of 3 in the pool spare would fit"},
		},
	})
}

func TestFitJudgesPoolsTogether(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"IdlePoolGoes": {build: func(w *world) []Pool {
			w.pool("idle", "e2-standard-2", 1, ``)
			w.run("agents/DaemonSet/logs", `{cpu: 1}`, `{nodeSelector: {cloud.google.com/gke-nodepool: idle}}`, "idle-a-0")
			return []Pool{checkout(w)}
		}},
		"GKEsPodsDoNotKeepTheLastPool": {build: func(w *world) []Pool {
			w.pool("web", "e2-standard-2", 1, ``)
			w.run("kube-system/Deployment/kube-dns", `{cpu: 260m}`, ``, "web-a-0")
			return nil
		}},
		"OnlyPoolThatFitsGoes": {
			build: func(w *world) []Pool {
				checkout(w)
				w.pool("idle", "e2-standard-2", 1, ``)
				return []Pool{w.pool("small", "e2-standard-2", 3, ``)}
			},
			want: []string{"Stranded checkout 3 [web]: needs 3 CPUs, and a node would have 1.93 free | e2-standard-4 in the pool small would fit"},
		},
		"PodsMoveToANewPool": {build: func(w *world) []Pool {
			checkout(w)
			return []Pool{w.newPool("next", "n2-standard-4", 3, ``)}
		}},
		"NeitherPoolCountsOnTheOther": {
			build: func(w *world) []Pool {
				web, spare := checkout(w), w.pool("spare", "e2-standard-16", 1, ``)
				return []Pool{w.edit(web, `{config.machineType: e2-standard-2}`), spare.Resized(0)}
			},
			want: []string{"Stranded checkout 3 [spare web]: needs 3 CPUs, and a node would have 1.93 free | e2-standard-4 would fit"},
		},
		"IgnoredNamespace": {build: func(w *world) []Pool {
			w.options.Ignore = []Ignore{{Namespace: "shop"}}
			return []Pool{checkout(w).Resized(0)}
		}},
		"IgnoredPodsStillTakeRoom": {
			build: func(w *world) []Pool {
				w.options.Ignore = []Ignore{{Selector: labels.SelectorFromSet(labels.Set{"app": "batch"})}, {}}
				w.run("batch", `{cpu: 3}`, ``, "web-a-0", "web-a-1")
				return []Pool{checkout(w).Resized(2)}
			},
			want: []string{"Uncertain checkout 3 [web]: needs 3 CPUs, and whether that is left depends on how the scheduler packs the other pods | a nodeCount of 3 would fit"},
		},
	})
}

func TestFitJudgesRules(t *testing.T) {
	// api adds a pool of two nodes in a zone, and a pod with some fields on each.
	api := func(w *world, poolPaths, podFields string) Pool {
		w.run("api", `{cpu: 1}`, podFields, "web-a-0", "web-a-1")
		return w.pool("web", "e2-standard-4", 2, poolPaths)
	}
	successor := func(pool Pool) Pool {
		pool.Name, pool.Replaces = "web-2", "web"
		return pool
	}
	classPool := func(w *world) []Pool {
		pool := api(w, `{config.labels: {cloud.google.com/compute-class: fast}, autoscaling: {enabled: true, maxNodeCount: 5}}`,
			`{nodeSelector: {cloud.google.com/compute-class: fast}}`)
		return []Pool{successor(pool).Resized(0)}
	}
	runScenarios(t, map[string]scenario{
		"NoExecuteTaint": {
			build: func(w *world) []Pool { return []Pool{w.edit(api(w, ``, ``), noExecute)} },
			want:  []string{"Stranded api 2 [web]: does not tolerate the taint team=ml:NoExecute | add the toleration first"},
		},
		"ToleratedTaint": {build: func(w *world) []Pool {
			return []Pool{w.edit(api(w, ``, `{tolerations: [{key: team, operator: Exists}]}`), noExecute)}
		}},
		"NoExecuteTaintWithRoomElsewhere": {
			build: func(w *world) []Pool {
				w.budget("never", "api", `{maxUnavailable: 0}`)
				return []Pool{w.edit(api(w, ``, ``), noExecute), w.pool("spare", "e2-standard-4", 1, ``)}
			},
			want: []string{"Interrupted api 2 [web]: loses all its pods at once to a NoExecute taint | taint with NO_SCHEDULE, and drain the nodes first"},
		},
		"LabelRemovedInPlace": {
			build: func(w *world) []Pool {
				return []Pool{w.edit(api(w, `{config.labels: {tier: web}}`, `{nodeSelector: {tier: web}}`), `{config.labels: {}}`)}
			},
			want: []string{"Stranded api 2 [web]: selects tier=web, which the nodes would not have; its pods run on until they are next created" +
				" | keep nodes with that label, or change the selector first"},
		},
		"LabelSetByHandOnOneNode": {
			build: func(w *world) []Pool {
				pool := w.pool("web", "e2-standard-4", 3, ``)
				w.run("api", `{cpu: 1}`, `{nodeSelector: {fast: "yes"}}`, "web-a-0", "web-a-1")
				w.nodes[0].Labels["fast"], w.nodes[1].Labels["fast"] = "yes", "yes"
				return []Pool{rolled(pool)}
			},
			want: []string{"Stranded api 2 [web]: selects fast=yes, which the nodes would not have | keep nodes with that label, or change the selector first"},
		},
		"LabelThatAnAgentMaySet": {
			build: func(w *world) []Pool {
				pool := api(w, ``, `{nodeSelector: {fast: "yes"}}`)
				w.nodes[0].Labels["fast"], w.nodes[1].Labels["fast"] = "yes", "yes"
				return []Pool{rolled(pool)}
			},
			want: []string{"Uncertain api 2 [web]: depends on a label that new nodes may not get"},
		},
		"SuccessorHasAnotherName": {
			build: func(w *world) []Pool {
				return []Pool{successor(api(w, ``, `{nodeSelector: {cloud.google.com/gke-nodepool: web}}`))}
			},
			want: []string{"Stranded api 2 [web]: selects cloud.google.com/gke-nodepool=web, which the nodes would not have" +
				" | select a label of your own in place of the pool's name"},
		},
		"AffinityAgainstSpot": {
			build: func(w *world) []Pool {
				pool := api(w, ``, `{affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
  {matchExpressions: [{key: cloud.google.com/gke-spot, operator: DoesNotExist}]}]}}}}`)
				return []Pool{successor(w.edit(pool, `{config.spot: true}`))}
			},
			want: []string{"Stranded api 2 [web]: has a node affinity on cloud.google.com/gke-spot, which the nodes would not match" +
				" | keep nodes that match, or change the affinity first"},
		},
		"MoveToArm": {
			build: func(w *world) []Pool { return []Pool{w.edit(api(w, ``, ``), `{config.machineType: t2a-standard-4}`)} },
			want: []string{"Stranded api 2 [web]: does not tolerate the taint kubernetes.io/arch=arm64:NoSchedule" +
				" | build it for Arm and add the toleration first, or keep an x86 machine type"},
		},
		"GPUsRemoved": {
			build: func(w *world) []Pool {
				w.run("train", `{nvidia.com/gpu: 1}`, `{tolerations: [{operator: Exists}]}`, "gpu-a-0", "gpu-a-1")
				pool := w.pool("gpu", "n1-standard-4", 2, `{config.accelerators: [{acceleratorCount: "1", acceleratorType: nvidia-tesla-t4}]}`)
				return []Pool{rolled(w.edit(pool, `{config.accelerators: []}`))}
			},
			want: []string{"Stranded train 2 [gpu]: needs 1 GPU, and no node would have any free"},
		},
		"ZoneOfAVolumeDropped": {
			build: func(w *world) []Pool {
				w.run("shop/StatefulSet/db", `{cpu: 1}`, w.volume("db-0", "standard-rwo", corev1.LabelTopologyZone, "r-a"), "web-a-0")
				w.run("shop/StatefulSet/db", `{cpu: 1}`, w.volume("db-1", "standard-rwo", corev1.LabelTopologyZone, "r-b"), "web-b-0")
				return []Pool{w.edit(w.pool("web", "e2-standard-4", 1, twoZones), `{locations: [r-a]}`)}
			},
			want: []string{"Stranded db 1 [web]: its volume pv-db-1 is in r-b, where it would have no node | keep a node in r-b, or move the data first"},
		},
		"ShrinkMayTakeALocalVolume": {
			build: func(w *world) []Pool {
				w.run("shop/StatefulSet/db", `{cpu: 1}`, w.volume("db-0", "local", corev1.LabelHostname, "web-a-0"), "web-a-0")
				w.run("shop/StatefulSet/db", `{cpu: 1}`, ``, "web-a-1")
				return []Pool{w.pool("web", "e2-standard-4", 3, ``).Resized(2)}
			},
			want: []string{"Uncertain db 1 [web]: can use only some of the pool's nodes, and GKE picks those that go at random | a nodeCount of 3 would fit"},
		},
		"DiskThatTheFamilyCannotAttach": {
			build: func(w *world) []Pool {
				pool := api(w, ``, w.volume("data", "standard-rwo", corev1.LabelTopologyZone, "r-a"))
				return []Pool{w.edit(pool, `{config.machineType: n4-standard-4}`)}
			},
			want: []string{"Stranded api 2 [web]: its volume pv-data is a pd-balanced disk, which n4-standard-4 cannot attach" +
				" | move the data to another type of disk, or choose a machine family that attaches pd-balanced"},
		},
		"DiskThatNeverAttached": {build: func(w *world) []Pool {
			w.run("api", `{cpu: 1}`, w.volume("data", "standard-rwo", corev1.LabelTopologyZone, "r-a"), "web-a-0")
			w.pods[0].Status = corev1.PodStatus{Phase: corev1.PodPending}
			return []Pool{w.edit(w.pool("web", "n4-standard-4", 1, ``), `{locations: [r-b]}`)}
		}},
		"DiskOfUnknownType": {
			build: func(w *world) []Pool {
				return []Pool{w.edit(api(w, ``, w.volume("data", "ours", corev1.LabelTopologyZone, "r-a")), `{config.machineType: n4-standard-4}`)}
			},
			want: []string{"Uncertain api 2 [web]: has a disk that may be a pd-balanced, which n4-standard-4 cannot attach"},
		},
		"ComputeClassNamesTheOldPool": {
			build: func(w *world) []Pool {
				w.classes = []ComputeClass{{Name: "fast", Pools: []string{"web"}}}
				return classPool(w)
			},
			want: []string{"Stranded api 2 [web]: its ComputeClass fast does not name the pool web-2, so the autoscaler would add no node for it" +
				" | add web-2 to the ComputeClass first"},
		},
		"ComputeClassWasNotRead": {
			build: classPool,
			want:  []string{"Uncertain api 2 [web]: has a ComputeClass that could not be read, and that may not name the pool web-2"},
		},
		"ReplicasKeptApartHaveTheirNodes": {build: func(w *world) []Pool {
			return []Pool{w.edit(api(w, ``, fmt.Sprintf(apart, "api")), `{config.machineType: e2-standard-2}`)}
		}},
		"ReplicasKeptApartLoseANode": {
			build: func(w *world) []Pool { return []Pool{api(w, ``, fmt.Sprintf(apart, "api")).Resized(1)} },
			want: []string{"Stranded api 1 [web]: needs room for 2 pods of a node without another replica and 1 CPU, and there would be room for 1" +
				" | a nodeCount of 2 would fit"},
		},
		"HostPortsLoseANode": {
			build: func(w *world) []Pool {
				return []Pool{api(w, ``, `{containers: [{name: a, ports: [{containerPort: 80, hostPort: 80, protocol: TCP}]}]}`).Resized(1)}
			},
			want: []string{"Stranded api 1 [web]: needs room for 2 pods of a node with the host port 80/TCP free and 1 CPU, and there would be room for 1" +
				" | a nodeCount of 2 would fit"},
		},
		"RepelledByAnotherWorkload": {
			build: func(w *world) []Pool {
				w.run("db", `{cpu: 1}`, fmt.Sprintf(apart, "api"), "spare-a-0")
				return []Pool{api(w, ``, ``).Resized(0), w.pool("spare", "e2-standard-4", 1, ``)}
			},
			want: []string{"Uncertain api 2 [web]: is subject to pod anti-affinity, which this check works out only among replicas on one node"},
		},
		"TopologySpread": {
			build: func(w *world) []Pool {
				return []Pool{rolled(api(w, ``, `{topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule}]}`))}
			},
			want: []string{"Uncertain api 2 [web]: has a topology spread constraint, which this check does not work out"},
		},
	})
}

func TestFitJudgesEvictions(t *testing.T) {
	withBudget := func(spec string) func(*world) []Pool {
		return func(w *world) []Pool {
			w.budget("quorum", "checkout", spec)
			return []Pool{rolled(checkout(w))}
		}
	}
	const never = "Blocked checkout 3 [web]: its PodDisruptionBudget shop/quorum never allows an eviction, and GKE waits an hour at most | "
	runScenarios(t, map[string]scenario{
		"BudgetAllowsOne":         {build: withBudget(`{minAvailable: 2}`)},
		"SmallPercentageRoundsUp": {build: withBudget(`{maxUnavailable: 1%}`)},
		"NoneUnavailable":         {build: withBudget(`{maxUnavailable: 0}`), want: []string{never + "set maxUnavailable: 1"}},
		"AllAvailable":            {build: withBudget(`{minAvailable: 3}`), want: []string{never + "run 4 replicas, or replace minAvailable with maxUnavailable: 1"}},
		"PercentageRoundsUpToAll": {build: withBudget(`{minAvailable: 80%}`), want: []string{never + "replace minAvailable with maxUnavailable: 1"}},
		"TwoBudgets": {
			build: func(w *world) []Pool {
				w.budget("other", "checkout", `{maxUnavailable: 1}`)
				return withBudget(`{maxUnavailable: 1}`)(w)
			},
			want: []string{"Blocked checkout 3 [web]: has two PodDisruptionBudgets, shop/other and shop/quorum, so Kubernetes refuses its eviction" +
				" | let only one of them select its pods"},
		},
		"BudgetIsUsedUp": {
			build: func(w *world) []Pool {
				after := withBudget(`{maxUnavailable: 1}`)(w)
				w.pods[0].Status.Conditions = nil
				return after
			},
			want: []string{"Interrupted checkout 3 [web]: has 2 of 3 pods Ready, so its PodDisruptionBudget shop/quorum allows no eviction now, " +
				"and GKE waits an hour at most | mend the pods that are not Ready first"},
		},
		"GravestFirst": {
			build: func(w *world) []Pool {
				w.run("admin", ``, ``, "web-a-0")
				w.run("cache", ``, `{volumes: [{name: a, emptyDir: {}}]}`, "web-a-0", "web-a-1")
				w.run("shop/Job/import", ``, ``, "web-a-0")
				w.run("shop/Pod/debug", `{cpu: 4}`, ``, "web-a-0")
				w.run("kube-system/Deployment/metrics-server", ``, ``, "web-a-0")
				w.run("ledger", ``, ``, "web-a-0")
				w.budget("ledger", "ledger", `{minAvailable: 1}`)
				return []Pool{w.edit(checkout(w), `{config.machineType: e2-standard-2}`)}
			},
			want: []string{
				"Stranded checkout 3 [web]: needs 3 CPUs, and a node would have 1.93 free | e2-standard-4 would fit",
				"Blocked ledger 1 [web]: its PodDisruptionBudget shop/ledger never allows an eviction, and GKE waits an hour at most" +
					" | run 2 replicas, or replace minAvailable with maxUnavailable: 1",
				"Interrupted cache 2 [web]: loses the data in its emptyDir volumes",
				"Interrupted admin 1 [web]: has one replica, and is down while that moves | run two replicas",
				"Interrupted import 1 [web]: is a running Job, and starts over | wait until it has finished",
				"Interrupted debug 1 [web]: has no controller, so nothing creates it again | run it under a controller",
			},
		},
	})
}
