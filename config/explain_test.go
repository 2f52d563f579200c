package config

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/fields"
)

func TestExplain(t *testing.T) {
	rows := []*fields.Field{
		{Name: "size", Type: fields.Int, Doc: "A size.", Effect: fields.Replace, Ignore: func(v any, _ fields.Sides) bool { return v == 0.0 }},
		{
			Name: "mode", Type: fields.String, Doc: "A mode.", Enum: []string{"A", "B"},
			Effect: fields.RollsNodes, Reason: fields.ReasonImage, Removal: fields.Reset, ResetTo: "A",
		},
		{Name: "old", Type: fields.String, Doc: "Gone.", Effect: fields.InPlace, Refuse: "GKE dropped it"},
		{Name: "mixed", Type: fields.Block, Doc: "A block.", Effect: fields.InPlace, Fields: []*fields.Field{
			{Name: "labels", Type: fields.Map, Doc: "Labels.", Removal: fields.Clear},
			{Name: "seed", Type: fields.String, Doc: "A seed.", Effect: fields.CreateOnly},
		}},
		{Name: "disks", Type: fields.List, Doc: "Disks.", Effect: fields.InPlace, Fields: []*fields.Field{
			{Name: "image", Type: fields.String, Doc: "An image.", Effect: fields.Replace},
		}},
	}
	const released = " Compared exactly. Removing it leaves GKE's value as it is."
	cases := map[string]struct{ kind, path, want string }{
		"NeedsNewPool": {"NodePool", "size", "A size. 0 counts as unset. A change needs a new pool." + released},
		"Blocked":      {"Cluster", "size", "A size. 0 counts as unset. A change is blocked." + released},
		"Rolls": {"NodePool", "mode", "A mode. Allowed values, in any letter case: A, B. A change rolls nodes (reason Image). " +
			`Compared ignoring letter case. Removing it resets it to "A".`},
		"Refused":    {"NodePool", "old", "Gone. Setting it is an error: GKE dropped it."},
		"MixedBlock": {"NodePool", "mixed", "A block. What a change does depends on the field."},
		"Map": {"NodePool", "mixed.labels", "Labels. A change is made in place. Compared key by key. " +
			"Entries that the manifest never had are kept. Removing it, or an entry, clears it in GKE."},
		"CreateOnly":     {"NodePool", "mixed.seed", "A seed. Used at creation only; a change does nothing."},
		"TheListDecides": {"NodePool", "disks[].image", "An image. A change is made in place. Compared exactly."},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			table := fields.NewTable(tc.kind, "", rows)
			if diff := cmp.Diff(tc.want, explain(table, table.Row(tc.path))); diff != "" {
				t.Errorf("-want, +got:\n%s", diff)
			}
		})
	}
}

func TestReferenceListsEveryRowOnce(t *testing.T) {
	for _, table := range fields.Tables() {
		page, err := Reference(table)
		if err != nil {
			t.Fatal(err)
		}
		for f := range table.Rows() {
			if n := strings.Count(page, "\n| `"+f.Path+"`"+when(upjetLacks(table, f), " †")+" |"); n != 1 {
				t.Errorf("%s: %s is listed %d times", table.Kind, f.Path, n)
			}
		}
	}
}
