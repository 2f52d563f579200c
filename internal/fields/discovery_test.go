package fields_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
)

// discovery is the part of Google's description of the GKE API that rows are checked against.
type discovery struct {
	Schemas   map[string]*schema
	Resources map[string]resource
}

type resource struct {
	Resources map[string]resource
	Methods   map[string]struct{ Request *schema }
}

type schema struct {
	Ref                  string `json:"$ref"`
	Type, Format         string
	Enum                 []string
	ReadOnly             bool
	Items                *schema
	AdditionalProperties *schema
	Properties           map[string]*schema
}

var readDiscovery = sync.OnceValues(func() (*discovery, error) {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	if err != nil {
		return nil, fmt.Errorf("cannot find Google's client module: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "container", "v1", "container-api.json"))
	if err != nil {
		return nil, err
	}
	d := &discovery{}
	return d, json.Unmarshal(text, d)
})

func loadDiscovery(t *testing.T) *discovery {
	t.Helper()
	d, err := readDiscovery()
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// at returns the schema at a dotted path below root, or nil.
func (d *discovery) at(root *schema, path string) *schema {
	for name := range strings.SplitSeq(path, ".") {
		if root = d.follow(root); root == nil {
			return nil
		}
		root = root.Properties[name]
	}
	return root
}

func (d *discovery) follow(s *schema) *schema {
	if s != nil && s.Ref != "" {
		return d.Schemas[s.Ref]
	}
	return s
}

func (d *discovery) request(method fields.Method) *schema {
	collection, name, _ := strings.Cut(string(method), ".")
	clusters := d.Resources["projects"].Resources["locations"].Resources["clusters"]
	if collection == "clusters" {
		return clusters.Methods[name].Request
	}
	return clusters.Resources[collection].Methods[name].Request
}

// rowType is the row type that holds values of s, or 0 if there is none.
func (d *discovery) rowType(s *schema) fields.Type {
	s = d.follow(s)
	switch {
	case s.Type == "integer", s.Format == "int64", s.Format == "uint64":
		return fields.Int
	case s.Type == "array":
		return map[fields.Type]fields.Type{fields.String: fields.Strings, fields.Block: fields.List}[d.rowType(s.Items)]
	case s.AdditionalProperties != nil:
		return fields.Map
	}
	return map[string]fields.Type{"string": fields.String, "boolean": fields.Bool, "number": fields.Float, "object": fields.Block}[s.Type]
}

// shape is equal for two schemas if a value of one is a value of the other.
func (d *discovery) shape(s *schema) string {
	switch {
	case s.Ref != "":
		return s.Ref
	case s.Items != nil:
		return "list of " + d.shape(s.Items)
	case d.rowType(s) == fields.Int:
		return "integer"
	}
	return strings.TrimSpace(s.Type + " " + strings.Join(s.Enum, "|"))
}

// resourceOf is the API object that a row outside any list lives in.
func resourceOf(table *fields.Table, row *fields.Field) *schema {
	if row.OfDefaultPool {
		return &schema{Ref: "NodePool"}
	}
	return &schema{Ref: table.Kind}
}

// walkAPI calls visit for each row that has an API path, with the schema there, or nil.
func (d *discovery) walkAPI(table *fields.Table, rows []*fields.Field, item *schema, visit func(*fields.Field, *schema)) {
	for _, row := range rows {
		root := item
		if root == nil {
			root = resourceOf(table, row)
		}
		at := d.at(root, row.APIPath)
		if row.APIPath != "" {
			visit(row, at)
		}
		switch {
		case row.Type != fields.List:
			d.walkAPI(table, row.Fields, item, visit)
		case at != nil && at.Items != nil && d.rowType(at) == fields.List:
			d.walkAPI(table, row.Fields, at.Items, visit)
		}
	}
}
