package fields

import (
	"slices"
	"strings"
	"sync"
)

var nodePool = sync.OnceValue(func() *Table {
	return NewTable("NodePool", "A NodePool is a group of identically configured nodes in a GKE cluster.", nodePoolRows())
})

// NodePool returns the table of the NodePool kind.
func NodePool() *Table { return nodePool() }

func nodePoolRows() []*Field {
	return slices.Concat(poolIdentityRows(), poolSizeRows(), []*Field{
		managementRow(),
		poolUpgradeSettingsRow(),
		nodeDrainConfigRow(),
		poolMaintenancePolicyRow(),
		{
			Name: "version", Type: String, Doc: "The Kubernetes version of the nodes, in full or as a prefix such as 1.33.",
			Effect: RollsNodes, Reason: ReasonVersion, Call: byStrategy(poolUpdate("version", "version", "nodeVersion")),
			Compare: sameNodeVersion, Check: checkVersion,
		},
		nodeConfigRow(),
		poolNetworkConfigRow(),
		{
			Name: "queuedProvisioning", Type: Block, Doc: "Obtains nodes through queued provisioning requests.",
			Effect: RollsNodes, Reason: ReasonNodeConfig, Removal: Clear,
			Call:   poolUpdate("queuedProvisioning", "queuedProvisioning", "queuedProvisioning"),
			Fields: []*Field{{Name: "enabled", Type: Bool, Doc: "Whether nodes are created only for a queued request, all at once."}},
		},
		{
			Name: "nodeLocations", Type: Strings, API: "locations", Doc: "The zones that the nodes run in; by default, those of the cluster.",
			Effect: RollsNodes, Reason: ReasonZones, Compare: asSet, Conflict: zonesOutsideRegion,
			// Other changes sent with new zones would reach only the new nodes.
			Call: &Call{Name: "nodeLocations", Method: UpdateNodePool, Alone: true, Sends: []Send{{From: "locations", To: "locations"}}},
		},
		{
			Name: "maxPodsPerNode", Type: Int, API: "maxPodsConstraint.maxPodsPerNode", Effect: Replace, Ignore: isZero,
			Doc: "The most pods that one node may run, which also sizes its pod address range.",
		},
		{
			Name: "bestEffortProvisioning", Type: Block, Effect: Replace, Doc: "Lets the pool's creation succeed with fewer nodes when a zone is short of machines.",
			Fields: []*Field{
				{Name: "enabled", Type: Bool, Doc: "Whether GKE starts the nodes that it can, and adds the rest later."},
				{Name: "minProvisionNodes", Type: Int, Ignore: isZero, Doc: "The fewest nodes with which the creation counts as a success."},
			},
		},
		{
			Name: "placementPolicy", Type: Block, Effect: Replace, Doc: "How close together the nodes are placed.",
			Fields: []*Field{
				{Name: "type", Type: String, Enum: []string{"TYPE_UNSPECIFIED", "COMPACT"}, Ignore: isUnspecified, Doc: "COMPACT places the nodes near each other for low network latency."},
				{Name: "policyName", Type: String, Compare: sameResource, Doc: "A Compute Engine placement policy in the pool's project and region."},
				{Name: "tpuTopology", Type: String, Doc: "The shape of a TPU slice, such as 2x2x2."},
			},
		},
	}, poolOutputRows())
}

func poolIdentityRows() []*Field {
	return []*Field{
		{Name: "project", Type: String, Effect: Local, Doc: "The project of the cluster; by default, that of the provider configuration."},
		{Name: "location", Type: String, Effect: Local, Identity: true, Doc: "The region or zone of the cluster."},
		{
			Name: "cluster", Type: String, Effect: Local, Identity: true, Ref: &Reference{Group: "container", Kind: "Cluster", From: "status.atProvider.id"},
			Doc: "The cluster's name, or its full path, which then gives the project and location too.",
		},
	}
}

func poolSizeRows() []*Field {
	return []*Field{
		{Name: "initialNodeCount", Type: Int, Effect: CreateOnly, Doc: "The number of nodes in each zone when the pool is created."},
		{Name: "nodeCount", Type: Int, Effect: Local, Doc: "The number of nodes in each zone; with autoscaling, only the number that the pool starts with."},
		{Name: "ignoreNodeCountChanges", Type: Bool, Effect: Local, Doc: "Leaves the size of a pool without autoscaling alone after creation."},
		autoscalingRow(),
	}
}

