package metrics

import (
	"fmt"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

var (
	rolloutValid   = describePolicy("valid", "0 while the policy cannot be applied, and so holds its members.")
	rolloutMembers = describePolicy("members", "Objects that the policy governs.")
	rolloutRolling = describePolicy("rolling", "Objects that hold one of the policy's slots.")
	rolloutWaiting = describePolicy("waiting", "Other members that have a disruptive change ahead.")
	rolloutChanges = describePolicy("changes", "Changes that the policy's status lists in each state.", "state")

	changeStates = []v1alpha1.State{v1alpha1.Halted, v1alpha1.Stalled, v1alpha1.Paused, v1alpha1.AwaitingApproval, v1alpha1.Rolling, v1alpha1.Soaking, v1alpha1.Waiting}
)

func describePolicy(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("provider_gke_rollout_"+name, help, append([]string{"policy"}, labels...), nil)
}

// Rollouts collects gauges for each RolloutPolicy.
type Rollouts struct {
	statuses atomic.Pointer[map[string]v1alpha1.RolloutPolicyStatus]
}

// NewRollouts returns a collector that is registered with r.
func NewRollouts(r prometheus.Registerer) (*Rollouts, error) {
	m := &Rollouts{}
	m.Observe(nil)
	if err := r.Register(m); err != nil {
		return nil, fmt.Errorf("cannot register roll-out metrics: %w", err)
	}
	return m, nil
}

// Observe records the status of every policy, by name.
func (m *Rollouts) Observe(statuses map[string]v1alpha1.RolloutPolicyStatus) {
	m.statuses.Store(&statuses)
}

// Describe implements prometheus.Collector.
func (m *Rollouts) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{rolloutValid, rolloutMembers, rolloutRolling, rolloutWaiting, rolloutChanges} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *Rollouts) Collect(out chan<- prometheus.Metric) {
	for name, s := range *m.statuses.Load() {
		for desc, value := range map[*prometheus.Desc]int64{
			rolloutValid: *flag(s.State != v1alpha1.Invalid), rolloutMembers: s.Members, rolloutRolling: s.Rolling, rolloutWaiting: s.Waiting,
		} {
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), name)
		}
		counts := map[v1alpha1.State]float64{}
		for _, c := range s.Changes {
			counts[c.State]++
		}
		for _, state := range changeStates {
			out <- prometheus.MustNewConstMetric(rolloutChanges, prometheus.GaugeValue, counts[state], name, string(state))
		}
	}
}
