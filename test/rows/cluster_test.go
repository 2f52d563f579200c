package rows_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/test/rows"
)

const clusterPut = "clusters.update update."

// wantAtPaths checks a document against YAML that maps paths to values, with null for absent.
func wantAtPaths(t *testing.T, what string, doc fields.Doc, paths string) {
	t.Helper()
	for path, want := range rows.Parse(t, paths) {
		if diff := cmp.Diff(want, doc.Get(path)); diff != "" {
			t.Errorf("%s: %s (-want +got):\n%s", what, path, diff)
		}
	}
}

func TestClusterCreateRequest(t *testing.T) {
	cases := map[string]struct {
		reason, spec, want string
		// then are the calls that must follow the creation.
		then string
	}{
		"Bare": {
			reason: "GKE cannot create a Standard cluster without a node.",
			spec:   `{}`,
			want:   `{initialNodeCount: 1, ipAllocationPolicy: {useIpAliases: true}, nodeConfig: null, controlPlaneEndpointsConfig: null}`,
		},
		"Autopilot": {
			reason: "GKE refuses a node count, and settings that only restate its defaults are left out.",
			spec:   `{enableAutopilot: true, initialNodeCount: 1, allowNetAdmin: false, autopilotPrivilegedAdmission: ["gke://*"]}`,
			want:   `{initialNodeCount: null, autopilot: {enabled: true}}`,
		},
		"PodRangeAlone": {
			reason: "This is how manifests have always asked for a routes-based cluster.",
			spec:   `{clusterIpv4Cidr: 10.96.0.0/14}`,
			want:   `{clusterIpv4Cidr: 10.96.0.0/14, ipAllocationPolicy: {useIpAliases: false, useRoutes: true}}`,
		},
		"PodRangeInVPCNative": {
			reason: "GKE refuses the top-level range beside alias addresses.",
			spec:   `{clusterIpv4Cidr: 10.96.0.0/14, networkingMode: vpc_native}`,
			want:   `{clusterIpv4Cidr: null, ipAllocationPolicy: {useIpAliases: true, clusterIpv4CidrBlock: 10.96.0.0/14}}`,
		},
		"RangeThatGKEMade": {
			reason: "The named range went with the cluster that the spec was copied from.",
			spec:   `{ipAllocationPolicy: {clusterIpv4CidrBlock: 10.96.0.0/14, clusterSecondaryRangeName: gke-old-pods-19a48fea}}`,
			want:   `{ipAllocationPolicy: {useIpAliases: true, clusterIpv4CidrBlock: 10.96.0.0/14}}`,
		},
		"ServicesBesideComponents": {
			reason: "GKE refuses a service beside a config, so none is said with no components.",
			spec: `{loggingService: logging.googleapis.com/kubernetes, loggingConfig: {enableComponents: [system_components]},
				monitoringService: none}`,
			want: `{loggingService: null, monitoringService: null, monitoringConfig: {componentConfig: {}},
				loggingConfig.componentConfig.enableComponents: [SYSTEM_COMPONENTS]}`,
		},
		"NoLogComponents": {
			reason: "An empty list reaches the provider as an empty block, and means no logs.",
			spec:   `{loggingConfig: {}}`,
			want:   `{loggingConfig: {componentConfig: {enableComponents: []}}}`,
		},
		"ExtraZones": {
			reason: "GKE wants a zonal cluster's own zone in the list.",
			spec:   `{nodeLocations: [us-central1-b]}`,
			want:   `{locations: [us-central1-a, us-central1-b]}`,
		},
		"Private": {
			reason: "GKE refuses the deprecated objects beside the endpoint settings.",
			spec: `{privateClusterConfig: {enablePrivateNodes: true, enablePrivateEndpoint: true, masterIpv4CidrBlock: 172.16.0.0/28},
				masterAuthorizedNetworksConfig: {}}`,
			want: `{masterAuthorizedNetworksConfig: null, networkConfig.defaultEnablePrivateNodes: true,
				privateClusterConfig: {enablePrivateNodes: true, masterIpv4CidrBlock: 172.16.0.0/28},
				controlPlaneEndpointsConfig.ipEndpointsConfig: {enabled: true, enablePublicEndpoint: false, authorizedNetworksConfig: {enabled: true}}}`,
		},
		"DNSBesideIP": {
			reason: "Opening the DNS endpoint must not close the IP endpoints.",
			spec:   `{controlPlaneEndpointsConfig: {dnsEndpointConfig: {allowExternalTraffic: true, endpoint: gke-old.us-central1-a.gke.goog}}}`,
			want: `{controlPlaneEndpointsConfig.dnsEndpointConfig: {allowExternalTraffic: true},
				controlPlaneEndpointsConfig.ipEndpointsConfig.enabled: true, controlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint: true}`,
		},
		"SubnetworkThatGKEMade": {
			reason: "GKE shows the subnetwork that it made from the range, and refuses the pair.",
			spec:   `{privateClusterConfig: {masterIpv4CidrBlock: 172.16.0.0/28, privateEndpointSubnetwork: gke-old-19a48fea-pe-subnet}}`,
			want:   `{privateClusterConfig.masterIpv4CidrBlock: 172.16.0.0/28, controlPlaneEndpointsConfig.ipEndpointsConfig.privateEndpointSubnetwork: null}`,
		},
		"WhatAutopilotDecides": {
			spec: `{enableAutopilot: true, dnsConfig: {clusterDns: PLATFORM_DEFAULT}, clusterAutoscaling: {autoProvisioningDefaults: {diskSize: 100, serviceAccount: a@example.com}}}`,
			want: `{networkConfig.dnsConfig.clusterDns: null, autoscaling.autoprovisioningNodePoolDefaults: {serviceAccount: a@example.com}}`,
		},
		"LimitsWithoutProvisioning": {
			reason: "GKE refuses limits while auto-provisioning is off.",
			spec:   `{clusterAutoscaling: {enabled: false, resourceLimits: [{resourceType: cpu, maximum: 10}]}}`,
			want:   `{autoscaling.resourceLimits: null}`,
		},
		"AutopilotWithANodeAccount": {
			reason: "Autopilot ignores nodeConfig, and would fall back on the project's default account.",
			spec:   `{enableAutopilot: true, nodeConfig: {serviceAccount: a@example.com}}`,
			want:   `{autoscaling.autoprovisioningNodePoolDefaults: {serviceAccount: a@example.com}}`,
		},
		"Links": {
			reason: "References resolve to links, and GKE takes paths.",
			spec: `{network: "https://www.googleapis.com/compute/v1/projects/host/global/networks/shared",
				subnetwork: "https://www.googleapis.com/compute/v1/projects/host/regions/us-central1/subnetworks/nodes"}`,
			want: `{network: projects/host/global/networks/shared, subnetwork: projects/host/regions/us-central1/subnetworks/nodes}`,
		},
		"AdditionalRanges": {
			reason: "GKE takes these only for a running cluster, and subnetworks only by path.",
			spec:   `{ipAllocationPolicy: {additionalPodRangesConfig: {podRangeNames: [more]}, additionalIpRangesConfig: [{subnetwork: second}]}}`,
			want:   `{ipAllocationPolicy: {useIpAliases: true}}`,
			then:   clusterPut + "additionalPodRangesConfig; " + clusterPut + "desiredAdditionalIpRangesConfig",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := rows.NewWorld(t).Resource(t, fields.Cluster(), "c").Converge(t, rows.Parse(t, tc.spec))
			wantAtPaths(t, tc.reason, out.Requests[0].Body.Object("cluster"), tc.want)
			if got := rows.Describe(out.Requests[1:]); got != tc.then && (tc.then != "" || got != rows.None) {
				t.Errorf("creation was followed by %q, want %q", got, tc.then)
			}
		})
	}
}

