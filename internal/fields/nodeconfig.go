package fields

import "slices"

func nodeConfigRow() *Field {
	return &Field{
		Name: "nodeConfig", Type: Block, API: "config", Check: checkDiskCopies, Doc: "The machine, image and settings of each node.",
		Fields: slices.Concat(
			nodeLabelRows(), machineRows(), bootDiskRows(), imageRows(), nodeFeatureRows(),
			[]*Field{kubeletConfigRow(), linuxNodeConfigRow(), guestAcceleratorRow()},
			localDiskRows(), nodeIdentityRows(), nodePlacementRows(),
		),
	}
}

// configUpdate is the call for a part of config that has the same name in the update request.
func configUpdate(name string) *Call { return poolUpdate(name, "config."+name, name) }

// byStrategy marks a call as one that follows the pool's upgrade strategy.
func byStrategy(call *Call) *Call {
	call.FollowsStrategy = true
	return call
}

// rolled fills in a row that rolls nodes through call and is cleared on removal.
func rolled(reason Reason, call *Call, f *Field) *Field {
	f.Reason = reason
	if f.Removal == "" {
		f.Removal = Clear
	}
	return f.updatedBy(RollsNodes, call)
}

func nodeFeatureRows() []*Field {
	return []*Field{
		rolled(ReasonNodeConfig, configUpdate("gcfsConfig"), featureBlock("gcfsConfig", "Image streaming, which starts containers before their images are fully pulled.")),
		rolled(ReasonNetwork, configUpdate("gvnic"), featureBlock("gvnic", "Google's virtual network interface, in place of VirtIO.")),
		rolled(ReasonNetwork, configUpdate("fastSocket"), featureBlock("fastSocket", "NCCL Fast Socket, which speeds up traffic between GPUs and needs gvnic.")),
		finishing(dropConfidentialType, rolled(ReasonNodeConfig, configUpdate("confidentialNodes"), protection(&Field{
			Name: "confidentialNodes", Type: Block, Doc: "Runs the nodes as Confidential VMs, whose memory is encrypted.",
			Fields: []*Field{
				{Name: "enabled", Type: Bool, Doc: "Whether the nodes are Confidential VMs."},
				{
					Name: "confidentialInstanceType", Type: String, Ignore: isUnspecified,
					Enum: []string{"CONFIDENTIAL_INSTANCE_TYPE_UNSPECIFIED", "SEV", "SEV_SNP", "TDX"},
					Doc:  "The processor technology that protects the memory.",
				},
			},
		}))),
		rolled(ReasonNodeConfig, configUpdate("loggingConfig"), &Field{
			Name: "loggingVariant", Type: String, API: "loggingConfig.variantConfig.variant",
			Enum: []string{"DEFAULT", "MAX_THROUGHPUT"}, Absent: "DEFAULT", Removal: Reset, ResetTo: "DEFAULT",
			Doc: "Which logging agent runs on the nodes.",
		}),
		// Released: on a cluster with Workload Identity, GKE fills the mode in again.
		rolled(ReasonNodeConfig, configUpdate("workloadMetadataConfig"), &Field{
			Name: "workloadMetadataConfig", Type: Block, Removal: Release, Doc: "Which metadata server the pods see.",
			Fields: []*Field{{
				Name: "mode", Type: String, Enum: []string{"MODE_UNSPECIFIED", "GCE_METADATA", "GKE_METADATA"}, Ignore: isUnspecified,
				Doc: "GKE_METADATA gives pods their Workload Identity, and GCE_METADATA the identity of the node.",
			}},
		}),
		rolled(ReasonNodeConfig, configUpdate("windowsNodeConfig"), &Field{
			Name: "windowsNodeConfig", Type: Block, Doc: "Settings of Windows nodes.",
			Fields: []*Field{{
				Name: "osversion", Type: String, API: "osVersion", Ignore: isUnspecified,
				Enum: []string{"OS_VERSION_UNSPECIFIED", "OS_VERSION_LTSC2019", "OS_VERSION_LTSC2022"},
				Doc:  "The release of Windows Server.",
			}},
		}),
		rolled(ReasonNodeConfig, configUpdate("containerdConfig"), &Field{
			Name: "containerdConfig", Type: Block, Fields: containerdConfigRows(), Doc: "Settings of the container runtime.",
		}),
		rolled(ReasonNodeConfig, configUpdate("flexStart"), &Field{
			Name: "flexStart", Type: Bool, Doc: "Whether the nodes are flex-start VMs, which start when there is capacity and run for a limited time; such a pool needs autoscaling, and starts with no nodes.",
		}),
		// Released: the update request has no way to say "no limit".
		rolled(ReasonNodeConfig, configUpdate("maxRunDuration"), released(secondsRow("maxRunDuration", "How long a node runs before it is terminated."))),
		// Released: nor has it one to say "as the cluster's autoscaling profile does".
		secondsRow("consolidationDelay", "How long a node must be underused before the autoscaler may remove it.").
			updatedBy(InPlace, configUpdate("consolidationDelay")),
	}
}

