package health

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/workload"
)

// The symptoms of nodes, as status shows them.
const (
	NodeNotReady   = "NodeNotReady"
	NoAccelerators = "NoAccelerators"
	NeverJoined    = "NeverJoined"
)

// accelerators has the resource that a Node should offer, by the label with which GKE marks such a Node.
var accelerators = map[string]corev1.ResourceName{
	"cloud.google.com/gke-accelerator":     "nvidia.com/gpu",
	"cloud.google.com/gke-tpu-accelerator": "google.com/tpu",
}

func offersAccelerators(n *workload.Node) bool {
	for _, resource := range accelerators {
		if n.Allocatable.Of(resource) > 0 {
			return true
		}
	}
	return false
}

// A node is what is kept of a Kubernetes Node.
type node struct {
	name    string
	created time.Time
	// isChanged is set if the change has reached the Node.
	isChanged           bool
	isReady, isCordoned bool
	// readinessSince is when isReady last changed.
	readinessSince time.Time
	// isPreemptible is set if Google may take the machine away at any time.
	isPreemptible     bool
	lacksAccelerators bool
}

func nodeOf(source *corev1.Node, baseline Baseline) *node {
	summary := workload.NodeOf(source)
	n := &node{
		name: summary.Name, created: summary.Created, isReady: summary.Ready, isCordoned: summary.Cordoned, readinessSince: summary.Created,
		isChanged:     baseline.Reach == AllNodes || summary.Created.After(baseline.NewestOldNode),
		isPreemptible: summary.Labels["cloud.google.com/gke-spot"] == "true" || summary.Labels["cloud.google.com/gke-preemptible"] == "true",
	}
	for _, condition := range source.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.LastTransitionTime.After(n.created) {
			n.readinessSince = condition.LastTransitionTime.Time
		}
	}
	for label := range accelerators {
		if summary.Labels[label] != "" && !offersAccelerators(&summary) {
			n.lacksAccelerators = true
		}
	}
	return n
}

// nodesWhere returns the Nodes that match, by name.
func (v *Vitals) nodesWhere(match func(*node) bool) []*node {
	var found []*node
	for _, n := range v.nodes {
		if match(n) {
			found = append(found, n)
		}
	}
	slices.SortFunc(found, func(a, b *node) int { return cmp.Compare(a.name, b.name) })
	return found
}

func (v *Vitals) changedNodes() []*node {
	return v.nodesWhere(func(n *node) bool { return n.isChanged })
}

func namesOf(nodes []*node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.name
	}
	return names
}

// compareNodes adds what is wrong with the new Nodes themselves. It leaves out cordoned Nodes, which are on their way out.
func (c *Comparison) compareNodes(v *Vitals) {
	inService := v.nodesWhere(func(n *node) bool { return n.isChanged && !n.isCordoned })
	note := func(symptom string, ailing []*node, since func(*node) time.Time) {
		if len(ailing) == 0 || isRare(len(ailing), len(inService)) {
			return
		}
		overdue := slices.DeleteFunc(slices.Clone(ailing), func(n *node) bool { return v.At.Sub(since(n)) < v.Patience.StartupGrace })
		if len(overdue) > 0 {
			c.Regressions = append(c.Regressions, shared.Regression{Symptom: symptom, Count: int64(len(overdue)), Nodes: namesOf(overdue)})
		}
		for _, n := range ailing {
			c.noteStart(since(n))
		}
	}

	note(NodeNotReady, v.nodesDownByChange(inService), func(n *node) time.Time { return n.readinessSince })
	if v.Baseline.HadAccelerators {
		lacking := slices.DeleteFunc(slices.Clone(inService), func(n *node) bool { return !n.isReady || !n.lacksAccelerators })
		note(NoAccelerators, lacking, func(n *node) time.Time { return n.created })
	}
}

// nodesDownByChange returns the new Nodes that are not Ready, unless something else explains that.
func (v *Vitals) nodesDownByChange(inService []*node) []*node {
	oldNodesFailToo := len(v.nodesWhere(func(n *node) bool {
		return !n.isChanged && !n.isCordoned && !n.isReady && !n.isPreemptible && n.readinessSince.After(v.Baseline.TakenAt)
	})) > 0
	if oldNodesFailToo {
		return nil
	}
	down := slices.DeleteFunc(slices.Clone(inService), func(n *node) bool { return n.isReady })
	mostAreDown := 2*len(down) > len(inService)
	// A Node that has been Ready may have been preempted, or have faulty hardware.
	return slices.DeleteFunc(down, func(n *node) bool {
		hasBeenReady := n.readinessSince.Sub(n.created) > v.Patience.Poll
		return hasBeenReady && (n.isPreemptible || !mostAreDown)
	})
}

// AwaitedSince returns since when machines have been running that are no Nodes, with no other joining
// meanwhile. It is zero if none are. earlier is its last answer, and machines is 0 if their number is not known.
func (v *Vitals) AwaitedSince(machines int64, earlier time.Time) time.Time {
	if v.Baseline.Reach != NewNodes || v.unjoined(machines) <= 0 {
		return time.Time{}
	}
	hasJoinedSince := func(n *node) bool { return n.created.After(earlier) }
	if earlier.IsZero() || slices.ContainsFunc(v.changedNodes(), hasJoinedSince) {
		return v.At.UTC().Truncate(time.Second)
	}
	return earlier
}

func (v *Vitals) unjoined(machines int64) int64 {
	return machines - int64(len(v.nodes)) - v.Baseline.Unjoined
}

func (c *Comparison) compareMachines(v *Vitals, machines Machines) {
	if machines.AwaitedSince.IsZero() || isRare(int(v.unjoined(machines.Running)), c.Nodes) {
		return
	}
	c.noteStart(machines.AwaitedSince)
	if v.At.Sub(machines.AwaitedSince) >= v.Patience.toJoin() {
		c.Regressions = append(c.Regressions, shared.Regression{Symptom: NeverJoined, Count: v.unjoined(machines.Running)})
	}
}
