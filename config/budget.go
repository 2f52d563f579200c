package config

import (
	"errors"
	"fmt"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/providergke/provider-gke/internal/fields"
)

const (
	months   = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
	weekdays = "sun|mon|tue|wed|thu|fri|sat"

	nodesPattern    = `[0-9]{1,9}|(100|[0-9]{1,2})%`
	durationPattern = `([0-9]{1,6}([.][0-9]+)?[hms])+`
	zonePattern     = `[A-Za-z][A-Za-z0-9_+-]*(/[A-Za-z0-9_+-]+){0,2}`
	instantPattern  = `[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])([Tt][0-9]{2}:[0-9]{2}:[0-9]{2}([.][0-9]+)?([Zz]|[+-][0-9]{2}:[0-9]{2}))?`
	macroPattern    = `@(yearly|annually|monthly|weekly|daily|midnight|hourly)`
)

var budgetReasons = fields.Reasons()

// validateBudgets refuses malformed budgets. An empty string counts as unset.
// What it cannot know, such as whether a time zone exists, the controller checks.
func validateBudgets(budgets *extv1.JSONSchemaProps) error {
	b := element(budgets)
	set := func(name string) string { return fmt.Sprintf("(has(self.%s) && self.%[1]s != '')", name) }
	needs := func(name, other string) string { return "!" + set(name) + " || " + set(other) }
	addRule(b, needs("schedule", "duration"), "schedule needs a duration")
	addRule(b, needs("duration", "schedule"), "duration needs a schedule")
	addRule(b, needs("timeZone", "schedule")+" || "+set("from")+" || "+set("until"), "timeZone needs a schedule, from or until")

	return errors.Join(
		edit(b, "reasons", validateReasons),
		edit(b, "nodes", validateCount),
		edit(b, "schedule", checkString(128, fields.Rule{
			CEL:     "self == '' || " + matches(cronPattern()),
			Message: `must be a cron expression such as "0 9 * * mon-fri" (minute 0-59, hour 0-23, day 1-31, month 1-12, weekday 0-7) or a macro such as @daily; a zone goes in timeZone`,
		}, fields.Rule{
			CEL:     fmt.Sprintf("!self.matches('%s')", backwardRangePattern()),
			Message: "a range must not run backwards; write fri-mon as fri-sun,mon",
		})),
		edit(b, "duration", checkString(32, fields.Rule{
			CEL:     "self == '' || " + matches(durationPattern) + " && duration(self) > duration('0s')",
			Message: "must be a positive duration in hours, minutes or seconds, such as 8h or 1h30m",
		})),
		edit(b, "from", validateInstant),
		edit(b, "until", validateInstant),
		edit(b, "timeZone", checkString(64, fields.Rule{
			CEL:     "self == '' || self != 'Local' && " + matches(zonePattern),
			Message: "must be an IANA time zone such as Europe/Stockholm",
		})),
	)
}

var validateCount = checkString(16, fields.Rule{
	CEL:     matches(nodesPattern),
	Message: `must be a count such as "2", or a percentage from "0%" to "100%"`,
})

var validateInstant = checkString(40, fields.Rule{
	CEL:     "self == '' || " + matches(instantPattern),
	Message: `must be a date such as "2027-12-20", or a time such as "2027-12-20T18:00:00+01:00"`,
})

func validateReasons(p *extv1.JSONSchemaProps) error {
	names := make([]string, len(budgetReasons))
	for i, r := range budgetReasons {
		names[i] = string(r)
	}
	p.Description += " " + allowedValues(names) + " Drifted stands for all of them but Resize."
	element(p).Pattern = "^" + anyCasePattern(names) + "$"
	return nil
}

func checkString(maxLength int64, rules ...fields.Rule) func(*extv1.JSONSchemaProps) error {
	return func(p *extv1.JSONSchemaProps) error {
		p.MaxLength = &maxLength
		for _, r := range rules {
			addRule(p, r.CEL, r.Message)
		}
		return nil
	}
}

func matches(pattern string) string { return "self.matches('^(" + pattern + ")$')" }

func cronPattern() string {
	values := []string{
		`[0-5]?[0-9]`,
		`[01]?[0-9]|2[0-3]`,
		`0?[1-9]|[12][0-9]|3[01]`,
		`0?[1-9]|1[0-2]|(?i:` + months + `)`,
		`0?[0-6]|(?i:` + weekdays + `)`,
	}
	lists := make([]string, len(values))
	for i, v := range values {
		item := fmt.Sprintf(`([*?]|(%s)(-(%[1]s))?)(/0?[1-9][0-9]?)?`, v)
		if strings.Contains(v, weekdays) {
			item = fmt.Sprintf(`(%s|((%s)-)?7)`, item, v) // Sunday is 7 as well as 0.
		}
		lists[i] = item + "(," + item + ")*"
	}
	const space = `[[:space:]]`
	return space + "*(" + macroPattern + "|" + strings.Join(lists, space+"+") + ")" + space + "*"
}

// backwardRangePattern finds a range of numbers or of names that ends before it
// starts. The API server cannot bound the cost of comparing them in CEL.
func backwardRangePattern() string {
	var ranges, sameTens []string
	for digit := range 9 {
		sameTens = append(sameTens, fmt.Sprintf("[%d-9]-T%d", digit+1, digit))
	}
	for tens := range 6 {
		prefix := fmt.Sprint(tens)
		if tens == 0 {
			prefix = "0?"
		}
		ranges = append(ranges,
			prefix+"("+strings.ReplaceAll(strings.Join(sameTens, "|"), "T", prefix)+")",
			fmt.Sprintf("[%d-9][0-9]-%s[0-9]", tens+1, prefix))
	}
	// Sunday may end a week as well as begin it.
	for _, list := range []string{months, strings.TrimPrefix(weekdays, "sun|")} {
		names := strings.Split(list, "|")
		for i, end := range names[:len(names)-1] {
			ranges = append(ranges, "("+strings.Join(names[i+1:], "|")+")-"+end)
		}
	}
	// But not in a range with a step, which the parser cannot turn round.
	ranges = append(ranges, "("+strings.TrimPrefix(weekdays, "sun|")+")-sun/[0-9]+")
	return "(?i)(^|[^0-9])(" + strings.Join(ranges, "|") + ")($|[^0-9])"
}
