package fields

import (
	"cmp"
	"strings"
)

// clusterSetting gives a row a clusters.update call of its own, since GKE takes
// one change per request. api is the row's API path and desired its place in a
// ClusterUpdate. It also names the call.
func clusterSetting(api, desired string, f *Field) *Field {
	f.API = api
	f.Effect = cmp.Or(f.Effect, InPlace)
	f.Call = clusterUpdate(desired, Send{From: strings.TrimPrefix(api, "/"), To: desired})
	return f
}

// clusterUpdate returns a clusters.update call. The To of each Send is a path in
// the ClusterUpdate.
func clusterUpdate(name string, sends ...Send) *Call {
	for i := range sends {
		sends[i].To = "update." + sends[i].To
	}
	return &Call{Name: "cluster." + name, Method: UpdateCluster, Sends: sends}
}

// recreatingNodes marks a cluster setting that GKE applies by recreating nodes, or
// one that reaches into nodes where Google does not say how.
func recreatingNodes(reason Reason, f *Field) *Field {
	f.Effect, f.Reason = RollsNodes, reason
	return f
}

// notAlwaysShown marks a row that only creation sets, and that GKE may take and
// then leave out of its answers. Reverting an edit would not end that difference.
func notAlwaysShown(f *Field) *Field {
	f.Effect = Replace
	f.Excuse = func(live any, _ Sides) string {
		if live != "" && live != false {
			return ""
		}
		return "counts only at creation and cannot be checked, as GKE does not show it"
	}
	return f
}

// adopted copies node pool rows without their effects and calls, so that they
// take those of the Cluster block they are put in.
func adopted(rows ...*Field) []*Field {
	out := make([]*Field, len(rows))
	for i, row := range rows {
		f := *row
		f.Effect, f.Call, f.Reason = "", nil, ""
		f.Fields = adopted(f.Fields...)
		out[i] = &f
	}
	return out
}
