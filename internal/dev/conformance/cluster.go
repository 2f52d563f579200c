package conformance

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
)

// GKE's smallest machines. The larger holds the system's pods, and is what a roll changes to.
const (
	smallest   = "e2-micro"
	nextUp     = "e2-small"
	diskType   = "pd-standard"
	diskSizeGB = 20
	// maxMachines is the system's node, and a pool of rollNodes with one more during a surge.
	maxMachines = rollNodes + 2
	// rollNodes leaves a node untouched when a roll is cancelled after its first.
	rollNodes  = 3
	channel    = "REGULAR"
	systemPool = "system"
)

// versions are two patches of one minor version. newer is empty if the channel has no such pair.
type versions struct{ controlPlane, newer string }

func minorOf(version string) string {
	return strings.Join(strings.SplitN(version+"..", ".", 3)[:2], ".")
}

// chooseVersions leaves room above the control plane for a pool to lead it. GKE lists the newest first.
func chooseVersions(serverConfig doc) versions {
	var v versions
	for _, item := range serverConfig.Items("channels") {
		c := fields.AsDoc(item)
		if c.Text("channel") != channel {
			continue
		}
		v.controlPlane = c.Text("defaultVersion")
		valid := fields.AsStrings(c.Get("validVersions"))
		for i := 1; i < len(valid); i++ {
			if minorOf(valid[i]) == minorOf(valid[i-1]) {
				return versions{controlPlane: valid[i], newer: valid[i-1]}
			}
		}
	}
	return v
}

func (r *run) clusterRequest() doc {
	now := time.Now().UTC()
	cluster := nested(doc{
		"name": r.cluster.Cluster, "description": "A conformance run of provider-gke, which deletes it at the end.",
		"resourceLabels." + runLabel: r.id, "releaseChannel.channel": channel, "ipAllocationPolicy.useIpAliases": true,
		// An automatic upgrade would spoil the answers.
		"maintenancePolicy.window.maintenanceExclusions.conformance": doc{
			"startTime": now.Format(time.RFC3339), "endTime": now.Add(24 * time.Hour).Format(time.RFC3339),
		},
		"nodePools": []doc{r.poolRequest(systemPool, 1, doc{"config.machineType": nextUp, "config.taints": []doc{}})},
	})
	for path, value := range map[string]string{"initialClusterVersion": r.versions.controlPlane, "network": r.Network, "subnetwork": r.Subnetwork} {
		if value != "" {
			cluster.Set(path, value)
		}
	}
	return doc{"cluster": cluster}
}

// taint keeps the system's pods off a probe's nodes, so that no drain waits and no autoscaler grows the pool.
func taint(key string) doc { return doc{"key": key, "value": "true", "effect": "NO_SCHEDULE"} }

// poolRequest takes settings with dotted keys.
func (r *run) poolRequest(name string, nodes int, settings doc) doc {
	pool := nested(doc{
		"name": name, "initialNodeCount": nodes, "management.autoRepair": true, "management.autoUpgrade": true,
		"config.machineType": smallest, "config.diskType": diskType, "config.diskSizeGb": diskSizeGB,
		"config.resourceLabels." + runLabel: r.id, "config.taints": []doc{taint(runLabel)},
	})
	for path, value := range settings {
		pool.Set(path, value)
	}
	return pool
}

// createCluster sets r.sent unless GKE is known to have made none.
func (r *run) createCluster(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probePolls*r.Poll)
	defer cancel()
	serverConfig, err := r.api.get(ctx, r.cluster.Parent()+"/serverConfig")
	if err != nil {
		return fmt.Errorf("cannot read GKE's versions: %w", err)
	}
	r.versions = chooseVersions(serverConfig)

	op, err := r.api.write(ctx, http.MethodPost, r.cluster.Parent()+"/clusters", r.clusterRequest())
	r.sent, r.unsure = err == nil || unanswered(err), unanswered(err)
	if err == nil {
		op, err = r.api.finish(ctx, r.cluster, op)
	}
	if err != nil {
		return fmt.Errorf("cannot create the cluster: %w", err)
	}
	if failure(op) != "" {
		return fmt.Errorf("cannot create the cluster: %s", failure(op))
	}
	_, err = r.api.get(ctx, r.cluster.String()) // For the recording.
	return err
}

// deleteCluster goes on after an interruption.
func (r *run) deleteCluster(ctx context.Context) error {
	if !r.sent {
		return nil
	}
	leftovers := fmt.Sprintf("make conformance-clean PROJECT=%s RUN=%s", r.Project, r.id)
	r.say("Deleting cluster %s, which takes minutes. If you stop this with Ctrl-C, finish with: %s", r.cluster.Cluster, leftovers)
	if r.unsure {
		time.Sleep(enginePolls * r.Poll) // A creation whose answer was lost may be slow to show.
	}
	if err := r.api.remove(context.WithoutCancel(ctx), r.cluster); err != nil {
		return fmt.Errorf("%w\nThe cluster may still be running, at your cost. Delete it with: %s", err, leftovers)
	}
	r.say("The cluster is gone.")
	return nil
}