// dropConfidentialType leaves the live type out of a request that turns the
// feature off, where it could count as asking for the feature again.
func dropConfidentialType(body, live, _ Doc) {
	const kind = "confidentialInstanceType"
	was, sent := live.Object("config.confidentialNodes"), body.Object("confidentialNodes")
	if was.Flag("enabled") && !sent.Flag("enabled") && sent[kind] == was[kind] {
		delete(sent, kind)
	}
}

func nodeIdentityRows() []*Field {
	return []*Field{
		{
			Name: "serviceAccount", Type: String, Effect: Replace, Compare: orOmitted("default"),
			Ref: &Reference{Group: "cloudplatform", Kind: "ServiceAccount", From: "status.atProvider.email"},
			Doc: "The email address of the service account that the nodes run as.",
		},
		{
			Name: "oauthScopes", Type: Strings, Effect: Replace, Compare: sameScopes, ToAPI: expandScopes,
			Doc: "The OAuth scopes of the nodes' service account, as URLs or short names such as cloud-platform.",
		},
		{
			Name: "metadata", Type: Map, Effect: Replace, Check: checkMetadata, Doc: "Compute Engine metadata of each node.",
			Sensitive: true, Public: Doc{"disable-legacy-endpoints": "true"},
		},
		{
			Name: "shieldedInstanceConfig", Type: Block, Effect: Replace, Doc: "Shielded VM protections of the nodes.",
			Fields: []*Field{
				{Name: "enableIntegrityMonitoring", Type: Bool, Sibling: true, Doc: "Whether each boot is measured against a known baseline."},
				{Name: "enableSecureBoot", Type: Bool, Doc: "Whether the nodes boot only signed software."},
			},
		},
		{
			Name: "sandboxConfig", Type: Block, Effect: Replace, Doc: "Isolates pods from the kernel of the node.",
			Fields: []*Field{
				presenceRow("asks for nodes without a sandbox"),
				{Name: "type", Type: String, Enum: []string{"UNSPECIFIED", "GVISOR", "MICROVM"}, Ignore: isUnspecified, Doc: "The kind of sandbox."},
			},
		},
	}
}

func nodePlacementRows() []*Field {
	return []*Field{
		immutableRow(offByDefault("spot", "Whether the nodes are Spot VMs, which cost less and can be taken back at any time.")),
		immutableRow(offByDefault("preemptible", "Whether the nodes are preemptible VMs, which last a day at most.")),
		{
			Name: "reservationAffinity", Type: Block, Effect: Replace, Doc: "Which Compute Engine reservations the nodes draw on.",
			Fields: []*Field{
				{
					Name: "consumeReservationType", Type: String, Ignore: isUnspecified,
					Enum: []string{"UNSPECIFIED", "NO_RESERVATION", "ANY_RESERVATION", "SPECIFIC_RESERVATION", "ANY_RESERVATION_THEN_FAIL"},
					Doc:  "Whether to use no reservation, any that fits, or a named one.",
				},
				{Name: "key", Type: String, Doc: "The label that selects a reservation, such as compute.googleapis.com/reservation-name."},
				{Name: "values", Type: Strings, Compare: sameResources, Doc: "The values of that label to accept."},
			},
		},
		{Name: "nodeGroup", Type: String, Effect: Replace, Compare: sameResource, Doc: "The sole-tenant node group that hosts the nodes."},
		{
			Name: "soleTenantConfig", Type: Block, Effect: Replace, Doc: "Places the nodes on sole-tenant hosts.",
			Fields: []*Field{
				{Name: "minNodeCpus", Type: Int, Ignore: isZero, Doc: "The fewest vCPUs that a node takes on a host whose CPUs are overcommitted."},
				{
					Name: "nodeAffinity", Type: List, API: "nodeAffinities", Key: []string{"key", "operator"}, Doc: "Conditions that a host's labels must meet.",
					Fields: []*Field{
						{Name: "key", Type: String, Doc: "The name of the host label."},
						{Name: "operator", Type: String, Enum: []string{"IN", "NOT_IN"}, Doc: "Whether the label must or must not have one of the values."},
						{Name: "values", Type: Strings, Compare: asSet, Doc: "The values to test the label against."},
					},
				},
			},
		},
		{
			Name: "hostMaintenancePolicy", Type: Block, Effect: Replace, Doc: "When the hosts of the nodes undergo maintenance.",
			Refuse: "GKE's v1 API has no host maintenance policy; remove the field",
			Fields: []*Field{{
				Name: "maintenanceInterval", Type: String, Enum: []string{"MAINTENANCE_INTERVAL_UNSPECIFIED", "AS_NEEDED", "PERIODIC"},
				Doc: "Whether maintenance comes as needed or at intervals.",
			}},
		},
	}
}
