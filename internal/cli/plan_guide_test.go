package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/kubeapi"
)

// codeBlocks returns those of one language in a Markdown page.
func codeBlocks(page []byte, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(match[1]))
	}
	return blocks
}

func TestTheGuideToMigratingAPoolShowsWhatPlanPrints(t *testing.T) {
	w := newPlanWorld(t)
	page, err := os.ReadFile("../../docs/migrate-a-pool.md")
	w.must(err)
	manifests, plans := codeBlocks(page, "yaml"), codeBlocks(page, "text")
	apps, data := manifests[0], "---\n"+manifests[1]

	api := &kubeapi.API{}
	_, err = w.sim.ServeAPI(planCluster, api)
	w.must(err)
	addPool := func(name string, config gkesim.Doc) (nodes []string) {
		w.must(w.sim.AddPool(planCluster.WithPool(name), gkesim.Doc{"initialNodeCount": 1, "config": config}))
		labels := map[string]string{corev1.LabelInstanceTypeStable: config["machineType"].(string)}
		for _, zone := range []string{"us-central1-a", "us-central1-b", "us-central1-c"} {
			nodes = append(nodes, api.AddNodes(1, kubeapi.Machine{Pool: name, Zone: zone, CPUs: 4, Labels: labels})...)
		}
		return nodes
	}
	wantPlan := func(manifests, shown string) {
		t.Helper()
		out, errs, _ := w.plan(manifests, mayDrain)
		w.wantIn(out+errs, strings.SplitAfter(shown, "\n")...)
	}

	onN2 := addPool("apps", gkesim.Doc{"machineType": "n2-standard-4", "diskType": "pd-balanced"})
	api.Run("checkout", 1, nil, onN2...)
	api.Run("ledger", 1, nil, onN2[0])
	api.Mount("ledger", "standard-rwo")
	wantPlan(strings.Replace(apps, "diskType: hyperdisk-balanced", "diskType: pd-balanced", 1), "cannot boot from pd-balanced")
	wantPlan(apps, plans[0])
	wantPlan(data, "Plan: 1 to create.")

	onN4 := addPool("data", gkesim.Doc{"machineType": "n4-standard-4", "diskType": "hyperdisk-balanced", "labels": gkesim.Doc{"pool": "data"}})
	api.EditPods(func(p *corev1.Pod) {
		if p.Labels["app"] == "ledger" {
			p.Spec.NodeName = onN4[0]
		}
	})
	wantPlan(apps+data, plans[1])
}
