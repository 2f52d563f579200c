package fields

import (
	"errors"
	"fmt"
	"maps"
	"slices"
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
			Fields: []*Field{clusterEnum("patchMode", "Whether patches are taken as soon as the channel has them.", "PATCH_MODE_UNSPECIFIED", "ACCELERATED")},
		}),
		maintenanceRow(),
		clusterSetting("initialClusterVersion", "desiredMasterVersion", &Field{
			Name: "minMasterVersion", Type: String, Compare: versionFloor, Check: checkVersion,
			Doc:  "The oldest version that the control plane may run, in full or as a prefix such as 1.33.",
			Read: func(api Doc) any { return api["currentMasterVersion"] },
		}),
	}
}

func maintenanceRow() *Field {
	return &Field{
		Name: "maintenancePolicy", Type: Block, Effect: InPlace, Removal: Clear, Doc: "When GKE may upgrade and maintain the cluster.",
		Call: &Call{
			Name: "cluster.maintenancePolicy", Method: SetMaintenancePolicy, Finish: finishMaintenance,
			Sends: []Send{{From: "maintenancePolicy", To: "maintenancePolicy"}},
		},
		Complete: keepOneWindow,
		Check: func(wanted any) error {
			if policy := AsDoc(wanted); policy.Text("dailyMaintenanceWindow.startTime") != "" && policy.Text("recurringWindow.startTime") != "" {
				return errors.New("set dailyMaintenanceWindow or recurringWindow, not both")
			}
			return nil
		},
		Fields: []*Field{
			{
				Name: "dailyMaintenanceWindow", Type: Block, API: "window.dailyMaintenanceWindow", Doc: "A window at the same time every day.",
				Fields: []*Field{
					timeRow("startTime", "15:04", "03:00", "When it opens, as HH:MM in UTC."),
					{Name: "duration", Type: String, Effect: Output, Doc: "How long it stays open."},
				},
			},
			{
				Name: "recurringWindow", Type: Block, API: "window.recurringWindow", Doc: "A window that repeats by a rule.",
				Fields: []*Field{
					atAPI("window.startTime", instantRow("startTime", "When the first window opens, as an RFC 3339 time.")),
					atAPI("window.endTime", instantRow("endTime", "When the first window closes, as an RFC 3339 time.")),
					{Name: "recurrence", Type: String, Compare: sameRecurrence, Doc: "How it repeats, as an RFC 5545 rule such as FREQ=WEEKLY;BYDAY=SA,SU."},
				},
			},
			exclusionsRow(),
			{
				Name: "disruptionBudget", Type: Block, Doc: "How often GKE may upgrade the control plane by itself.",
				Fields: []*Field{
					secondsRow("minorVersionDisruptionInterval", "The least time between upgrades to a new minor version, such as 2592000s."),
					secondsRow("patchVersionDisruptionInterval", "The least time between upgrades to a new patch, such as 86400s."),
					{Name: "lastDisruptionTime", Type: String, Effect: Output, Doc: "When the control plane was last disrupted."},
					{Name: "lastMinorVersionDisruptionTime", Type: String, Effect: Output, Doc: "When it last moved to a new minor version."},
				},
			},
		},
	}
}

// keepOneWindow drops the other kinds of window, of which GKE holds one at a time.
func keepOneWindow(api, wanted Doc) {
	kinds := []string{"dailyMaintenanceWindow", "recurringWindow", "recurringMaintenanceWindow"}
	i := slices.IndexFunc(kinds, func(kind string) bool { return wanted.Text(kind+".startTime") != "" })
	if i < 0 {
		return
	}
	for _, other := range slices.Delete(kinds, i, i+1) {
		api.Delete("window." + other)
	}
}

func finishMaintenance(body, live, _ Doc) {
	policy := body.Ensure("maintenancePolicy")
	policy["resourceVersion"] = live.Text("maintenancePolicy.resourceVersion")
	window := policy.Ensure("window")
	// A window whose fields were all cleared would be refused as incomplete.
	if window.Text("dailyMaintenanceWindow.startTime") == "" {
		window.Delete("dailyMaintenanceWindow")
	}
	if window.Text("recurringWindow.window.startTime") == "" {
		window.Delete("recurringWindow")
	}
	dropComputedExclusionEnds(window)
}

