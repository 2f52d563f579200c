// Package overview shows NodePools, Clusters and RolloutPolicies as tables, from what Kubernetes stores of them.
package overview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/inventory"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/status"
)

const none = "-"

// A Width says which columns a table has.
type Width int

const (
	// Narrow shows what is going on.
	Narrow Width = iota
	// Wide adds what each resource runs, and when its support ends.
	Wide
)

type column struct {
	header string
	cell   func(shared.Managed) string
	// isOptional leaves the column out if all its cells are empty.
	isOptional bool
}

var (
	narrowColumns = []column{
		{header: "CLUSTER", cell: clusterOf},
		{header: "NAMESPACE", cell: shared.Managed.GetNamespace, isOptional: true},
		{header: "NAME", cell: kube.ShortName},
		{header: "READY", cell: ready},
		{header: "SYNCED", cell: synced},
		{header: "NODES", cell: nodes},
		{header: "DRIFT", cell: drift},
		{header: "ROLL", cell: roll},
		{header: "PROGRESS", cell: progress},
		{header: "WORKLOADS", cell: workloads, isOptional: true},
	}
	wideColumns = []column{
		{header: "MACHINE", cell: func(mg shared.Managed) string { return inventory.BuildOf(mg).MachineType }},
		{header: "VERSION", cell: shared.Managed.ObservedVersion},
		{header: "IMAGE", cell: func(mg shared.Managed) string { return inventory.BuildOf(mg).ImageType }},
		{header: "SUPPORT ENDS", cell: lastDayOfSupport},
	}
)

// Table returns a row for each object, by cluster. A Cluster comes before its pools.
func Table(objects []shared.Managed, width Width) string {
	columns := slices.Clone(narrowColumns)
	if width == Wide {
		columns = append(columns, wideColumns...)
	}
	columns = slices.DeleteFunc(columns, func(c column) bool {
		return c.isOptional && !slices.ContainsFunc(objects, func(mg shared.Managed) bool { return c.cell(mg) != "" })
	})

	objects = byCluster(objects)
	rows := make([][]string, 1+len(objects))
	for _, c := range columns {
		rows[0] = append(rows[0], c.header)
		for i, mg := range objects {
			rows[1+i] = append(rows[1+i], c.cell(mg))
		}
	}
	return align("", rows)
}

// byCluster returns a sorted copy.
func byCluster(objects []shared.Managed) []shared.Managed {
	keys := make(map[shared.Managed][]string, len(objects))
	for _, mg := range objects {
		keys[mg] = []string{clusterOf(mg), kube.ShortName(mg), mg.GetNamespace()}
	}
	return slices.SortedFunc(slices.Values(objects), func(a, b shared.Managed) int { return slices.Compare(keys[a], keys[b]) })
}

// align prints rows in columns, with each cell on one line.
func align(indent string, rows [][]string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	for _, cells := range rows {
		for i, cell := range cells {
			cells[i] = text.Line(cmp.Or(cell, none))
		}
		fmt.Fprintln(w, indent+strings.Join(cells, "\t"))
	}
	_ = w.Flush() // A Builder takes everything.
	return out.String()
}

// endOfSupport is when GKE will force an upgrade, in RFC 3339, or "" if that is not known.
func endOfSupport(mg shared.Managed) string {
	upgrade := mg.SharedStatus().Upgrade
	if upgrade == nil {
		return ""
	}
	return cmp.Or(upgrade.EndOfExtendedSupport, upgrade.EndOfStandardSupport)
}

func lastDayOfSupport(mg shared.Managed) string {
	day, _, _ := strings.Cut(endOfSupport(mg), "T")
	return day
}

// clusterOf returns PROJECT/LOCATION/CLUSTER, or as much as is known of it.
func clusterOf(mg shared.Managed) string {
	name := object.NamingOf(mg).Partial().InCluster()
	if _, isPool := mg.(shared.NodePool); !isPool {
		records, _ := objectindex.Records(mg)
		if pin, err := gke.ParseClusterName(records[shared.AnnotationCluster]); err == nil {
			name = pin
		}
	} else if pin, pinned := objectindex.Pin(mg); pinned {
		name = pin.ClusterName
	}
	if name.Cluster == "" {
		return ""
	}
	return placeOf(name)
}

