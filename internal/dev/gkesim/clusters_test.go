package gkesim_test

import (
	"net/http"
	"testing"

	container "google.golang.org/api/container/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

func TestClusterChanges(t *testing.T) {
	const (
		private = `{"initialNodeCount": 1, "privateClusterConfig": {"enablePrivateNodes": true, "enablePrivateEndpoint": true}}`
		noIP    = `{"initialNodeCount": 1, "controlPlaneEndpointsConfig": {"dnsEndpointConfig": {"allowExternalTraffic": true}, "ipEndpointsConfig": {"enabled": false}}}`
	)
	const vpcDNS = `{"initialNodeCount": 1, "networkConfig": {"dnsConfig": {"clusterDns": "CLOUD_DNS", "clusterDnsScope": "VPC_SCOPE", "clusterDnsDomain": "a.internal"}}}`
	cases := map[string]change{
		"DefaultPool":      {create: `{"initialNodeCount": 2, "nodeConfig": {"resourceLabels": {"a": "b"}}}`, want: `{"nodePools.0.name": "default-pool", "nodePools.0.config.resourceLabels.a": "b", "currentNodeCount": 2, "status": "RUNNING"}`},
		"MirrorsFirstPool": {create: `{"nodePools": [{"name": "x", "version": "1.32", "config": {"machineType": "e2-small"}}, {"name": "y"}]}`, want: `{"nodeConfig.machineType": "e2-small", "currentNodeVersion": "1.32.10-gke.50", "nodePools.1.name": "y"}`},
		"WorkloadIdentity": {create: `{"initialNodeCount": 1, "workloadIdentityConfig": {"workloadPool": "p.svc.id.goog"}}`, want: `{"nodeConfig.workloadMetadataConfig.mode": "GKE_METADATA"}`},
		"Private":          {create: private, want: `{"endpoint": "127.0.0.3:0", "controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint": false, "nodePools.0.networkConfig.enablePrivateNodes": true}`},
		"PublicAgain":      {create: private, update: `{"update": {"desiredEnablePrivateEndpoint": false}}`, want: `{"privateClusterConfig.enablePrivateEndpoint": null, "controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint": true}`},
		"IPEndpointsOn":    {create: noIP, update: `{"update": {"desiredControlPlaneEndpointsConfig": {"ipEndpointsConfig": {"enabled": true, "enablePublicEndpoint": false}}}}`, want: `{"endpoint": "127.0.0.3:0", "controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic": true}`},
		"OneAddon":         {update: `{"update": {"desiredAddonsConfig": {"dnsCacheConfig": {"enabled": false}}}}`, want: `{"addonsConfig.dnsCacheConfig": {}, "addonsConfig.kubernetesDashboard.disabled": true}`},
		"LeaveChannel":     {update: `{"update": {"desiredReleaseChannel": {"channel": "UNSPECIFIED"}}}`, want: `{"releaseChannel": {}}`},
		"NoLogs":           {update: `{"update": {"desiredLoggingConfig": {"componentConfig": {}}}}`, want: `{"loggingService": "none"}`},
		"Locations":        {setter: ":setLocations", update: `{"locations": ["us-central1-a", "us-central1-b"]}`, want: `{"nodePools.0.locations.1": "us-central1-b", "currentNodeCount": 2}`},
		"Master":           {setter: ":updateMaster", update: `{"masterVersion": "1.34"}`, want: `{"currentMasterVersion": "1.34.3-gke.1300", "initialClusterVersion": "` + gkesim.DefaultVersion + `"}`},
		"LegacyAbac":       {setter: ":setLegacyAbac", update: `{"enabled": true}`, want: `{"legacyAbac.enabled": true}`},
		"NetworkPolicy":    {create: `{"initialNodeCount": 1, "addonsConfig": {"networkPolicyConfig": {}}}`, setter: ":setNetworkPolicy", update: `{"networkPolicy": {"enabled": true}}`, want: `{"networkPolicy.enabled": true}`},
		"Ignored":          {settings: gkesim.Settings{IgnoreFields: []string{"desiredShieldedNodes"}}, update: `{"update": {"desiredShieldedNodes": {}}}`, want: `{"shieldedNodes.enabled": true}`},
		"ZonesSwapped":     {create: `{"initialNodeCount": 1, "locations": ["us-central1-a", "us-central1-b"]}`, update: `{"update": {"desiredLocations": ["us-central1-a", "us-central1-c"]}}`, refusal: "add and remove"},
		"RangeAndSubnet":   {create: `{"initialNodeCount": 1, "privateClusterConfig": {"masterIpv4CidrBlock": "172.16.0.0/28", "privateEndpointSubnetwork": "s"}}`, refusal: "must be unset"},
		"AutopilotImage":   {create: `{"autopilot": {"enabled": true}}`, update: `{"update": {"desiredClusterAutoscaling": {"autoprovisioningNodePoolDefaults": {"imageType": "COS_CONTAINERD"}}}}`, refusal: "Autopilot"},
		"LimitsWhileOff":   {update: `{"update": {"desiredClusterAutoscaling": {"resourceLimits": [{"resourceType": "cpu", "maximum": "9"}]}}}`, refusal: "autoprovisioning is disabled"},
		"LeaveVPCScope":    {create: vpcDNS, update: `{"update": {"desiredDnsConfig": {"clusterDns": "KUBE_DNS"}}}`, refusal: "cannot be disabled"},
		"OtherDNSScope":    {create: vpcDNS, update: `{"update": {"desiredDnsConfig": {"clusterDns": "CLOUD_DNS", "clusterDnsScope": "CLUSTER_SCOPE"}}}`, refusal: "scope cannot be changed"},
		"OtherDNSDomain":   {create: vpcDNS, update: `{"update": {"desiredDnsConfig": {"clusterDns": "CLOUD_DNS", "clusterDnsScope": "VPC_SCOPE"}}}`, refusal: "domain cannot be changed"},
		"ShortSoak":        {update: `{"update": {"desiredMasterVersion": "1.34", "desiredRollbackSafeUpgrade": {"controlPlaneSoakDuration": "60s"}}}`, refusal: "6 hours to 7 days"},
		"SoakTooEarly": {
			create: `{"initialNodeCount": 1, "initialClusterVersion": "1.31"}`,
			update: `{"update": {"desiredMasterVersion": "1.32", "desiredRollbackSafeUpgrade": {"controlPlaneSoakDuration": "21600s"}}}`, refusal: "1.33 or later",
		},
		"NoPool":            {create: `{}`, refusal: "initial_node_count"},
		"BothForms":         {create: `{"initialNodeCount": 1, "nodePools": [{"name": "x"}]}`, refusal: "both"},
		"BadSecondPool":     {create: `{"nodePools": [{"name": "x"}, {"name": "Y"}]}`, refusal: "Node_pool.name"},
		"TwoChanges":        {update: `{"update": {"desiredShieldedNodes": {}, "desiredFleet": {}}}`, refusal: "Only one field"},
		"NoChange":          {update: `{"update": {}}`, refusal: "Must specify"},
		"MasterSkipsAMinor": {update: `{"update": {"desiredMasterVersion": "1.35"}}`, refusal: "one minor version"},
		"PolicyNeedsAddon":  {setter: ":setNetworkPolicy", update: `{"networkPolicy": {"enabled": true}}`, refusal: "addon must be enabled"},
		"OldFingerprint":    {setter: ":setResourceLabels", update: `{"labelFingerprint": "old"}`, refusal: "fingerprint"},
		"OldPolicyVersion":  {setter: ":setMaintenancePolicy", update: `{"maintenancePolicy": {"resourceVersion": "old"}}`, refusal: "resource version"},
	}
	ref := gkesim.Ref{Project: "p", Location: "us-central1-a", Cluster: "new"}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.run(t, ref, "/v1/projects/p/locations/us-central1-a/clusters", "cluster") })
	}
}

