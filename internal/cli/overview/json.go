package overview

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/inventory"
	"github.com/providergke/provider-gke/internal/status"
)

// formatVersion changes only if a key goes or changes its meaning.
const formatVersion = 1

// A Report is the fleet as programs read it.
type Report struct {
	FormatVersion int            `json:"formatVersion"`
	Objects       []objectReport `json:"objects"`
	// UnmanagedPools is null unless every object was read.
	UnmanagedPools []poolReport   `json:"unmanagedPools"`
	Policies       []policyReport `json:"policies"`
}

type objectReport struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster,omitempty"`
	Resource  string `json:"resource,omitempty"`
	inventory.Build
	EndOfSupport string `json:"endOfSupport,omitempty"`
	Nodes        *int64 `json:"nodes,omitempty"`

	Ready    bool   `json:"ready"`
	Synced   bool   `json:"synced"`
	Paused   bool   `json:"paused"`
	Deleting bool   `json:"deleting"`
	Drift    string `json:"drift,omitempty"`

	Roll        *shared.Roll              `json:"roll,omitempty"`
	Replacement *shared.ReplacementStatus `json:"replacement,omitempty"`
	Workloads   *shared.WorkloadsStatus   `json:"workloads,omitempty"`
	Findings    []shared.Finding          `json:"findings,omitempty"`
}

type poolReport struct {
	Cluster  string `json:"cluster"`
	Resource string `json:"resource"`
	inventory.Build
}

type policyReport struct {
	Name   string                    `json:"name"`
	Status fleet.RolloutPolicyStatus `json:"status"`
}

// NewReport reports on the objects and the policies that govern them. With all, the objects are
// the whole control plane's, and it has every policy and the pools that have no object too.
func NewReport(policies []*fleet.RolloutPolicy, objects []shared.Managed, all bool) Report {
	report := Report{FormatVersion: formatVersion, Objects: []objectReport{}, Policies: []policyReport{}}
	for _, mg := range byCluster(objects) {
		report.Objects = append(report.Objects, reportOn(mg))
	}
	for _, p := range policiesToShow(policies, objects, all) {
		report.Policies = append(report.Policies, policyReport{Name: p.Name, Status: p.Status})
	}
	if !all {
		return report
	}

	report.UnmanagedPools = []poolReport{}
	for _, pool := range inventory.UnmanagedPools(objects) {
		report.UnmanagedPools = append(report.UnmanagedPools, poolReport{Cluster: placeOf(pool.Name.InCluster()), Resource: pool.Name.String(), Build: pool.Build})
	}
	return report
}

func reportOn(mg shared.Managed) objectReport {
	stored := shared.PoolStatusOf(mg)
	report := objectReport{
		Kind:         "Cluster",
		Namespace:    mg.GetNamespace(),
		Name:         mg.GetName(),
		Cluster:      clusterOf(mg),
		Resource:     mg.ObservedID(),
		Build:        inventory.BuildOf(mg),
		EndOfSupport: endOfSupport(mg),
		Ready:        mg.GetCondition(xpv2.TypeReady).Status == "True",
		Synced:       mg.GetCondition(xpv2.TypeSynced).Status == "True",
		Paused:       meta.IsPaused(mg),
		Deleting:     meta.WasDeleted(mg),
		Drift:        string(mg.GetCondition(status.TypeDrifted).Reason),
		Roll:         stored.Roll,
		Replacement:  stored.Replacement,
		Workloads:    stored.Workloads,
		Findings:     stored.Findings,
	}
	if _, isPool := mg.(shared.NodePool); isPool {
		report.Kind = "NodePool"
	}
	if hasUnseenEdit(mg) {
		report.Drift = editNotSeen
	}
	if stored.Capacity != nil {
		report.Nodes = stored.Capacity.Nodes
	}
	return report
}
