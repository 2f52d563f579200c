package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// A finding is the answer of a check for one pool.
type finding struct{ name, mark, title, counted string }

// findings are in the order of a report, gravest first.
var (
	checkFailed  = finding{"Error", "!", "Could not check", "could not be checked"}
	checkHeld    = finding{"Held", "!", "Would be held:", "would be held"}
	checkCaveats = finding{"Disrupts", "~", "Can be rolled, at a cost:", "can be rolled at a cost"}
	checkClear   = finding{"Clear", "=", "Can be rolled:", "can be rolled"}
	checkSkipped = finding{"Skipped", "=", "Skipped", "skipped"}

	findings = []finding{checkFailed, checkHeld, checkCaveats, checkClear, checkSkipped}
)

func findingOf(c *forecast.Checkup) finding {
	switch {
	case c.Err != nil:
		return checkFailed
	case c.Skipped != "":
		return checkSkipped
	case c.IsHeld():
		return checkHeld
	case len(c.Impacts) > 0:
		return checkCaveats
	}
	return checkClear
}

// CheckText writes checkups for a terminal or a log.
func CheckText(w io.Writer, checkups []*forecast.Checkup) error {
	checkups = slices.SortedStableFunc(slices.Values(checkups), func(a, b *forecast.Checkup) int {
		return cmp.Compare(slices.Index(findings, findingOf(a)), slices.Index(findings, findingOf(b)))
	})
	counts := map[finding]int{}
	for _, c := range checkups {
		counts[findingOf(c)]++
	}
	var parts []string
	for _, f := range findings {
		if counts[f] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[f], f.counted))
		}
	}

	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "Check of %s: %s.\n", text.Count(len(checkups), "pool"), cmp.Or(strings.Join(parts, ", "), "nothing to roll"))
	for _, c := range checkups {
		f, place := findingOf(c), placeOf(&forecast.Object{Managed: c.Managed, Resource: c.Resource})
		fmt.Fprintf(out, "\n%s\n", text.Line(strings.Join([]string{f.mark, f.title, c.Kind, place}, " ")))
		b := &block{indent: "    "}
		if c.Err != nil {
			b.add(true, "", c.Err.Error())
		}
		b.add(false, "", c.Skipped)
		b.addWorkloads(c.Impacts)
		for _, l := range b.lines {
			fmt.Fprintln(out, l.text)
		}
	}
	return out.Flush()
}

type checkupJSON struct {
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Resource  string       `json:"resource,omitempty"`
	Result    string       `json:"result"`
	Message   string       `json:"message,omitempty"`
	Impact    []impactJSON `json:"impact"`
}

// CheckJSON writes checkups for programs.
func CheckJSON(w io.Writer, checkups []*forecast.Checkup) error {
	r := struct {
		FormatVersion int           `json:"formatVersion"`
		Pools         []checkupJSON `json:"pools"`
	}{FormatVersion: formatVersion, Pools: []checkupJSON{}}
	for _, c := range checkups {
		j := checkupJSON{
			Kind: c.Kind, Namespace: c.Managed.GetNamespace(), Name: c.Managed.GetName(),
			Result: findingOf(c).name, Message: c.Skipped, Impact: impactsJSON(c.Impacts),
		}
		if c.Resource != nil {
			j.Resource = c.Resource.String()
		}
		if c.Err != nil {
			j.Message = c.Err.Error()
		}
		r.Pools = append(r.Pools, j)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}
