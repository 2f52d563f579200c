package importer

import (
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/observe"
)

// clusterDraft describes a cluster without its pools.
func clusterDraft(name gke.ClusterName, live fields.Doc) *draft {
	d := newDraft(fields.Cluster(), name, live, clusterDefaults(name, live))
	spec := d.spec.For
	// GKE upgrades every control plane by itself, and names the endpoint.
	drop(spec, "minMasterVersion", "desiredEmulatedVersion", "controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint")
	keepOneFormOfRanges(spec)
	if spec.Get("addonsConfig.cloudrunConfig.disabled") == nil {
		// Any setting of this add-on would turn it on.
		drop(spec, "addonsConfig.cloudrunConfig")
	}
	for _, kind := range []string{"logging", "monitoring"} {
		// GKE goes on listing components that it no longer collects, and naming any would turn the service on.
		if spec[kind+"Service"] == "none" {
			drop(spec, kind+"Config.enableComponents")
		}
	}
	for _, item := range spec.Items("maintenancePolicy.maintenanceExclusion") {
		if exclusion := fields.AsDoc(item); exclusion.Get("exclusionOptions.endTimeBehavior") != nil {
			drop(exclusion, "endTime")
		}
	}
	if private := "privateClusterConfig.enablePrivateNodes"; hasPrivateNodes(live) && spec.Get(private) == nil {
		// The provider compares only the newer field, which this cluster lacks.
		d.spec.Init.Set(private, true)
	}
	if spec.Flag("enableAutopilot") {
		drop(spec, setByAutopilot...)
	} else {
		describeFirstPool(d, live)
	}
	if lost := settingsWithoutField(d.table, live, notClusterSettings(live)); len(lost) > 0 {
		d.notef("a Cluster has no field for %s, which a cluster built from this manifest would lack", strings.Join(lost, ", "))
	}
	return d
}

// keepOneFormOfRanges leaves one of the several ways in which GKE shows each range.
func keepOneFormOfRanges(spec fields.Doc) {
	if spec["networkingMode"] == nil {
		drop(spec, "clusterIpv4Cidr")
	} else {
		drop(spec, "ipAllocationPolicy.clusterIpv4CidrBlock")
	}
	// The names of the ranges that GKE made are gone already.
	for _, kind := range []string{"ipAllocationPolicy.cluster", "ipAllocationPolicy.services"} {
		if spec.Get(kind+"SecondaryRangeName") != nil {
			drop(spec, kind+"Ipv4CidrBlock")
		}
	}
	if spec.Get("privateClusterConfig.privateEndpointSubnetwork") != nil {
		// This is not the subnetwork that GKE makes from the range, which is gone already.
		drop(spec, "privateClusterConfig.masterIpv4CidrBlock")
	}
	if spec.Flag("ipAllocationPolicy.createSubnetwork") {
		drop(spec, "subnetwork")
	}
}

// describeFirstPool decides what a new Standard cluster starts with, so that its
// NodePools can take over. None of it applies to the cluster that exists.
func describeFirstPool(d *draft, cluster fields.Doc) {
	init := d.spec.Init
	init["removeDefaultNodePool"] = true
	for _, item := range cluster.Items("nodePools") {
		pool := fields.AsDoc(item)
		if pinsVersion(pool) {
			// Nodes cannot be newer than their control plane.
			init["minMasterVersion"] = fmt.Sprintf("1.%d", fields.MinorVersion(cluster.Text("currentMasterVersion")))
		}
		if pool.Text("name") != observe.DefaultPool {
			continue
		}
		delete(init, "removeDefaultNodePool")
		// The NodePool will find this pool made, and much of a node cannot be updated.
		if config := poolDraft(d.name.InCluster().Pool(observe.DefaultPool), pool, cluster).spec.AtCreation()["nodeConfig"]; config != nil {
			init["nodeConfig"] = config
		}
	}
}
