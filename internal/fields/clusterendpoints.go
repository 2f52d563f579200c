package fields

import (
	"errors"
	"strings"
)

const (
	ipEndpoints       = "controlPlaneEndpointsConfig.ipEndpointsConfig"
	publicEndpoint    = ipEndpoints + ".enablePublicEndpoint"
	controlPlaneRange = "privateClusterConfig.masterIpv4CidrBlock"
	privateNodes      = "networkConfig.defaultEnablePrivateNodes"
)

// clusterEndpointRows are three blocks in a manifest and one object in GKE, which
// has deprecated the objects that two of them are named after.
func clusterEndpointRows() []*Field {
	call := clusterUpdate("desiredControlPlaneEndpointsConfig",
		Send{From: "controlPlaneEndpointsConfig", To: "desiredControlPlaneEndpointsConfig"})
	call.Finish = func(body, live, _ Doc) {
		settleEndpoints(body.Ensure("update.desiredControlPlaneEndpointsConfig"), live.Object(ipEndpoints))
	}
	return []*Field{
		controlPlaneEndpointsRow(call), authorizedNetworksRow(call), privateClusterRow(call),
		clusterSetting("controlPlaneEgress", "desiredControlPlaneEgress", &Field{
			Name: "controlPlaneEgress", Type: Block, Doc: "Connections that the control plane opens, such as those to webhooks.",
			Fields: []*Field{enumRow("mode", "Whether it may reach the internet from an address of its own.", "MODE_UNSPECIFIED", "VIA_CONTROL_PLANE", "NONE")},
		}),
	}
}

// settleEndpoints spells out the flags whose omission GKE could read either way.
// was is the live IP endpoints, and nil at creation.
func settleEndpoints(endpoints, was Doc) {
	endpoints.Delete("dnsEndpointConfig.endpoint")
	ip := endpoints.Ensure("ipEndpointsConfig")
	setUnlessSet(ip, "enabled", was == nil || was.Flag("enabled"))
	if !ip.Flag("enabled") {
		endpoints.Set("ipEndpointsConfig", Doc{"enabled": false})
		return
	}
	// Endpoints that are on stay private if they were; new ones get GKE's default.
	setUnlessSet(ip, "enablePublicEndpoint", !was.Flag("enabled") || was.Flag("enablePublicEndpoint"))
	setUnlessSet(ip, "authorizedNetworksConfig.enabled", false)
}

// withoutIPEndpoints is an Ignore for settings that mean nothing while IP endpoints
// are off: because the spec says so, or because GKE has them off and the spec leaves that alone.
func withoutIPEndpoints(_ any, s Sides) bool {
	const enabled = ipEndpoints + ".enabled"
	if s.Spec.Get(enabled) == nil {
		return saysNo(s.Live, enabled)
	}
	return saysNo(s.Spec, enabled)
}

// samePrivacy differs while IP endpoints are being turned on. The choice then
// travels in that request, or the control plane would be public until the next.
var samePrivacy = &Comparison{
	Doc: "as given, and sent again whenever IP endpoints are turned on",
	Equal: func(wanted, live any, s Sides) bool {
		return wanted == live && (s.Live.Flag(ipEndpoints+".enabled") || !s.Spec.Flag(ipEndpoints+".enabled"))
	},
}

func controlPlaneEndpointsRow(call *Call) *Field {
	return &Field{
		Name: "controlPlaneEndpointsConfig", Type: Block, Effect: InPlace, Call: call, Doc: "The ways to reach the control plane.",
		Fields: []*Field{
			{
				Name: "dnsEndpointConfig", Type: Block, Doc: "Access by DNS name, which IAM guards.",
				Fields: []*Field{
					offByDefault("allowExternalTraffic", "Lets users, and not only Google's services, use the DNS name."),
					atAPI("enableK8sCertsViaDns", offByDefault("enableK8SCertsViaDns", "Accepts Kubernetes client certificates at the DNS name.")),
					atAPI("enableK8sTokensViaDns", offByDefault("enableK8STokensViaDns", "Accepts Kubernetes service account tokens at the DNS name.")),
					{
						Name: "endpoint", Type: String, Effect: Replace, Doc: "The DNS name, which GKE chooses.",
						Ignore: func(wanted any, _ Sides) bool { return strings.HasSuffix(asText(wanted), ".gke.goog") },
						Check:  func(any) error { return errors.New("GKE chooses this name; remove the field") },
					},
				},
			},
			featureBlock("ipEndpointsConfig", "Access by IP address."),
		},
	}
}