const (
	dailyWindow   = `dailyMaintenanceWindow: {startTime: "03:00"}`
	weekendWindow = `recurringWindow: {startTime: "2027-01-02T02:00:00Z", endTime: "2027-01-02T14:00:00Z", recurrence: "FREQ=WEEKLY;BYDAY=SA,SU"}`
	policyOn      = `{networkPolicy: {enabled: true, provider: CALICO}, addonsConfig: {networkPolicyConfig: {disabled: false}}}`
	policyOff     = `{networkPolicy: {enabled: false, provider: CALICO}, addonsConfig: {networkPolicyConfig: {disabled: true}}}`
	privateOnly   = `privateClusterConfig: {enablePrivateNodes: true, enablePrivateEndpoint: true}`
)

// clusterEdits are edits that one row's samples cannot show. inGKE is changed
// behind the provider's back before the edit, sent is checked in the last request
// and live in GKE.
var clusterEdits = map[string]struct{ reason, from, inGKE, to, calls, sent, live string }{
	"SeveralSettings": {
		reason: "GKE takes one change per request, and those that recreate nodes go last.",
		from:   `{}`,
		to:     `{enableIntranodeVisibility: true, costManagementConfig: {enabled: true}, resourceLabels: {a: b}}`,
		calls: "clusters.setResourceLabels labelFingerprint resourceLabels; " +
			clusterPut + "desiredCostManagementConfig; " + clusterPut + "desiredIntraNodeVisibilityConfig",
	},
	"ControlPlaneThenNodes": {
		reason: "Nodes may never lead the control plane.",
		from:   `{minMasterVersion: "1.32", nodeVersion: "1.32"}`,
		to:     `{minMasterVersion: "1.33", nodeVersion: "1.33"}`,
		calls:  clusterPut + "desiredMasterVersion; nodePools.update nodeVersion",
		live:   `{currentMasterVersion: 1.33.5-gke.1200, currentNodeVersion: 1.33.5-gke.1200}`,
	},
	"LowerMinimum": {
		reason: "minMasterVersion is a floor.",
		from:   `{minMasterVersion: "1.33"}`, to: `{minMasterVersion: "1.32"}`, calls: rows.None,
	},
	"NetworkPolicyOn": {
		reason: "GKE refuses enforcement while the add-on is off.",
		from:   policyOff, to: policyOn,
		calls: clusterPut + "desiredAddonsConfig; clusters.setNetworkPolicy networkPolicy",
	},
	"NetworkPolicyOff": {
		reason: "The add-on is needed until the nodes stop enforcing.",
		from:   policyOn, to: policyOff,
		calls: "clusters.setNetworkPolicy networkPolicy; " + clusterPut + "desiredAddonsConfig",
	},
	"OtherLabels": {
		reason: "The call replaces all labels, so Google's and other people's are sent back.",
		from:   `{resourceLabels: {team: a, old: x}}`,
		inGKE:  `{resourceLabels: {goog-composer-env: e, owner: ops}}`,
		to:     `{resourceLabels: {team: b, goog-terraform-provisioned: "true"}}`,
		calls:  "clusters.setResourceLabels labelFingerprint resourceLabels",
		live:   `{resourceLabels: {team: b, goog-composer-env: e, owner: ops}}`,
	},
	"OtherKindOfWindow": {
		reason: "GKE holds one window, even if someone else set the old one.",
		from:   `{}`,
		inGKE:  `{maintenancePolicy: {window: {` + dailyWindow + `}}}`,
		to:     `{maintenancePolicy: {` + weekendWindow + `}}`,
		calls:  "clusters.setMaintenancePolicy maintenancePolicy",
		sent:   `{maintenancePolicy.window.dailyMaintenanceWindow: null}`,
	},
	"MaintenanceTurnedOff": {
		reason: "A freeze that someone else set outlives our window.",
		from:   `{maintenancePolicy: {` + weekendWindow + `, maintenanceExclusion: [{exclusionName: ours, startTime: "2027-03-01T00:00:00Z", endTime: "2027-03-02T00:00:00Z"}]}}`,
		inGKE: `{maintenancePolicy: {window: {maintenanceExclusions: {theirs: {startTime: "2027-04-01T00:00:00Z", endTime: "2027-09-01T00:00:00Z",
			maintenanceExclusionOptions: {scope: NO_MINOR_UPGRADES, endTimeBehavior: UNTIL_END_OF_SUPPORT}}}}}}`,
		to:    `{maintenancePolicy: {recurringWindow: {enabled: false}, maintenanceExclusion: [{exclusionName: ours, enabled: false}]}}`,
		calls: "clusters.setMaintenancePolicy maintenancePolicy",
		sent: `{maintenancePolicy.window: {maintenanceExclusions: {theirs: {startTime: "2027-04-01T00:00:00Z",
			maintenanceExclusionOptions: {scope: NO_MINOR_UPGRADES, endTimeBehavior: UNTIL_END_OF_SUPPORT}}}}}`,
	},
	"WindowRespelt": {
		reason: "GKE answers in UTC, and with FREQ=DAILY for every day of the week.",
		from:   `{maintenancePolicy: {recurringWindow: {startTime: "2027-01-02T02:00:00Z", endTime: "2027-01-02T14:00:00Z", recurrence: FREQ=DAILY}}}`,
		to: `{maintenancePolicy: {recurringWindow: {startTime: "2027-01-02T03:00:00+01:00", endTime: "2027-01-02T09:00:00-05:00",
			recurrence: "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU"}}}`,
		calls: rows.None,
	},
	"HourRespelt": {
		from: `{maintenancePolicy: {` + dailyWindow + `}}`, to: `{maintenancePolicy: {dailyMaintenanceWindow: {startTime: "3:00"}}}`, calls: rows.None,
	},
	"PodRangeSwapped": {
		reason: "GKE takes what to add and what to remove.",
		from:   `{ipAllocationPolicy: {additionalPodRangesConfig: {podRangeNames: [a, b]}}}`,
		to:     `{ipAllocationPolicy: {additionalPodRangesConfig: {podRangeNames: [b, c]}}}`,
		calls:  clusterPut + "additionalPodRangesConfig update.removedAdditionalPodRangesConfig",
		sent:   `{update.additionalPodRangesConfig: {podRangeNames: [c]}, update.removedAdditionalPodRangesConfig: {podRangeNames: [a]}}`,
	},
	"SubnetworkByName": {
		from: `{}`, to: `{ipAllocationPolicy: {additionalIpRangesConfig: [{subnetwork: second}]}}`,
		calls: clusterPut + "desiredAdditionalIpRangesConfig",
		live:  `{ipAllocationPolicy.additionalIpRangesConfigs: [{subnetwork: projects/example-project/regions/us-central1/subnetworks/second}]}`,
	},
	"AnotherBetaAPI": {
		reason: "GKE refuses to enable an API twice.",
		from:   `{enableK8SBetaApis: {enabledApis: [a/v1beta1/x]}}`,
		to:     `{enableK8SBetaApis: {enabledApis: [a/v1beta1/x, a/v1beta1/z]}}`,
		calls:  clusterPut + "desiredK8sBetaApis",
		sent:   `{update.desiredK8sBetaApis.enabledApis: [a/v1beta1/z]}`,
	},
	"PrivateStaysPrivate": {
		reason: "GKE may omit a false flag, and an edit beside it must not open the public endpoint.",
		from:   `{` + privateOnly + `, masterAuthorizedNetworksConfig: {}}`,
		to:     `{masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}}`,
		calls:  clusterPut + "desiredControlPlaneEndpointsConfig",
		sent: `{update.desiredControlPlaneEndpointsConfig.ipEndpointsConfig.enablePublicEndpoint: false,
			update.desiredControlPlaneEndpointsConfig.ipEndpointsConfig.privateEndpoint: null,
			update.desiredControlPlaneEndpointsConfig.dnsEndpointConfig.endpoint: null}`,
	},
	"AuthorizedNetworksTurnedOff": {
		reason: "Clearing only the ranges would lock everyone out.",
		from:   `{masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}}`, to: `{masterAuthorizedNetworksConfig: {enabled: false}}`,
		calls: clusterPut + "desiredControlPlaneEndpointsConfig",
		sent:  `{update.desiredControlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig: {enabled: false}}`,
	},
	"IPEndpointsOff": {
		reason: "The settings of IP endpoints may stay in the spec.",
		from:   `{` + privateOnly + `, masterAuthorizedNetworksConfig: {}}`,
		to:     `{` + privateOnly + `, masterAuthorizedNetworksConfig: {}, controlPlaneEndpointsConfig: {ipEndpointsConfig: {enabled: false}}}`,
		calls:  clusterPut + "desiredControlPlaneEndpointsConfig",
		sent:   `{update.desiredControlPlaneEndpointsConfig.ipEndpointsConfig: {enabled: false}}`,
	},
	"IPEndpointsBackOnPrivately": {
		reason: "The endpoints must not be public for even one operation.",
		from:   `{` + privateOnly + `, masterAuthorizedNetworksConfig: {}, controlPlaneEndpointsConfig: {ipEndpointsConfig: {enabled: false}}}`,
		to:     `{` + privateOnly + `, masterAuthorizedNetworksConfig: {}, controlPlaneEndpointsConfig: {ipEndpointsConfig: {enabled: true}}}`,
		calls:  clusterPut + "desiredControlPlaneEndpointsConfig",
		sent: `{update.desiredControlPlaneEndpointsConfig.ipEndpointsConfig:
			{enabled: true, enablePublicEndpoint: false, authorizedNetworksConfig: {enabled: true}}}`,
	},
	"LogsOff": {
		from: `{loggingConfig: {enableComponents: [SYSTEM_COMPONENTS]}}`, to: `{loggingConfig: {enableComponents: []}}`,
		calls: clusterPut + "desiredLoggingConfig", live: `{loggingService: none}`,
	},
	"PrometheusOff": {
		reason: "Turning one thing off must not stop the other metrics.",
		from:   `{}`, inGKE: `{monitoringConfig: {componentConfig: {enableComponents: [SYSTEM_COMPONENTS, POD]}}}`,
		to:    `{monitoringConfig: {managedPrometheus: {enabled: false}}}`,
		calls: clusterPut + "desiredMonitoringConfig",
		sent:  `{update.desiredMonitoringConfig.componentConfig.enableComponents: [SYSTEM_COMPONENTS, POD]}`,
	},
	"BinaryAuthorizationByMode": {
		reason: "GKE takes the flag or the mode, never both.",
		from:   `{binaryAuthorization: {enabled: true}}`, to: `{binaryAuthorization: {evaluationMode: PROJECT_SINGLETON_POLICY_ENFORCE}}`,
		calls: clusterPut + "desiredBinaryAuthorization",
		sent:  `{update.desiredBinaryAuthorization: {evaluationMode: PROJECT_SINGLETON_POLICY_ENFORCE}}`,
	},
	"UsageExportRemoved": {
		from: `{resourceUsageExportConfig: {bigqueryDestination: {datasetId: usage}}}`, to: `{}`,
		calls: clusterPut + "desiredResourceUsageExportConfig", sent: `{update.desiredResourceUsageExportConfig: {}}`,
	},
	"EncryptionRenamed": {
		reason: "GKE picks between its two encrypted states.",
		from:   `{databaseEncryption: {state: ENCRYPTED, keyName: k}}`,
		inGKE:  `{databaseEncryption: {state: ALL_OBJECTS_ENCRYPTION_ENABLED}}`,
		to:     `{databaseEncryption: {state: ENCRYPTED, keyName: k}}`, calls: rows.None,
	},
	"ScopeThatGKEAdds": {
		from: `{}`,
		inGKE: `{autoscaling: {autoprovisioningNodePoolDefaults: {oauthScopes:
			["https://www.googleapis.com/auth/monitoring.write", "https://www.googleapis.com/auth/pubsub"]}}}`,
		to: `{clusterAutoscaling: {autoProvisioningDefaults: {oauthScopes: [pubsub]}}}`, calls: rows.None,
	},
	"ProvisioningOffWithoutItsLimits": {
		reason: "GKE refuses limits while auto-provisioning is off, so the live ones must not come along.",
		from:   `{` + provisioning + `}`, to: `{clusterAutoscaling: {enabled: false}}`,
		calls: clusterPut + "desiredClusterAutoscaling", sent: `{update.desiredClusterAutoscaling.resourceLimits: null}`,
	},
	"ProvisioningOffBesideNewLimits": {
		from: `{` + provisioning + `}`, to: `{clusterAutoscaling: {enabled: false, resourceLimits: [{resourceType: cpu, maximum: 99}]}}`,
		calls: clusterPut + "desiredClusterAutoscaling", sent: `{update.desiredClusterAutoscaling.resourceLimits: null}`,
	},
	"OwnZoneListed": {
		from: `{nodeLocations: [us-central1-b]}`, to: `{nodeLocations: [us-central1-b, us-central1-a]}`, calls: rows.None,
	},
	"ZonesSwapped": {
		reason: "GKE will not add and remove zones in one request, and adding comes first.",
		from:   `{nodeLocations: [us-central1-b]}`, to: `{nodeLocations: [us-central1-c]}`,
		calls: clusterPut + "desiredLocations; " + clusterPut + "desiredLocations", live: `{locations: [us-central1-a, us-central1-c]}`,
	},
	"WindowAtMidnight": {
		reason: "GKE omits every zero of the time, and holds one kind of window.",
		from:   `{maintenancePolicy: {` + weekendWindow + `}}`,
		to:     `{maintenancePolicy: {recurringMaintenanceWindow: {windowStartTime: {}, windowDuration: 4h, recurrence: FREQ=DAILY}}}`,
		calls:  "clusters.setMaintenancePolicy maintenancePolicy",
		live:   `{maintenancePolicy.window: {recurringMaintenanceWindow: {windowStartTime: {}, windowDuration: 14400s, recurrence: FREQ=DAILY}}}`,
	},
	"UpgradeThatSoaks": {
		from: `{minMasterVersion: "1.32"}`, to: `{minMasterVersion: "1.33", rollbackSafeUpgrade: {controlPlaneSoakDuration: 6h}}`,
		calls: clusterPut + "desiredMasterVersion update.desiredRollbackSafeUpgrade",
		sent:  `{update.desiredRollbackSafeUpgrade.controlPlaneSoakDuration: 21600s}`, live: `{currentEmulatedVersion: "1.32"}`,
	},
	"PatchDoesNotSoak": {
		from: `{minMasterVersion: 1.33.1-gke.1100}`, to: `{minMasterVersion: 1.33.5-gke.1200, rollbackSafeUpgrade: {controlPlaneSoakDuration: 6h}}`,
		calls: clusterPut + "desiredMasterVersion",
	},
	"SoakEnded": {
		from: `{minMasterVersion: "1.33"}`, inGKE: `{currentEmulatedVersion: "1.32"}`, to: `{desiredEmulatedVersion: "1.33"}`,
		calls: clusterPut + "desiredEmulatedVersion", live: `{currentEmulatedVersion: null}`,
	},
	"ComputeClassOnAutopilot": {
		reason: "GKE refuses to be sent Autopilot's own defaults.",
		from:   `{enableAutopilot: true}`, to: `{enableAutopilot: true, clusterAutoscaling: {defaultComputeClassEnabled: true}}`,
		calls: clusterPut + "desiredClusterAutoscaling",
		sent:  `{update.desiredClusterAutoscaling: {enableNodeAutoprovisioning: true, defaultComputeClassConfig: {enabled: true}}}`,
	},
	"AccountOnAutopilot": {
		from: `{enableAutopilot: true}`, to: `{enableAutopilot: true, clusterAutoscaling: {autoProvisioningDefaults: {serviceAccount: a@example.com}}}`,
		calls: clusterPut + "desiredClusterAutoscaling",
		live:  `{autoscaling.autoprovisioningNodePoolDefaults.serviceAccount: a@example.com}`,
	},
	"ComponentsThatGKEStillLists": {
		reason: "A spec copied from such a cluster has both, and needs no request.",
		from:   `{monitoringService: none}`, inGKE: `{monitoringConfig: {componentConfig: {enableComponents: [APISERVER]}}}`,
		to: `{monitoringService: none, monitoringConfig: {enableComponents: [APISERVER]}}`, calls: rows.None,
	},
	"BackToOneZone": {
		from: `{nodeLocations: [us-central1-b]}`, to: `{nodeLocations: [us-central1-a]}`,
		calls: clusterPut + "desiredLocations", live: `{locations: [us-central1-a]}`,
	},
}