func TestClusterLife(t *testing.T) {
	w, auto := newWorld(t, gkesim.Options{}), gkesim.Ref{Project: "p", Location: "europe-north1", Cluster: "auto"}
	w.Hold(auto)
	request := &container.CreateClusterRequest{Cluster: &container.Cluster{Name: "auto", Autopilot: &container.Autopilot{Enabled: true}}}
	w.started(w.gke.Clusters.Create("projects/p/locations/europe-north1", request).Do())
	w.shows(auto, `{"status": "PROVISIONING"}`)
	w.Finish(auto)
	w.shows(auto, `{"status": "RUNNING", "nodePools.0.status": "RUNNING"}`)
	_, err := w.gke.Clusters.Create("projects/p/locations/europe-north1", request).Do()
	w.refused(err, http.StatusConflict, "alreadyExists", "clusters/auto")
	_, err = w.pools.List(auto.Path()).Do()
	w.refused(err, http.StatusBadRequest, "badRequest", "Autopilot node pools cannot be accessed or modified.")

	for location, want := range map[string]int{"-": 3, "us-central1": 1, "asia-east1": 0} {
		list, err := w.gke.Clusters.List("projects/p/locations/" + location).Do()
		w.must(err)
		w.equal("clusters in "+location, want, len(list.Clusters))
	}
	config, err := w.gke.GetServerConfig("projects/p/locations/us-central1").Do()
	w.must(err)
	w.equal("default version", gkesim.DefaultVersion, config.DefaultClusterVersion)

	w.started(w.gke.Clusters.Delete(auto.Path()).Do())
	w.shows(auto, `{"status": "STOPPING"}`)
	w.Release(auto)
	_, err = w.gke.Clusters.Get(auto.Path()).Do()
	w.refused(err, http.StatusNotFound, "notFound", "Not found: projects/p/locations/europe-north1/clusters/auto.")
}

func TestClusterEtagIgnoresPools(t *testing.T) {
	w := newWorld(t, gkesim.Options{})
	before, err := w.gke.Clusters.Get(zonal.Path()).Do()
	w.must(err)
	w.started(w.resize(pool, 1))
	request := &container.UpdateClusterRequest{Update: &container.ClusterUpdate{Etag: before.Etag, DesiredLoggingService: "none"}}
	w.started(w.gke.Clusters.Update(zonal.Path(), request).Do())
	_, err = w.gke.Clusters.Update(zonal.Path(), request).Do()
	w.refused(err, http.StatusConflict, "aborted", "etag")
}
