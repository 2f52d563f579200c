package config

import (
	_ "embed" // For the template.
	"fmt"
	"strings"
	"text/template"

	"github.com/providergke/provider-gke/internal/fields"
)

//go:embed templates/reference.md.tmpl
var referenceTemplate string

var (
	typeNames = map[fields.Type]string{
		fields.String: "string", fields.Bool: "boolean", fields.Int: "whole number", fields.Float: "number",
		fields.Strings: "list of strings", fields.Map: "map of strings", fields.Block: "block", fields.List: "list",
	}
	cellEscaper = strings.NewReplacer("|", `\|`, "<", "&lt;", "*", `\*`, "\n", " ")
)

type referencePage struct {
	*fields.Table

	Pool     bool
	Sections []referenceSection
	Outputs  []referenceRow
}

// A referenceSection holds the rows below one top-level block or list. The
// first has no name, and holds the other top-level rows.
type referenceSection struct {
	Name string
	Rows []referenceRow
}

type referenceRow struct {
	Path, Type, About, Change, Comparison, Removal string

	NotInUpjet bool
}

// Reference returns the Markdown reference of a kind's fields.
func Reference(t *fields.Table) (string, error) {
	page := referencePage{Table: t, Pool: isPool(t), Sections: []referenceSection{{}}}
	for f := range t.Rows() {
		page.add(f)
	}
	tmpl, err := template.New("reference").Funcs(template.FuncMap{"cell": cellEscaper.Replace}).Parse(referenceTemplate)
	if err != nil {
		return "", fmt.Errorf("cannot parse the reference template: %w", err)
	}
	var out strings.Builder
	if err := tmpl.Execute(&out, page); err != nil {
		return "", fmt.Errorf("cannot write the %s reference: %w", t.Kind, err)
	}
	return out.String(), nil
}

func (p *referencePage) add(f *fields.Field) {
	row := referenceRow{
		Path: f.Path, Type: typeNames[f.Type] + when(f.Listed, ", as a one-item list"), About: about(f),
		Change: change(p.Table, f), Comparison: comparison(f), Removal: removal(p.Table, f), NotInUpjet: upjetLacks(p.Table, f),
	}
	topLevel := f.Path == f.Name
	switch {
	case f.Effect == fields.Output:
		p.Outputs = append(p.Outputs, row)
	case topLevel && len(f.Fields) == 0:
		p.Sections[0].Rows = append(p.Sections[0].Rows, row)
	case topLevel:
		p.Sections = append(p.Sections, referenceSection{Name: f.Name, Rows: []referenceRow{row}})
	default:
		last := &p.Sections[len(p.Sections)-1]
		last.Rows = append(last.Rows, row)
	}
}
