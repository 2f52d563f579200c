package conformance

import (
	"fmt"
	"slices"
	"strings"
)

// A probe is one experiment, on pools of its own. It may answer several questions.
type probe struct {
	name      string
	questions []Question
	run       func(*trial)
}

// probes are in the order they run: the quick ones come first.
func probes() []probe {
	return slices.Concat(readProbes(), updateProbes(), clearProbes(), versionProbes(), rollProbes(), []probe{autoscalerProbe(), storyProbe()})
}

// unprobed says why a setting of the simulator has no probe.
var unprobed = map[string]string{
	"maxOperations":     "Reaching the limit takes more than 100 pools with operations at once, and much of the project's write quota.",
	"oldestErrorFirst":  "An instance group has errors only after a stock-out or a spent quota. Causing either could starve the project's other workloads.",
	"operationDuration": "It sets the simulator's pace, and is no guess. The recordings have each operation's real times.",
	"stepDuration":      "It sets the simulator's pace too.",
	"endOfSupport":      "It sets a date, and is no guess. The recording of upgrade-info has the real one.",
}

// ProbeNames lists the probes.
func ProbeNames() []string {
	var names []string
	for _, p := range probes() {
		names = append(names, p.name)
	}
	return names
}

func chooseProbes(names []string) ([]probe, error) {
	for _, name := range names {
		if !slices.Contains(ProbeNames(), strings.ToLower(name)) {
			return nil, fmt.Errorf("there is no probe %q: choose from %s", name, strings.Join(ProbeNames(), ", "))
		}
	}
	return slices.DeleteFunc(probes(), func(p probe) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, p.name) })
	}), nil
}
