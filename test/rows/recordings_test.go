package rows_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/test/rows"
)

type exchange struct {
	Method, URL       string
	Status            int
	Request, Response json.RawMessage
}

// TestRecordedPoolsShowNoDifference reads each pool that real GKE returned
// against the spec that asks for what had been requested up to then.
func TestRecordedPoolsShowNoDifference(t *testing.T) {
	compared := 0
	for _, file := range recordingFiles(t, "nodepool-*.json") {
		t.Run(filepath.Base(file), func(t *testing.T) { compared += replay(t, recorded(t, file)) })
	}
	if t.Logf("compared %d recorded pools", compared); compared == 0 {
		t.Error("the recordings hold no pool")
	}
}

func replay(t *testing.T, log []exchange) (compared int) {
	var requested fields.Doc
	for _, e := range log {
		if e.Status != http.StatusOK {
			continue
		}
		body := rows.Parse(t, string(e.Request))
		switch {
		case body["nodePool"] != nil:
			requested = body.Object("nodePool")
		case requested == nil:
		case e.Method != http.MethodGet:
			amend(requested, body)
		case strings.Contains(e.URL, "/nodePools/"):
			compared++
			spec := manifest.Observe(fields.NodePool(), requested)
			spec["nodeCount"] = spec["initialNodeCount"]
			wantNoDifference(t, "the request", spec, e.Response)
			wantNoDifference(t, "its own copy", manifest.Observe(fields.NodePool(), rows.Parse(t, string(e.Response))), e.Response)
		}
	}
	return compared
}

// amend applies a recorded update to the pool that was requested.
func amend(pool, update fields.Doc) {
	for from, to := range map[string]string{
		"update.desiredNodePoolAutoscaling": "autoscaling",
		"nodeCount":                         "initialNodeCount",
		"taints.taints":                     "config.taints",
		"kubeletConfig":                     "config.kubeletConfig",
		"linuxNodeConfig":                   "config.linuxNodeConfig",
		"containerdConfig":                  "config.containerdConfig",
	} {
		if value := update.Get(from); value != nil {
			pool.Set(to, value)
		}
	}
}

func wantNoDifference(t *testing.T, against string, spec fields.Doc, pool json.RawMessage) {
	t.Helper()
	p, err := plan.For(plan.Input{
		Object:   object.Object{Table: fields.NodePool(), Spec: manifest.NewSpec(fields.NodePool(), spec, nil), Policy: gate.Policy{Update: true}},
		Snapshot: observe.Snapshot{Target: gke.PoolName{}, BackingPools: []*gke.Pool{{Status: gke.StatusRunning, JSON: pool}}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if len(p.ManagedFields.Paths) == 0 {
		t.Errorf("against %s, nothing was compared", against)
	}
	for _, c := range p.Changes {
		t.Errorf("against %s, %s is %v, not %v", against, c.Row.Path, c.Live, c.Wanted)
	}
}
