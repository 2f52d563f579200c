package report

import (
	"fmt"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/drain"
)

var drainedPools = map[forecast.DrainPurpose]string{
	forecast.ForReplacement: "the old pool", forecast.ForWayBack: "the successor", forecast.ForDeletion: "the pool",
}

// addDrains says who empties each pool that goes, and how.
func (b *block) addDrains(g group) {
	for i, d := range g[0].Drains {
		label := "Drain: "
		if d.For == forecast.ForWayBack {
			label = "Drain back: "
		}
		d.Estimate = g.estimate(i)
		switch d.By {
		case shared.DrainedByProvider:
			b.add(false, label, describeOwnDrain(d))
			b.addWaits("  Waits for: ", d)
		case shared.DrainedByGKE:
			b.add(false, label, "by GKE, as "+d.WhyGKE+". It "+describeGKEsDrain(d))
		default:
			b.add(false, label, "the provider's rights are not known, so the other lines take it that GKE drains; see --provider-drains")
			b.add(false, "  Without the rights: ", "GKE "+describeGKEsDrain(d))
			b.add(false, "  With them: ", describeOwnDrain(d))
			b.addWaits("    Waits for: ", d)
		}
	}
}

// estimate sums up one drain of each of the objects, as if all went at once. Their waits are the same.
func (g group) estimate(drainAt int) *drain.Estimate {
	var sum drain.Estimate
	for _, o := range g {
		if drainAt >= len(o.Drains) || o.Drains[drainAt].Estimate == nil {
			return nil
		}
		e := o.Drains[drainAt].Estimate
		sum = drain.Estimate{Pods: sum.Pods + e.Pods, Nodes: sum.Nodes + e.Nodes, Steps: max(sum.Steps, e.Steps), Waits: e.Waits}
	}
	return &sum
}

func describeGKEsDrain(d forecast.Drain) string {
	patience := "waits for PodDisruptionBudgets for one hour at most"
	if d.GKEIgnoresBudgets {
		patience = "does not wait for PodDisruptionBudgets"
	}
	return "cordons every node of " + drainedPools[d.For] + " at once, and " + patience
}

func describeOwnDrain(d forecast.Drain) string {
	const manner = ". It overrides no PodDisruptionBudget, and has no time limit"
	switch e, pool := d.Estimate, drainedPools[d.For]; {
	case e == nil:
		return "the provider moves the pods off " + pool + manner
	case e.Pods == 0:
		return "the provider drains " + pool + ", which has no pod to move"
	default:
		return fmt.Sprintf("the provider moves %s off %s of %s, in about %s%s",
			text.Count(e.Pods, "pod"), text.Count(e.Nodes, "node"), pool, text.Count(e.Steps, "step"), manner)
	}
}

func (b *block) addWaits(label string, d forecast.Drain) {
	waits := waitsOf(d)
	for _, wait := range waits[:min(len(waits), workloadsInBlock)] {
		b.add(wait.IsEndless && d.By == shared.DrainedByProvider, label, wait.What)
	}
	if more := len(waits) - workloadsInBlock; more > 0 {
		b.add(false, label, fmt.Sprintf("%d more; -o json lists all", more))
	}
}

func waitsOf(d forecast.Drain) []drain.ExpectedWait {
	if d.Estimate == nil {
		return nil
	}
	return d.Estimate.Waits
}

// likenessOfDrains leaves out the pools' names and the counts.
func likenessOfDrains(drains []forecast.Drain) (likeness []string) {
	for _, d := range drains {
		likeness = append(likeness, fmt.Sprint(d.For, d.By, d.WhyGKE, d.GKEIgnoresBudgets, d.Estimate == nil, waitsOf(d)))
	}
	return likeness
}

type drainJSON struct {
	Pool     string                `json:"pool"`
	For      forecast.DrainPurpose `json:"for"`
	By       shared.Drainer        `json:"by"`
	WhyGKE   string                `json:"whyGKE,omitempty"`
	Estimate *estimateJSON         `json:"estimate,omitempty"`
	// GKEPatienceSeconds is absent if the provider drains.
	GKEPatienceSeconds *int `json:"gkePatienceSeconds,omitempty"`
}

type estimateJSON struct {
	Pods  int        `json:"pods"`
	Nodes int        `json:"nodes"`
	Steps int        `json:"steps"`
	Waits []waitJSON `json:"waits"`
}

type waitJSON struct {
	Workload string `json:"workload"`
	For      string `json:"for"`
	Endless  bool   `json:"endless"`
}

func drainsJSON(drains []forecast.Drain) (all []drainJSON) {
	const oneHour = 3600
	for _, d := range drains {
		j := drainJSON{Pool: d.Pool, For: d.For, By: d.By, WhyGKE: d.WhyGKE}
		switch {
		case d.By == shared.DrainedByProvider:
		case d.GKEIgnoresBudgets:
			j.GKEPatienceSeconds = new(0)
		default:
			j.GKEPatienceSeconds = new(oneHour)
		}
		if e := d.Estimate; e != nil {
			j.Estimate = &estimateJSON{Pods: e.Pods, Nodes: e.Nodes, Steps: e.Steps, Waits: []waitJSON{}}
			for _, wait := range e.Waits {
				j.Estimate.Waits = append(j.Estimate.Waits, waitJSON{Workload: wait.Workload.String(), For: wait.What, Endless: wait.IsEndless})
			}
		}
		all = append(all, j)
	}
	return all
}
