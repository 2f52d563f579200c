package fields

import (
	"fmt"
	"slices"
	"strings"
)

func clusterTelemetryRows() []*Field {
	// GKE refuses a request that names one service without the other.
	services := clusterUpdate("telemetryServices",
		Send{From: "loggingService", To: "desiredLoggingService", Always: true},
		Send{From: "monitoringService", To: "desiredMonitoringService", Always: true})
	service := func(kind, doc string) *Field {
		host := kind + ".googleapis.com"
		values := []string{host + "/kubernetes", host, "none"}
		return &Field{
			Name: kind + "Service", Type: String, Effect: InPlace, Call: services, Doc: doc,
			Enum: values, ToAPI: spelledAs(values), Conflict: serviceAgainstComponents(kind),
		}
	}
	logs := componentsRow("logging", "The components whose logs are collected; a loggingConfig without any turns logging off.",
		"SYSTEM_COMPONENTS", "WORKLOADS", "APISERVER", "SCHEDULER", "CONTROLLER_MANAGER", "KCP_SSHD", "KCP_CONNECTION", "KCP_HPA", "KCP_VPA")
	logs.Implied = []any{}
	logs.withCaveats(rebuildForLogs(func(wanted, live any, _ Sides) bool {
		return !slices.Equal(controlPlaneLogs(wanted), controlPlaneLogs(live))
	}))
	return []*Field{
		// A change of service resets the components, so it goes first.
		service("logging", "Where logs go, which loggingConfig says in more detail.").
			withCaveats(rebuildForLogs(func(_, _ any, s Sides) bool {
				return len(controlPlaneLogs(s.Live.Get("loggingConfig.componentConfig.enableComponents"))) > 0
			})),
		service("monitoring", "Where metrics go, which monitoringConfig says in more detail."),
		clusterSetting("loggingConfig", "desiredLoggingConfig", &Field{
			Name: "loggingConfig", Type: Block, Doc: "What is sent to Cloud Logging.",
			Fields: []*Field{logs},
		}),
		monitoringRow(),
		clusterSetting("costManagementConfig", "desiredCostManagementConfig",
			featureBlock("costManagementConfig", "The breakdown of costs by namespace and label in Cloud Billing.")),
		clusterSetting("managedOpentelemetryConfig", "desiredManagedOpentelemetryConfig", &Field{
			Name: "managedOpentelemetryConfig", Type: Block, Doc: "An OpenTelemetry collector that Google runs in the cluster.",
			Fields: []*Field{whenOmitted("NONE", enumRow("scope", "Which of its parts are installed.", "SCOPE_UNSPECIFIED", "NONE", "COLLECTION_AND_INSTRUMENTATION_COMPONENTS"))},
		}),
		clusterSetting("managedMachineLearningDiagnosticsConfig", "desiredManagedMachineLearningDiagnosticsConfig",
			featureBlock("managedMachineLearningDiagnosticsConfig", "Google's profiling and diagnosis of machine learning workloads.")),
		notificationRow(),
		usageExportRow(),
	}
}

func rebuildForLogs(applies func(wanted, live any, s Sides) bool) Caveat {
	return Caveat{
		Kind: RebuildsControlPlane, Applies: applies,
		Doc: "To start or stop collecting the control plane's own logs, GKE rebuilds it at once, which takes a zonal one down for minutes.",
	}
}

// controlPlaneLogs returns, in one spelling, those of the components that run on the control plane.
func controlPlaneLogs(components any) []string {
	return slices.DeleteFunc(AsStrings(asSetInAnyCase.Canonical(components)), func(component string) bool {
		return component == "SYSTEM_COMPONENTS" || component == "WORKLOADS"
	})
}

func componentsRow(kind, doc string, components ...string) *Field {
	return &Field{
		Name: "enableComponents", Type: Strings, API: "componentConfig.enableComponents", Doc: doc,
		Enum: components, Compare: asSetInAnyCase, Conflict: serviceAgainstComponents(kind),
	}
}

// serviceAgainstComponents refuses a pair of which each would undo the other for
// ever, as GKE works out either from the other.
func serviceAgainstComponents(kind string) func(Doc) error {
	service, components := kind+"Service", kind+"Config.enableComponents"
	return func(spec Doc) error {
		switch off, listed := strings.EqualFold(spec.Text(service), "none"), len(spec.Items(components)) > 0; {
		case spec[service] == nil || spec.Get(components) == nil || off != listed:
			return nil
		case off:
			return fmt.Errorf("%s none turns %s off, and %s turns it on; remove one of them", service, kind, components)
		}
		return fmt.Errorf("%s turns %s on, and an empty %s turns it off; list components, or remove one of them", service, kind, components)
	}
}

