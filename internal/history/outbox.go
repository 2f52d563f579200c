package history

import (
	"encoding/json"
	"slices"
	"time"
)

// formatVersion is stored under the key "v".
const formatVersion = 1

// An Outbox holds the entries of a NodePool or a Cluster that status.history has yet to show.
//
// Status is written after the records, and a crash or a conflict may come between the two. So an entry is
// first stored in the same write as the record of what it tells, and status takes it from there by its number.
// It is thus neither lost nor repeated.
//
// The methods of an Outbox replace its slices, and never modify them.
type Outbox struct {
	// shown is status.history.
	shown []Entry
	stored
	// text is the annotation, and stays it until something is added. An object at rest thus costs no write.
	text string
}

// stored is the format of the annotation. Every later release must read it.
type stored struct {
	Version int     `json:"v"`
	Entries []Entry `json:"entries,omitempty"`
	Write   *Write  `json:"write,omitempty"`
}

// A Write is what is known of the write in flight. The entries for its start and its end are each made from it.
type Write struct {
	Entry
	// AskedIn are the places of the object that ask for it. Its author is looked up by them once it has been sent.
	AskedIn []Place `json:"askedIn,omitempty"`
}

// maxPlaces keeps the annotation small, however many entries of a map change.
const maxPlaces = 10

// Open reads the annotation, beside status.history. One that is damaged or too new counts as
// empty, since no decision rests on it.
func Open(text string, shown []Entry) Outbox {
	o := Outbox{shown: shown, text: text}
	if text == "" {
		return o
	}
	if err := json.Unmarshal([]byte(text), &o.stored); err != nil || o.Version != formatVersion {
		o.stored = stored{}
	}
	o.Entries = Since(shown, o.Entries)
	return o
}

// String returns the annotation's text.
func (o *Outbox) String() string { return o.text }

// Unshown returns the entries that status.history lacks.
func (o *Outbox) Unshown() []Entry { return o.Entries }

// All returns the whole history.
func (o *Outbox) All() []Entry { return Merge(o.shown, o.Entries) }

// Has reports whether some entry of the whole history matches.
func (o *Outbox) Has(match func(Entry) bool) bool {
	return slices.ContainsFunc(o.shown, match) || slices.ContainsFunc(o.Entries, match)
}

// Add enters something that has just happened.
func (o *Outbox) Add(e Entry, now time.Time) { o.add(stamped(e, o.nextNumber(), now)) }

// AddOnce is Add for what is found again and again, such as a refusal. It does nothing if the last entry says the same.
func (o *Outbox) AddOnce(e Entry, now time.Time) {
	if all := o.All(); len(all) == 0 || !SayTheSame(all[len(all)-1], e) {
		o.Add(e, now)
	}
}

// Inherit enters the history of another object, with its times.
func (o *Outbox) Inherit(other Outbox) {
	for _, e := range other.All() {
		e.Number = o.nextNumber()
		o.add(e)
	}
	o.SetWrite(other.Write)
}

// SetWrite keeps what is known of the write in flight. nil says that there is none.
func (o *Outbox) SetWrite(w *Write) {
	o.Write = nil
	if w != nil {
		o.Write = &Write{Entry: clipped(w.Entry), AskedIn: w.AskedIn[:min(len(w.AskedIn), maxPlaces)]}
	}
	o.seal()
}

// SignLast names the author of the newest entry, which status must not show yet.
func (o *Outbox) SignLast(author Author) {
	o.Entries = slices.Clone(o.Entries)
	last := len(o.Entries) - 1
	o.Entries[last] = clipped(author.Sign(o.Entries[last]))
	o.seal()
}

func (o *Outbox) nextNumber() int64 { return max(lastNumber(o.shown), lastNumber(o.Entries)) + 1 }

func (o *Outbox) add(e Entry) {
	o.Entries = newestThatFit(append(slices.Clone(o.Entries), e))
	o.seal()
}

func (o *Outbox) seal() {
	o.Version, o.text = formatVersion, ""
	if len(o.Entries) > 0 || o.Write != nil {
		o.text = encode(o.stored)
	}
}

// SayTheSame reports whether two entries differ only in their number and time.
func SayTheSame(a, b Entry) bool {
	return encode([]Entry{stamped(a, 0, time.Time{})}) == encode([]Entry{stamped(b, 0, time.Time{})})
}
