package fields

import (
	"maps"
	"slices"
	"strings"
)

// FinishCluster settles the rules of a create request that span rows. cluster is
// the request's Cluster, and spec is forProvider merged with initProvider.
func FinishCluster(cluster, spec Doc) {
	settleFirstPool(cluster)
	settleAddresses(cluster, spec)
	settleTelemetry(cluster)
	settleAutopilot(cluster)
	dropUnusedLimits(cluster.Object("autoscaling"))

	if zones := cluster.Items("locations"); len(zones) > 0 {
		cluster["locations"] = withOwnZone(zones, spec.Text("location"))
	}
	if endpoints := cluster.Object("controlPlaneEndpointsConfig"); endpoints != nil {
		settleEndpoints(endpoints, nil)
	}
	// GKE takes a control plane range only beside the deprecated twin of this flag.
	if cluster.Text(controlPlaneRange) != "" {
		cluster.Set("privateClusterConfig.enablePrivateNodes", cluster.Flag(privateNodes))
	}
	if groups := cluster.Object("authenticatorGroupsConfig"); groups != nil {
		settleGroups(groups)
	}
	// Defaults are left out, since not every kind of cluster may name these.
	policy := cluster.Object("autopilot.workloadPolicyConfig")
	if maps.DeleteFunc(policy, func(_ string, on any) bool { return on == false }); len(policy) == 0 {
		cluster.Delete("autopilot.workloadPolicyConfig")
	}
	if slices.Equal(AsStrings(cluster.Get(allowlistPaths)), []string{partnerAllowlist}) {
		cluster.Delete("autopilot.privilegedAdmissionConfig")
	}
}

// settleFirstPool gives a Standard cluster the node that it cannot be created without.
func settleFirstPool(cluster Doc) {
	switch {
	case cluster.Flag("autopilot.enabled"):
		cluster.Delete("initialNodeCount")
	case cluster.Number("initialNodeCount") == 0:
		cluster["initialNodeCount"] = 1.0
	}
}

func settleAddresses(cluster, spec Doc) {
	policy := cluster.Ensure("ipAllocationPolicy")
	podRange := cluster.Text("clusterIpv4Cidr")
	setUnlessSet(policy, "useIpAliases", podRange == "" || spec["ipAllocationPolicy"] != nil || cluster.Flag("autopilot.enabled"))
	if !policy.Flag("useIpAliases") {
		policy["useRoutes"] = true
		return
	}
	// A spec copied from a live cluster says each range in several ways, and GKE
	// takes one.
	if podRange != "" {
		cluster.Delete("clusterIpv4Cidr")
		setUnlessSet(policy, "clusterIpv4CidrBlock", podRange)
	}
	for _, kind := range []string{"cluster", "services"} {
		if policy.Text(kind+"SecondaryRangeName") != "" {
			policy.Delete(kind + "Ipv4CidrBlock")
		}
	}
}

// settleTelemetry says everything by components once anything is, since GKE
// refuses a service beside a config.
func settleTelemetry(cluster Doc) {
	if cluster["loggingConfig"] == nil && cluster["monitoringConfig"] == nil {
		return
	}
	for _, kind := range []string{"logging", "monitoring"} {
		if strings.EqualFold(cluster.Text(kind+"Service"), "none") {
			cluster.Ensure(kind + "Config.componentConfig")
		}
		cluster.Delete(kind + "Service")
	}
}
