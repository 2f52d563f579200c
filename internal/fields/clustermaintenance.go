package fields

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

func maintenanceRow() *Field {
	return protection(&Field{
		Name: "maintenancePolicy", Type: Block, Effect: InPlace, Doc: "When GKE may upgrade and maintain the cluster.",
		Call: &Call{
			Name: "cluster.maintenancePolicy", Method: SetMaintenancePolicy, Finish: finishMaintenance,
			Sends: []Send{{From: "maintenancePolicy", To: "maintenancePolicy"}},
		},
		Complete: keepOneWindow, Check: checkWindow,
		Fields: []*Field{
			dailyWindowRow(),
			recurringWindowRow(),
			timeOfDayWindowRow(),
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
	})
}

func windowPresenceRow() *Field { return presenceRow("removes such a window") }

func dailyWindowRow() *Field {
	return &Field{
		Name: "dailyMaintenanceWindow", Type: Block, API: "window.dailyMaintenanceWindow", Doc: "A window at the same time every day.",
		Fields: []*Field{
			windowPresenceRow(),
			timeRow("startTime", "15:04", "03:00", "When it opens, as HH:MM in UTC."),
			{Name: "duration", Type: String, Effect: Output, Doc: "How long it stays open."},
		},
	}
}

func recurringWindowRow() *Field {
	return &Field{
		Name: "recurringWindow", Type: Block, API: "window.recurringWindow", Doc: "A window that repeats by a rule.",
		Fields: []*Field{
			windowPresenceRow(),
			atAPI("window.startTime", instantRow("startTime", "When the first window opens, as an RFC 3339 time.")),
			atAPI("window.endTime", instantRow("endTime", "When the first window closes, as an RFC 3339 time.")),
			{Name: "recurrence", Type: String, Compare: sameRecurrence, Doc: "How it repeats, as an RFC 5545 rule such as FREQ=WEEKLY;BYDAY=SA,SU."},
		},
	}
}

func timeOfDayWindowRow() *Field {
	// A time of day is one value, so a part that is left out is 0.
	part := func(name, doc string) *Field {
		return &Field{Name: name, Type: Int, Implied: 0.0, Removal: Clear, RemovalIf: blockStays, Doc: doc}
	}
	return &Field{
		Name: "recurringMaintenanceWindow", Type: Block, API: "window.recurringMaintenanceWindow",
		Doc: "A window that repeats by a rule, given by its time of day and length.",
		Fields: []*Field{
			windowPresenceRow(),
			{
				Name: "windowStartTime", Type: Block, Check: checkTimeOfDay, Doc: "When it opens, in UTC.",
				Fields: []*Field{
					part("hours", "The hour, from 0 to 23."), part("minutes", "The minute."),
					part("seconds", "The second."), part("nanos", "The nanosecond."),
				},
			},
			secondsRow("windowDuration", "How long it stays open, such as 4h."),
			{Name: "recurrence", Type: String, Compare: sameRecurrence, Doc: "The days on which it opens, as an RFC 5545 rule such as FREQ=WEEKLY;BYDAY=SA,SU."},
			{
				Name: delayUntil, Type: Block, Removal: Clear, RemovalIf: blockStays, Check: checkDate, Doc: "The first day on which it may open, from which a rule with INTERVAL counts.",
				Fields: []*Field{
					{Name: "year", Type: Int, Doc: "The year."},
					{Name: "month", Type: Int, Doc: "The month, from 1 to 12."},
					{Name: "day", Type: Int, Doc: "The day of the month."},
				},
			},
		},
	}
}

// delayUntil is the one part of any window that may be left out.
const delayUntil = "delayUntil"

func checkTimeOfDay(wanted any) error {
	t := AsDoc(wanted)
	for name, limit := range map[string]float64{"hours": 24, "minutes": 60, "seconds": 60, "nanos": 1e9} {
		if n := t.Number(name); n < 0 || n >= limit || n != math.Trunc(n) {
			return errors.New("must be a time of day from 00:00:00 to 23:59:59")
		}
	}
	return nil
}

func checkDate(wanted any) error {
	d := AsDoc(wanted)
	if _, err := time.Parse("2006-1-2", fmt.Sprintf("%v-%v-%v", d["year"], d["month"], d["day"])); err != nil {
		return errors.New("must have the year, month and day of a real date")
	}
	return nil
}

func windowRows() []*Field {
	return []*Field{dailyWindowRow(), recurringWindowRow(), timeOfDayWindowRow()}
}

func asksForWindow(window Doc) bool { return len(window) > 0 && !saysNo(window, presenceName) }

// checkWindow judges the window as a whole. If only a bad field were held back,
// the old window would be dropped for half of a new one.
func checkWindow(wanted any) error {
	policy := AsDoc(wanted)
	windows := slices.DeleteFunc(windowRows(), func(w *Field) bool { return !asksForWindow(policy.Object(w.Name)) })
	if len(windows) > 1 {
		return errors.New("set only one of dailyMaintenanceWindow, recurringWindow and recurringMaintenanceWindow")
	}
	for _, window := range windows {
		for _, f := range window.Fields {
			path := window.Name + "." + f.Name
			switch value := policy.Get(path); {
			case value == nil && f.Effect != Output && !f.Presence && f.Name != delayUntil:
				return fmt.Errorf("%s must be set", path)
			case value != nil && f.Check != nil:
				if err := f.Check(value); err != nil {
					return fmt.Errorf("%s %w", path, err)
				}
			}
		}
	}
	return nil
}

// keepOneWindow drops the other kinds of window, of which GKE holds one at a time.
func keepOneWindow(api, wanted Doc) {
	kinds := []string{"dailyMaintenanceWindow", "recurringWindow", "recurringMaintenanceWindow"}
	i := slices.IndexFunc(kinds, func(kind string) bool { return asksForWindow(wanted.Object(kind)) })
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
	if window.Object("recurringMaintenanceWindow") != nil {
		// Midnight is all zeros, and so no change from nothing, but must be sent.
		window.Ensure("recurringMaintenanceWindow.windowStartTime")
	}
	// GKE works out the end of such an exclusion, and shows it, but does not take it.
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
		Removal: Clear, RemovalIf: &Condition{
			Doc:   "the list keeps another item",
			Holds: func(policy Doc) bool { return policy["maintenanceExclusion"] != nil },
		},
		Doc: "Periods in which GKE holds back automatic upgrades.",
		Fields: []*Field{
			{Name: exclusionName, Type: String, Doc: "A name that is unique in the cluster."},
			presenceRow("removes the exclusion of this name"),
			instantRow("startTime", "When the period begins, as an RFC 3339 time."),
			end,
			{
				Name: "exclusionOptions", Type: Block, API: "maintenanceExclusionOptions", Doc: "What is held back, and for how long.",
				Fields: []*Field{
					{
						Name: "scope", Type: String, Absent: "NO_UPGRADES", Enum: []string{"NO_UPGRADES", "NO_MINOR_UPGRADES", "NO_MINOR_OR_NODE_UPGRADES"},
						Doc: "Which upgrades are held back.",
					},
					enumRow("endTimeBehavior", "Ends the period with the version's support, in place of endTime.",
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
		switch exclusion := AsDoc(item); {
		case exclusion[exclusionName] == nil:
			return errors.New("every item must have an exclusionName")
		case exclusion["endTime"] != nil && exclusion.Get("exclusionOptions.endTimeBehavior") != nil:
			return fmt.Errorf("set endTime or exclusionOptions.endTimeBehavior in %.64q, not both", exclusion[exclusionName])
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
		Compare: &Comparison{
			Doc: "as times",
			Equal: func(wanted, live any, _ Sides) bool {
				a, errWanted := parse(wanted)
				b, errLive := parse(live)
				return errWanted == nil && errLive == nil && a.Equal(b)
			},
			Canonical: func(value any) any {
				t, err := parse(value)
				if err != nil {
					return value
				}
				return t.UTC().Format(layout)
			},
		},
	}
}

var sameRecurrence = &Comparison{
	Doc: "as rules, so every day of the week equals FREQ=DAILY",
	Equal: func(wanted, live any, _ Sides) bool {
		return normalRecurrence(wanted) == normalRecurrence(live)
	},
	Canonical: func(value any) any { return normalRecurrence(value) },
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
