package conformance

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

func readProbes() []probe {
	return []probe{
		{"new-pool", []Question{
			{"emptyBlocks", "A pool's unset blocks are left out of its JSON."},
			{"reorderLists", "Tags, scopes and taints come back in the order they were sent."},
			{"spotTaint", "A Spot pool gets no taint."},
		}, newPool},
		{"upgrade-info", []Question{{"noUpgradeInfo", "Both calls for upgrade information are served."}}, upgradeInfo},
		{"custom-machine", []Question{{"noCustomMachineTypes", "Compute describes a custom machine type."}}, customMachine},
	}
}

func taintKeys(pool doc) []string {
	var keys []string
	for _, item := range pool.Items("config.taints") {
		keys = append(keys, fields.AsDoc(item).Text("key"))
	}
	return keys
}

func newPool(t *trial) {
	const scope = "https://www.googleapis.com/auth/"
	// Sorting these, up or down, changes their order.
	names, scopes := []string{"b", "c", "a"}, []string{scope + "logging.write", scope + "monitoring", scope + "devstorage.read_only"}
	live := t.get(t.addPool("spot", 0, doc{
		"config.spot": true, "config.tags": names, "config.oauthScopes": scopes, "config.taints": []doc{taint("b"), taint("c"), taint("a")},
	}))

	empty := slices.DeleteFunc([]string{"autoscaling", "nodeDrainConfig", "queuedProvisioning", "placementPolicy"}, func(block string) bool { return live.Get(block) == nil })
	t.answer("emptyBlocks", len(empty) == 0, "Unset blocks that came back: %v.", empty)

	var reordered []string
	compare := func(list string, sent, got []string) {
		// What GKE adds is another question.
		if !slices.Equal(sent, slices.DeleteFunc(got, func(item string) bool { return !slices.Contains(sent, item) })) {
			reordered = append(reordered, list)
		}
	}
	compare("tags", names, fields.AsStrings(live.Get("config.tags")))
	compare("oauthScopes", scopes, fields.AsStrings(live.Get("config.oauthScopes")))
	compare("taints", names, taintKeys(live))
	t.answer("reorderLists", len(reordered) == 0, "Lists in another order: %v.", reordered)

	added := slices.DeleteFunc(taintKeys(live), func(key string) bool { return slices.Contains(names, key) })
	t.answer("spotTaint", len(added) == 0, "Taints that GKE added: %v.", added)
}

func upgradeInfo(t *trial) {
	_, cluster := t.served(t.Endpoints.Container + t.cluster.String() + ":fetchClusterUpgradeInfo")
	_, pool := t.served(t.Endpoints.Container + t.cluster.Pool(systemPool).String() + ":fetchNodePoolUpgradeInfo")
	t.answer("noUpgradeInfo", cluster && pool, "Served for the cluster: %t. For a pool: %t.", cluster, pool)
}

func customMachine(t *trial) {
	const name = "e2-custom-2-4096"
	machine, served := t.served(t.Endpoints.Compute + "projects/" + t.Project + "/zones/" + t.Zone + "/machineTypes/" + name)
	t.answer("noCustomMachineTypes", served, "Served for %s: %t, with %v CPUs.", name, served, machine.Number("guestCpus"))
}
