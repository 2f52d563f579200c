package rows_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/rows"
)

func TestEveryRowHasASample(t *testing.T) {
	// These say where the resource is. The end-to-end tests cover them.
	identity := []string{"project", "location", "cluster"}
	for _, table := range fields.Tables() {
		samples := rows.Samples(t, table)
		for row := range table.Rows() {
			if len(row.Fields) > 0 || row.Effect == fields.Output || slices.Contains(identity, row.Path) {
				continue
			}
			if !slices.ContainsFunc(samples, func(s rows.Sample) bool { return s.Row == row }) {
				t.Errorf("%s has no sample in samples/%s.yaml", row.Path, table.Kind)
			}
		}
	}
}

func TestRows(t *testing.T) {
	for _, table := range fields.Tables() {
		t.Run(table.Kind, func(t *testing.T) {
			for _, sample := range rows.Samples(t, table) {
				t.Run(sample.Row.Path, func(t *testing.T) {
					t.Parallel()
					p := proof{T: t, Sample: sample, table: table, world: rows.NewWorld(t)}
					p.run()
				})
			}
		})
	}
}

// A proof takes one sample through the life of its field.
type proof struct {
	*testing.T
	rows.Sample
	table *fields.Table
	world *rows.World
}

func (p proof) run() {
	if p.Call == rows.Refused {
		out := p.world.Resource(p.T, p.table, "refused").Apply(p.T, p.Spec(p.First))
		if len(out.Requests) > 0 || !strings.Contains(out.Problem, p.Row.Path) {
			p.Errorf("want a refusal that names the field, got %q and %s", out.Problem, rows.Describe(out.Requests))
		}
		return
	}
	p.create("second", p.Second)
	r, before := p.create("first", p.First)
	switch p.Call {
	case rows.Blocked:
		p.block(r)
	case rows.None:
		p.want("the edit", r.Converge(p.T, p.Spec(p.Second)), rows.None)
	default:
		before = p.change(r, before)
		p.add()
	}
	if !p.Required {
		p.remove(r, before)
		p.moveToInitProvider()
	}
	// Of all fields, only a switch that GKE cannot turn off may keep an empty spec from being in sync.
	for _, path := range r.Apply(p.T, fields.Doc{}).Differing {
		if row := p.table.Row(path); row.Effect != fields.Replace || row.Removal != fields.Reset {
			p.Errorf("with an empty spec, %s still differs", path)
		}
	}
}

func (p proof) want(step string, out rows.Outcome, calls string) {
	p.Helper()
	if got := rows.Describe(out.Requests); got != calls {
		p.Errorf("%s caused %q, want %q: %v", step, got, calls, out.Requests)
	}
}

func (p proof) create(name string, value any) (*rows.Resource, fields.Doc) {
	r := p.world.Resource(p.T, p.table, name)
	out := r.Converge(p.T, p.Spec(value))
	// Some cluster settings can only follow the creation.
	if p.table == fields.NodePool() {
		p.want("creation", out, "nodePools.create nodePool")
	}
	p.shows(out.Observed, value)
	p.want("a second look", r.Converge(p.T, p.Spec(value)), rows.None)
	return r, out.Observed
}

func (p proof) change(r *rows.Resource, before fields.Doc) fields.Doc {
	rolled := p.world.Sim.Facts(r.Ref).Rolled
	out := r.Converge(p.T, p.Spec(p.Second))
	p.want("the edit", out, p.Call)
	p.shows(out.Observed, p.Second)
	p.leavesTheRest("the edit", before, out.Observed)
	// Where nothing says what GKE does, a row assumes a roll, so that budgets apply.
	// Dropping a zone takes nodes out without rebuilding any.
	assumed := p.table == fields.Cluster() && !p.Row.OfDefaultPool || rows.Under(p.Row.Path, "queuedProvisioning") || p.Row.Reason == fields.ReasonZones
	if did, says := p.world.Sim.Facts(r.Ref).Rolled > rolled, p.Row.Effect == fields.RollsNodes; did != says && (did || !assumed) {
		p.Errorf("the edit rolled nodes: %t, but the row says %s", did, p.Row.Effect)
	}
	return out.Observed
}

// add sets the field on a resource that was made without it.
func (p proof) add() {
	if p.Required || p.NeededAtCreation {
		return
	}
	r := p.world.Resource(p.T, p.table, "later")
	r.Converge(p.T, p.Spec(nil))
	p.shows(r.Converge(p.T, p.Spec(p.Second)).Observed, p.Second)
}

