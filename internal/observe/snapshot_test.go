package observe_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/workload"
)

var (
	web   = gke.ClusterName{Project: "p", Location: "us-central1-a", Cluster: "c"}.Pool("web")
	group = gke.GroupName{Project: "p", Zone: "us-central1-a", Name: "g"}
)

func quietPool() observe.Snapshot {
	return observe.Snapshot{
		Target:       web,
		BackingPools: []*gke.Pool{{Name: "web", Groups: []gke.GroupName{group}, JSON: []byte(`{"name":"web"}`)}},
		Sizes:        map[gke.GroupName]gke.GroupSize{group: {Target: 2, Running: 2}},
		Machines:     map[string]observe.Machine{"web": {}},
	}
}

func TestEachFieldOfASnapshotIsAccountedForInItsFingerprint(t *testing.T) {
	const same, differs, none = "the same", "another", "none"
	failure := errors.New("down")
	cases := map[string]struct {
		change func(*observe.Snapshot)
		want   string
	}{
		"Target":    {func(s *observe.Snapshot) { s.Target = nil }, same},
		"ProjectID": {func(s *observe.Snapshot) { s.ProjectID = "p" }, same},
		"Listed":    {func(s *observe.Snapshot) { s.Listed = s.BackingPools }, same},
		"Workloads": {func(s *observe.Snapshot) { s.Workloads = &observe.Workloads{} }, same},

		"Sight":        {func(s *observe.Snapshot) { s.Sight.Cohorts = map[string][]workload.Cohort{"web": {{Nodes: 2}}} }, differs},
		"BackingPools": {func(s *observe.Snapshot) { s.BackingPools[0].JSON = []byte(`{}`) }, differs},
		"Sizes":        {func(s *observe.Snapshot) { s.Sizes[group] = gke.GroupSize{Target: 2, Running: 1} }, differs},
		"Upgrade":      {func(s *observe.Snapshot) { s.Upgrade.AutoUpgradeTarget = "1.35" }, differs},

		"Operation":         {func(s *observe.Snapshot) { s.Operation = &gke.Operation{} }, none},
		"ControlPlane":      {func(s *observe.Snapshot) { s.ControlPlane = &gke.ControlPlane{} }, none},
		"NewMachine":        {func(s *observe.Snapshot) { s.NewMachine.Err = failure }, none},
		"Drain":             {func(s *observe.Snapshot) { s.Drain.Problem = "down" }, none},
		"Look":              {func(s *observe.Snapshot) { s.Look.Problem = "down" }, none},
		"SizeErr":           {func(s *observe.Snapshot) { s.SizeErr = failure }, none},
		"ClusterMissing":    {func(s *observe.Snapshot) { s.ClusterMissing = true }, none},
		"Machines":          {func(s *observe.Snapshot) { s.Machines["web"] = observe.Machine{Err: failure} }, none},
		"GroupErrors":       {func(s *observe.Snapshot) { s.GroupErrors = map[gke.GroupName]gke.GroupError{} }, none},
		"ClusterZones":      {func(s *observe.Snapshot) { s.ClusterZones = 3 }, none},
		"Exclusions":        {func(s *observe.Snapshot) { s.Exclusions = []gke.Exclusion{{}} }, none},
		"ClusterExclusions": {func(s *observe.Snapshot) { s.ClusterExclusions = []gke.Exclusion{} }, none},
		"ClusterObject":     {func(s *observe.Snapshot) { s.ClusterObject.Name = "c" }, none},
		"Cluster":           {func(s *observe.Snapshot) { s.Cluster = &gke.Cluster{} }, none},
		"Managers":          {func(s *observe.Snapshot) { s.Managers = map[string][]object.Manager{} }, none},
	}
	before := quietPool().Fingerprint()
	for field := range reflect.TypeFor[observe.Snapshot]().Fields() {
		tc, found := cases[field.Name]
		if !found {
			t.Errorf("%s has no case", field.Name)
			continue
		}
		snapshot := quietPool()
		tc.change(&snapshot)
		got := differs
		switch snapshot.Fingerprint() {
		case observe.NoFingerprint:
			got = none
		case before:
			got = same
		}
		if got != tc.want {
			t.Errorf("a change of %s gives %s fingerprint, want %s", field.Name, got, tc.want)
		}
	}
}
