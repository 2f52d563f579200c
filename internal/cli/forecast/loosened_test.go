package forecast_test

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/cli/forecast"
)

func TestAPolicyIsLoosenedOnlyIfItAllowsMore(t *testing.T) {
	const (
		weekdays = `budgets: [{nodes: "0", schedule: "0 9 * * 1-5", duration: 8h}]`
		canary   = `{name: canary, selector: {matchLabels: {env: dev}}, soak: 2h}`
		staged   = `stages: [` + canary + `, {name: prod, approval: Always}]`
	)
	edited := func(spec, from, to string) string { return strings.Replace(spec, from, to, 1) }
	for name, c := range map[string]struct{ was, now, want string }{
		"AHigherCount":           {`budgets: [{rolls: "1"}]`, `budgets: [{rolls: "2"}]`, "Budget"},
		"ALowerCount":            {`budgets: [{rolls: "2"}]`, `budgets: [{rolls: "1"}]`, ""},
		"ALowerShare":            {`budgets: [{nodes: "20%"}]`, `budgets: [{nodes: "10%"}]`, ""},
		"AShareForACount":        {`budgets: [{nodes: "5"}]`, `budgets: [{nodes: "1%"}]`, "Budget"},
		"NodesForRolls":          {`budgets: [{rolls: "5"}]`, `budgets: [{nodes: "5"}]`, "Budget"},
		"AFreezeOfTheOtherCount": {`budgets: [{rolls: "0"}]`, `budgets: [{nodes: "0"}]`, ""},
		"PerClusterForPerFleet":  {`budgets: [{rolls: "1"}]`, `budgets: [{rolls: "1", per: Cluster}]`, "Budget"},
		"PerFleetForPerCluster":  {`budgets: [{rolls: "1", per: Cluster}]`, `budgets: [{rolls: "1"}]`, ""},
		"FewerReasons":           {`budgets: [{rolls: "1"}]`, `budgets: [{rolls: "1", reasons: [Version]}]`, "Budget"},
		"ReasonsSplitUp":         {`budgets: [{rolls: "1", reasons: [Version, Resize]}]`, `budgets: [{rolls: "1", reasons: [Resize]}, {rolls: "1", reasons: [Version]}]`, ""},
		"AShorterWindow":         {weekdays, edited(weekdays, "8h", "7h"), "Budget"},
		"ADayLess":               {weekdays, edited(weekdays, "1-5", "1-4"), "Budget"},
		"AnotherTimeZone":        {weekdays, edited(weekdays, "8h", "8h, timeZone: Asia/Tokyo"), "Budget"},
		"ADayMore":               {weekdays, edited(weekdays, "1-5", "1-6"), ""},
		"AnotherSpelling":        {weekdays, edited(edited(weekdays, "1-5", "MON-FRI"), "8h", "480m"), ""},

		"AShorterSoak":    {staged, edited(staged, "2h", "1h"), "Stages"},
		"ALongerSoak":     {staged, edited(staged, "2h", "3h"), ""},
		"NoApproval":      {staged, edited(staged, ", approval: Always", ""), "Stages"},
		"AnotherCanary":   {staged, edited(staged, "dev", "test"), "Stages"},
		"AnotherOrder":    {staged, `stages: [{name: prod, approval: Always}, ` + canary + `]`, "Stages"},
		"AStageMore":      {staged, edited(staged, "{name: prod", "{name: test, selector: {matchLabels: {env: test}}}, {name: prod"), ""},
		"AnApprovalGiven": {staged, staged + `, approved: [{stage: prod, change: 0000000a}]`, ""},

		"ANarrowerSelector": {`selector: {}`, `selector: {matchLabels: {env: prod}}`, "Members"},
		"AWiderSelector":    {`selector: {matchLabels: {env: prod}}`, `selector: {matchExpressions: [{key: env, operator: In, values: [dev, prod]}]}`, ""},
		"APauseBegun":       {``, `paused: true`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			policies := func(spec string) []*fleet.RolloutPolicy {
				p := &fleet.RolloutPolicy{}
				must(t, yaml.UnmarshalStrict([]byte("{metadata: {name: all}, spec: {"+spec+"}}"), p))
				return []*fleet.RolloutPolicy{p}
			}
			f, err := forecast.Of(t.Context(), &cloud.Cloud{}, forecast.Input{
				Source: forecast.Manifests, PoliciesBefore: policies(c.was), Policies: policies(c.now), Now: time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC),
			})
			must(t, err)
			var got []string
			for _, r := range f.Rollouts {
				for _, l := range r.Loosened {
					got = append(got, string(l.Limit))
				}
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("it loosens %q, want %q", got, c.want)
			}
		})
	}
}
