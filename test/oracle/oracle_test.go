package oracle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
	"github.com/providergke/provider-gke/test/tofu"
)

func TestNodePools(t *testing.T) {
	compare(t, kind{
		table: fields.NodePool(), resourceType: "google_container_node_pool",
		create: gkesim.PoolsCreate, delete: gkesim.PoolsDelete, body: "nodePool", bundle: true,
		required: func(ref gkesim.Ref) fields.Doc { return fields.Doc{"cluster": ref.Cluster} },
	})
}

// A kind says how one of our kinds maps to Terraform and to GKE.
type kind struct {
	table          *fields.Table
	resourceType   string
	create, delete gkesim.Method
	// body is the field of a create request that holds the resource.
	body string
	// bundle lets samples share a resource, which saves most of tofu's time.
	bundle bool
	// required gives the arguments, beside name and location, that Terraform
	// needs where a sample does not set them.
	required func(gkesim.Ref) fields.Doc
}

// A trial is a bundle of samples, with a resource in each simulator. Its first
// sample stands for it in messages.
type trial struct {
	rows.Sample
	first, second fields.Doc
	name          string
	ours, theirs  *rows.Resource
}

// A comparison runs all the samples of a kind side by side, so that each step takes one run of tofu.
type comparison struct {
	*testing.T
	kind
	ours, theirs *rows.World
	tofu         *tofu.Dir
	schema       block
	trials       []trial
	judge        *judge
}

func compare(t *testing.T, k kind) {
	c := &comparison{T: t, kind: k, ours: rows.NewWorld(t), theirs: rows.NewWorld(t)}
	c.tofu, c.judge = tofu.New(t, c.theirs.Sim, rows.Project), newJudge(t, k.table.Kind)
	c.tofu.Setenv("GOGC", "300") // Much of tofu's time goes to collecting garbage.
	c.schema = schemaOf(t, c.tofu, k.resourceType)
	c.enlist()

	c.apply(func(tr trial) fields.Doc { return tr.first })
	for _, tr := range c.trials {
		if tr.Call != rows.Refused {
			tr.ours.Converge(t, tr.first)
			c.compareCreation(tr)
		}
	}

	c.apply(func(tr trial) fields.Doc { return tr.second })
	for _, tr := range c.trials {
		if tr.Call != rows.Refused {
			c.compareEdit(tr)
		}
	}

	c.tofu.Apply("-destroy")
	for _, tr := range c.trials {
		if tr.theirs.Live() != nil {
			t.Errorf("%s: still there after tofu destroy", tr.Row.Path)
		}
	}
	c.judge.finish()
}

// enlist takes the samples that Terraform can express. Those with an exception
// get a resource of their own, so that it excuses no other.
func (c *comparison) enlist() {
	all := rows.Samples(c.T, c.table)
	var samples []rows.Sample
	for _, s := range all {
		_, known := c.schema.translate(s.Spec(s.First))
		switch {
		case s.Row.OfDefaultPool, c.judge.excuses(difference{in: invalid, sample: s}):
		case !known:
			c.judge.differs(difference{in: unknown, sample: s}, "Terraform lacks "+s.Row.Path)
		default:
			if c.judge.excuses(difference{in: uneditable, sample: s}) {
				s.Second = s.First
			}
			samples = append(samples, s)
		}
	}
	together := func(a, b rows.Sample) bool {
		return c.bundle && rows.Alike(a, b) && !c.judge.names(a) && !c.judge.names(b)
	}
	for i, b := range rows.Pack(samples, together) {
		name := fmt.Sprintf("s%03d", i)
		c.trials = append(c.trials, trial{
			Sample: b.Samples[0], first: b.First, second: b.Second, name: name,
			ours: c.ours.Resource(c.T, c.table, name), theirs: c.theirs.Resource(c.T, c.table, name),
		})
	}
	c.Logf("comparing %d of %d samples, on %d resources", len(samples), len(all), len(c.trials))
}

// apply has OpenTofu bring every trial to a spec, after which its plan must be empty.
func (c *comparison) apply(spec func(trial) fields.Doc) {
	resources := fields.Doc{}
	for _, tr := range c.trials {
		arguments := c.required(tr.theirs.Ref)
		translated, _ := c.schema.translate(spec(tr))
		maps.Copy(arguments, translated)
		arguments["name"], arguments["location"] = tr.name, tr.theirs.Ref.Location
		resources[tr.name] = arguments
	}
	c.tofu.Configure(fields.Doc{c.resourceType: resources})
	c.tofu.Apply()
	pending := c.tofu.Pending()
	for _, tr := range c.trials {
		if slices.Contains(pending, tr.name) {
			c.judge.differs(difference{in: planned, sample: tr.Sample}, fmt.Sprintf("OpenTofu's plan is not empty at %v", spec(tr)))
		}
	}
}

func (c *comparison) compareCreation(tr trial) {
	last := func(w *rows.World) fields.Doc {
		requests := w.Sim.Requests(gkesim.Match{Ref: tr.ours.Ref, Method: c.create})
		return fields.Doc(requests[len(requests)-1].Doc()).Object(c.body)
	}
	c.judge.compare(request, tr.Sample, last(c.ours), last(c.theirs))
}

func (c *comparison) compareEdit(tr trial) {
	replaced := c.theirs.Sim.Count(gkesim.Match{Ref: tr.theirs.Ref, Method: c.delete}) > 0
	out := tr.ours.Apply(c.T, tr.second)
	blocked := strings.Contains(out.Problem, "cannot change")
	if !blocked && len(out.Irreversible) > 0 {
		// OpenTofu makes an edit that cannot be undone without asking. We hold such an edit
		// until a person accepts it, which Converge does.
		out = tr.ours.Converge(c.T, tr.second)
	}
	if replaced != blocked {
		c.judge.differs(difference{in: replacement, sample: tr.Sample}, fmt.Sprintf("OpenTofu replaced it: %t; we found it immutable: %t", replaced, blocked))
	}
	if replaced && (blocked || len(out.Requests) == 0) {
		must(c.T, c.ours.Sim.Delete(tr.ours.Ref))
		tr.ours.Converge(c.T, tr.second)
		c.compareCreation(tr)
	}
	c.judge.compare(result, tr.Sample, tr.ours.Live(), tr.theirs.Live())
}
