// Package metrics exposes the status of NodePools and Clusters to Prometheus.
package metrics

import (
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/status"
)

// An Object identifies a NodePool or a Cluster.
type Object struct{ Kind, Namespace, Name string }

// Pools collects gauges for each object. It keeps a few numbers per object and
// builds series only when scraped, so they cannot outlive their object.
type Pools struct {
	mu       sync.Mutex
	readings map[Object]reading
}

// A reading is all that an object's series are built from.
type reading struct {
	values   [len(gauges)]int64
	resource Resource
}

// absent is the value of a gauge that has no series.
const absent = -1

type gauge struct {
	desc *prometheus.Desc
	read func(s shared.PoolStatus, driftedReason string) *int64
	// ofClusters is set if Clusters have the gauge too.
	ofClusters bool
}

var gauges = [...]gauge{
	{
		desc: describe("node_pool_nodes", "Nodes in the pool, over all zones. Absent while unknown."),
		read: fromCapacity(func(c *shared.Capacity) *int64 { return c.Nodes }),
	},
	{
		desc: describe("node_pool_min_nodes", "The autoscaler's lower limit, over all zones."),
		read: fromCapacity(func(c *shared.Capacity) *int64 { return c.MinNodes }),
	},
	{
		desc: describe("node_pool_max_nodes", "The autoscaler's upper limit, over all zones."),
		read: fromCapacity(func(c *shared.Capacity) *int64 { return c.MaxNodes }),
	},
	{
		desc: describe("node_pool_drifted_nodes", "Nodes that do not yet run what the spec asks. Absent while unknown."),
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.Drift == nil {
				return new(int64)
			}
			return s.Drift.Nodes
		},
	},
	{
		desc: describe("node_pool_held", "1 while a disruption budget or a RolloutPolicy holds a change."), ofClusters: true,
		read: func(s shared.PoolStatus, reason string) *int64 {
			return flag(reason == status.ReasonBudgetBlocked || reason == status.ReasonRolloutBlocked || reason == status.ReasonAwaitingApproval ||
				s.Disruption != nil && s.Disruption.HeldUntil != "")
		},
	},
	{
		desc: describe("node_pool_allowed_disruptions", "Nodes that a change may take out at once. Absent when no budget applies."),
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.Disruption == nil {
				return nil
			}
			return s.Disruption.Allowed
		},
	},
	{
		desc: describe("drifted_fields", "Fields in which GKE differs from the spec."), ofClusters: true,
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.Drift == nil {
				return new(int64)
			}
			return new(int64(len(s.Drift.Fields)) + s.Drift.OmittedFields)
		},
	},
	{
		desc: describe("not_converging", "1 while a difference remains because its update fails, cannot be sent or has no effect."), ofClusters: true,
		read: func(_ shared.PoolStatus, reason string) *int64 { return flag(reason == "NotConverging") },
	},
	{
		desc: describe("node_pool_running_nodes", "Machines of the pool that are up. Absent while unknown."),
		read: fromCapacity(func(c *shared.Capacity) *int64 { return c.RunningNodes }),
	},
	{
		desc: describe("node_pool_healthy", "0 from when GKE reports the pool in an error state until it runs again, otherwise 1."),
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.PoolName == "" {
				return nil
			}
			return flag(!status.Broken(s.Status))
		},
	},
	{
		desc: describe("roll_halted", "1 while a roll or a replacement waits for a person. Absent when there is neither."), ofClusters: true,
		read: func(s shared.PoolStatus, reason string) *int64 {
			if s.Roll == nil && s.Replacement == nil {
				return nil
			}
			return flag(reason == status.ReasonRollHalted)
		},
	},
	{
		desc: describe("node_pool_ready_nodes", "Nodes of the pool that are Ready. Absent while the cluster's API cannot be read."),
		read: fromCapacity(func(c *shared.Capacity) *int64 { return c.ReadyNodes }),
	},
	{
		desc: describe("workloads_visible", "1 while the cluster's API can be read, otherwise 0. Absent when workload checks are off."), ofClusters: true,
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.Workloads == nil || s.Workloads.Access == shared.AccessOff {
				return nil
			}
			return flag(s.Workloads.Access == shared.AccessOk)
		},
	},
	{
		desc: describe("workloads_hold", "1 while a change or a deletion is held as WorkloadsAtRisk or WorkloadsUnseen. Absent otherwise."), ofClusters: true,
		read: func(s shared.PoolStatus, _ string) *int64 {
			if !status.HeldForWorkloads(s.Status) {
				return nil
			}
			return flag(true)
		},
	},
	{
		desc: describe("workload_regressions", "Workloads or kinds of node fault that a change has made worse, up to five. Absent if there are none."), ofClusters: true,
		read: func(s shared.PoolStatus, _ string) *int64 {
			found := status.Regressions(s.Status)
			if len(found) == 0 {
				return nil
			}
			return new(int64(len(found)))
		},
	},
	{
		desc: describe("node_pool_drain_stalled", "1 while the provider's own drain waits for a person, or cannot give its Nodes back. Absent otherwise."),
		read: func(s shared.PoolStatus, _ string) *int64 {
			if !status.DrainIsStalled(s.Status) {
				return nil
			}
			return flag(true)
		},
	},
	{
		desc: describe("operation_start_time_seconds", "When the running GKE operation began. Absent when there is none, and during a blue-green soak."), ofClusters: true,
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.Operation == nil || s.Operation.Progress == gke.PhaseSoaking {
				return nil
			}
			return unixTime(s.Operation.StartedAt)
		},
	},
	{
		desc: describe("end_of_standard_support_time_seconds", "When GKE's standard support for the version ends. Absent while unknown."), ofClusters: true,
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.Upgrade == nil {
				return nil
			}
			return supportEnd(s.Upgrade.EndOfStandardSupport)
		},
	},
	{
		desc: describe("end_of_extended_support_time_seconds", "When GKE's extended support for the version ends. Absent outside the Extended channel."), ofClusters: true,
		read: func(s shared.PoolStatus, _ string) *int64 {
			if s.Upgrade == nil {
				return nil
			}
			return supportEnd(s.Upgrade.EndOfExtendedSupport)
		},
	},
}

