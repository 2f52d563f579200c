package conformance

import (
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// A clearable is a field to set and then remove. The engine makes the requests, so they are the provider's own.
type clearable struct {
	name string
	// path is in forProvider, and shows is where GKE has a value while the field is set.
	path, shows string
	value       any
}

func clearProbes() []probe {
	var list []probe
	for _, c := range []clearable{
		{"Labels", "nodeConfig.labels", "config.labels.a", doc{"a": "b"}},
		{"Taints", "nodeConfig.taint", "config.taints", []any{taint("a")}},
		{"Tags", "nodeConfig.tags", "config.tags", []any{"a"}},
		{"ResourceLabels", "nodeConfig.resourceLabels", "config.resourceLabels.a", doc{"a": "b"}},
		{"Kubelet", "nodeConfig.kubeletConfig", "config.kubeletConfig.podPidsLimit", doc{"podPidsLimit": 2048.0}},
		{"Linux", "nodeConfig.linuxNodeConfig", "config.linuxNodeConfig.sysctls", doc{"sysctls": doc{"net.core.somaxconn": "2048"}}},
		{"Autoscaling", "autoscaling", "autoscaling.enabled", doc{"maxNodeCount": 1.0}},
	} {
		list = append(list, probe{"clear-" + strings.ToLower(c.name), []Question{{"clear" + c.name, "Removing `" + c.path + "` from a manifest clears it in GKE."}}, c.run})
	}
	return list
}

func (c clearable) run(t *trial) {
	o := t.newObject("clear-"+strings.ToLower(c.name), 0, doc{c.path: c.value})
	o.until(o.inSync)
	t.need(t.get(o.path).Get(c.shows) != nil, "the new pool does not show %s", c.shows)

	o.writes()
	o.edit(doc{c.path: nil})
	var refused refusal
	o.until(func() bool {
		if sent := o.last.Sent; sent != nil && gke.KindOf(sent.Err) == gke.Invalid {
			refused = refusal(sent.Err.Error())
		}
		t.need(o.last.Ended == nil || o.last.Ended.Succeeded, "the operation failed; the recording says why")
		return refused != "" || o.last.Ended != nil || o.inSync()
	})
	left := t.get(o.path).Get(c.shows)
	t.answer("clear"+c.name, left == nil || left == false, "%s After %s, %s is %s.", refused, o.writes(), c.shows, compact(left))
}
