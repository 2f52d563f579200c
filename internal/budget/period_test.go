package budget

import (
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
)

func TestABudgetAppliesBetweenItsDates(t *testing.T) {
	holidays := shared.Budget{From: "2027-12-20", Until: " 2028-01-03", TimeZone: "Europe/Stockholm"}
	mornings := shared.Budget{From: "2027-12-20T10:00:00Z", Until: "2027-12-21T11:00:00Z", Schedule: "0 9 * * *", Duration: "3h"}
	for name, tc := range map[string]struct {
		budget shared.Budget
		// opens and changes are "" for never.
		now, opens, changes string
	}{
		"BeforeTheFirstDay":     {holidays, "2027-12-19T22:59:59Z", "2027-12-19T22:59:59Z", "2027-12-19T23:00:00Z"},
		"AtItsLocalMidnight":    {holidays, "2027-12-19T23:00:00Z", "2028-01-03T23:00:00Z", "2028-01-03T23:00:00Z"},
		"OnTheLastDay":          {holidays, "2028-01-03T22:00:00Z", "2028-01-03T23:00:00Z", "2028-01-03T23:00:00Z"},
		"Afterwards":            {holidays, "2028-01-03T23:00:00Z", "2028-01-03T23:00:00Z", ""},
		"OneDay":                {shared.Budget{From: "2027-12-24", Until: "2027-12-24"}, "2027-12-24T12:00:00Z", "2027-12-25T00:00:00Z", "2027-12-25T00:00:00Z"},
		"WithAnOffset":          {shared.Budget{Until: "2027-12-24T18:00:00-05:00"}, "2027-12-24T12:00:00Z", "2027-12-24T23:00:00Z", "2027-12-24T23:00:00Z"},
		"WithNoEnd":             {shared.Budget{From: "2027-12-24"}, "2027-12-24T12:00:00Z", "", ""},
		"AWindowBeforeItsDates": {mornings, "2027-12-20T09:30:00Z", "2027-12-20T09:30:00Z", "2027-12-20T10:00:00Z"},
		"BetweenTwoWindows":     {mornings, "2027-12-20T13:00:00Z", "2027-12-20T13:00:00Z", "2027-12-21T09:00:00Z"},
		"AWindowThatIsCutShort": {mornings, "2027-12-21T10:00:00Z", "2027-12-21T11:00:00Z", "2027-12-21T11:00:00Z"},
		"NoWindowAfterItsDates": {mornings, "2027-12-21T11:00:00Z", "2027-12-21T11:00:00Z", ""},
	} {
		t.Run(name, func(t *testing.T) {
			now, err := time.Parse(time.RFC3339, tc.now)
			if err != nil {
				t.Fatal(err)
			}
			tc.budget.Nodes = "0"
			budgets := []shared.Budget{tc.budget}
			show := func(at time.Time, found bool) string {
				if !found {
					return ""
				}
				return at.Format(time.RFC3339)
			}
			if verdict := Allowance(budgets, nil, 3, now); verdict.Limited != (tc.opens != tc.now) || verdict.Problem != "" {
				t.Errorf("got %+v", verdict)
			}
			if got := show(Opens(budgets, nil, 3, 1, now)); got != tc.opens {
				t.Errorf("it opens at %q, want %q", got, tc.opens)
			}
			if got := show(NextChange(budgets, now)); got != tc.changes {
				t.Errorf("it changes at %q, want %q", got, tc.changes)
			}
		})
	}
}

func TestBadDatesAreNamed(t *testing.T) {
	for want, b := range map[string]shared.Budget{
		`from "20/12/2027" is neither`:        {From: "20/12/2027"},
		`until "2027-02-30" is neither`:       {Until: "2027-02-30"},
		`until "2027-12-20T18:00" is neither`: {Until: "2027-12-20T18:00"},
		`until "2027-01-03" is not after`:     {From: "2027-12-20", Until: "2027-01-03"},
		`timeZone "CEST" is not`:              {From: "2027-12-20", TimeZone: "CEST"},
		"duration needs a schedule":           {From: "2027-12-20", Duration: "8h"},
	} {
		b.Nodes = "0"
		if err := Check(b); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
