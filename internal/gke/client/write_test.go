package client

import (
	"encoding/json"
	"io"
	"math"
	"net/http"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

func TestWriteSendsExactlyTheBody(t *testing.T) {
	const pool, cluster = "clusters/a/nodePools/pool-0", "clusters/a"
	own := clusterA
	for method, tc := range map[fields.Method]struct {
		target            gke.Name
		route, body, wire string // wire is the body unless set
	}{
		fields.CreateNodePool: {
			poolA0, "POST clusters/a/nodePools",
			`{"nodePool":{"config":{"accelerators":[{"acceleratorCount":1}],"diskSizeGb":"50","newerThanTheLibrary":{"on":false}},"maxPodsConstraint":{"maxPodsPerNode":32}}}`,
			`{"nodePool":{"config":{"accelerators":[{"acceleratorCount":"1"}],"diskSizeGb":50,"newerThanTheLibrary":{"on":false}},"maxPodsConstraint":{"maxPodsPerNode":"32"}}}`,
		},
		fields.UpdateNodePool: {
			poolA0, "PUT " + pool,
			`{"diskSizeGb":4000000,"kubeletConfig":{"cpuCfsQuota":false,"podPidsLimit":"many"},"labels":{"labels":{}},"tags":{"tags":[]},"taints":{}}`,
			`{"diskSizeGb":"4000000","kubeletConfig":{"cpuCfsQuota":false,"podPidsLimit":"many"},"labels":{"labels":{}},"tags":{"tags":[]},"taints":{}}`,
		},
		fields.DeleteNodePool:         {poolA0, "DELETE " + pool, "", ""},
		fields.SetNodePoolSize:        {poolA0, "POST " + pool + ":setSize", `{"nodeCount":0}`, ""},
		fields.SetNodePoolAutoscaling: {poolA0, "POST " + pool + ":setAutoscaling", `{"autoscaling":{}}`, ""},
		fields.SetNodePoolManagement:  {poolA0, "POST " + pool + ":setManagement", `{"management":{"autoRepair":false,"autoUpgrade":false}}`, ""},
		fields.CreateCluster:          {own, "POST clusters", `{"cluster":{"name":"a"}}`, ""},
		fields.UpdateCluster:          {own, "PUT " + cluster, `{"update":{"desiredLoggingService":""}}`, ""},
		fields.DeleteCluster:          {own, "DELETE " + cluster, "", ""},
		fields.SetResourceLabels:      {own, "POST " + cluster + ":setResourceLabels", `{"resourceLabels":{"a":"1"}}`, ""},
		fields.SetMaintenancePolicy:   {own, "POST " + cluster + ":setMaintenancePolicy", "", "{}"},
		fields.SetNetworkPolicy:       {own, "POST " + cluster + ":setNetworkPolicy", `{"networkPolicy":{"enabled":false}}`, ""},
		fields.SetLegacyAbac:          {own, "POST " + cluster + ":setLegacyAbac", `{"enabled":false}`, ""},
	} {
		t.Run(string(method), func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, c *Client) {
				var body fields.Doc
				_ = json.Unmarshal([]byte(tc.body), &body)
				var wire []byte
				g.handle(tc.route, func(r *http.Request) answer {
					if r.Body != nil {
						wire, _ = io.ReadAll(r.Body)
					}
					return started
				})
				op, err := write(t, c, gke.Request{Method: method, Target: tc.target, Body: body})
				if err != nil || op.Name != "operation-1" {
					t.Fatalf("got %v, %v", op, err)
				}
				if tc.wire == "" {
					tc.wire = tc.body
				}
				if diff := cmp.Diff(tc.wire, string(wire)); diff != "" {
					t.Errorf("-want, +got:\n%s", diff)
				}
				if after, _ := json.Marshal(body); body != nil && string(after) != tc.body {
					t.Errorf("the caller's body became %s", after)
				}
			})
		})
	}
}

func TestWriteRefusesBadRequests(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		for name, r := range map[string]gke.Request{
			"NoTarget":            {Method: fields.DeleteCluster},
			"PoolDeleteOfCluster": {Method: fields.DeleteNodePool, Target: clusterA},
			"NamelessPool":        {Method: fields.UpdateCluster, Target: clusterA.Pool("")},
			"UnknownMethod":       {Method: "nodePools.reboot", Target: poolA0},
			"ClusterDeleteOfPool": {Method: fields.DeleteCluster, Target: poolA0},
			"DeleteWithBody":      {Method: fields.DeleteNodePool, Target: poolA0, Body: fields.Doc{"etag": "1"}},
			"NotJSON":             {Method: fields.SetNodePoolSize, Target: poolA0, Body: fields.Doc{"nodeCount": math.NaN()}},
		} {
			if e := gke.AsError(ignore(write(t, c, r))); e == nil || e.Kind != gke.Invalid || !e.NotSent {
				t.Errorf("%s: got %#v", name, e)
			}
		}
		g.saw()
	})
}