func poolOutputRows() []*Field {
	return []*Field{
		{Name: "instanceGroupUrls", Type: Strings, Effect: Output, Doc: "The URLs of the pool's instance group managers."},
		{Name: "managedInstanceGroupUrls", Type: Strings, Effect: Output, API: NoAPI, Read: managedGroupURLs, Doc: "The URLs of the instance groups that those managers run."},
		{Name: "operation", Type: String, Effect: Output, API: NoAPI, Doc: "The name of the GKE operation that is running on the pool."},
		deletionPolicyRow(),
	}
}

// deletionPolicyRow shows what provider-upjet-gcp does, even for an object that orphans.
func deletionPolicyRow() *Field {
	return &Field{
		Name: "deletionPolicy", Type: String, Effect: Output, API: NoAPI, Read: func(Doc) any { return "DELETE" },
		Doc: "Always DELETE; the policies in the spec decide what a deletion does.",
	}
}

// managedGroupURLs needs no Compute call: a group has the name of its manager.
func managedGroupURLs(pool Doc) any {
	var urls []any
	for _, manager := range AsStrings(pool.Get("instanceGroupUrls")) {
		urls = append(urls, strings.Replace(manager, "/instanceGroupManagers/", "/instanceGroups/", 1))
	}
	if urls == nil {
		return nil
	}
	return urls
}

func managementRow() *Field {
	return &Field{
		Name: "management", Type: Block, Effect: InPlace, Doc: "The upkeep that GKE does on the nodes by itself.",
		Call: &Call{
			Name: "management", Method: SetNodePoolManagement, Sends: []Send{{From: "management", To: "management"}},
			// GKE replaces the block, and reads a missing boolean as false.
			Finish: func(body, _, desired Doc) {
				body.Set("management", Doc{
					"autoRepair":  desired.Flag("management.autoRepair"),
					"autoUpgrade": desired.Flag("management.autoUpgrade"),
				})
			},
		},
		Fields: []*Field{
			{Name: "autoRepair", Type: Bool, Sibling: true, Doc: "Whether GKE recreates nodes that stay unhealthy."},
			{Name: "autoUpgrade", Type: Bool, Sibling: true, Doc: "Whether GKE upgrades the nodes to follow the control plane."},
		},
	}
}

func nodeDrainConfigRow() *Field {
	return protection(&Field{
		Name: "nodeDrainConfig", Type: Block, Listed: true, Doc: "How nodes are drained when the pool is deleted.",
		Effect: InPlace, Call: poolUpdate("nodeDrainConfig", "nodeDrainConfig", "nodeDrainConfig"),
		Fields: []*Field{
			secondsRow("graceTerminationDuration", "How long an evicted pod may take to stop."),
			secondsRow("pdbTimeoutDuration", "How long a PodDisruptionBudget may hold up the drain."),
			{Name: "respectPdbDuringNodePoolDeletion", Type: Bool, Doc: "Whether deleting the pool waits for PodDisruptionBudgets, which GKE does for one hour at most."},
		},
	})
}

func poolMaintenancePolicyRow() *Field {
	return &Field{
		Name: "maintenancePolicy", Type: Block, Doc: "Limits on GKE's automatic upgrades of this pool.",
		Effect: InPlace, Call: poolUpdate("maintenancePolicy", "maintenancePolicy", "maintenancePolicy"),
		Fields: []*Field{{
			Name: "exclusionUntilEndOfSupport", Type: Block, Doc: "Holds automatic upgrades back for as long as the control plane's version is supported.",
			Fields: []*Field{
				protection(&Field{Name: "enabled", Type: Bool, Doc: "Whether they are held back."}),
				{Name: "startTime", Type: String, Effect: Output, Doc: "When the exclusion was turned on."},
				{Name: "endTime", Type: String, Effect: Output, Doc: "When support ends, and the exclusion with it."},
			},
		}},
	}
}

// poolUpdate is a call that copies one part of the pool into its update request.
func poolUpdate(name, from, to string) *Call {
	return &Call{Name: name, Method: UpdateNodePool, Sends: []Send{{From: from, To: to}}}
}
