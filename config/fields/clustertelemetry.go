package fields

func clusterTelemetryRows() []*Field {
	// GKE refuses a request that names one service without the other.
	services := clusterUpdate("telemetryServices",
		Send{From: "loggingService", To: "desiredLoggingService", Always: true},
		Send{From: "monitoringService", To: "desiredMonitoringService", Always: true})
	service := func(name, host, doc string) *Field {
		values := []string{host + "/kubernetes", host, "none"}
		return &Field{Name: name, Type: String, Effect: InPlace, Call: services, Doc: doc, Enum: values, ToAPI: spelledAs(values)}
	}
	logs := componentsRow("The components whose logs are collected; a loggingConfig without any turns logging off.",
		"SYSTEM_COMPONENTS", "WORKLOADS", "APISERVER", "SCHEDULER", "CONTROLLER_MANAGER", "KCP_SSHD", "KCP_CONNECTION", "KCP_HPA", "KCP_VPA")
	logs.Implied = []any{}
	return []*Field{
		// A change of service resets the components, so it goes first.
		service("loggingService", "logging.googleapis.com", "Where logs go, which loggingConfig says in more detail."),
		service("monitoringService", "monitoring.googleapis.com", "Where metrics go, which monitoringConfig says in more detail."),
		clusterSetting("loggingConfig", "desiredLoggingConfig", &Field{
			Name: "loggingConfig", Type: Block, Doc: "What is sent to Cloud Logging.",
			Fields: []*Field{logs},
		}),
		monitoringRow(),
		clusterSetting("costManagementConfig", "desiredCostManagementConfig",
			featureBlock("costManagementConfig", "The breakdown of costs by namespace and label in Cloud Billing.")),
		notificationRow(),
		usageExportRow(),
	}
}

func componentsRow(doc string, components ...string) *Field {
	return &Field{Name: "enableComponents", Type: Strings, API: "componentConfig.enableComponents", Enum: components, Compare: asSetInAnyCase, Doc: doc}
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
			componentsRow("The components whose metrics are collected.",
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