func TestClusterEdits(t *testing.T) {
	for name, tc := range clusterEdits {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := rows.NewWorld(t)
			r := world.Resource(t, fields.Cluster(), "c")
			r.Converge(t, rows.Parse(t, tc.from))
			if err := world.Sim.Patch(r.Ref, rows.Parse(t, tc.inGKE)); err != nil {
				t.Fatal(err)
			}
			out := r.Converge(t, rows.Parse(t, tc.to))
			if got := rows.Describe(out.Requests); got != tc.calls {
				t.Fatalf("%s\nthe edit caused %q, want %q", tc.reason, got, tc.calls)
			}
			wantAtPaths(t, "sent", lastBody(out.Requests), tc.sent)
			wantAtPaths(t, "in GKE", r.Live(), tc.live)
		})
	}
}

func lastBody(requests []gke.Request) fields.Doc {
	if len(requests) == 0 {
		return nil
	}
	return requests[len(requests)-1].Body
}

func TestBadClusterSpecsNameTheField(t *testing.T) {
	cases := map[string]string{
		"minMasterVersion":                      `{minMasterVersion: v1.34}`,
		"resourceLabels":                        `{resourceLabels: {Team: a}}`,
		"dailyMaintenanceWindow.startTime":      `{maintenancePolicy: {dailyMaintenanceWindow: {startTime: 3am}}}`,
		"recurringWindow.startTime must be set": `{maintenancePolicy: {recurringWindow: {recurrence: FREQ=DAILY}}}`,
		"recurringWindow.endTime": `{maintenancePolicy: {recurringWindow:
			{startTime: "2027-01-02T02:00:00Z", endTime: tomorrow, recurrence: FREQ=DAILY}}}`,
		"maintenancePolicy: set":                        `{maintenancePolicy: {` + dailyWindow + `, ` + weekendWindow + `}}`,
		"maintenancePolicy.maintenanceExclusion: every": `{maintenancePolicy: {maintenanceExclusion: [{startTime: "2027-03-01T00:00:00Z"}]}}`,
		"maintenancePolicy.maintenanceExclusion: set": `{maintenancePolicy: {maintenanceExclusion:
			[{exclusionName: a, endTime: "2027-03-01T00:00:00Z", exclusionOptions: {endTimeBehavior: UNTIL_END_OF_SUPPORT}}]}}`,
		"monitoringService none turns monitoring off": `{monitoringService: NONE, monitoringConfig: {enableComponents: [SYSTEM_COMPONENTS]}}`,
		"loggingService none turns logging off":       `{loggingService: none, loggingConfig: {enableComponents: [SYSTEM_COMPONENTS]}}`,
		"loggingService turns logging on":             `{loggingService: logging.googleapis.com/kubernetes, loggingConfig: {}}`,
		"this or masterIpv4CidrBlock":                 `{privateClusterConfig: {masterIpv4CidrBlock: 172.16.0.0/28, privateEndpointSubnetwork: mine}}`,
		"windowStartTime must be a time of day": `{maintenancePolicy: {recurringMaintenanceWindow:
			{windowStartTime: {hours: 24}, windowDuration: 4h, recurrence: FREQ=DAILY}}}`,
		"delayUntil must have": `{maintenancePolicy: {recurringMaintenanceWindow:
			{windowStartTime: {}, windowDuration: 4h, recurrence: FREQ=DAILY, delayUntil: {year: 2027, month: 2, day: 30}}}}`,
		"controlPlaneSoakDuration":                                  `{minMasterVersion: "1.34", rollbackSafeUpgrade: {controlPlaneSoakDuration: soon}}`,
		"must be from 6h0m0s to 168h0m0s, not 5h":                   `{minMasterVersion: "1.34", rollbackSafeUpgrade: {controlPlaneSoakDuration: 5h}}`,
		"must be from 6h0m0s to 168h0m0s, not 169h":                 `{minMasterVersion: "1.34", rollbackSafeUpgrade: {controlPlaneSoakDuration: 169h}}`,
		"databaseEncryption: set state":                             `{databaseEncryption: {keyName: k}}`,
		"autopilotPrivilegedAdmission":                              `{autopilotPrivilegedAdmission: [bucket/lists]}`,
		"workloadIdentityConfig: enabled: true does not say enough": `{workloadIdentityConfig: {enabled: true}}`,
		"releaseChannel.channel":                                    `{releaseChannel: {channel: WEEKLY}}`,
	}
	for says, spec := range cases {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			r := rows.NewWorld(t).Resource(t, fields.Cluster(), "c")
			for _, when := range []string{"at creation", "as an edit"} {
				out := r.Apply(t, rows.Parse(t, spec))
				if len(out.Requests) > 0 || !strings.Contains(out.Problem, says) {
					t.Errorf("%s: got %q after the calls %s", when, out.Problem, rows.Describe(out.Requests))
				}
				r.Converge(t, fields.Doc{})
			}
		})
	}
}

