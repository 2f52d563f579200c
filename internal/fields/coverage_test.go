package fields_test

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/fields"
)

// After an update of Google's module, this test lists the fields that are new.
func TestEveryAPIFieldHasARowOrAReason(t *testing.T) {
	d := loadDiscovery(t)
	forEachTable(t, func(t *testing.T, table *fields.Table) {
		file := "testdata/" + table.Kind + "-without-row.yaml"
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var reasons map[string]string
		if err := yaml.UnmarshalStrict(text, &reasons); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		served, needless := servedPaths(table.Fields, ""), maps.Clone(reasons)
		for _, path := range d.settable(&schema{Ref: table.Kind}, "") {
			if slices.Contains(served, path) {
				continue
			}
			root := reasonFor(path, reasons)
			if reasons[root] == "" {
				t.Errorf("%s has no row: add one, or say why not in %s", path, file)
			}
			delete(needless, root)
		}
		for _, path := range slices.Sorted(maps.Keys(needless)) {
			t.Errorf("%s has a row, or is not a settable field: remove it from %s", path, file)
		}
	})
}

// reasonFor returns the nearest path at or above path that has a reason.
func reasonFor(path string, reasons map[string]string) string {
	for path != "" && reasons[path] == "" {
		path = path[:max(strings.LastIndexByte(path, '.'), 0)]
	}
	return path
}

// settable lists the values below s that a request can set. Lists add nothing to a path.
func (d *discovery) settable(s *schema, path string) []string {
	if s.ReadOnly {
		return nil
	}
	object := d.follow(cmp.Or(s.Items, s))
	if len(object.Properties) == 0 {
		return []string{path}
	}
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		paths = append(paths, d.settable(object.Properties[name], strings.TrimPrefix(path+"."+name, "."))...)
	}
	return paths
}

// servedPaths lists the API paths that a manifest can set through rows.
func servedPaths(rows []*fields.Field, item string) []string {
	var paths []string
	for _, row := range rows {
		if row.Effect == fields.Output || row.OfDefaultPool {
			continue
		}
		path, below := item+row.APIPath, item
		if row.Type == fields.List {
			below = path + "."
		}
		paths = append(paths, path)
		if row.Switch != "" {
			paths = append(paths, path+"."+row.Switch)
		}
		paths = append(paths, servedPaths(row.Fields, below)...)
	}
	return paths
}
