package history

import (
	"fmt"
	"slices"
	"strings"
)

// LogMessage is the message of every log line that is an entry.
const LogMessage = "History"

// Details says what an entry holds besides its time, action, outcome and author.
func Details(e Entry) string {
	var changes []string
	for _, f := range e.Fields {
		if f.From == "" {
			changes = append(changes, f.Path+" to "+f.To)
		} else {
			changes = append(changes, f.Path+" from "+f.From+" to "+f.To)
		}
	}
	if e.OmittedFields > 0 {
		changes = append(changes, fmt.Sprintf("and %d more", e.OmittedFields))
	}
	parts := []string{strings.Join(changes, ", "), e.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// LogValues returns the keys and values of an entry's log line. object is its kind and name.
func LogValues(object string, e Entry) []any {
	values := []any{"object", object, "number", e.Number, "at", e.Time, "action", string(e.Action), "outcome", string(e.Outcome)}
	for _, optional := range [][2]string{
		{"pool", e.Pool}, {"details", Details(e)}, {"operation", e.Operation}, {"manager", e.Manager}, {"revision", e.Revision},
	} {
		if optional[1] != "" {
			values = append(values, optional[0], optional[1])
		}
	}
	return values
}
