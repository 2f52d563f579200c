package report

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gmtext "github.com/yuin/goldmark/text"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/fields"
)

func rolling(name, value string) *forecast.Object {
	pool := &v1beta2.NodePool{}
	pool.SetName(name)
	return &forecast.Object{
		Managed: pool, Kind: "NodePool", Action: forecast.Update, Impact: forecast.Impact{NodesRolled: 3},
		Fields: []forecast.Field{{Path: "nodeConfig.machineType", Live: "e2-small", Wanted: value, Effect: fields.RollsNodes}},
	}
}

func written(t *testing.T, write func(*strings.Builder) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestUsersTextStaysText(t *testing.T) {
	const odd = "ZZ`\n```\n@team #1 <img src=x> [a](http://example.com) **b** | \x1b[2J\r\u202e ZZ"
	failed := rolling("other", "")
	failed.Err = errors.New(odd)
	o := rolling(odd, odd)
	o.Notes, o.Blockers = []string{odd}, []string{odd}
	f := &forecast.Forecast{Objects: []*forecast.Object{o, failed}}

	markdown := written(t, func(w *strings.Builder) error { return Markdown(w, f) })
	for _, out := range []string{markdown, written(t, func(w *strings.Builder) error { return Text(w, f, false) })} {
		if strings.ContainsAny(out, "\x1b\r\u202e") || !strings.Contains(out, "@team") {
			t.Errorf("want the text with its control characters spelt out, got %q", out)
		}
	}
	source := []byte(markdown)
	blocks := 0
	err := ast.Walk(goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(gmtext.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		switch n := n.(type) {
		case *ast.FencedCodeBlock:
			if entering {
				blocks++
			}
		case *ast.CodeSpan:
			return ast.WalkSkipChildren, nil
		case *ast.Link, *ast.AutoLink, *ast.RawHTML, *ast.Image:
			t.Errorf("the report has a %s", n.Kind())
		case *ast.Text:
			if words := string(n.Value(source)); strings.Contains(words, "ZZ") || strings.Contains(words, "@team") {
				t.Errorf("%q is outside code", words)
			}
		}
		return ast.WalkContinue, nil
	})
	if err != nil || blocks != 2 {
		t.Errorf("got %d blocks and %v in:\n%s", blocks, err, markdown)
	}
}

func TestMarkdownFitsOneComment(t *testing.T) {
	for name, c := range map[string]struct {
		value func(int) string
		cut   string
	}{
		"AllDifferent": {func(i int) string { return fmt.Sprint(strings.Repeat("é", 500), i) }, "do not fit in one comment"},
		"AllAlike":     {func(int) string { return "e2-medium" }, "lines more"},
	} {
		f := &forecast.Forecast{}
		for i := range 5000 {
			f.Objects = append(f.Objects, rolling(fmt.Sprint("pool-", i), c.value(i)))
		}
		out := written(t, func(w *strings.Builder) error { return Markdown(w, f) })
		if len(out) > MaxMarkdown || !strings.HasPrefix(out, Marker+"\n") || strings.Count(out, "```")%2 != 0 {
			t.Errorf("%s: want a whole report with the marker in %d bytes, got %d", name, MaxMarkdown, len(out))
		}
		for _, want := range []string{"5000 to update", "Rolls 15000 nodes", "and 4995 more", c.cut} {
			if !strings.Contains(out, want) {
				t.Errorf("%s: the report lacks %q", name, want)
			}
		}
	}
}

func TestColourIsAChoice(t *testing.T) {
	f := &forecast.Forecast{Objects: []*forecast.Object{rolling("web", "e2-medium")}}
	for _, coloured := range []bool{false, true} {
		if out := written(t, func(w *strings.Builder) error { return Text(w, f, coloured) }); strings.Contains(out, "\x1b[") != coloured {
			t.Errorf("with colour %t, got %q", coloured, out)
		}
	}
}

func TestTheExampleWorkflowLooksForTheMarker(t *testing.T) {
	workflow, err := os.ReadFile("../../../examples/github/plan.yaml")
	if err != nil || !strings.Contains(string(workflow), "marker='"+Marker+"'") {
		t.Errorf("the workflow lacks %s: %v", Marker, err)
	}
}