func TestClusterDifferencesThatAreNotes(t *testing.T) {
	const ranged = `{privateClusterConfig: {masterIpv4CidrBlock: 172.16.0.0/28}}`
	for says, tc := range map[string]struct{ from, inGKE, to string }{
		"masterIpv4CidrBlock counts only at creation":                            {ranged, `{privateClusterConfig: {masterIpv4CidrBlock: null}}`, ranged},
		"dnsConfig.clusterDns has no effect":                                     {from: `{enableAutopilot: true}`, to: `{enableAutopilot: true, dnsConfig: {clusterDns: PLATFORM_DEFAULT}}`},
		"resourceLimits has no effect unless clusterAutoscaling.enabled is true": {to: `{clusterAutoscaling: {resourceLimits: [{resourceType: cpu, maximum: 10}]}}`},
		"to turn it on, use gcloud beta":                                         {to: `{scheduleUpgradeConfig: {enabled: true}}`},
		"diskType has no effect": {
			from: `{enableAutopilot: true}`, to: `{enableAutopilot: true, clusterAutoscaling: {autoProvisioningDefaults: {diskSize: 100, diskType: pd-standard}}}`,
		},
		"runs nodes as default; set clusterAutoscaling.autoProvisioningDefaults.serviceAccount": {
			from: `{enableAutopilot: true}`, to: `{enableAutopilot: true, nodeConfig: {serviceAccount: a@example.com}}`,
		},
	} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			world := rows.NewWorld(t)
			r := world.Resource(t, fields.Cluster(), "c")
			r.Converge(t, rows.Parse(t, tc.from))
			if err := world.Sim.Patch(r.Ref, rows.Parse(t, tc.inGKE)); err != nil {
				t.Fatal(err)
			}
			if out := r.Converge(t, rows.Parse(t, tc.to)); len(out.Requests) > 0 || !strings.Contains(out.Drifted, says) {
				t.Errorf("got %q after the calls %s", out.Drifted, rows.Describe(out.Requests))
			}
		})
	}
}

func TestClusterSettingsRollBySurge(t *testing.T) {
	for _, path := range []string{"enableShieldedNodes", "networkPolicy.enabled", "nodePoolDefaults.nodeConfigDefaults.gcfsConfig.enabled"} {
		if fields.Cluster().Row(path).Call.FollowsStrategy {
			t.Errorf("%s would be weighed as blue-green, which GKE does not use for it", path)
		}
	}
}
