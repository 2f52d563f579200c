package budget

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
)

// monday is inside officeHours.
var (
	monday      = at("2027-01-04T10:00:00Z")
	officeHours = shared.Budget{Nodes: "0", Schedule: "0 9 * * mon-fri", Duration: "8h", TimeZone: "Europe/Stockholm"}
	version     = []fields.Reason{fields.ReasonVersion}
)

func at(text string) time.Time {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		panic(err)
	}
	return t
}

func freeze(schedule, duration, zone string) shared.Budget {
	return shared.Budget{Nodes: "0", Schedule: schedule, Duration: duration, TimeZone: zone}
}

func limit(nodes string, reasons ...string) shared.Budget {
	return shared.Budget{Nodes: nodes, Reasons: reasons}
}

func TestAllowance(t *testing.T) {
	cases := map[string]struct {
		budgets []shared.Budget
		reasons []fields.Reason
		live    int64
		want    Verdict
	}{
		"NoDefault":          {nil, version, 10, Verdict{}},
		"Count":              {[]shared.Budget{limit(" 3\n")}, version, UnknownSize, Verdict{Limited: true, Allowed: 3}},
		"PercentRoundsUp":    {[]shared.Budget{limit("20%")}, version, 11, Verdict{Limited: true, Allowed: 3}},
		"PercentExact":       {[]shared.Budget{limit("20%")}, version, 10, Verdict{Limited: true, Allowed: 2}},
		"PercentOfEmpty":     {[]shared.Budget{limit("100%")}, version, 0, Verdict{Limited: true}},
		"NoPercentOfUnknown": {[]shared.Budget{limit("0%")}, version, UnknownSize, Verdict{Limited: true}},
		"OtherReason":        {[]shared.Budget{limit("0", "Disk")}, version, 10, Verdict{}},
		"ReasonInAnyCase":    {[]shared.Budget{limit("1", "version")}, version, 10, Verdict{Limited: true, Allowed: 1}},
		"AnyReason":          {[]shared.Budget{limit("1", "Disk")}, nil, 10, Verdict{Limited: true, Allowed: 1}},
		"ParentIsStricter":   {[]shared.Budget{limit("5", "Version"), limit("1", "Drifted")}, version, 10, Verdict{Limited: true, Allowed: 1, Budget: 1}},
		"ChildIsStricter":    {[]shared.Budget{limit("1", "Version"), limit("5", "Drifted")}, version, 10, Verdict{Limited: true, Allowed: 1}},
		"ResizeIsNotDrift":   {[]shared.Budget{limit("0", "Drifted")}, []fields.Reason{fields.ReasonResize}, 10, Verdict{}},
		"SeveralReasons": {
			[]shared.Budget{limit("4", "Version"), limit("2", "Disk")},
			[]fields.Reason{fields.ReasonVersion, fields.ReasonDisk},
			10, Verdict{Limited: true, Allowed: 2, Budget: 1},
		},
		"PermanentIsNamedFirst": {[]shared.Budget{officeHours, limit("0")}, version, 10, Verdict{Limited: true, Budget: 1}},
		"BrokenForOtherReason":  {[]shared.Budget{limit("many", "Disk")}, version, 10, Verdict{}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, Allowance(tc.budgets, tc.reasons, tc.live, monday)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestUnusableBudgetsHoldAndSayWhy(t *testing.T) {
	scheduled := func(schedule, duration, zone string) []shared.Budget {
		return []shared.Budget{{Nodes: "9", Schedule: schedule, Duration: duration, TimeZone: zone}}
	}
	cases := map[string]struct {
		budgets []shared.Budget
		want    string
	}{
		"NoNodes":          {[]shared.Budget{{}}, `nodes ""`},
		"Negative":         {[]shared.Budget{limit("-1")}, `nodes "-1"`},
		"Huge":             {[]shared.Budget{limit("99999999999999999999")}, "neither a count"},
		"OverAll":          {[]shared.Budget{limit("101%")}, `nodes "101%"`},
		"PercentOfUnknown": {[]shared.Budget{limit("50%")}, "size is unknown"},
		"Reason":           {[]shared.Budget{limit("9", "Disk", "Weather")}, `reason "Weather"`},
		"NoDuration":       {scheduled("0 3 * * *", "", ""), "needs a duration"},
		"NoSchedule":       {scheduled("", "1h", ""), "needs a schedule"},
		"ZeroDuration":     {scheduled("0 3 * * *", "0h", ""), `duration "0h"`},
		"Days":             {scheduled("0 3 * * *", "2d", ""), `duration "2d"`},
		"SixFields":        {scheduled("0 0 3 * * *", "1h", ""), "5 fields"},
		"NeverFires":       {scheduled("0 0 30 2 *", "1h", ""), "never fires"},
		"EmptyField":       {scheduled(", * * * *", "1h", ""), "never fires"},
		"Interval":         {scheduled("@every 1h", "1m", ""), "no fixed start"},
		"ZoneInSchedule":   {scheduled("TZ=UTC", "1h", ""), "belongs in timeZone"},
		"UnknownZone":      {scheduled("0 3 * * *", "1h", "Mars/Olympus"), `timeZone "Mars/Olympus"`},
		"PodsZone":         {scheduled("0 3 * * *", "1h", "Local"), `timeZone "Local"`},
		"TooMany":          {slices.Repeat([]shared.Budget{limit("9")}, 51), "at most 50"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got := Allowance(tc.budgets, version, UnknownSize, monday)
			if !got.Limited || got.Allowed != 0 || !strings.Contains(got.Problem, tc.want) {
				t.Errorf("got %+v, want a hold that mentions %q", got, tc.want)
			}
			if opens, ok := Opens(tc.budgets, version, UnknownSize, 1, monday); ok {
				t.Errorf("opens at %s, but waiting cannot help", opens)
			}
		})
	}
}

func TestWindows(t *testing.T) {
	night := freeze("30 2 * * *", "20m", "Europe/Stockholm")
	cases := map[string]struct {
		budgets []shared.Budget
		// opens is empty if it never does.
		now, opens, nextChange string
	}{
		"BeforeStart":   {[]shared.Budget{officeHours}, "2027-01-04T07:59:59.999Z", "2027-01-04T07:59:59.999Z", "2027-01-04T08:00:00Z"},
		"StartIncluded": {[]shared.Budget{officeHours}, "2027-01-04T08:00:00Z", "2027-01-04T16:00:00Z", "2027-01-04T16:00:00Z"},
		"LastInstant":   {[]shared.Budget{officeHours}, "2027-01-04T15:59:59.999Z", "2027-01-04T16:00:00Z", "2027-01-04T16:00:00Z"},
		"EndExcluded":   {[]shared.Budget{officeHours}, "2027-01-08T16:00:00Z", "2027-01-08T16:00:00Z", "2027-01-11T08:00:00Z"},
		"Summer":        {[]shared.Budget{officeHours}, "2027-03-29T07:00:00Z", "2027-03-29T15:00:00Z", "2027-03-29T15:00:00Z"},
		"AcrossChange":  {[]shared.Budget{officeHours}, "2027-03-27T12:00:00Z", "2027-03-27T12:00:00Z", "2027-03-29T07:00:00Z"},
		"UTCByDefault":  {[]shared.Budget{freeze("@daily", "1h", "")}, "2027-01-04T09:30:00+09:00", "2027-01-04T01:00:00Z", "2027-01-04T01:00:00Z"},
		"SkippedStart":  {[]shared.Budget{night}, "2027-03-28T01:00:00Z", "2027-03-28T01:20:00Z", "2027-03-28T01:20:00Z"},
		"RepeatedOnce":  {[]shared.Budget{night}, "2027-10-31T00:35:00Z", "2027-10-31T00:50:00Z", "2027-10-31T00:50:00Z"},
		"RepeatedTwice": {[]shared.Budget{night}, "2027-10-31T00:55:00Z", "2027-10-31T00:55:00Z", "2027-10-31T01:30:00Z"},
		"ElapsedTime":   {[]shared.Budget{freeze("0 0 * * sun", "8h", "Europe/Stockholm")}, "2027-03-28T00:00:00Z", "2027-03-28T07:00:00Z", "2027-03-28T07:00:00Z"},
		"LeapYearsEnd":  {[]shared.Budget{officeHours}, "2040-12-31T17:00:00Z", "2040-12-31T17:00:00Z", "2041-01-01T08:00:00Z"},
		"LeapDay":       {[]shared.Budget{freeze("0 0 29 2 *", "24h", "America/New_York")}, "2028-03-02T00:00:00Z", "2028-03-02T00:00:00Z", "2032-02-29T05:00:00Z"},
		"SundayAsSeven": {[]shared.Budget{freeze("0 0 * * 6-7", "24h", "")}, "2027-01-02T01:00:00Z", "2027-01-04T00:00:00Z", "2027-01-03T00:00:00Z"},
		"SundayByName":  {[]shared.Budget{freeze("0 0 * * SAT-SUN", "24h", "")}, "2027-01-02T01:00:00Z", "2027-01-04T00:00:00Z", "2027-01-03T00:00:00Z"},
		"OverlapsSelf":  {[]shared.Budget{freeze("* 9-10 * * *", "3h", "")}, "2027-01-04T10:00:30Z", "2027-01-04T13:59:00Z", "2027-01-04T13:59:00Z"},
		"BackToBack":    {[]shared.Budget{freeze("0 16 * * *", "2h", ""), officeHours}, "2027-01-04T10:00:00Z", "2027-01-04T18:00:00Z", "2027-01-04T16:00:00Z"},
		"LooseOneStays": {[]shared.Budget{limit("1"), officeHours}, "2027-01-04T10:00:00Z", "2027-01-04T16:00:00Z", "2027-01-04T16:00:00Z"},
		"TightOneStays": {[]shared.Budget{limit("0"), officeHours}, "2027-01-04T10:00:00Z", "", "2027-01-04T16:00:00Z"},
		"NoGapEver":     {[]shared.Budget{freeze("0 0 * * *", "12h", ""), freeze("0 12 * * *", "12h", "")}, "2027-01-04T10:00:00Z", "", "2027-01-04T12:00:00Z"},
		"EveryMinute":   {[]shared.Budget{freeze("* * * * *", "1m", "")}, "2027-01-04T10:00:00Z", "", "2027-01-05T00:00:00Z"},
		"NoSchedules":   {[]shared.Budget{limit("0")}, "2027-01-04T10:00:00Z", "", ""},
	}
	text := func(t time.Time, ok bool) string {
		if !ok {
			return ""
		}
		return t.Format(time.RFC3339Nano)
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			now := at(tc.now)
			if got := text(Opens(tc.budgets, version, 10, 1, now)); got != tc.opens {
				t.Errorf("Opens = %q, want %q", got, tc.opens)
			}
			if got := text(NextChange(tc.budgets, now)); got != tc.nextChange {
				t.Errorf("NextChange = %q, want %q", got, tc.nextChange)
			}
			if got, want := allowed(Allowance(tc.budgets, version, 10, now)) < 1, tc.opens != tc.now; got != want {
				t.Errorf("held = %t, want %t", got, want)
			}
		})
	}
}

