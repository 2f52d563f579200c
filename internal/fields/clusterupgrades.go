package fields

import (
	"fmt"
	"strings"
	"time"
)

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
		{
			Name: "rollbackSafeUpgrade", Type: Block, Effect: Local, Doc: "Makes each minor upgrade that minMasterVersion causes in two steps, of which the first can be undone.",
			Fields: []*Field{controlPlaneSoakRow()},
		},
		clusterSetting("currentEmulatedVersion", "desiredEmulatedVersion", &Field{
			Name: "desiredEmulatedVersion", Type: String, AfterCreation: true, Check: checkMinorVersion,
			Doc: "Ends the soak of a two-step upgrade early when set to the new minor version, such as 1.34.",
			Compare: &Comparison{
				Doc:       "as a minimum, and only while an upgrade soaks",
				Equal:     byText(func(wanted, live string) bool { return live == "" || VersionSatisfies(wanted, live, true) }),
				Canonical: versionFloor.Canonical,
			},
		}),
		{
			Name: "scheduleUpgradeConfig", Type: Block, Doc: "Upgrades that GKE schedules ahead of time.",
			Fields: []*Field{scheduledUpgradesRow()},
		},
	}
}

func controlPlaneSoakRow() *Field {
	row := secondsRow("controlPlaneSoakDuration", "How long the new control plane acts as the old minor version, from 6h to 168h; only for upgrades to 1.33 or later.")
	row.Check = durationWithin(6*time.Hour, 7*24*time.Hour)
	return row
}

// scheduledUpgradesRow can be changed in a running cluster, but not through the v1 API.
func scheduledUpgradesRow() *Field {
	const byHand = "gcloud beta container clusters update"
	return &Field{
		Name: "enabled", Type: Bool, Effect: Replace, Doc: "Whether this is on.",
		Caveats: []Caveat{{Doc: "GKE's v1 API takes this only at creation. To switch it later, use " + byHand + "."}},
		// GKE may take the field and then leave it out of its answers.
		Excuse: func(live any, _ Sides) string {
			if live == true {
				return ""
			}
			return "is not shown as on, and GKE's v1 API takes it only at creation; to turn it on, use " + byHand
		},
	}
}

func checkMinorVersion(wanted any) error {
	if version := asText(wanted); MinorVersion(version) == 0 || strings.Count(version, ".") != 1 {
		return fmt.Errorf("must be a minor version such as 1.34, not %.64q", version)
	}
	return checkLostZero(asText(wanted))
}
