package fields

import (
	"slices"
	"strings"
	"sync"
)

// Cluster returns the rows of a Cluster.
func Cluster() *Table { return clusterTable() }

var clusterTable = sync.OnceValue(func() *Table {
	return NewTable("Cluster", "A Cluster is a GKE control plane and the settings that its node pools share.", slices.Concat(
		clusterBasicRows(),
		clusterUpgradeRows(),
		clusterEndpointRows(),
		clusterNetworkRows(),
		// Network policy is turned off before its add-on is.
		[]*Field{networkPolicyRow(), addonsRow()},
		clusterSecurityRows(),
		clusterTelemetryRows(),
		clusterScalingRows(),
		clusterNodeRows(),
		clusterOutputRows(),
	))
})

func clusterBasicRows() []*Field {
	return []*Field{
		{Name: "project", Type: String, Effect: Local, Doc: "The project that holds the cluster, by default the ProviderConfig's."},
		{Name: "location", Type: String, Effect: Local, Identity: true, Doc: "The zone of a zonal cluster, or the region of a regional one."},
		{Name: "deletionProtection", Type: Bool, Effect: Local, Doc: "Refuses to delete the cluster unless this is set to false."},
		{Name: "description", Type: String, Effect: Replace, Doc: "Free text about the cluster."},
		{
			Name: "resourceLabels", Type: Map, Effect: InPlace, Removal: Clear, Doc: "Google Cloud labels on the cluster.",
			Check: checkResourceLabels,
			Owned: func(key any, _ Sides) bool { return googleClusterLabel(key) },
			Call: &Call{
				Name: "cluster.labels", Method: SetResourceLabels, Finish: finishClusterLabels,
				Sends: []Send{{From: "resourceLabels", To: "resourceLabels"}},
			},
		},
		immutableRow(atAPI(autopilotEnabled, offByDefault("enableAutopilot", "Makes this an Autopilot cluster, whose nodes GKE manages."))),
		immutableRow(offByDefault("enableKubernetesAlpha",
			"Turns on Kubernetes alpha features, after which the cluster cannot be upgraded and expires in 30 days.")),
		{
			Name: "alphaClusterFeatureGates", Type: Strings, Effect: Replace, Compare: asSet,
			Doc: "Kubernetes feature gates of an alpha cluster, each as NAME=true or NAME=false.",
		},
		immutableRow(offByDefault("enableTpu", "Turns on the older Cloud TPU integration.")),
		finishing(onlyNewBetaAPIs, clusterSetting("enableK8sBetaApis", "desiredK8sBetaApis", &Field{
			Name: "enableK8SBetaApis", Type: Block, Doc: "Kubernetes beta APIs.",
			Fields: []*Field{{
				Name: "enabledApis", Type: Strings, Shared: true,
				Doc:     "The beta APIs to serve.",
				Caveats: []Caveat{{Kind: Irreversible, Doc: "GKE cannot turn a beta API off again."}},
			}},
		})),
		fleetRow(),
		{
			Name: "enterpriseConfig", Type: Block, Doc: "The cluster's edition, which Google has deprecated.",
			Fields: []*Field{
				clusterSetting("/enterpriseConfig.desiredTier", "desiredEnterpriseConfig.desiredTier",
					enumRow("desiredTier", "The edition to ask for.", "CLUSTER_TIER_UNSPECIFIED", "STANDARD", "ENTERPRISE")),
				{Name: "clusterTier", Type: String, Effect: Output, Doc: "The edition in effect."},
			},
		},
	}
}

func googleClusterLabel(key any) bool { return strings.HasPrefix(asText(key), "goog-") }

// finishClusterLabels resends the labels of Google's own tools, because the call
// replaces the whole map.
func finishClusterLabels(body, live, _ Doc) {
	body["labelFingerprint"] = live.Text("labelFingerprint")
	labels := body.Ensure("resourceLabels")
	for key, value := range live.Object("resourceLabels") {
		if googleClusterLabel(key) {
			labels[key] = value
		}
	}
}

// onlyNewBetaAPIs leaves out what is on already, which GKE refuses to enable twice.
func onlyNewBetaAPIs(body, live, _ Doc) {
	const path = "update.desiredK8sBetaApis.enabledApis"
	body.Set(path, stringsExcept(body.Get(path), live.Get("enableK8sBetaApis.enabledApis")))
}

func fleetRow() *Field {
	membership := func(collection string) func(Doc) any {
		return func(api Doc) any {
			_, rest, found := strings.Cut(api.Text("fleet.membership"), "/"+collection+"/")
			if !found {
				return nil
			}
			name, _, _ := strings.Cut(rest, "/")
			return name
		}
	}
	return clusterSetting("fleet", "desiredFleet", &Field{
		Name: "fleet", Type: Block, Removal: Clear, Doc: "The fleet that the cluster is registered with.",
		Fields: []*Field{
			{Name: "project", Type: String, Doc: "The fleet's host project."},
			enumRow("membershipType", "The kind of membership, if not an ordinary one.", "MEMBERSHIP_TYPE_UNSPECIFIED", "LIGHTWEIGHT"),
			{Name: "membership", Type: String, Effect: Output, Doc: "The full name of the membership."},
			{Name: "membershipId", Type: String, API: NoAPI, Effect: Output, Read: membership("memberships"), Doc: "The short name of the membership."},
			{Name: "membershipLocation", Type: String, API: NoAPI, Effect: Output, Read: membership("locations"), Doc: "Where the membership is kept."},
			{Name: "preRegistered", Type: Bool, Effect: Output, Doc: "Whether the cluster was registered through the fleet API instead."},
		},
	})
}

func clusterOutputRows() []*Field {
	labels := func(keep func(key string) bool) func(Doc) any {
		return func(api Doc) any {
			out := map[string]any{}
			for key, value := range api.Object("resourceLabels") {
				if keep(key) {
					out[key] = value
				}
			}
			if len(out) == 0 {
				return nil
			}
			return out
		}
	}
	return []*Field{
		{Name: "endpoint", Type: String, Effect: Output, Doc: "The address of the control plane: an IP address, or a DNS name if IP endpoints are off."},
		{Name: "selfLink", Type: String, Effect: Output, Doc: "The cluster's URL in the GKE API."},
		{Name: "masterVersion", Type: String, API: "currentMasterVersion", Effect: Output, Doc: "The version that the control plane runs."},
		{Name: "emulatedVersion", Type: String, API: "currentEmulatedVersion", Effect: Output, Doc: "The older minor version that the control plane acts as while its upgrade can be undone."},
		{Name: "servicesIpv4Cidr", Type: String, Effect: Output, Doc: "The address range of Services."},
		{Name: "tpuIpv4CidrBlock", Type: String, Effect: Output, Doc: "The address range of Cloud TPUs."},
		{Name: "labelFingerprint", Type: String, Effect: Output, Doc: "A hash of the cluster's labels."},
		{
			Name: "effectiveLabels", Type: Map, API: NoAPI, Effect: Output, Doc: "Every Google Cloud label on the cluster.",
			Read: labels(func(string) bool { return true }),
		},
		{
			Name: "terraformLabels", Type: Map, API: NoAPI, Effect: Output, Doc: "The cluster's labels without those that Google adds.",
			Read: labels(func(key string) bool { return !googleClusterLabel(key) }),
		},
		{Name: "operation", Type: String, API: NoAPI, Effect: Output, Doc: "The name of the operation that is running, if any."},
		deletionPolicyRow(),
	}
}
