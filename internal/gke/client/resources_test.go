package client

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/gke"
)

func TestPoolsAreDecoded(t *testing.T) {
	raw := fmt.Sprintf(`{"name":"pool-0","status":"ERROR","etag":"e","statusMessage":"Out of capacity after 35m2s.",
		"conditions":[{"code":"GCE_STOCKOUT","message":"Out of capacity after 1m6s."},{"message":"Another thing."}],
		"config":{"resourceLabels":{"a":"b","provider-gke-owner":"c"},"kubeletConfig":{"cpuCfsQuota":false}},"instanceGroupUrls":[%q,"unreadable"],
		"updateInfo":{"blueGreenInfo":{"phase":"NODE_POOL_SOAKING","blueInstanceGroupUrls":[%[1]q],"greenInstanceGroupUrls":["%[1]s2"]}}}`, linkG)
	want := &gke.Pool{
		Name: "pool-0", Status: "ERROR", Etag: "e", Problem: "Another thing.; GCE_STOCKOUT: Out of capacity.", Cause: gke.StockOut,
		OwnLabels: map[string]string{"provider-gke-owner": "c"}, Phase: "NODE_POOL_SOAKING", JSON: []byte(raw),
		Groups: []gke.GroupName{group("g"), {Name: "unreadable"}}, BlueGroups: []gke.GroupName{group("g")}, GreenGroups: []gke.GroupName{group("g2")},
	}
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on(getA0, ok("%s\n", raw))
		g.on(listA, ok(`{"nodePools":[%s]}`, raw))
		g.on("GET clusters/a", ok(`{"name":"a","autopilot":{"enabled":true},"nodePools":[%s]}`, raw))
		one, getErr := c.Pool(t.Context(), poolA0)
		listed, listErr := c.Pools(t.Context(), clusterA, gke.Fresh)
		cluster, clusterErr := c.Cluster(t.Context(), clusterA, gke.Fresh)
		if err := errors.Join(getErr, listErr, clusterErr); err != nil || !cluster.Autopilot {
			t.Fatalf("got %v, %v", cluster, err)
		}
		if diff := cmp.Diff([]*gke.Pool{want, want, want}, []*gke.Pool{one, listed[0], cluster.Pools[0]}); diff != "" {
			t.Errorf("-want, +got:\n%s", diff)
		}
		doc, _ := one.Doc()
		doc.Delete("config")
		doc, _ = one.Doc()
		if doc.Get("config.kubeletConfig.cpuCfsQuota") != false || doc.Get("config.spot") != nil {
			t.Errorf("false and unset are confused, or Doc is no copy: %v", doc)
		}
		// A size that leaves a group out would be too small.
		wantKind(t, gke.Invalid, ignore(c.GroupSizes(t.Context(), one.Groups, poll)))
	})
}

func TestOperationsAreDecodedAndMatched(t *testing.T) {
	op := func(name, second, target, rest string) string {
		return fmt.Sprintf(`{"name":%q,"startTime":"2026-01-01T00:00:%sZ","targetLink":"https://container.googleapis.com/v1/projects/12/zones/%s",%s}`, name, second, target, rest)
	}
	at := func(second int) time.Time { return time.Date(2026, 1, 1, 0, 0, second, 0, time.UTC) }
	scripted(t, func(t *testing.T, g *google, c *Client) {
		g.on("GET operations", ok(`{"operations":[%s,%s,%s,%s,%s,%s,null]}`,
			op("failed", "02", "us-central1-a/clusters/a", `"status":"DONE","error":{"code":8,"message":"No room."}`),
			op("rolling", "04", "us-central1-a/clusters/a/nodePools/x", `"status":"RUNNING","statusMessage":"Busy.","operationType":"UPGRADE_NODES","progress":{"metrics":[
				{"name":"NODES_TOTAL","intValue":"6"},{"name":"NODES_DONE","intValue":"2"},{"name":"NODES_COMPLETE"},{"name":"UPGRADE_STAGE","stringValue":"SOAK"}]}`),
			op("aborted", "01", "us-central1-a/clusters/a/nodePools/x/node/n", `"status":"DONE","statusMessage":"Aborted."`),
			op("good", "03", "us-central1-a/clusters/a", `"status":"DONE"`),
			op("longer-name", "05", "us-central1-a/clusters/a-2", `"status":"RUNNING"`),
			op("elsewhere", "05", "us-central1-b/clusters/a", `"status":"RUNNING"`),
		))
		g.on("POST clusters/b/nodePools/x:setSize", started)
		got, err := c.Operations(t.Context(), clusterA, poll)
		wantKind(t, noError, err)
		want := []*gke.Operation{
			{Name: "rolling", Type: "UPGRADE_NODES", Cluster: "a", Pool: "x", Started: at(4), NodesTotal: 6, NodesDone: 2, Stage: "SOAK"},
			{Name: "good", Cluster: "a", Done: true, Started: at(3)},
			{Name: "failed", Cluster: "a", Done: true, Failure: "No room.", Cause: gke.Other, Started: at(2)},
			{Name: "aborted", Cluster: "a", Pool: "x", Done: true, Failure: "Aborted.", Cause: gke.Other, Started: at(1)},
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("-want, +got:\n%s", diff)
		}

		wantKind(t, noError, ignore(c.Operations(t.Context(), clusterB, poll)))
		wantKind(t, noError, resize(t, c, clusterB.Pool("x")))
		wantKind(t, noError, ignore(c.Operations(t.Context(), clusterA, poll)))
		g.saw("GET operations", "POST clusters/b/nodePools/x:setSize")
		g.on("GET operations", ok(`{"missingZones":["us-central1-a"]}`))
		wantKind(t, gke.Unavailable, ignore(c.Operations(t.Context(), clusterB, poll)))
	})
}
