package fields

func clusterUpgradeRows() []*Field {
	return []*Field{
		// The channel decides which versions are on offer, so it changes first.
		clusterSetting("releaseChannel", "desiredReleaseChannel", &Field{
			Name: "releaseChannel", Type: Block, Doc: "How soon the cluster gets new versions.",
			Fields: []*Field{{
				Name: "channel", Type: String, Absent: "UNSPECIFIED", Enum: []string{"UNSPECIFIED", "RAPID", "REGULAR", "STABLE", "EXTENDED"},
				Doc: "The release channel, where UNSPECIFIED means none.",
			}},
		}),
		clusterSetting("gkeAutoUpgradeConfig", "gkeAutoUpgradeConfig", &Field{
			Name: "gkeAutoUpgradeConfig", Type: Block, Removal: Clear, Doc: "How automatic upgrades pick a version.",
			Fields: []*Field{enumRow("patchMode", "Whether patches are taken as soon as the channel has them.", "PATCH_MODE_UNSPECIFIED", "ACCELERATED")},
		}),
		maintenanceRow(),
		clusterSetting("initialClusterVersion", "desiredMasterVersion", &Field{
			Name: "minMasterVersion", Type: String, Compare: versionFloor, Check: checkVersion,
			Doc:  "The oldest version that the control plane may run, in full or as a prefix such as 1.33.",
			Read: func(api Doc) any { return api["currentMasterVersion"] },
		}),
	}
}
