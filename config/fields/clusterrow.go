package fields

import (
	"cmp"
	"slices"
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

// finishing adds a Finish to a row's call.
func finishing(finish func(body, live, desired Doc), f *Field) *Field {
	f.Call.Finish = finish
	return f
}

// recreatingNodes marks a cluster setting that GKE applies by recreating nodes.
func recreatingNodes(reason Reason, f *Field) *Field {
	f.Effect, f.Reason = RollsNodes, reason
	return f
}

// offByDefault returns a boolean that goes back to false when it is removed.
func offByDefault(name, doc string) *Field {
	return &Field{Name: name, Type: Bool, Doc: doc, Removal: Reset, ResetTo: false}
}

// featureBlock is a toggleRow with more rows than its flag.
func featureBlock(name, doc string, more ...*Field) *Field {
	row := toggleRow(name, doc)
	row.Fields = append(row.Fields, more...)
	return row
}

// clusterEnum returns an enum whose UNSPECIFIED value means no opinion.
func clusterEnum(name, doc string, values ...string) *Field {
	return &Field{Name: name, Type: String, Doc: doc, Enum: values, Ignore: isUnspecified}
}

// atAPI sets a row's API path.
func atAPI(api string, f *Field) *Field {
	f.API = api
	return f
}

// whenOmitted sets what it means when GKE omits a row.
func whenOmitted(value any, f *Field) *Field {
	f.Absent = value
	return f
}

// immutableRow marks a row that no call can change.
func immutableRow(f *Field) *Field {
	f.Effect = Replace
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

// stringsExcept returns the strings of a JSON list that are not in another.
func stringsExcept(list, except any) []any {
	unwanted := AsStrings(except)
	out := []any{}
	for _, s := range AsStrings(list) {
		if !slices.Contains(unwanted, s) {
			out = append(out, s)
		}
	}
	return out
}

// saysNo reports whether the boolean at path is there and false.
func saysNo(d Doc, path string) bool {
	value, set := d.Get(path).(bool)
	return set && !value
}

// setUnlessSet stores v at path if nothing is there.
func setUnlessSet(d Doc, path string, v any) {
	if d.Get(path) == nil {
		d.Set(path, v)
	}
}