// dropComputedExclusionEnds leaves out the end times that GKE works out itself.
func dropComputedExclusionEnds(window Doc) {
	for _, exclusion := range window.Object("maintenanceExclusions") {
		if e := AsDoc(exclusion); e.Text("maintenanceExclusionOptions.endTimeBehavior") != "" {
			e.Delete("endTime")
		}
	}
}

// exclusionName is a map key in GKE, and a field of the item in a manifest.
const exclusionName = "exclusionName"

func exclusionsRow() *Field {
	end := instantRow("endTime", "When the period ends, as an RFC 3339 time.")
	end.Removal = Release // GKE fills it in under endTimeBehavior.
	return &Field{
		Name: "maintenanceExclusion", Type: List, API: "window.maintenanceExclusions", Key: []string{exclusionName}, Shared: true,
		ToAPI: exclusionsByName, FromAPI: exclusionsInOrder, Check: checkExclusions,
		Doc: "Periods in which GKE holds back automatic upgrades.",
		Fields: []*Field{
			{Name: exclusionName, Type: String, Doc: "A name that is unique in the cluster."},
			instantRow("startTime", "When the period begins, as an RFC 3339 time."),
			end,
			{
				Name: "exclusionOptions", Type: Block, API: "maintenanceExclusionOptions", Doc: "What is held back, and for how long.",
				Fields: []*Field{
					{
						Name: "scope", Type: String, Absent: "NO_UPGRADES", Enum: []string{"NO_UPGRADES", "NO_MINOR_UPGRADES", "NO_MINOR_OR_NODE_UPGRADES"},
						Doc: "Which upgrades are held back.",
					},
					clusterEnum("endTimeBehavior", "Ends the period with the version's support, in place of endTime.",
						"END_TIME_BEHAVIOR_UNSPECIFIED", "UNTIL_END_OF_SUPPORT"),
				},
			},
		},
	}
}

func exclusionsByName(value any) any {
	items, _ := value.([]any)
	byName := make(map[string]any, len(items))
	for _, item := range items {
		exclusion := AsDoc(item).Clone()
		byName[exclusion.Text(exclusionName)] = map[string]any(exclusion)
		exclusion.Delete(exclusionName)
	}
	return byName
}

func exclusionsInOrder(value any) any {
	byName := AsDoc(value)
	items := make([]any, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		exclusion := AsDoc(byName[name]).Clone()
		exclusion[exclusionName] = name
		items = append(items, map[string]any(exclusion))
	}
	return items
}

func checkExclusions(wanted any) error {
	items, _ := wanted.([]any)
	for _, item := range items {
		if AsDoc(item).Text(exclusionName) == "" {
			return errors.New("every item must have an exclusionName")
		}
	}
	return nil
}

func instantRow(name, doc string) *Field {
	return timeRow(name, time.RFC3339, "2027-01-02T03:00:00Z", doc)
}

func timeRow(name, layout, example, doc string) *Field {
	parse := func(value any) (time.Time, error) { return time.Parse(layout, asText(value)) }
	return &Field{
		Name: name, Type: String, Doc: doc,
		Check: func(wanted any) error {
			if _, err := parse(wanted); err != nil {
				return fmt.Errorf("must be a time such as %s, not %.64q", example, asText(wanted))
			}
			return nil
		},
		Compare: &Comparison{Doc: "as times", Equal: func(wanted, live any, _ Sides) bool {
			a, errWanted := parse(wanted)
			b, errLive := parse(live)
			return errWanted == nil && errLive == nil && a.Equal(b)
		}},
	}
}

var sameRecurrence = &Comparison{
	Doc: "as rules, so every day of the week equals FREQ=DAILY",
	Equal: func(wanted, live any, _ Sides) bool {
		return normalRecurrence(wanted) == normalRecurrence(live)
	},
}

func normalRecurrence(value any) string {
	parts := strings.Split(strings.ToUpper(asText(value)), ";")
	for i, part := range parts {
		if days, found := strings.CutPrefix(part, "BYDAY="); found {
			parts[i] = "BYDAY=" + strings.Join(slices.Sorted(strings.SplitSeq(days, ",")), ",")
		}
	}
	slices.Sort(parts)
	rule := strings.Join(parts, ";")
	if rule == "BYDAY=FR,MO,SA,SU,TH,TU,WE;FREQ=WEEKLY" {
		return "FREQ=DAILY"
	}
	return rule
}
