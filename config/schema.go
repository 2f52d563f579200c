package config

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/crossplane/upjet/v2/pkg/types/name"
	tfjson "github.com/hashicorp/terraform-json"
	"github.com/zclconf/go-cty/cty"

	"github.com/providergke/provider-gke/internal/fields"
)

var capital = regexp.MustCompile(`[A-Z]`)

// renderSchema writes the tables, by resource name, as a Terraform provider
// schema, which is the only input that upjet takes.
func renderSchema(tables map[string]*fields.Table) ([]byte, error) {
	resources := map[string]*tfjson.Schema{}
	for resource, t := range tables {
		resources[resource] = &tfjson.Schema{Block: &tfjson.SchemaBlock{Attributes: attributes(t.Fields)}}
	}
	schema, err := json.Marshal(tfjson.ProviderSchemas{
		FormatVersion: "1.0",
		Schemas:       map[string]*tfjson.ProviderSchema{shortName: {ResourceSchemas: resources}},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot render the field tables as a schema: %w", err)
	}
	return schema, nil
}

func attributes(rows []*fields.Field) map[string]*tfjson.SchemaAttribute {
	out := make(map[string]*tfjson.SchemaAttribute, len(rows))
	for _, f := range rows {
		out[snakeCase(f.Name)] = attribute(f)
	}
	return out
}

func attribute(f *fields.Field) *tfjson.SchemaAttribute {
	output := f.Effect == fields.Output
	a := &tfjson.SchemaAttribute{Description: f.Doc, Optional: !output, Computed: output}
	if name.NewFromSnake(snakeCase(f.Name)).LowerCamelComputed != f.Name {
		// upjet would spell it otherwise: it capitalizes a letter after a digit.
		a.Description += "\n+upjet:crd:field:JSONTag=" + f.Name + ",omitempty"
	}
	switch f.Type {
	case fields.String:
		a.AttributeType = cty.String
	case fields.Bool:
		a.AttributeType = cty.Bool
	case fields.Int, fields.Float:
		a.AttributeType = cty.Number
	case fields.Strings:
		a.AttributeType = cty.List(cty.String)
	case fields.Map:
		a.AttributeType = cty.Map(cty.String)
	case fields.Block, fields.List:
		a.AttributeNestedType = &tfjson.SchemaNestedAttributeType{
			NestingMode: tfjson.SchemaNestingModeList,
			Attributes:  attributes(f.Fields),
		}
	}
	return a
}

func snakeCase(camel string) string {
	return strings.ToLower(capital.ReplaceAllString(camel, "_$0"))
}
