package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// TestFitHoldsForAnyOrderOfPlacement replays random edits under schedulers that
// take pods in a random order, and spread them, pack them or place them at random.
func TestFitHoldsForAnyOrderOfPlacement(t *testing.T) {
	const edits = 400
	outcomes := map[Effect]int{}
	for seed := range uint64(edits) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := &world{t: t}
		after := randomEdit(w, random)
		impacts := slices.DeleteFunc(w.fit(after), func(i Impact) bool { return i.Effect == Interrupted })
		if len(impacts) > 0 {
			outcomes[impacts[0].Effect]++
		}
		for range 6 {
			pending := replay(w, after, random)
			for _, impact := range impacts {
				var pods int
				for _, workload := range impact.Workloads() {
					pods += pending[workload]
				}
				if impact.Effect == Stranded && pods < impact.Pods {
					t.Fatalf("seed %d: only %d pods stay Pending, against %+v", seed, pods, impact)
				}
			}
			for workload := range pending {
				if !slices.ContainsFunc(impacts, func(i Impact) bool { return slices.Contains(i.Workloads(), workload) }) {
					t.Fatalf("seed %d: %s stays Pending, and is not among %+v", seed, workload, impacts)
				}
			}
		}
	}
	t.Logf("the gravest effects of %d edits: %v", edits, outcomes)
	if outcomes[Stranded] < edits/10 || outcomes[Uncertain] > edits/10 {
		t.Errorf("want at least a tenth of %d edits Stranded and at most a tenth Uncertain, got %v", edits, outcomes)
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomEdit fills a world, and changes its first pool.
func randomEdit(w *world, random *rand.Rand) []Pool {
	machine := func() string { return pick(random, "e2-standard-2", "e2-standard-4", "e2-standard-8") }
	for i := range 1 + random.IntN(3) {
		w.pool(fmt.Sprint("p", i), machine(), 1+random.Int64N(3), fmt.Sprintf(`{locations: [r-a, r-b], config.labels: {tier: t%d}}`, i%2))
	}
	var pods []corev1.Pod
	for i := range 2 + random.IntN(8) {
		spec := w.spec(
			fmt.Sprintf(`{cpu: %s, memory: %s}`, pick(random, "100m", "250m", "500m", "1", "1500m", "3"), pick(random, "128Mi", "512Mi", "2Gi", "4Gi")),
			pick(random, ``, ``, ``, `{nodeSelector: {tier: t0}}`, `{nodeSelector: {topology.kubernetes.io/zone: r-b}}`))
		for range 1 + random.IntN(4) {
			pods = append(pods, podOfWorkload(Workload{"shop", "Deployment", fmt.Sprint("w", i)}, len(pods), spec))
		}
	}
	w.pods = slices.DeleteFunc(schedule(w.nodes, pods, random), func(pod corev1.Pod) bool { return pod.Spec.NodeName == "" })

	after := slices.Clone(w.pools)
	switch random.IntN(4) {
	case 0:
		after[0] = rolled(w.edit(after[0], `{upgradeSettings.maxSurge: 9, config.machineType: `+machine()+`}`))
	case 1:
		after[0] = after[0].Resized(after[0].Sizes["r-a"] - 1)
	case 2:
		after[0] = w.edit(after[0], `{locations: [r-a]}`)
	default:
		after = after[1:]
	}
	return after
}

// replay makes the change, and counts the pods that stay Pending.
func replay(w *world, after []Pool, random *rand.Rand) map[Workload]int {
	var nodes []corev1.Node
	stays := map[string]bool{}
	for i := range after {
		for _, node := range nodesOfPool(&after[i]) {
			nodes = append(nodes, node)
			stays[node.Name] = !after[i].Rebuilt
		}
	}
	pods := slices.Clone(w.pods)
	for i := range pods {
		if !stays[pods[i].Spec.NodeName] {
			pods[i].Spec.NodeName = ""
		}
	}
	pending := map[Workload]int{}
	for _, pod := range schedule(nodes, pods, random) {
		if pod.Spec.NodeName == "" {
			pending[workloadOf(&pod)]++
		}
	}
	return pending
}

// schedule binds each pod that has no node, if a node with its labels has room.
func schedule(nodes []corev1.Node, pods []corev1.Pod, random *rand.Rand) []corev1.Pod {
	cpu, memory := map[string]int64{}, map[string]int64{}
	for _, node := range nodes {
		cpu[node.Name], memory[node.Name] = node.Status.Allocatable.Cpu().MilliValue(), node.Status.Allocatable.Memory().Value()
	}
	bind := func(pod *corev1.Pod, node string) {
		pod.Spec.NodeName = node
		cpu[node] -= pod.Spec.Containers[0].Resources.Requests.Cpu().MilliValue()
		memory[node] -= pod.Spec.Containers[0].Resources.Requests.Memory().Value()
	}
	for i := range pods {
		bind(&pods[i], pods[i].Spec.NodeName)
	}
	// With 1 the fullest node comes first, with -1 the emptiest, and with 0 any.
	preference := pick(random, -1, 0, 1)
	for _, i := range random.Perm(len(pods)) {
		pod := &pods[i]
		requests := pod.Spec.Containers[0].Resources.Requests
		var feasible []string
		for _, n := range random.Perm(len(nodes)) {
			node := &nodes[n]
			fits := cpu[node.Name] >= requests.Cpu().MilliValue() && memory[node.Name] >= requests.Memory().Value()
			for name, value := range pod.Spec.NodeSelector {
				fits = fits && node.Labels[name] == value
			}
			if fits {
				feasible = append(feasible, node.Name)
			}
		}
		if pod.Spec.NodeName == "" && len(feasible) > 0 {
			bind(pod, slices.MinFunc(feasible, func(a, b string) int { return preference * int(cpu[a]-cpu[b]) }))
		}
	}
	return pods
}