func authorizedNetworksRow(call *Call) *Field {
	return protection(&Field{
		Name: "masterAuthorizedNetworksConfig", Type: Block, API: ipEndpoints + ".authorizedNetworksConfig", Switch: "enabled",
		Effect: InPlace, Call: call, Ignore: withoutIPEndpoints,
		Doc: "Limits who may reach the control plane's IP endpoints, if those are on; even an empty block turns the limit on.",
		Fields: []*Field{
			presenceRow("lifts the limit"),
			// A range that leaves a block that stays is shut out, even if it was the last.
			{
				Name: "cidrBlocks", Type: List, Key: []string{"cidrBlock"}, Removal: Clear, RemovalIf: blockStays, Doc: "The address ranges that are let in.",
				Fields: []*Field{
					{Name: "cidrBlock", Type: String, Doc: "A range in CIDR notation."},
					{Name: "displayName", Type: String, Doc: "A name for the range."},
				},
			},
			{Name: "gcpPublicCidrsAccessEnabled", Type: Bool, Doc: "Also lets in Google Cloud's public addresses."},
			{Name: "privateEndpointEnforcementEnabled", Type: Bool, Doc: "Applies the limit to the private endpoint too."},
		},
	})
}

func privateClusterRow(call *Call) *Field {
	return &Field{
		Name: "privateClusterConfig", Type: Block, API: SameObject, Doc: "Keeps nodes and the control plane off public addresses.",
		Fields: []*Field{
			{
				Name: "enablePrivateEndpoint", Type: Bool, API: publicEndpoint, Effect: InPlace, Call: call, Ignore: withoutIPEndpoints,
				Doc:   "Turns the control plane's public IP address off, if IP endpoints are on.",
				ToAPI: func(private any) any { return private != true }, Compare: samePrivacy,
				Read: func(api Doc) any {
					if api.Object(ipEndpoints) == nil {
						return api.Flag("privateClusterConfig.enablePrivateEndpoint")
					}
					return !api.Flag(publicEndpoint)
				},
			},
			clusterSetting(privateNodes, "desiredDefaultEnablePrivateNodes", recreatingNodes(ReasonNetwork, &Field{
				Name: "enablePrivateNodes", Type: Bool, Doc: "Gives Autopilot's nodes, and those of new pools, internal addresses only.",
			})),
			{
				Name: "masterGlobalAccessConfig", Type: Block, API: SameObject, Effect: InPlace, Call: call, Ignore: withoutIPEndpoints,
				Doc:    "Access to the private endpoint from other regions, if IP endpoints are on.",
				Fields: []*Field{{Name: "enabled", Type: Bool, API: ipEndpoints + ".globalAccess", Doc: "Whether it is allowed."}},
			},
			notAlwaysShown(&Field{
				Name: "masterIpv4CidrBlock", Type: String, API: controlPlaneRange,
				Doc: "The /28 range of the control plane's internal addresses, in place of privateEndpointSubnetwork.",
			}),
			{
				Name: "privateEndpointSubnetwork", Type: String, API: ipEndpoints + ".privateEndpointSubnetwork", Effect: Replace,
				Compare: sameResource, ToAPI: relativeLink, Ref: computeRef("Subnetwork"), Conflict: rangeBesideSubnetwork,
				Ignore: func(wanted any, s Sides) bool { return withoutIPEndpoints(wanted, s) || madeFromRange(wanted, s) },
				Doc:    "The subnetwork that holds the private endpoint, if IP endpoints are on.",
			},
			{Name: "peeringName", Type: String, API: "privateClusterConfig.peeringName", Effect: Output, Doc: "The network peering with the control plane, if there is one."},
			{Name: "privateEndpoint", Type: String, API: ipEndpoints + ".privateEndpoint", Effect: Output, Doc: "The control plane's internal IP address."},
			{Name: "publicEndpoint", Type: String, API: ipEndpoints + ".publicEndpoint", Effect: Output, Doc: "The control plane's public IP address."},
		},
	}
}

// madeFromRange matches the subnetwork that GKE makes for the control plane's
// range, which a spec copied from a live cluster has beside it.
func madeFromRange(subnetwork any, s Sides) bool {
	return s.Spec.Text(controlPlaneRange) != "" && strings.HasSuffix(asText(subnetwork), "-pe-subnet")
}

func rangeBesideSubnetwork(spec Doc) error {
	if spec.Text(controlPlaneRange) != "" {
		return errors.New("set this or masterIpv4CidrBlock, not both")
	}
	return nil
}
