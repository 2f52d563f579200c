package rows_test

import (
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/rows"
)

// spellings returns a value in many forms. Whether a form means the same depends on the row.
func spellings(value any) []any {
	all := []any{value}
	switch v := value.(type) {
	case string:
		all = append(all, v+".", path.Base(v), "https://www.googleapis.com/auth/"+v)
		folder, name := path.Split(v)
		all = append(all, folder+strings.ToLower(name), folder+strings.ToUpper(name))
		if d, err := time.ParseDuration(v); err == nil {
			all = append(all, d.String())
		}
		if at, err := time.Parse(time.RFC3339, v); err == nil {
			all = append(all, at.In(time.FixedZone("", 3600)).Format(time.RFC3339))
		}
	case float64:
		all = append(all, v+1e-10)
	case []any:
		reversed := slices.Clone(v)
		slices.Reverse(reversed)
		all = append(all, reversed, slices.Concat(v, v))
		for _, first := range spellings(v[0])[1:] {
			all = append(all, slices.Concat([]any{first}, v[1:]))
		}
	}
	return all
}

// satisfies reports whether a resource that shows live needs no change for wanted.
func satisfies(table *fields.Table, sample rows.Sample, wanted, live any) bool {
	comparison := manifest.Compare(table, manifest.NewSpec(table, sample.Spec(wanted), nil), journal.ManagedFields{}, fields.Doc{}, false)
	return !slices.ContainsFunc(comparison.Changes(sample.Spec(live)), func(c manifest.Change) bool {
		return manifest.Related(c.Row.Path, sample.Row.Path)
	})
}

func TestCanonicalFormsAgreeWithComparisons(t *testing.T) {
	t.Parallel()
	for _, table := range fields.Tables() {
		for _, sample := range rows.Samples(t, table) {
			if sample.Call == rows.None || sample.Call == rows.Refused || sample.Row.Effect == fields.Local || sample.Row.Presence {
				continue
			}
			// The outermost row brings in the blocks and lists around the sample.
			outermost := table.Row(strings.TrimSuffix(strings.Split(sample.Row.Path, ".")[0], "[]"))
			form := func(value any) any { return manifest.Canonical(outermost, sample.Spec(value)[outermost.Name]) }
			for _, other := range append(spellings(sample.Second), sample.First) {
				same := satisfies(table, sample, sample.Second, other) && satisfies(table, sample, other, sample.Second)
				if got := reflect.DeepEqual(form(sample.Second), form(other)); got != same {
					t.Errorf("%s %s: %v and %v compare as equal: %t, but share a form: %t", table.Kind, sample.Row.Path, sample.Second, other, same, got)
				}
			}
		}
	}
}

func TestCanonicalFormsOfLists(t *testing.T) {
	for name, tc := range map[string]struct {
		a, b string
		same bool
	}{
		"KeyedItemsInAnyOrder": {`taint: [{key: a, effect: no_schedule}, {key: b}]`, `taint: [{key: b}, {key: a, effect: NO_SCHEDULE}]`, true},
		"OtherItemsInOrder":    {`secondaryBootDisks: [{diskImage: a}, {diskImage: b}]`, `secondaryBootDisks: [{diskImage: b}, {diskImage: a}]`, false},
		"ItemForNoGPU":         {`guestAccelerator: [{type: a, count: 0}]`, `{}`, true},
		"DefaultsSpeltOut": {
			`guestAccelerator: [{type: a, count: 1, gpuSharingConfig: {maxSharedClientsPerGpu: 0}}]`, `guestAccelerator: [{type: a, count: 1}]`, true,
		},
		"BlockAsAList": {`gvnic: [{enabled: true}]`, `gvnic: {enabled: true}`, true},
	} {
		row := fields.NodePool().Row("nodeConfig")
		a, b := manifest.Canonical(row, rows.Parse(t, tc.a)), manifest.Canonical(row, rows.Parse(t, tc.b))
		if reflect.DeepEqual(a, b) != tc.same {
			t.Errorf("%s: got %v and %v, want them the same: %t", name, a, b, tc.same)
		}
	}
}
