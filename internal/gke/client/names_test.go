package client

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

func TestANameCannotAlterARequest(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		ctx := t.Context()
		for _, bad := range []string{"", ".", "..", "-", "a/b", "a/../b", "a%2Fb", "a?b=c", "a#b", "a b", "a\n", "a\r\nX: y", "{+name}", "é", strings.Repeat("a", 200)} {
			for _, n := range []gke.ClusterName{clusterIn(bad, "us-central1", "a"), clusterIn("p", bad, "a"), clusterIn("p", "us-central1", bad)} {
				wantKind(t, gke.Invalid, ignore(c.Pools(ctx, n, poll)))
				wantKind(t, gke.Invalid, ignore(c.Pool(ctx, n.Pool("x"))))
				wantKind(t, gke.Invalid, ignore(c.Cluster(ctx, n, poll)))
				wantKind(t, gke.Invalid, ignore(c.Operation(ctx, n, "operation-1")))
				wantKind(t, gke.Invalid, ignore(c.Operations(ctx, n, poll)))
				wantKind(t, gke.Invalid, ignore(write(t, c, gke.Request{Method: fields.DeleteCluster, Target: n})))
				wantKind(t, gke.Invalid, ignore(c.GroupSizes(ctx, []gke.GroupName{{Project: n.Project, Zone: n.Location, Name: n.Cluster}}, poll)))
				wantKind(t, gke.Invalid, ignore(c.Machine(ctx, n.Project, n.Location, n.Cluster)))
			}
			wantKind(t, gke.Invalid, ignore(c.Pool(ctx, clusterA.Pool(bad))))
			wantKind(t, gke.Invalid, ignore(c.Operation(ctx, clusterA, bad)))
			wantKind(t, gke.Invalid, ignore(write(t, c, gke.Request{Method: fields.DeleteNodePool, Target: clusterA.Pool(bad)})))
		}
		wantKind(t, gke.Invalid, ignore(c.Pool(ctx, clusterA.Pool("x:rollback"))))
		g.saw()
	})
}
