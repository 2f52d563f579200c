package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/manifest"
)

// Marker starts every Markdown report, so that a workflow can find its comment again.
const Marker = "<!-- gke-pools-plan -->"

const (
	// MaxMarkdown is the most bytes in a report. GitHub takes 65,536 characters, and a
	// workflow may want to add a few.
	MaxMarkdown = 65000
	// maxGroup keeps one group from crowding out the rest.
	maxGroup = 12000
	// maxSpan bounds what is not in a group, and roomForCut is for saying what was left out.
	maxSpan, roomForCut = 200, 200
)

// Markdown writes a forecast as one GitHub comment. Users' text appears only as code,
// where it can be neither markup nor a link nor a mention.
func Markdown(w io.Writer, f *forecast.Forecast) error {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n### %s\n\n", Marker, headline(f))
	for _, a := range alerts(f) {
		fmt.Fprintf(&out, "- :warning: **%s:** %s\n", a.what, a.list(codeSpan))
	}
	for _, unknown := range f.Unknown {
		fmt.Fprintf(&out, "\n> %s\n", unknown)
	}
	// The policies get half the room at most.
	for i, r := range f.Rollouts {
		block := codeBlock(rolloutTitle(r), rolloutDetails(r))
		if out.Len()+len(block) > MaxMarkdown/2 {
			fmt.Fprintf(&out, "\n%d more RolloutPolicies do not fit in one comment.\n", len(f.Rollouts)-i)
			break
		}
		out.WriteString(block)
	}
	left := 0
	for _, g := range groups(f.Objects) {
		if block := codeBlock(g.title(), g.details()); left == 0 && out.Len()+len(block) <= MaxMarkdown-roomForCut {
			out.WriteString(block)
		} else {
			left += len(g)
		}
	}
	if left > 0 {
		fmt.Fprintf(&out, "\nThe details of %s do not fit in one comment. The text and JSON reports have them all.\n", text.Count(left, "object"))
	}
	_, err := io.WriteString(w, out.String())
	return err
}

// codeBlock cannot be closed from inside, as no line starts with users' text at less than four spaces.
func codeBlock(title string, lines []line) string {
	var out strings.Builder
	fmt.Fprintf(&out, "\n```diff\n%s\n", manifest.Clip(title, 2*maxSpan))
	for i, l := range lines {
		if out.Len()+len(l.text) > maxGroup {
			fmt.Fprintf(&out, "    ... and %s more; see the text or JSON report\n", text.Count(len(lines)-i, "line"))
			break
		}
		mark := " "
		if l.grave {
			mark = "!"
		}
		fmt.Fprintf(&out, "%s   %s\n", mark, l.text)
	}
	return out.String() + "```\n"
}

func codeSpan(s string) string {
	return "`" + manifest.Clip(strings.ReplaceAll(text.Line(s), "`", `\x60`), maxSpan) + "`"
}
