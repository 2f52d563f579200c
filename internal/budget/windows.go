package budget

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The provider's image has no zone files.

	"github.com/robfig/cron/v3"
	"k8s.io/utils/lru"

	"github.com/providergke/provider-gke/apis/shared"
)

var (
	zoneName = regexp.MustCompile(`^[\w+-]+(/[\w+-]+)*$`)
	// parsed keeps what every pass would parse again. A fleet has few schedules.
	parsed = lru.New(256)
)

// windows are the spans in which a scheduled budget applies. Each includes its
// start and not its end.
type windows struct {
	// starts matches wall clock readings, which are given to it as UTC.
	starts *cron.SpecSchedule
	length time.Duration
	// key holds the budget's own words.
	key  [3]string
	zone *time.Location
	// runEnds holds, for each minute of a day at which a window starts, the last start
	// of that day up to which the windows follow each other without a gap.
	runEnds [minutesInDay]uint16
}

const minutesInDay = 24 * 60

type parsedWindows struct {
	windows *windows
	err     error
}

// windowsOf returns nil for a budget that always applies.
func windowsOf(b shared.Budget) (*windows, error) {
	key := [3]string{b.Schedule, b.Duration, b.TimeZone}
	if key == [3]string{} {
		return nil, nil // Having no windows is not an error.
	}
	found, _ := parsed.Get(key)
	p, known := found.(parsedWindows)
	if !known {
		p.windows, p.err = parseWindows(b)
		parsed.Add(key, p)
	}
	return p.windows, p.err
}

func parseWindows(b shared.Budget) (*windows, error) {
	schedule, duration, zone := strings.TrimSpace(b.Schedule), strings.TrimSpace(b.Duration), strings.TrimSpace(b.TimeZone)
	switch {
	case schedule == "" && duration == "" && zone == "":
		return nil, nil // Having no windows is not an error.
	case schedule == "":
		return nil, errors.New("duration needs a schedule, and timeZone a schedule or dates")
	case duration == "":
		return nil, errors.New("schedule needs a duration")
	}
	length, err := time.ParseDuration(duration)
	if err != nil || length <= 0 {
		return nil, fmt.Errorf("duration %q is not a length of time such as 8h or 1h30m", b.Duration)
	}
	starts, err := parseCron(schedule)
	if err != nil {
		return nil, fmt.Errorf("schedule %q is unusable: %w", b.Schedule, err)
	}
	location, err := loadZone(b.TimeZone)
	if err != nil {
		return nil, err
	}
	w := &windows{key: [3]string{schedule, duration, zone}, starts: starts, length: length, zone: location}
	next := -1
	for minute := minutesInDay - 1; minute >= 0; minute-- {
		if starts.Hour&(1<<(minute/60)) == 0 || starts.Minute&(1<<(minute%60)) == 0 {
			continue
		}
		if w.runEnds[minute] = uint16(minute); next >= 0 && time.Duration(next-minute)*time.Minute <= length {
			w.runEnds[minute] = w.runEnds[next]
		}
		next = minute
	}
	return w, nil
}

func parseCron(schedule string) (*cron.SpecSchedule, error) {
	if strings.Contains(schedule, "=") {
		return nil, errors.New("its zone belongs in timeZone")
	}
	parts := strings.Fields(strings.ToLower(schedule))
	if len(parts) == 5 {
		parts[4] = sundayAsZero(parts[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(parts, " "))
	if err != nil {
		return nil, err
	}
	starts, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, errors.New("an interval has no fixed start; use five cron fields")
	}
	starts.Location = time.UTC
	// Next looks five years ahead, which covers every date there is.
	if slices.Contains([]uint64{starts.Minute, starts.Hour, starts.Dom, starts.Month, starts.Dow}, 0) ||
		starts.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("it never fires")
	}
	return starts, nil
}

// sundayAsZero rewrites the Sunday that ends a week, as in 6-7 or sat-sun,
// which crontabs accept and the library does not.
func sundayAsZero(weekdays string) string {
	days := strings.Split(weekdays, ",")
	for i, day := range days {
		from, to, _ := strings.Cut(day, "-")
		switch {
		case day == "7":
			days[i] = "0"
		case to == "7", to == "sun" && from != "sun" && from != "0":
			days[i] = from + "-6,0"
		}
	}
	return strings.Join(days, ",")
}

// loadZone returns the zone of a budget's timeZone, which may be empty.
func loadZone(timeZone string) (*time.Location, error) {
	name := cmp.Or(strings.TrimSpace(timeZone), "UTC")
	// Local would be whatever the pod happens to be set to.
	if name != "Local" && zoneName.MatchString(name) {
		if zone, err := time.LoadLocation(name); err == nil {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("timeZone %q is not an IANA zone such as Europe/Stockholm", timeZone)
}

func (w *windows) contain(t time.Time) bool {
	start, ok := w.nextStart(t.Add(-w.length))
	return ok && !start.After(t)
}

// lastEnd returns, if a window contains t, an end up to which the windows leave no gap.
func (w *windows) lastEnd(t time.Time) (time.Time, bool) {
	last, ok := w.nextStart(t.Add(-w.length))
	if !ok || last.After(t) {
		return time.Time{}, false
	}
	// Cron only looks forward, and a long window may hold thousands of starts,
	// so bisect. None lies after limit, and they are at least a minute apart.
	for limit := t; limit.Sub(last) >= time.Minute; {
		middle := last.Add(limit.Sub(last) / 2)
		if start, ok := w.nextStart(middle); ok && !start.After(limit) {
			last = start
		} else {
			limit = middle
		}
	}
	return w.lastOfRun(last).Add(w.length), true
}

// lastOfRun skips, from a start, the day's windows that follow it without a gap. Otherwise
// a schedule that starts one every minute would be searched a minute at a time.
func (w *windows) lastOfRun(start time.Time) time.Time {
	offset, until := w.offsetAt(start)
	reading := start.Add(offset).UTC()
	minute := reading.Hour()*60 + reading.Minute()
	last := start.Add(time.Duration(int(w.runEnds[minute])-minute) * time.Minute)
	// A start at a jump of the clocks may be off the schedule, and none may be skipped past a jump.
	if !last.After(start) || !w.starts.Next(reading.Add(-time.Second)).Equal(reading) || (!until.IsZero() && !last.Before(until)) {
		return start
	}
	return last
}

// nextStart returns the first start after t. A reading that the clocks skip
// starts its window as they jump, where the library would drop it and so lift
// that day's budget. A reading that they repeat starts a window both times.
func (w *windows) nextStart(t time.Time) (time.Time, bool) {
	for within := t; ; {
		offset, end := w.offsetAt(within)
		reading := w.starts.Next(t.Add(offset).UTC())
		if reading.IsZero() {
			return time.Time{}, false
		}
		if start := reading.Add(-offset); end.IsZero() || start.Before(end) {
			return start, true
		}
		if next, _ := w.offsetAt(end); reading.Before(end.Add(next)) {
			return end, true
		}
		t, within = end.Add(-time.Nanosecond), end
	}
}

// offsetAt returns the zone's offset at t, and an instant up to which it
// holds, which is zero if it holds for good.
func (w *windows) offsetAt(t time.Time) (time.Duration, time.Time) {
	t = t.In(w.zone)
	_, seconds := t.Zone()
	_, end := t.ZoneBounds()
	// For zones given by a rule, Go ends a leap year one day early.
	if !end.IsZero() && !end.After(t) {
		end = end.Add(24 * time.Hour)
	}
	return time.Duration(seconds) * time.Second, end
}
