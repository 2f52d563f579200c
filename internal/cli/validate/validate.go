// Package validate says, offline, what the API server and the provider would say of manifests.
package validate

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/cli/crds"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/text"
)

const maxMessage = 600

// A Problem is one reason why a manifest would not work.
type Problem struct {
	File string
	Line int
	// Field is a path such as spec.forProvider.version. It is empty for the whole object.
	Field   string
	Message string
	// Admitted means that the API server would take the value, and the provider or GKE would not.
	Admitted bool
}

// String returns one line, which starts with the place in the form that editors follow.
func (p Problem) String() string {
	if p.Field == "" {
		return text.Line(fmt.Sprintf("%s:%d: %.*s", p.File, p.Line, maxMessage, p.Message))
	}
	return text.Line(fmt.Sprintf("%s:%d: %.*s: %.*s", p.File, p.Line, maxMessage, p.Field, maxMessage, p.Message))
}

// Check returns the problems of objects that are to be created, object by object and by line.
// After input.MaxProblems it looks no further, and ends with one that says so.
func Check(objects []input.Object) []Problem {
	var all []Problem
	// A base that several overlays use has the same problems in each.
	reported := map[Problem]bool{}
	for _, o := range objects {
		c := &check{object: o, version: crds.VersionOf(o.Raw.GroupVersionKind()), room: input.MaxProblems - len(all)}
		if c.version == nil {
			c.report("apiVersion", "is not served")
		} else if c.admission() && !c.full() {
			c.provider()
			c.policy()
		}
		slices.SortFunc(c.problems, func(a, b Problem) int {
			return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
		})
		for _, p := range c.problems {
			if !reported[p] {
				all = append(all, p)
			}
			reported[p] = true
		}
		if c.full() {
			return append(all, Problem{File: o.File, Line: o.Line, Message: fmt.Sprintf("stopped after %d problems; correct those first", input.MaxProblems)})
		}
	}
	return all
}

// A check is the validation of one object.
type check struct {
	object   input.Object
	version  *crds.Version
	problems []Problem
	// room is how many problems may be reported. Finding each one's line and a suggestion takes time.
	room int
}

func (c *check) full() bool { return len(c.problems) >= c.room }

func (c *check) report(field, message string) { c.add(Problem{Field: field, Message: message}) }

func (c *check) add(p Problem) {
	if c.full() {
		return
	}
	at := c.object.PlaceOf(p.Field)
	p.File, p.Line = at.File, at.Line
	c.problems = append(c.problems, p)
}
