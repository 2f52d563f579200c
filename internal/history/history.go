// Package history keeps the short list of what has happened to an object, and says it in words.
// It does no I/O.
package history

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/manifest"
)

// These keep a history under 8 KiB, whatever a spec or GKE holds.
const (
	maxEntries = 20
	maxBytes   = 7 << 10

	maxFields        = 5
	maxValueLength   = 60
	maxNameLength    = 80
	maxMessageLength = 240
)

// An Entry is one thing that happened.
type Entry = shared.HistoryEntry

// Append returns a history with an entry added as of now. It drops the oldest entries to make room.
func Append(history []Entry, e Entry, now time.Time) []Entry {
	return Merge(history, []Entry{stamped(e, lastNumber(history)+1, now)})
}

// Merge returns a history with those of some numbered entries that it has yet to get.
// It returns the very same slice if there is none.
func Merge(history, entries []Entry) []Entry {
	news := After(lastNumber(history), entries)
	if len(news) == 0 {
		return history
	}
	return newestThatFit(slices.Concat(history, news))
}

// After returns the entries whose numbers are above a number.
func After(number int64, entries []Entry) []Entry {
	first := slices.IndexFunc(entries, func(e Entry) bool { return e.Number > number })
	if first < 0 {
		return nil
	}
	return entries[first:]
}

// Since returns the entries of next that came after those of an earlier history.
func Since(earlier, next []Entry) []Entry { return After(lastNumber(earlier), next) }

func lastNumber(entries []Entry) int64 {
	if len(entries) == 0 {
		return 0
	}
	return entries[len(entries)-1].Number
}

func newestThatFit(entries []Entry) []Entry {
	entries = entries[max(len(entries)-maxEntries, 0):]
	for len(entries) > 1 && len(encode(entries)) > maxBytes {
		entries = entries[1:]
	}
	return entries
}

// FormatTime returns a time as an entry has it. Milliseconds keep a cause before its effect in another
// object's history, and the fixed width lets times be compared as text.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// PutsBack reports whether a write of these fields undoes what someone did in GKE, as the history has it.
func PutsBack(history []Entry, fields []shared.HistoryField) bool {
	for _, field := range fields {
		if !putsBack(history, field) {
			return false
		}
	}
	return len(fields) > 0
}

func putsBack(history []Entry, field shared.HistoryField) bool {
	for _, e := range slices.Backward(history) {
		switch at := slices.IndexFunc(e.Fields, func(f shared.HistoryField) bool { return f.Path == field.Path }); {
		case at < 0:
		case e.Action == shared.ActionChangeInGKE:
			return e.Fields[at].From == clip(field.To, maxValueLength)
		case e.Outcome == shared.OutcomeSucceeded:
			return false
		}
	}
	return false
}

// stamped returns an entry as it is stored.
func stamped(e Entry, number int64, now time.Time) Entry {
	e = clipped(e)
	e.Number, e.Time = number, FormatTime(now)
	return e
}

func clipped(e Entry) Entry {
	kept := min(len(e.Fields), maxFields)
	e.OmittedFields += int64(len(e.Fields) - kept)
	e.Fields = slices.Clone(e.Fields[:kept])
	for i, f := range e.Fields {
		e.Fields[i].From, e.Fields[i].To = clip(f.From, maxValueLength), clip(f.To, maxValueLength)
	}
	e.Manager, e.Revision = clip(e.Manager, maxNameLength), clip(e.Revision, maxNameLength)
	e.Message = clip(e.Message, maxMessageLength)
	return e
}

// clip leaves a text that has been cut before as it is, since an entry may be copied from another.
func clip(text string, length int) string {
	if len(text) <= length+len("... (cut)") {
		return text
	}
	return manifest.Clip(text, length)
}

// encode cannot fail, as all that this package stores has plain types.
func encode[T []Entry | stored | storedBook](v T) string {
	text, _ := json.Marshal(v)
	return string(text)
}