func monitoringRow() *Field {
	// relayMode is the older spelling of enableRelay, and GKE refuses the pair.
	dropRelayMode := func(body, _, _ Doc) {
		if config := body.Object("update.desiredMonitoringConfig.advancedDatapathObservabilityConfig"); config["enableRelay"] != nil {
			config.Delete("relayMode")
		}
	}
	return finishing(dropRelayMode, clusterSetting("monitoringConfig", "desiredMonitoringConfig", &Field{
		Name: "monitoringConfig", Type: Block, Doc: "What is sent to Cloud Monitoring.",
		Fields: []*Field{
			componentsRow("monitoring", "The components whose metrics are collected.",
				"SYSTEM_COMPONENTS", "APISERVER", "SCHEDULER", "CONTROLLER_MANAGER", "STORAGE", "HPA", "POD",
				"DAEMONSET", "DEPLOYMENT", "STATEFULSET", "CADVISOR", "KUBELET", "DCGM", "JOBSET"),
			{
				Name: "managedPrometheus", Type: Block, API: "managedPrometheusConfig", Doc: "Google's managed collection of Prometheus metrics.",
				Fields: []*Field{
					{Name: "enabled", Type: Bool, Sibling: true, Doc: "Whether it is on."},
					{
						Name: "autoMonitoringConfig", Type: Block, Doc: "The scraping of well-known applications without being told to.",
						Fields: []*Field{enumRow("scope", "Which applications are scraped.", "SCOPE_UNSPECIFIED", "ALL", "NONE")},
					},
				},
			},
			{
				Name: "advancedDatapathObservabilityConfig", Type: Block, Doc: "Insight into Dataplane V2 traffic.",
				Fields: []*Field{
					{Name: "enableMetrics", Type: Bool, Doc: "Exposes flow metrics on each node."},
					{Name: "enableRelay", Type: Bool, Doc: "Runs the relay that serves flows from all nodes."},
				},
			},
		},
	}))
}

func notificationRow() *Field {
	return clusterSetting("notificationConfig", "desiredNotificationConfig", &Field{
		Name: "notificationConfig", Type: Block, Removal: Clear, Doc: "Where GKE announces upgrades and security bulletins.",
		Fields: []*Field{featureBlock("pubsub", "Announcements by Pub/Sub.",
			&Field{Name: "topic", Type: String, Doc: "The topic, as projects/PROJECT/topics/NAME."},
			&Field{
				Name: "filter", Type: Block, Doc: "Limits what is announced.",
				Fields: []*Field{{
					Name: "eventType", Type: Strings, Compare: asSetInAnyCase, Doc: "The kinds of event to announce.",
					Enum: []string{"UPGRADE_AVAILABLE_EVENT", "UPGRADE_EVENT", "SECURITY_BULLETIN_EVENT", "UPGRADE_INFO_EVENT"},
				}},
			})},
	})
}

func usageExportRow() *Field {
	const desired = "desiredResourceUsageExportConfig"
	// Only an empty object turns the export off.
	offWithoutDataset := func(body, _, _ Doc) {
		if body.Text("update."+desired+".bigqueryDestination.datasetId") == "" {
			body.Set("update."+desired, Doc{})
		}
	}
	return finishing(offWithoutDataset, clusterSetting("resourceUsageExportConfig", desired, &Field{
		Name: "resourceUsageExportConfig", Type: Block, Removal: Clear, Doc: "The export of resource usage to BigQuery.",
		Fields: []*Field{
			{
				Name: "bigqueryDestination", Type: Block, Doc: "Where it goes.",
				Fields: []*Field{{Name: "datasetId", Type: String, Doc: "The BigQuery dataset."}},
			},
			{Name: "enableNetworkEgressMetering", Type: Bool, Doc: "Also measures outgoing network traffic."},
			{
				Name: "enableResourceConsumptionMetering", Type: Bool, API: "consumptionMeteringConfig.enabled", Sibling: true, Removal: Release,
				Doc: "Also exports what pods use, and not only what they request.",
			},
		},
	}))
}
