package plan

import (
	"fmt"
	"slices"
	"time"

	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// Actions are what the management and deletion policies allow.
type Actions struct{ Create, Update, Delete bool }

// Input is what a plan for either kind starts from.
type Input struct {
	Spec       Spec
	Generation int64
	Deleting   bool
	Allowed    Actions
	Record     Record
	Journal    Journal
	// Running is the operation in progress, ours or another's, if we know of one.
	Running *gke.Operation
	// Blocker is an operation on something else that kept our last call from starting.
	Blocker *gke.Operation
	Now     time.Time
	Pace    Pace
}

// A Plan is what differs and what to do about it.
type Plan struct {
	Exists bool
	// Observed is the resource in the shape of a Spec.
	Observed fields.Doc
	Changes  []Change
	// Next is the one call to make now, if any.
	Next *Step
	// Record and Journal are to be stored before Next is sent.
	Record  Record
	Journal Journal
	// Waiting completes "Waiting for ..." while something holds up every call.
	Waiting string
	// Problems are what the user must see to, apart from those of Changes.
	Problems []string
	// Notes explain settings that are accepted but not enforced.
	Notes []string
	// RetryAt is when a call that is backing off is due.
	RetryAt time.Time
	// Hold is the change that a budget holds, if any.
	Hold *Hold

	input Input
	// unsure marks a plan that is worth checking against a fresh read.
	unsure bool
	// unready is set while the resource is coming or going.
	unready bool
	// immutableAdvice is the way out when a field cannot be changed.
	immutableAdvice string
	// diff repeats the comparison with another observation.
	diff func(observed fields.Doc) []Change
}

// A Step is one request, with what the journal keeps of it.
type Step struct {
	Request gke.Request
	Calls   []string
	Fields  []string
	Etag    string
	// Nodes is how many nodes the call takes out at once.
	Nodes int64
	Rolls bool
}

// State is what stands between a change and its being made.
type State uint8

// The states. A change that is merely next in line is Due.
const (
	Due State = iota
	// Immutable changes need a new resource.
	Immutable
	// Invalid changes cannot be sent.
	Invalid
	// Failing changes were refused or failed, and are retried with a backoff.
	Failing
	// Braked changes were written, to no effect.
	Braked
	// Held changes wait for a disruption budget.
	Held
	// Replacing changes will arrive with a successor.
	Replacing
)

// Names of the calls that no row asks for.
const (
	callCreate = "create"
	callDelete = "delete"
)

func newPlan(in Input) *Plan {
	p := &Plan{input: in, Record: in.Record, Journal: in.Journal}
	switch w := in.Journal.Write; {
	case in.Running != nil:
		p.Waiting = fmt.Sprintf("operation %s (%s)", in.Running.Name, in.Running.Type)
	case w != nil && w.Operation != "":
		p.Waiting = "operation " + w.Operation
	case w != nil:
		p.Waiting = "GKE to show whether it took the last request"
	case in.Blocker != nil:
		p.Waiting = fmt.Sprintf("the cluster, which is busy with operation %s (%s)", in.Blocker.Name, in.Blocker.Type)
	}
	return p
}

// Running returns the operation in progress on the resource, or nil.
func (p *Plan) Running() *gke.Operation { return p.input.Running }

// Impatient reports whether something is under way that should be looked at
// before the next poll. Others' work on a resource that needs nothing is not.
func (p *Plan) Impatient() bool {
	in := p.input
	if p.Next != nil || in.Journal.Write != nil || in.Blocker != nil {
		return true
	}
	return p.Waiting != "" && p.RetryAt.IsZero() && (in.Deleting || p.unready || p.any(Due) || p.any(Replacing))
}

// setback returns a call's history. An edit to the spec wipes it, which is what
// releases the brake and retries a corrected spec at once.
func (p *Plan) setback(call string) Setback {
	if s := p.Journal.Setbacks[call]; s.Generation == p.input.Generation {
		return s
	}
	return Setback{}
}

// due reports whether a call's backoff is over. A deferred call holds up the
// others too: they would meet the same obstacle, or jump the queue.
func (p *Plan) due(call string) bool {
	s := p.setback(call)
	if !p.input.Now.Before(s.RetryAt) {
		return true
	}
	if s.Outcome == Deferred {
		p.waitFor(s.Obstacle)
	}
	p.retryBy(s.RetryAt)
	return false
}

func (p *Plan) waitFor(what string) {
	if p.Waiting == "" {
		p.Waiting = what
	}
}

func (p *Plan) retryBy(t time.Time) {
	if p.RetryAt.IsZero() || t.Before(p.RetryAt) {
		p.RetryAt = t
	}
}

// awaitOwnWrite holds everything up while a read predates our last write. Such
// a read would undo the record, or show autoscaling off that we just turned on.
func (p *Plan) awaitOwnWrite(etags ...string) {
	for _, s := range p.Journal.Setbacks {
		if s.Etag != "" && slices.Contains(etags, s.Etag) && p.input.Now.Before(s.RetryAt) {
			p.waitFor("GKE to show the last change")
			p.retryBy(p.input.Now.Add(p.input.Pace.Follow()))
		}
	}
}

// propose makes a call that no row asks for the next step, unless it must wait.
func (p *Plan) propose(call, verb string, step Step) {
	if s := p.setback(call); s.Error != "" {
		p.Problems = append(p.Problems, fmt.Sprintf("cannot %s: %s", verb, s.Error))
	}
	if p.due(call) && p.Waiting == "" {
		step.Calls = []string{call}
		p.Next = &step
	}
}

// create plans the creation of a resource that is not there.
func (p *Plan) create(t *fields.Table, noun string, request func(resource fields.Doc) gke.Request) {
	p.unready = true
	// Reads can trail a creation. Letting the object go now would leak the resource.
	if s := p.Journal.Setbacks[callCreate]; s.Outcome == Succeeded && p.input.Now.Before(s.RetryAt) {
		p.waitFor("GKE to show the new " + noun)
	}
	if p.input.Deleting {
		return
	}
	if !p.input.Allowed.Create {
		p.Problems = append(p.Problems, "the "+noun+" does not exist, and managementPolicies do not allow creating it")
		return
	}
	p.Journal = p.Journal.keep(func(call string, _ Setback) bool { return call == callCreate })
	resource, record, err := creation(t, p.input.Spec)
	if err != nil {
		p.Problems = append(p.Problems, err.Error())
		return
	}
	// An earlier request may yet land, with fields that have since left the spec.
	p.Record = p.Record.Union(record)
	p.propose(callCreate, "create the "+noun, Step{Request: request(resource)})
}

// compare fills in the differences, and returns the sides it compared.
func (p *Plan) compare(t *fields.Table, live fields.Doc, skipDefaultPool bool) fields.Sides {
	spec := p.input.Spec
	sides := fields.Sides{Spec: spec.For, Live: live}
	sides.Spec = effective(t.Fields, spec.For, spec.Init, sides)
	d := differ{sides: sides, record: p.input.Record, skipDefaultPool: skipDefaultPool}
	p.diff = func(observed fields.Doc) []Change { return d.changes(t.Fields, sides.Spec, spec.Init, observed) }
	p.Exists, p.Observed = true, Observe(t, live)
	p.Changes = p.diff(p.Observed)
	for row := range t.Rows() {
		if row.AfterCreation && spec.Init.Get(row.Path) != nil && spec.For.Get(row.Path) == nil {
			p.Notes = append(p.Notes, row.Path+" has no effect in initProvider, as GKE takes it only after creation; move it to forProvider")
		}
	}
	return sides
}

// tidy brings the records up to date with what was just read. pending names
// the calls, beside those of the changes, that are still to be made.
func (p *Plan) tidy(t *fields.Table, wanted fields.Doc, healthy bool, pending ...string) {
	in := p.input
	if in.Allowed.Update {
		p.Record = nextRecord(t, wanted, in.Record, p.Changes)
	}
	// While a write is under way, a field may look cleared that is yet to appear.
	if p.Waiting != "" {
		p.Record = p.Record.Union(in.Record)
		return
	}
	for _, call := range callsOf(p.Changes) {
		pending = append(pending, call.Name)
	}
	p.Journal = p.Journal.keep(func(call string, s Setback) bool {
		unresolved := s.Outcome == Failed && (s.HalfDone || !healthy)
		return s.Generation == in.Generation && (unresolved || slices.Contains(pending, call))
	})
}

// Writes reports whether acting on the plan would call GKE or forget something,
// neither of which may rest on a shared read.
func (p *Plan) Writes() bool {
	return p.Next != nil || p.unsure || len(p.Journal.Setbacks) < len(p.input.Journal.Setbacks) ||
		(!p.Record.Equal(p.input.Record) && !p.Record.Equal(p.Record.Union(p.input.Record)))
}
