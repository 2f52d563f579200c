package lab

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/workload"
)

// asRead returns a value as it would be after a trip through GKE's API.
func asRead(value doc) (read fields.Doc, err error) {
	content, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(content, &read)
	}
	return read, err
}

// predict asks Fit about the scenario's edit, given the cluster as it was before.
func predict(s *scenario, o *observation) ([]workload.Impact, error) {
	b := workload.NewBuilder()
	if err := errors.Join(b.AddNodes(o.Nodes.Items), b.AddPods(o.Pods.Items), b.AddBudgets(o.Budgets.Items),
		b.AddVolumes(o.Volumes.Items), b.AddClaims(o.Claims.Items), b.AddDaemonSets(o.DaemonSets.Items)); err != nil {
		return nil, err
	}
	summary, err := b.Summary()
	if err != nil {
		return nil, err
	}
	var before, after []workload.Pool
	for _, observed := range o.Pools {
		live := fields.Doc(observed.Doc)
		p := workload.DescribePool(live, observed.Sizes, machineOf(live.Text("config.machineType")))
		before = append(before, p)
		i := slices.IndexFunc(s.edits, func(e edit) bool { return e.pool == p.Name })
		if i < 0 {
			after = append(after, p)
			continue
		}
		edited, err := s.edits[i].result(p)
		if err != nil {
			return nil, err
		}
		after = append(after, edited...)
	}
	return workload.Fit(summary, before, after, workload.Options{})
}

// result describes to Fit what takes the place of a pool.
func (e edit) result(p workload.Pool) ([]workload.Pool, error) {
	if e.successor != nil {
		request, err := asRead(e.successor.request())
		successor := workload.DescribePool(request, nil, machineOf(e.successor.machineType)).Resized(int64(e.successor.perZone))
		if e.replaces {
			successor.Replaces = p.Name
		}
		return []workload.Pool{successor}, err
	}
	if e.delete {
		return nil, nil
	}
	wanted := p.Doc.Clone()
	for path, value := range e.shows {
		wanted.Set(path, value)
	}
	if e.autoscaling != nil {
		wanted.Set("autoscaling", e.autoscaling)
	}
	wanted, err := asRead(wanted)
	edited := p.Edited(wanted, machineOf(wanted.Text("config.machineType")))
	if e.resize != nil {
		edited = edited.Resized(int64(*e.resize))
	}
	edited.Rebuilt = e.rebuilds
	return []workload.Pool{edited}, err
}

// A verdict compares Fit's answer with one observation.
type verdict struct {
	// misses are workloads that Fit called safe, and that lost pods. falseAlarms are Stranded, and lost fewer pods than Fit said.
	misses, falseAlarms []string
	// These count workloads. doubtedAndLost were Uncertain, and did lose pods.
	safe, stranded, doubted, doubtedAndLost int
}

func judge(apps []app, impacts []workload.Impact, o *observation) verdict {
	var v verdict
	effects := map[string]workload.Effect{}
	for _, impact := range impacts {
		if impact.Effect != workload.Stranded && impact.Effect != workload.Uncertain {
			continue
		}
		lost := 0
		for _, w := range impact.Workloads() {
			effects[w.Name] = impact.Effect
			lost += max(o.Before[w.Name]-o.Recreated[w.Name], 0)
		}
		if impact.Effect == workload.Stranded && lost < impact.Pods {
			v.falseAlarms = append(v.falseAlarms, fmt.Sprintf("%s was to lose %d pods and lost %d", impact.Workload.Name, impact.Pods, lost))
		}
	}
	for _, a := range apps {
		// A DaemonSet's pods come and go with their Nodes.
		if a.replicas == 0 || o.Before[a.name] == 0 {
			continue
		}
		lost := o.Before[a.name] - min(o.After[a.name], o.Recreated[a.name])
		switch effects[a.name] { //nolint:exhaustive // The other effects say that the pods find a node.
		case workload.Stranded:
			v.stranded++
		case workload.Uncertain:
			v.doubted++
			if lost > 0 {
				v.doubtedAndLost++
			}
		default:
			v.safe++
			if lost > 0 {
				v.misses = append(v.misses, fmt.Sprintf("%s was called safe and lost %d pods", a.name, lost))
			}
		}
	}
	return v
}

func TestTheJudgeCatchesWrongAnswers(t *testing.T) {
	apps := []app{{name: "web", replicas: 3}}
	says := func(effect workload.Effect, pods int) []workload.Impact {
		return []workload.Impact{{Workload: workload.Workload{Name: "web"}, Effect: effect, Pods: pods}}
	}
	for name, c := range map[string]struct {
		impacts                               []workload.Impact
		after, recreated, misses, falseAlarms int
	}{
		"SafeAndRuns":          {after: 3, recreated: 3},
		"SafeButPending":       {after: 2, recreated: 3, misses: 1},
		"SafeButPendingLater":  {after: 3, recreated: 2, misses: 1},
		"InterruptedIsNoAlibi": {impacts: says(workload.Interrupted, 3), misses: 1},
		"StrandedAndPending":   {impacts: says(workload.Stranded, 2), after: 1, recreated: 1},
		"StrandedButOneRuns":   {impacts: says(workload.Stranded, 3), after: 1, recreated: 1, falseAlarms: 1},
	} {
		v := judge(apps, c.impacts, &observation{Before: map[string]int{"web": 3}, After: map[string]int{"web": c.after}, Recreated: map[string]int{"web": c.recreated}})
		if len(v.misses) != c.misses || len(v.falseAlarms) != c.falseAlarms {
			t.Errorf("%s: got the misses %q and the false alarms %q, want %d and %d", name, v.misses, v.falseAlarms, c.misses, c.falseAlarms)
		}
	}
}