func placeOf(name gke.ClusterName) string {
	return join("/", name.Project, name.Location, name.Cluster)
}

func ready(mg shared.Managed) string {
	if meta.WasDeleted(mg) {
		return "Deleting"
	}
	return verdict(mg.GetCondition(xpv2.TypeReady))
}

func synced(mg shared.Managed) string {
	if meta.IsPaused(mg) {
		return "Paused"
	}
	return verdict(mg.GetCondition(xpv2.TypeSynced))
}

func verdict(c xpv2.Condition) string {
	if c.Reason == "" {
		return ""
	}
	return string(c.Status)
}

func nodes(mg shared.Managed) string {
	if pool, ok := mg.(shared.NodePool); ok && pool.SharedPoolStatus().Capacity != nil {
		return pool.SharedPoolStatus().Capacity.Display.Nodes
	}
	return ""
}

// hasUnseenEdit reports whether the status is of an earlier spec, as it is while the provider is down.
func hasUnseenEdit(mg shared.Managed) bool {
	seen := mg.CrossplaneStatus().ObservedGeneration
	return seen != 0 && seen < mg.GetGeneration() && !meta.WasDeleted(mg)
}

const editNotSeen = "EditNotSeen"

func drift(mg shared.Managed) string {
	if hasUnseenEdit(mg) {
		return editNotSeen
	}
	c, d := mg.GetCondition(status.TypeDrifted), mg.SharedStatus().Drift
	if c.Status != corev1.ConditionTrue || d == nil || len(d.Fields) == 0 {
		return string(c.Reason)
	}
	size := text.Count(len(d.Fields)+int(d.OmittedFields), "field")
	if d.Nodes != nil && *d.Nodes > 0 {
		size += ", " + text.Count(int(*d.Nodes), "node")
	}
	return fmt.Sprintf("%s (%s)", c.Reason, size)
}

func roll(mg shared.Managed) string {
	r, replacement := mg.SharedStatus().Roll, steer.ReplacementOf(mg)
	switch {
	case r == nil && replacement != nil:
		return stateOfReplacement(replacement)
	case r == nil:
		return ""
	}
	var attempt string
	if r.Attempts > 1 {
		attempt = fmt.Sprintf("attempt %d", r.Attempts)
	}
	if detail := join(", ", r.Cause, attempt); detail != "" {
		return fmt.Sprintf("%s (%s)", r.State, detail)
	}
	return string(r.State)
}

func progress(mg shared.Managed) string {
	s, replacement, ofDeletion := mg.SharedStatus(), steer.ReplacementOf(mg), drainOfDeletion(mg)
	switch {
	case ofDeletion != nil:
		return withPodsLeft(shared.StepDraining, ofDeletion.PodsLeft)
	case s.Roll != nil && s.Roll.SoakEndsAt != "":
		return "soak ends " + s.Roll.SoakEndsAt
	case s.Roll != nil && s.Roll.NodesTotal > 0:
		return fmt.Sprintf("%d/%d nodes", s.Roll.NodesDone, s.Roll.NodesTotal)
	case replacement != nil:
		return withPodsLeft(replacement.Step, replacement.PodsLeft)
	case s.Operation != nil:
		return join(" ", s.Operation.Type, s.Operation.Progress)
	}
	for _, f := range s.Findings {
		if f.Until != "" {
			return "waits until " + f.Until
		}
	}
	return ""
}

// workloads says how the pods fare under a change, for as long as they are watched.
func workloads(mg shared.Managed) string {
	s := mg.SharedStatus().Workloads
	if s == nil || s.Health == nil {
		return ""
	}
	switch h := s.Health; {
	case len(h.Regressions) > 0:
		return fmt.Sprintf("%s (%s)", h.State, join(" ", h.Regressions[0].Workload, h.Regressions[0].Symptom))
	case h.Pods > 0:
		return fmt.Sprintf("%s (%d/%d pods Ready)", h.State, h.ReadyPods, h.Pods)
	}
	return string(s.Health.State)
}

// join leaves out empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}
