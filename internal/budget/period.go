package budget

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
)

// Dates are the span between a budget's from and until. It includes From and not Until.
// A zero time leaves that side open.
type Dates struct{ From, Until time.Time }

func (d Dates) contain(t time.Time) bool { return !t.Before(d.From) && d.endAfter(t) }

func (d Dates) endAfter(t time.Time) bool { return d.Until.IsZero() || t.Before(d.Until) }

// A period is when a budget applies: between its dates and, if it has a schedule, in the windows of that.
type period struct {
	Dates
	// windows is nil without a schedule.
	windows *windows
}

// periodOf returns nil for a budget that always applies.
func periodOf(b shared.Budget) (*period, error) {
	dates, err := datesOf(b)
	if err != nil {
		return nil, err
	}
	hasDates := dates != Dates{}
	if hasDates && strings.TrimSpace(b.Schedule+b.Duration) == "" {
		return &period{Dates: dates}, nil
	}
	w, err := windowsOf(b)
	if w == nil {
		return nil, err
	}
	return &period{Dates: dates, windows: w}, nil
}

func datesOf(b shared.Budget) (Dates, error) {
	if strings.TrimSpace(b.From+b.Until) == "" {
		return Dates{}, nil
	}
	zone, err := loadZone(b.TimeZone)
	if err != nil {
		return Dates{}, err
	}
	// A date in until counts as a whole day. Whoever meant its start loses a day of changes,
	// while the other reading would roll nodes on a day that someone has frozen.
	from, fromErr := parseInstant("from", b.From, zone, 0)
	until, untilErr := parseInstant("until", b.Until, zone, 1)
	if err := cmp.Or(fromErr, untilErr); err != nil {
		return Dates{}, err
	}
	dates := Dates{From: from, Until: until}
	if !dates.endAfter(from) {
		return Dates{}, fmt.Errorf("until %q is not after from %q", b.Until, b.From)
	}
	return dates, nil
}

// parseInstant reads a time, or a date to which it adds some days. An empty text gives the zero time.
func parseInstant(field, text string, zone *time.Location, days int) (time.Time, error) {
	trimmed := strings.ToUpper(strings.TrimSpace(text))
	if trimmed == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, trimmed); err == nil {
		return time.Date(day.Year(), day.Month(), day.Day()+days, 0, 0, 0, 0, zone).UTC(), nil
	}
	at, err := time.Parse(time.RFC3339, trimmed)
	if err != nil {
		return time.Time{}, fmt.Errorf("%s %q is neither a date such as 2027-12-20 nor a time such as 2027-12-20T18:00:00+01:00", field, text)
	}
	return at.UTC(), nil
}

// key is equal for two periods that are written alike.
func (p *period) key() string {
	if p.windows == nil {
		return fmt.Sprint(p.Dates)
	}
	return fmt.Sprintf("%v %q", p.Dates, p.windows.key)
}

func (p *period) contains(t time.Time) bool {
	return p.contain(t) && (p.windows == nil || p.windows.contain(t))
}

// lastEnd returns, if the period contains t, an end up to which it has no gap. The end is zero if there is none.
func (p *period) lastEnd(t time.Time) (end time.Time, active bool) {
	if !p.contain(t) {
		return time.Time{}, false
	}
	if p.windows == nil {
		return p.Until, true
	}
	end, active = p.windows.lastEnd(t)
	if active && !p.endAfter(end) {
		end = p.Until
	}
	return end, active
}

// nextStart returns when a period that does not contain t next begins to apply.
func (p *period) nextStart(t time.Time) (time.Time, bool) {
	if t.Before(p.From) {
		t = p.From
		if p.contains(t) {
			return t, true
		}
	}
	if p.windows == nil {
		return time.Time{}, false
	}
	start, found := p.windows.nextStart(t)
	return start, found && p.endAfter(start)
}
