package explore

import (
	"context"
	"encoding/json"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
	"github.com/providergke/provider-gke/test/explore/judge"
	"github.com/providergke/provider-gke/test/explore/pods"
)

// This file joins the provider to the model of pods.

// newClusterAPI returns the real client of clusters, with the model in place of the network.
func newClusterAPI(model *pods.Model) *workloadclient.Client {
	return workloadclient.New(workloadclient.NewShared(workloadclient.Options{Poll: judge.Poll, Transport: model}), directory{model})
}

// A directory names the model's endpoints in GKE's place, since the simulator gives all its clusters the same one.
type directory struct{ model *pods.Model }

func (d directory) Cluster(_ context.Context, name gke.ClusterName, _ time.Duration) (*gke.Cluster, error) {
	doc, err := json.Marshal(map[string]string{"endpoint": d.model.Address(name.Cluster)})
	return &gke.Cluster{JSON: doc}, err
}

func (directory) AccessToken(context.Context) (string, error) { return "token", nil }

// awaitReads lets the reads end that no pass has waited for. Virtual time stops with the run.
func awaitReads() { time.Sleep(time.Second) }

// workloadsOf returns spec.disruption.workloads.
func workloadsOf(haltsOnRegression bool, startupGrace time.Duration) *shared.Workloads {
	spec := &shared.Workloads{}
	if haltsOnRegression {
		spec.OnRegression = shared.HaltOnRegression
	}
	if startupGrace != 0 {
		spec.StartupGrace = startupGrace.String()
	}
	return spec
}

// regressedWorkloads returns the names of those that a status blames a change for.
func regressedWorkloads(s *shared.WorkloadsStatus) (names []string) {
	if s == nil || s.Health == nil || s.Health.State != shared.WorkloadsRegressed {
		return nil
	}
	for _, r := range s.Health.Regressions {
		names = append(names, r.Workload)
	}
	return names
}
