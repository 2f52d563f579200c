package oracle

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/tofu"
)

// A block is the schema of a Terraform resource, or of a block in one.
type block struct {
	Attributes map[string]struct{ Optional, Required bool }
	BlockTypes map[string]struct{ Block block } `json:"block_types"`
}

func schemaOf(t *testing.T, dir *tofu.Dir, resourceType string) block {
	t.Helper()
	var schemas struct {
		Providers map[string]struct {
			Resources map[string]struct{ Block block } `json:"resource_schemas"`
		} `json:"provider_schemas"`
	}
	must(t, json.Unmarshal(dir.Run("providers", "schema", "-json"), &schemas))
	return schemas.Providers[tofu.ProviderSource].Resources[resourceType].Block
}

// translate spells a spec as Terraform does. It fails if Terraform lacks one of its fields.
func (b block) translate(spec fields.Doc) (fields.Doc, bool) {
	out := fields.Doc{}
	for name, attribute := range b.Attributes {
		if value := lookUp(spec, name); value != nil && (attribute.Optional || attribute.Required) {
			out[name] = value
		}
	}
	for name, nested := range b.BlockTypes {
		value := lookUp(spec, name)
		items, isList := value.([]any)
		if value != nil && !isList {
			items = []any{value}
		}
		for _, item := range items {
			translated, known := nested.Block.translate(fields.AsDoc(item))
			if !known {
				return nil, false
			}
			out[name] = append(out.Items(name), translated)
		}
	}
	return out, len(out) == len(spec)
}

func lookUp(spec fields.Doc, snakeName string) any {
	for name, value := range spec {
		if strings.EqualFold(name, strings.ReplaceAll(snakeName, "_", "")) {
			return value
		}
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