// moveToInitProvider must release the field, even if its block stays behind.
func (p proof) moveToInitProvider() {
	// A list is one value, so its items cannot be split between the two.
	if strings.Contains(p.Row.Path, "[]") {
		return
	}
	r, _ := p.create("moved", p.Second)
	rest := p.Spec(p.Second)
	rest.Delete(p.Row.Path)
	r.Init = fields.Doc{}
	r.Init.Set(p.Row.Path, p.Second)
	out := r.Converge(p.T, rest)
	p.want("moving to initProvider", out, rows.None)
	if len(out.Released) > 0 {
		p.Errorf("moving to initProvider is said to release %v", out.Released)
	}
}

func (p proof) block(r *rows.Resource) {
	out := r.Apply(p.T, p.Spec(p.Second))
	p.want("the edit", out, rows.None)
	if len(out.Differing) != 1 || !rows.Under(p.Row.Path, out.Differing[0]) || !strings.Contains(out.Problem, "cannot change "+out.Differing[0]) {
		p.Errorf("want the edit blocked, got differences in %v and %q", out.Differing, out.Problem)
	}
	p.want("reverting", r.Converge(p.T, p.Spec(p.First)), rows.None)
}

func (p proof) remove(r *rows.Resource, before fields.Doc) {
	removal := p.Row.RemovalFrom(fields.AsDoc(rows.At(p.Spec(nil), p.Around())))
	if p.Call == rows.Blocked && removal == fields.Reset {
		p.removeImmutableSwitch()
		return
	}
	out := r.Converge(p.T, p.Spec(nil))
	got := rows.At(out.Observed, p.Row.Path)
	p.leavesTheRest("removal", before, out.Observed)
	named := slices.ContainsFunc(out.Released, func(path string) bool { return rows.Under(p.Row.Path, path) })
	if named && removal != fields.Release {
		p.Errorf("removal changes the field, yet %v is said to be released", out.Released)
	}
	switch removal {
	case fields.Release:
		p.want("removal", out, rows.None)
		if !rows.IsZero(got) && !named && p.leavesTheRecord() {
			p.Errorf("GKE keeps %v, but only %v is said to be released", got, out.Released)
		}
		return
	case fields.Reset:
		p.shows(out.Observed, p.Row.ResetTo)
	case fields.Clear:
		if lingers(got, p.Second) {
			p.Errorf("after removal GKE still has %v", got)
		}
	}
	if len(out.Requests) != strings.Count(p.Call, ";")+1 {
		p.Errorf("removal caused %q, want as many calls as in %q", rows.Describe(out.Requests), p.Call)
	}
}

// leavesTheRecord reports whether the field was on record, and is nowhere in the spec once it is removed.
func (p proof) leavesTheRecord() bool {
	if p.Call == rows.None || p.Row.Effect == fields.Local {
		return false
	}
	list, field, _ := strings.Cut(p.Row.Path, "[].")
	if slices.ContainsFunc(p.Spec(nil).Items(list), func(item any) bool { return rows.At(fields.AsDoc(item), field) != nil }) {
		return false
	}
	value := p.Second
	if p.Call == rows.Blocked {
		value = p.First
	}
	return manifest.Canonical(p.Row, value) != nil
}

// removeImmutableSwitch must ask for the switch to be off, as writing false does.
func (p proof) removeImmutableSwitch() {
	r, _ := p.create("on", true)
	out := r.Apply(p.T, p.Spec(nil))
	p.want("removal", out, rows.None)
	if !strings.Contains(out.Problem, "cannot change "+p.Row.Path+" (live true, wanted false)") {
		p.Errorf("want the removal blocked, got %q", out.Problem)
	}
}

func (p proof) shows(observed fields.Doc, value any) {
	p.Helper()
	if !p.ShownIn(observed, value) {
		p.Errorf("GKE has %v, want %v", rows.At(observed, p.Row.Path), value)
	}
}

func (p proof) leavesTheRest(step string, before, after fields.Doc) {
	p.Helper()
	was, is := rows.Leaves(before), rows.Leaves(after)
	for _, path := range rows.Differing(was, is) {
		expected := slices.ContainsFunc(append([]string{p.Row.Path}, p.Also...), func(root string) bool { return rows.Under(path, root) })
		if !expected && !p.sameToGKE(path, was[path], is[path]) {
			p.Errorf("%s also changed %s from %v to %v", step, path, was[path], is[path])
		}
	}
}

// sameToGKE holds when a default has merely been spelt out, or left out.
func (p proof) sameToGKE(path string, a, b any) bool {
	unset := rows.IsZero
	if row := p.table.Row(path); row != nil && row.Absent != nil {
		unset = func(v any) bool { return v == nil || v == row.Absent }
	}
	return unset(a) && unset(b)
}

func lingers(got, removed any) bool {
	entries := fields.AsDoc(removed)
	for key := range entries {
		if fields.AsDoc(got)[key] != nil {
			return true
		}
	}
	return entries == nil && reflect.DeepEqual(got, removed)
}
