package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/harness"
	"github.com/providergke/provider-gke/test/rows"
)

// TestEveryFieldInEveryAPIVersion shows that no field is lost between the API
// server and GKE, or on its way back into status. Package rows covers the edits.
func TestEveryFieldInEveryAPIVersion(t *testing.T) {
	t.Parallel()
	table := fields.NodePool()
	settable := slices.DeleteFunc(rows.Samples(t, table), func(s rows.Sample) bool { return s.Call == rows.Refused })
	sinks := rows.Pack(settable, func(_, _ rows.Sample) bool { return true })
	for name, api := range map[string]struct {
		version           string
		namespaced, lists bool
	}{
		"Objects":    {version: "container.gcp.upbound.io/v1beta2"},
		"Lists":      {version: "container.gcp.upbound.io/v1beta1", lists: true},
		"Namespaced": {version: "container.gcp.m.upbound.io/v1beta1", namespaced: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Namespaced = api.namespaced
			var pools []*harness.Object
			for i, sink := range sinks {
				spec := harness.Doc{"forProvider": rows.Manifest(table.Fields, sink.Second, api.lists)}
				object := e.Doc(e.Manifest("NodePool", fmt.Sprint("sink", i), string(spec.JSON())))
				object["apiVersion"] = api.version
				pools = append(pools, e.Apply(string(object.JSON())))
			}
			for i, pool := range pools {
				var status fields.Doc
				e.Must(json.Unmarshal([]byte(pool.WaitSettled().String("status.atProvider")), &status))
				shown, live := manifest.NewSpec(table, status, nil).For, fields.Doc(e.Live(pool.Ref()))
				for _, s := range sinks[i].Samples {
					if !s.ShownIn(shown, s.Second) {
						t.Errorf("%s: status.atProvider has %v, want %v", s.Row.Path, rows.At(shown, s.Row.Path), s.Second)
					}
					wantInGKE(t, live, s)
				}
			}
			pools[0].Quiet()
			e.WantWrites(slices.Repeat([]gkesim.Method{gkesim.PoolsCreate}, len(sinks))...)
		})
	}
}

// respelt holds, by row, a pattern for the samples that GKE spells differently.
var respelt = map[string]string{
	"nodeConfig.oauthScopes":         `^\[https://www.googleapis.com/auth/cloud-platform\]$`,
	"networkConfig.podIpv4CidrBlock": `^[0-9.]+/19$`,
}

// wantInGKE looks at GKE's JSON itself. Our own reader would hide a mistake that it shares with our writer.
func wantInGKE(t *testing.T, pool fields.Doc, s rows.Sample) {
	t.Helper()
	if s.Row.Effect == fields.Local {
		return
	}
	path, want := apiPath(s.Row), s.Second
	got := rows.At(pool, path)
	matches := contains(got, want)
	if pattern, found := respelt[s.Row.Path]; found {
		matches = regexp.MustCompile(pattern).MatchString(fmt.Sprint(got))
	}
	if !matches {
		t.Errorf("%s: GKE has %v at %s, want %v", s.Row.Path, got, path, want)
	}
}

// apiPath puts a list's path before that of a field in its items.
func apiPath(row *fields.Field) string {
	if at := strings.LastIndex(row.Path, "[]."); at >= 0 {
		return apiPath(fields.NodePool().Row(row.Path[:at])) + "[]." + row.APIPath
	}
	return row.APIPath
}

// contains allows for what GKE adds to a map or list, and for the zeros that it omits.
func contains(got, want any) bool {
	if entries := fields.AsDoc(want); entries != nil {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(entries)), func(key string) bool { return !contains(fields.AsDoc(got)[key], entries[key]) })
	}
	if items, isList := want.([]any); isList {
		have, _ := got.([]any)
		return !slices.ContainsFunc(items, func(item any) bool {
			return !slices.ContainsFunc(have, func(v any) bool { return contains(v, item) })
		})
	}
	if n, isNumber := want.(float64); isNumber && got != nil {
		have, _ := fields.AsNumber(got)
		return have == n
	}
	return (got == nil && rows.IsZero(want)) || strings.EqualFold(fmt.Sprint(got), fmt.Sprint(want))
}
