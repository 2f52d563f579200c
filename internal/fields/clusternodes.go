package fields

import (
	"slices"
	"strings"
)

func clusterNodeRows() []*Field {
	config := nodeConfigRow()
	config.OfDefaultPool, config.Doc = true, "The machine, image and settings of the nodes of the default pool."
	version := (&Field{Fields: nodePoolRows()}).Child("version")
	version.Name, version.API, version.OfDefaultPool = "nodeVersion", "version", true
	version.Doc = "The Kubernetes version of the default pool, in full or as a prefix such as 1.33."
	return []*Field{
		{Name: "initialNodeCount", Type: Int, Effect: CreateOnly, Doc: "The number of nodes in each zone that the default pool starts with, by default 1."},
		{Name: "removeDefaultNodePool", Type: Bool, Effect: Local, Doc: "Deletes the pool that a Standard cluster is created with, once."},
		{Name: "ignoreNodeCountChanges", Type: Bool, Effect: Local, Doc: "Changes nothing, because a Cluster never resizes a pool."},
		{Name: "skipNodePoolRefresh", Type: Bool, Effect: Local, Doc: "Leaves status.atProvider.nodePool empty."},
		nodePoolDefaultsRow(),
		nodePoolAutoConfigRow(),
		version,
		config,
		clusterZonesRow(),
		observedPoolsRow(),
	}
}

// nodeRow returns the nodeConfig row at a dotted path, made to take the effect and
// call of the Cluster block that it is put in.
func nodeRow(path string) *Field {
	row := nodeConfigRow()
	for name := range strings.SplitSeq(path, ".") {
		row = row.Child(name)
	}
	return adopted(row)[0]
}

const readOnlyPort = "insecureKubeletReadonlyPortEnabled"

func nodePoolDefaultsRow() *Field {
	setting := func(api, desired string, f *Field) *Field {
		return clusterSetting("/nodePoolDefaults.nodeConfigDefaults."+api, desired, f)
	}
	return &Field{
		Name: "nodePoolDefaults", Type: Block, Doc: "What node pools get unless they say otherwise.",
		Fields: []*Field{{
			Name: "nodeConfigDefaults", Type: Block, Doc: "The defaults of their nodeConfig.",
			Fields: []*Field{
				setting("containerdConfig", "desiredContainerdConfig", recreatingNodes(ReasonNodeConfig, nodeRow("containerdConfig"))),
				setting("gcfsConfig", "desiredGcfsConfig", recreatingNodes(ReasonNodeConfig, nodeRow("gcfsConfig"))),
				setting("nodeKubeletConfig."+readOnlyPort, "desiredNodeKubeletConfig."+readOnlyPort, nodeRow("kubeletConfig."+readOnlyPort)).
					withCaveats(Caveat{
						Doc:     "Only pools that are created afterwards get this default. Set the port of each existing pool in its own kubeletConfig.",
						Applies: func(_, _ any, s Sides) bool { return !s.Live.Flag(autopilotEnabled) },
					}),
				setting("loggingConfig.variantConfig.variant", "desiredNodePoolLoggingConfig.variantConfig.variant",
					recreatingNodes(ReasonNodeConfig, nodeRow("loggingVariant"))),
			},
		}},
	}
}

func nodePoolAutoConfigRow() *Field {
	setting := func(api, desired string, f *Field) *Field {
		return clusterSetting("/nodePoolAutoConfig."+api, "desiredNodePoolAutoConfig"+desired, f)
	}
	return &Field{
		Name: "nodePoolAutoConfig", Type: Block, Doc: "Settings of the pools that Autopilot or the autoscaler creates.",
		Fields: []*Field{
			setting("linuxNodeConfig", "LinuxNodeConfig", recreatingNodes(ReasonNodeConfig, &Field{
				Name: "linuxNodeConfig", Type: Block, Removal: Clear, Doc: "Settings of their Linux kernel.",
				Fields: []*Field{nodeRow("linuxNodeConfig.cgroupMode"), nodeRow("linuxNodeConfig.nodeKernelModuleLoading")},
			})),
			setting("networkTags", "NetworkTags", &Field{
				Name: "networkTags", Type: Block, Doc: "Their network tags.", Fields: []*Field{nodeRow("tags")},
			}),
			setting("nodeKubeletConfig", "KubeletConfig", recreatingNodes(ReasonNodeConfig, &Field{
				Name: "nodeKubeletConfig", Type: Block, Doc: "Settings of their kubelet.", Fields: []*Field{nodeRow("kubeletConfig." + readOnlyPort)},
			})),
			setting("resourceManagerTags.tags", "ResourceManagerTags.tags", nodeRow("resourceManagerTags")),
		},
	}
}

// clusterZonesRow leaves out the zone of a zonal cluster, which GKE lists with the
// others and manifests do not.
func clusterZonesRow() *Field {
	addOwnZone := func(body, live, _ Doc) {
		body.Set("update.desiredLocations", withOwnZone(body.Items("update.desiredLocations"), live.Text("location")))
	}
	return finishing(addOwnZone, clusterSetting("locations", "desiredLocations", recreatingNodes(ReasonZones, &Field{
		Name: "nodeLocations", Type: Strings, Conflict: zonesOutsideRegion,
		Doc: "The zones of the nodes, beside a zonal cluster's own; GKE applies a change to every pool.",
		Read: func(api Doc) any {
			if zones := stringsExcept(api["locations"], []any{api["location"]}); len(zones) > 0 {
				return zones
			}
			return nil
		},
		Compare: &Comparison{Doc: "as a set, without a zonal cluster's own zone", Canonical: asSet.Canonical, Equal: func(wanted, live any, s Sides) bool {
			return asSet.Equal(stringsExcept(wanted, []any{s.Live["location"]}), live, s)
		}},
	})))
}

func withOwnZone(zones []any, location string) []any {
	const hyphensInZone = 2 // us-central1-a, where a region is us-central1
	if strings.Count(location, "-") < hyphensInZone || slices.Contains(AsStrings(zones), location) {
		return zones
	}
	return slices.Concat([]any{location}, zones)
}

func observedPoolsRow() *Field {
	rows := slices.DeleteFunc(nodePoolRows(), func(f *Field) bool {
		return slices.Contains([]string{"project", "location", "cluster", "operation", "deletionPolicy"}, f.Name)
	})
	for _, f := range rows {
		switch {
		case f.Effect == Local:
			f.API, f.Doc = NoAPI, "Always empty here; see the pool's NodePool."
		case f.Name == "nodeConfig":
			f.Child("serviceAccount").Ref = nil
		}
	}
	return &Field{
		Name: "nodePool", Type: List, API: "nodePools", Effect: Output, Doc: "The cluster's node pools, whoever manages them.",
		Fields: append([]*Field{
			{Name: "name", Type: String, Doc: "The name of the pool."},
			{Name: "namePrefix", Type: String, API: NoAPI, Doc: "Always empty, as GKE has no such field."},
		}, rows...),
	}
}
