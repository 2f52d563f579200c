// Package timeline merges the histories of objects into one list, for people or for programs.
package timeline

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// A Source is whatever keeps a history.
type Source struct {
	// Kind is NodePool, Cluster, RolloutPolicy, Sweep or Stops.
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

func (s Source) String() string {
	parts := []string{strings.ToLower(s.Kind), s.Namespace, s.Name}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
}

// An Item is an entry, and whose it is.
type Item struct {
	Source
	history.Entry
}

// A Gap says that a source has dropped its entries from before a time.
type Gap struct {
	Source
	Before string `json:"before"`
}

// formatVersion changes only if a key of the JSON goes or changes its meaning.
const formatVersion = 1

// A Timeline is the entries from some time on.
type Timeline struct {
	FormatVersion int    `json:"formatVersion"`
	Entries       []Item `json:"entries"`
	// Gaps are the sources that have dropped entries which might belong here.
	Gaps []Gap `json:"gaps"`

	// since is written like the entries' times, and so compares as text.
	since string
}

// New returns an empty timeline that takes the entries from a time on. The zero time takes all.
func New(since time.Time) *Timeline {
	return &Timeline{FormatVersion: formatVersion, Entries: []Item{}, Gaps: []Gap{}, since: history.FormatTime(since)}
}

// AddObject adds the history of a NodePool or a Cluster, with any entries that the provider has yet to copy to its status.
func (t *Timeline) AddObject(mg shared.Managed) {
	source := Source{Kind: "Cluster", Namespace: mg.GetNamespace(), Name: mg.GetName()}
	if _, isPool := mg.(shared.NodePool); isPool {
		source.Kind = "NodePool"
	}
	outbox := objectindex.History(mg)
	t.Add(source, outbox.All())
}

// AddPolicy adds the history of a RolloutPolicy.
func (t *Timeline) AddPolicy(p *fleet.RolloutPolicy) {
	t.Add(Source{Kind: "RolloutPolicy", Name: p.Name}, p.Status.History)
}

// Add adds the history of one source.
func (t *Timeline) Add(source Source, entries []history.Entry) {
	if len(entries) > 0 && entries[0].Number > 1 && entries[0].Time >= t.since {
		t.Gaps = append(t.Gaps, Gap{Source: source, Before: entries[0].Time})
	}
	for _, e := range entries {
		if e.Time >= t.since {
			t.Entries = append(t.Entries, Item{Source: source, Entry: e})
		}
	}
}

func (t *Timeline) sort() {
	slices.SortFunc(t.Entries, func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.String(), b.String()), cmp.Compare(a.Number, b.Number))
	})
}

// WriteJSON writes the timeline, oldest first.
func (t *Timeline) WriteJSON(w io.Writer) error {
	t.sort()
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(t)
}

// maxNamedGaps keeps the note under a fleet's table short.
const maxNamedGaps = 5

// WriteTable writes the timeline, oldest first.
func (t *Timeline) WriteTable(w io.Writer) error {
	t.sort()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TIME\tOBJECT\tWHAT\tBY\tDETAILS")
	for _, item := range t.Entries {
		cells := []string{toTheSecond(item.Time), item.String(), string(item.Action) + " " + strings.ToLower(string(item.Outcome)), author(item), details(item)}
		for i, cell := range cells {
			cells[i] = cmp.Or(text.Line(cell), "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}

	if len(t.Gaps) > 0 {
		fmt.Fprintln(table, "\nOlder entries are only in the provider's log:")
	}
	for _, gap := range t.Gaps[:min(len(t.Gaps), maxNamedGaps)] {
		fmt.Fprintf(table, "  %s, before %s\n", text.Line(gap.String()), text.Line(toTheSecond(gap.Before)))
	}
	if more := len(t.Gaps) - maxNamedGaps; more > 0 {
		fmt.Fprintf(table, "  and %d more\n", more)
	}
	return table.Flush()
}

func toTheSecond(stamp string) string {
	at, err := time.Parse(time.RFC3339, stamp)
	if err != nil {
		return stamp
	}
	return at.Format(time.RFC3339)
}

func author(item Item) string {
	if item.Revision == "" {
		return item.Manager
	}
	return strings.TrimSpace(item.Manager + " at " + item.Revision)
}

func details(item Item) string {
	parts := []string{history.Details(item.Entry), item.Operation}
	// In a replacement, the pool that goes may have the object's name, though the object stays.
	takesPoolAway := item.Action == shared.ActionDelete || item.Action == shared.ActionDrain
	if item.Pool != "" && (item.Pool != item.Name || takesPoolAway) {
		parts = append([]string{"pool " + item.Pool}, parts...)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
