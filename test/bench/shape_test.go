package bench

import (
	"fmt"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
)

const zone, region = "us-central1-a", "us-central1"

// A shape is what a fleet's pools are like.
type shape struct {
	perCluster int
	location   string
	// full pools were created by us, have long manifests and a budget, and belong to a RolloutPolicy.
	full    bool
	latency time.Duration
	// resized is the share of the pools that their autoscalers resize on each poll.
	resized float64
}

var (
	realistic = shape{perCluster: 6, location: region, full: true, latency: 300 * time.Millisecond, resized: 0.01}
	simple    = shape{perCluster: 50, location: zone}
)

func dozen(prefix string, pool int) map[string]any {
	labels := map[string]any{}
	for i := range 12 {
		labels[fmt.Sprint(prefix, "-", i)] = fmt.Sprint("value-", i, "-", pool%97)
	}
	return labels
}

// config returns a pool's node settings, which GKE and a manifest spell alike but for the taints.
func (s shape) config(pool int, taints string) map[string]any {
	config := map[string]any{"machineType": "e2-standard-4", "diskSizeGb": int64(50), "labels": map[string]any{"team": "a"}}
	if s.full {
		config["labels"], config["resourceLabels"] = dozen("example.com/label", pool), dozen("cost-label", pool)
		config["tags"], config["diskType"], config["imageType"] = []any{"web", "internal"}, "pd-balanced", "COS_CONTAINERD"
		config[taints] = []any{
			map[string]any{"key": "dedicated", "value": "web", "effect": "NO_SCHEDULE"},
			map[string]any{"key": "example.com/spot", "value": "false", "effect": "PREFER_NO_SCHEDULE"},
		}
	}
	return config
}

func (s shape) forTofu(pool int) fields.Doc {
	config := fields.Doc{}
	for from, to := range map[string]string{
		"machineType": "machine_type", "diskSizeGb": "disk_size_gb", "labels": "labels", "resourceLabels": "resource_labels",
		"tags": "tags", "diskType": "disk_type", "imageType": "image_type", "taint": "taint",
	} {
		if v := s.config(pool, "taint")[from]; v != nil {
			config[to] = v
		}
	}
	return config
}
