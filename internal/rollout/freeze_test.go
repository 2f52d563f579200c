package rollout_test

import (
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
)

// holidays last until the end of tomorrow.
var holidays = budget{Rolls: "0", From: "2026-12-20", Until: "2027-01-05"}

func TestAPolicyIsFrozenWhileItsBudgetsAllowNothing(t *testing.T) {
	end := now.Add(36 * time.Hour)
	for name, tc := range map[string]struct {
		budget budget
		state  v1alpha1.State
		next   time.Time
	}{
		"BetweenItsDates": {holidays, v1alpha1.Frozen, end},
		"BeforeItsDates":  {budget{Nodes: "0%", From: "2027-01-06"}, v1alpha1.Idle, end},
		"AfterItsDates":   {budget{Rolls: "0", Until: "2027-01-03"}, v1alpha1.Idle, time.Time{}},
		"ForOneReason":    {budget{Rolls: "0", Reasons: []string{"Version"}}, v1alpha1.Idle, time.Time{}},
		"ForGood":         {budget{Rolls: "0"}, v1alpha1.Frozen, time.Time{}},
	} {
		d := decide(budgets(tc.budget), status{}, members{pool("a")})
		if got := d.Statuses["p"].State; got != tc.state || !d.Next.Equal(tc.next) {
			t.Errorf("%s: got %s and a round at %s, want %s and %s", name, got, d.Next, tc.state, tc.next)
		}
	}
}

func TestAFreezeMayCoverEveryNamespace(t *testing.T) {
	d := decide(spec{Namespaces: []string{"*"}, Budgets: []budget{holidays}}, status{}, members{pool("a", requestsX, inNamespace("any"))})
	if got := d.RolloutDecisions["a"]; got.Grant != nil || !got.Refusals[0].Until.Equal(now.Add(36*time.Hour)) {
		t.Errorf("got %+v, want a refusal until the freeze ends", got)
	}
}

func TestAFreezeWarnsOfAClusterWithoutAnExclusion(t *testing.T) {
	const start, middle, end = "2026-12-20T00:00:00Z", "2027-01-05T00:00:00Z", "2027-01-06T00:00:00Z"
	for name, tc := range map[string]struct {
		exclusions []shared.Period
		warns      bool
	}{
		"None":          {nil, true},
		"TheSameDates":  {[]shared.Period{{From: start, Until: end}}, false},
		"ASecondShort":  {[]shared.Period{{From: start, Until: "2027-01-05T23:59:59Z"}}, false},
		"ADayShort":     {[]shared.Period{{From: start, Until: middle}}, true},
		"TwoInARow":     {[]shared.Period{{From: middle, Until: end}, {From: start, Until: middle}}, false},
		"OnlyLater":     {[]shared.Period{{From: middle, Until: end}}, true},
		"WithoutAnyEnd": {[]shared.Period{{From: start}}, false},
	} {
		reports := func(o *object) { o.report.Maintenance = &shared.Maintenance{Exclusions: tc.exclusions} }
		d := decide(budgets(holidays), status{}, members{pool("a", reports), pool("b")})

		warnings := strings.Join(d.Statuses["p"].Warnings, "\n")
		if strings.Contains(warnings, "covers all of it in east") != tc.warns {
			t.Errorf("%s: got the warnings %q", name, warnings)
		}
		if !d.RolloutDecisions["a"].ReportsMaintenance || d.RolloutDecisions["b"].ReportsMaintenance {
			t.Errorf("%s: want only the first pool of the cluster to be asked for exclusions", name)
		}
	}
}
