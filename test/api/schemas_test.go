package api

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/providergke/provider-gke/internal/cli/crds"
	"github.com/providergke/provider-gke/internal/cli/input"
)

func TestJSONSchemas(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	all, err := compiler.Compile("../../schemas/all.json")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range crds.Kinds() {
		for _, v := range kind.Versions() {
			data, err := os.ReadFile(filepath.Join("../../schemas", v.Group, strings.ToLower(v.Kind)+"_"+v.Version+".json"))
			if err != nil || strings.Contains(string(data), "(?i") {
				t.Errorf("%s: got error %v, or a pattern that editors cannot compile", v.GroupVersionKind, err)
			}
		}
	}

	objects, err := input.Load([]string{"../../examples", "../../internal/cli/validate/testdata/cases.yaml"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	// The others are good, or break a rule that no schema can hold.
	refused := []string{"misspelt", "misspelt-roll-by", "types", "not-a-list", "negative", "no-spec", "config"}
	for _, o := range objects {
		err := all.Validate(o.Raw.Object)
		if want := filepath.Base(o.File) == "cases.yaml" && slices.Contains(refused, o.Raw.GetName()); (err != nil) != want {
			t.Errorf("%s:%d: got error %v, want one: %t", o.File, o.Line, err, want)
		}
	}
}