// NewPools returns a collector that is registered with r.
func NewPools(r prometheus.Registerer) (*Pools, error) {
	p := &Pools{readings: map[Object]reading{}}
	if err := r.Register(p); err != nil {
		return nil, fmt.Errorf("cannot register pool metrics: %w", err)
	}
	return p, nil
}

// Observe records an object's resource, its status and the reason of its Drifted condition.
func (p *Pools) Observe(o Object, resource Resource, s shared.PoolStatus, driftedReason string) {
	r := reading{resource: resource}
	for i, g := range gauges {
		r.values[i] = absent
		if v := g.read(s, driftedReason); v != nil && (g.ofClusters || o.Kind != "Cluster") {
			r.values[i] = *v
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.readings[o] = r
}

// Forget drops an object's series.
func (p *Pools) Forget(o Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.readings, o)
}

// Describe implements prometheus.Collector.
func (p *Pools) Describe(out chan<- *prometheus.Desc) {
	out <- infoDesc
	for _, g := range gauges {
		out <- g.desc
	}
}

// Collect implements prometheus.Collector.
func (p *Pools) Collect(out chan<- prometheus.Metric) {
	// Working on a copy keeps a slow scrape from holding up reconciles.
	p.mu.Lock()
	readings := maps.Clone(p.readings)
	p.mu.Unlock()
	for o, r := range readings {
		if series := info(o, r.resource); series != nil {
			out <- series
		}
		labels := prometheus.MakeLabelPairs(gauges[0].desc, []string{o.Kind, o.Namespace, o.Name})
		for i, value := range r.values {
			if value != absent {
				out <- &sample{gauges[i].desc, labels, float64(value)}
			}
		}
	}
}

// A sample shares its labels with the object's other ones. Labels are most of
// the memory that a scrape of a large fleet takes.
type sample struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair
	value  float64
}

func (s *sample) Desc() *prometheus.Desc { return s.desc }

func (s *sample) Write(out *dto.Metric) error {
	out.Label, out.Gauge = s.labels, &dto.Gauge{Value: &s.value}
	return nil
}

// describe avoids the label namespace, which Prometheus gives to the pod's.
func describe(name, help string, moreLabels ...string) *prometheus.Desc {
	return prometheus.NewDesc("provider_gke_"+name, help, append([]string{"kind", "object_namespace", "object_name"}, moreLabels...), nil)
}

func fromCapacity(pick func(*shared.Capacity) *int64) func(shared.PoolStatus, string) *int64 {
	return func(s shared.PoolStatus, _ string) *int64 {
		if s.Capacity == nil {
			return nil
		}
		return pick(s.Capacity)
	}
}

func unixTime(text string) *int64 {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return nil
	}
	return new(at.Unix())
}

// supportEnd also reads a bare date, which earlier releases stored in status.
func supportEnd(text string) *int64 {
	end, err := gke.ParseSupportDate(text)
	if err != nil {
		return nil
	}
	return new(end.Unix())
}

func flag(on bool) *int64 {
	if on {
		return new(int64(1))
	}
	return new(int64)
}