func allowed(v Verdict) int64 {
	if !v.Limited {
		return 1 << 62
	}
	return v.Allowed
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func shuffled[T any](r *rand.Rand, s []T) []T {
	s = slices.Clone(s)
	r.Shuffle(len(s), func(i, j int) { s[i], s[j] = s[j], s[i] })
	return s
}

func randomBudget(r *rand.Rand) shared.Budget {
	b := shared.Budget{Nodes: pick(r, "0", "0", "1", "2", "5", "0%", "10%", "34%", "100%", "lots")}
	for range r.IntN(3) {
		b.Reasons = append(b.Reasons, string(pick(r, knownReasons...)))
	}
	if r.IntN(4) > 0 {
		b.Schedule = pick(r, "0 9 * * mon-fri", "30 2 * * *", "*/20 0-3 * * *", "0 0 * * 6-7", "0 */6 * * *")
		b.Duration = pick(r, "10m", "1h", "5h30m", "20h")
		b.TimeZone = pick(r, "", "Europe/Stockholm", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu")
	}
	return b
}

type scenario struct {
	budgets []shared.Budget
	reasons []fields.Reason
	live    int64
	now     time.Time
}

// forScenarios draws instants around the days on which clocks change.
func forScenarios(n int, check func(*rand.Rand, scenario)) {
	r := rand.New(rand.NewPCG(7, 1))
	for range n {
		s := scenario{live: r.Int64N(40) - 1, reasons: shuffled(r, knownReasons)[:r.IntN(4)]}
		s.now = at(pick(r, "2027-03-27", "2027-04-03", "2027-09-04", "2027-10-02", "2027-10-30") + "T00:00:00Z").Add(time.Duration(r.IntN(3*24*12)) * 5 * time.Minute)
		for range r.IntN(5) {
			s.budgets = append(s.budgets, randomBudget(r))
		}
		check(r, s)
	}
}

func TestOrderNeverMatters(t *testing.T) {
	forScenarios(500, func(r *rand.Rand, s scenario) {
		type outcome struct {
			Verdict Verdict
			Binding string
			Opens   time.Time
		}
		of := func(budgets []shared.Budget, reasons []fields.Reason) outcome {
			o := outcome{Verdict: Allowance(budgets, reasons, s.live, s.now)}
			if o.Verdict.Limited {
				o.Binding, o.Verdict.Budget = Describe(budgets[o.Verdict.Budget]), 0
			}
			o.Opens, _ = Opens(budgets, reasons, s.live, 2, s.now)
			return o
		}
		if diff := cmp.Diff(of(s.budgets, s.reasons), of(shuffled(r, s.budgets), shuffled(r, s.reasons))); diff != "" {
			t.Fatalf("%+v:\n%s", s, diff)
		}
	})
}

func TestAddingABudgetNeverAllowsMore(t *testing.T) {
	forScenarios(500, func(r *rand.Rand, s scenario) {
		more := shuffled(r, append(slices.Clone(s.budgets), randomBudget(r)))
		if before, after := Allowance(s.budgets, s.reasons, s.live, s.now), Allowance(more, s.reasons, s.live, s.now); allowed(after) > allowed(before) {
			t.Fatalf("%+v allows %+v, but %+v allows %+v", s, before, more, after)
		}
		before, opened := Opens(s.budgets, s.reasons, s.live, 2, s.now)
		if after, ok := Opens(more, s.reasons, s.live, 2, s.now); ok && (!opened || after.Before(before)) {
			t.Fatalf("%+v opens at %s, but %+v at %s", s, before, more, after)
		}
	})
}

func TestSeveralReasonsGetTheLeastOfEach(t *testing.T) {
	forScenarios(500, func(_ *rand.Rand, s scenario) {
		each := s.reasons
		if len(each) == 0 {
			each = knownReasons
		}
		want := allowed(Verdict{})
		for _, reason := range each {
			want = min(want, allowed(Allowance(s.budgets, []fields.Reason{reason}, s.live, s.now)))
		}
		if got := allowed(Allowance(s.budgets, s.reasons, s.live, s.now)); got != want {
			t.Fatalf("%+v allows %d, want %d", s, got, want)
		}
	})
}

// Every start and end in these scenarios falls on a five-minute mark.
func TestOpensAndNextChangeAgreeWithWatchingTheClock(t *testing.T) {
	forScenarios(100, func(_ *rand.Rand, s scenario) {
		opens, ok := Opens(s.budgets, s.reasons, s.live, 2, s.now)
		change, changes := NextChange(s.budgets, s.now)
		first := Allowance(s.budgets, s.reasons, s.live, s.now)
		for now := s.now; now.Sub(s.now) < 24*time.Hour; now = now.Add(5 * time.Minute) {
			v := Allowance(s.budgets, s.reasons, s.live, now)
			if v != first && (!changes || now.Before(change)) {
				t.Fatalf("%+v changes at %s, before %s", s, now, change)
			}
			if (!ok || !now.After(opens)) && (allowed(v) >= 2) != now.Equal(opens) {
				t.Fatalf("%+v allows %+v at %s, but opens at %s", s, v, now, opens)
			}
		}
	})
}

func TestALongSearchIsMadeOnce(t *testing.T) {
	budgets := []shared.Budget{freeze("0/2 * * * *", "1m", ""), freeze("1/2 * * * *", "1m", "")}
	now := at("2027-01-04T00:00:00Z")
	key := searchKey(matching(budgets, nil, 1))
	for after, searched := range []time.Duration{0, 0, 0, 0, 0, 0, 0, 7 * time.Hour} {
		if end, found := Opens(budgets, nil, 1, 1, now.Add(time.Duration(after)*time.Hour)); found {
			t.Errorf("windows that never end end at %s", end)
		}
		kept, _ := searches.Get(key)
		if s, _ := kept.(search); !s.from.Equal(now.Add(searched)) {
			t.Errorf("after %d hours, the last search is of %s, want one %s after the start", after, s.from, searched)
		}
	}
}

func BenchmarkAllowance(b *testing.B) {
	for b.Loop() {
		Allowance([]shared.Budget{officeHours, limit("20%")}, version, 10, monday)
	}
}

func BenchmarkOpensNever(b *testing.B) {
	for b.Loop() {
		Opens([]shared.Budget{freeze("* * * * *", "1m", "Europe/Stockholm")}, version, 10, 1, monday)
	}
}
