// Package report writes a forecast as text, JSON or Markdown.
package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// A summary counts objects by action.
type summary struct {
	Create         int   `json:"create"`
	Update         int   `json:"update"`
	Replace        int   `json:"replace"`
	Delete         int   `json:"delete"`
	Blocked        int   `json:"blocked"`
	NodesRolled    int64 `json:"nodesRolled"`
	NodesRemoved   int64 `json:"nodesRemoved"`
	NodesEvicted   int64 `json:"nodesEvicted,omitempty"`
	PeakExtraNodes int64 `json:"peakExtraNodes"`
	ProtectionsOff int   `json:"protectionsOff"`
	Unchanged      int   `json:"unchanged"`
	Errors         int   `json:"errors"`
	// These objects are counted under their actions too.
	Adopt int `json:"adopt,omitempty"`
	Move  int `json:"move,omitempty"`
}

func summaryOf(objects []*forecast.Object) (s summary) {
	counts := map[forecast.Action]*int{
		forecast.None: &s.Unchanged, forecast.Create: &s.Create, forecast.Update: &s.Update,
		forecast.Replace: &s.Replace, forecast.Delete: &s.Delete, forecast.Blocked: &s.Blocked,
	}
	for _, o := range objects {
		if o.Err != nil {
			s.Errors++
			continue
		}
		*counts[o.Action]++
		if o.Adopts {
			s.Adopt++
		}
		if o.MovedFrom != nil {
			s.Move++
		}
		s.NodesRolled += o.NodesRolled
		s.NodesRemoved += o.NodesRemoved
		s.NodesEvicted += o.NodesEvicted
		s.PeakExtraNodes += o.PeakExtraNodes
		s.ProtectionsOff += len(o.ProtectionsOff)
	}
	return s
}

// A verb is what a report says of an object in one word.
type verb struct{ mark, title, counted string }

// The verbs, in the order of the headline.
var (
	create    = verb{"+", "Create", "to create"}
	adopt     = verb{"=", "Adopt", "to adopt"}
	move      = verb{"=", "Move", "to move"}
	update    = verb{"~", "Update", "to update"}
	replace   = verb{"-/+", "Replace", "to replace"}
	remove    = verb{"-", "Delete", "to delete"}
	blocked   = verb{"!", "Blocked", "blocked"}
	failed    = verb{"!", "Error", "not planned"}
	unchanged = verb{"=", "No call for", "unchanged"}

	verbs = []verb{create, adopt, move, update, replace, remove, blocked, failed, unchanged}
)

var actionVerbs = map[forecast.Action]verb{
	forecast.None: unchanged, forecast.Create: create, forecast.Update: update,
	forecast.Replace: replace, forecast.Delete: remove, forecast.Blocked: blocked,
}

func verbOf(o *forecast.Object) verb {
	switch {
	case o.Err != nil:
		return failed
	case o.Action == forecast.None && o.Adopts:
		return adopt
	case o.Action == forecast.None && o.MovedFrom != nil:
		return move
	}
	return actionVerbs[o.Action]
}

// headline is the first line of a report.
func headline(f *forecast.Forecast) string {
	counts := map[verb]int{}
	for _, o := range f.Objects {
		counts[verbOf(o)]++
	}
	if counts[unchanged] == len(f.Objects) {
		switch {
		case Has(f, Any):
			return "Plan: no call to GKE, but the change needs a look."
		case len(f.Objects) == 0:
			return "No changes: the input has no NodePool or Cluster."
		}
		return "No changes to " + text.Count(len(f.Objects), "object") + "."
	}
	var parts []string
	for _, v := range verbs {
		if counts[v] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[v], v.counted))
		}
	}
	return "Plan: " + strings.Join(parts, ", ") + "."
}

func pathOf(o *forecast.Object) string { return objectindex.RefOf(o.Managed).Path() }

// A group is objects of which the report would say the same, but for their sizes.
type group []*forecast.Object

// groups leaves out the objects of which there is nothing to say, and puts the gravest first.
func groups(objects []*forecast.Object) (all []group) {
	places := map[string]int{}
	for _, o := range objects {
		if verbOf(o) == unchanged && !o.NeedsReview() && o.OnceAccepted == nil && len(o.Fields)+len(o.Notes)+len(o.Unknown) == 0 {
			continue
		}
		key := likeness(o)
		at, known := places[key]
		if !known {
			at, places[key], all = len(all), len(all), append(all, nil)
		}
		all[at] = append(all[at], o)
	}
	slices.SortStableFunc(all, func(a, b group) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(summaryOf(b).NodesRolled, summaryOf(a).NodesRolled))
	})
	return all
}

// likeness is equal for two objects if the report would say the same of them, but for their sizes.
func likeness(o *forecast.Object) string {
	if o == nil {
		return ""
	}
	return fmt.Sprintf("%q", []any{
		o.Kind, o.Action, o.Err, o.Fields, methods(o), o.Holds, o.Blockers, o.ProtectionsOff, o.Loosened, o.Notes, o.Unknown,
		o.Workloads, likenessOfDrains(o.Drains), o.Adopts, o.Outside, o.MovedFrom != nil, likeness(o.OnceAccepted),
	})
}

func (g group) rank() int {
	o := g[0]
	return slices.Index([]bool{
		o.Err != nil, o.Action == forecast.Delete, o.Action == forecast.Replace, o.Action == forecast.Blocked,
		len(o.ProtectionsOff)+len(o.Loosened) > 0, o.Action == forecast.Update, o.Action == forecast.Create, true,
	}, true)
}

func methods(o *forecast.Object) []string {
	names := make([]string, len(o.Calls))
	for i, c := range o.Calls {
		names[i] = string(c.Request.Method)
	}
	return names
}
