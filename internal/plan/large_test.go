package plan_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/plan"
)

func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

// withEntries returns a pool that is in sync, with n labels, resource labels and taints.
func withEntries(tb testing.TB, n int) plan.Input {
	tb.Helper()
	maps, taints := fmt.Sprintf("labels: {%s}, resourceLabels: {%[1]s}", numbered("k%d: v", n)), numbered("{key: k%d, value: v, effect: NO_SCHEDULE}", n)
	return input(tb, `{for: {nodeConfig: {`+maps+`, taint: [`+taints+`]}}}`, `{config: {`+maps+`, taints: [`+taints+`]}}`, 2)
}

func TestAFieldPastItsLimitIsRefusedAloneAndNotRecorded(t *testing.T) {
	for field, tc := range map[string]struct{ value, says string }{
		"labels":   {"{" + numbered("k%d: v", 2001) + "}", "nodeConfig.labels: has 2001 entries, and the limit is 2000"},
		"tags":     {"[" + numbered("t%d", 2001) + "]", "nodeConfig.tags: has 2001 entries"},
		"taint":    {"[" + numbered("{key: k%d, effect: NO_SCHEDULE}", 2001) + "]", "nodeConfig.taint: has 2001 entries"},
		"metadata": {"{" + numbered(strings.Repeat("k", 100)+"%d: v", 400) + "}", "bytes of keys, and the limit is 32768"},
	} {
		in := input(t, `{for: {nodeCount: 3, nodeConfig: {`+field+`: `+tc.value+`}}}`, `{config: {labels: {old: v}}}`, 2)
		if field == "labels" {
			in.ManagedFields.AddKeys("nodeConfig.labels", "old")
		}
		p := decide(t, in)
		if said := p.Find(plan.InvalidSpec).Message; !strings.Contains(said, tc.says) || !strings.Contains(next(p), "setSize") {
			t.Errorf("%s: sends %.80s, and says %q", field, next(p), said)
		}
		if got, want := fmt.Sprint(p.ManagedFields.Keys), fmt.Sprint(in.ManagedFields.Keys); got != want {
			t.Errorf("%s: the record has %.200s, want %s", field, got, want)
		}
	}
}

// BenchmarkLargeInput reports each plan's time over that of an ordinary one.
func BenchmarkLargeInput(b *testing.B) {
	held := func(budgets ...shared.Budget) plan.Input {
		in := withEntries(b, 12)
		in.Spec.For.Set("nodeConfig.machineType", "e2-standard-8")
		in.Disruption.Budgets = budgets
		return in
	}
	freeze := func(schedule, duration string) shared.Budget {
		return shared.Budget{Nodes: "0", Schedule: schedule, Duration: duration, TimeZone: "Europe/Stockholm"}
	}
	var ordinary time.Duration
	for _, c := range []struct {
		name string
		in   plan.Input
	}{
		{"Ordinary", withEntries(b, 12)},
		{"TenTimesTheEntries", withEntries(b, 120)},
		{"HundredTimesTheEntries", withEntries(b, 1200)},
		{"OfficeHours", held(freeze("0 9 * * mon-fri", "8h"))},
		{"EveryMinute", held(freeze("* * * * *", "20m"))},
		{"OddAndEvenMinutes", held(freeze("0/2 * * * *", "1m"), freeze("1/2 * * * *", "1m"))},
	} {
		b.Run(c.name, func(b *testing.B) {
			started := time.Now()
			decide(b, c.in)
			first := time.Since(started)
			for b.Loop() {
				decide(b, c.in)
			}
			each := b.Elapsed() / time.Duration(b.N)
			if ordinary == 0 {
				ordinary = each
			}
			b.ReportMetric(float64(each)/float64(ordinary), "times-ordinary")
			b.ReportMetric(float64(first)/float64(ordinary), "first-times-ordinary")
		})
	}
}
