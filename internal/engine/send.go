package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// Sent is a write, and GKE's answer: an operation, an error, or neither if it steers one.
type Sent struct {
	*gate.Step
	// Plan is the one that chose the step.
	Plan      *plan.Plan
	Operation *gke.Operation
	Err       error
}

// send makes the pass's one write, and plans again for status.
func (p *pass) send(ctx context.Context) error {
	admitted := p.out.Plan.Next
	step := admitted.Step()
	w := journal.Write{
		Calls: step.Calls, Method: step.Request.Method, Pool: step.Request.Target.PoolID(), Fields: step.Fields,
		Generation: p.in.Generation, Etag: step.Etag, Nodes: step.Nodes, Rolls: step.Rolls, Roll: step.Roll, Slot: step.Slot, At: p.Clock.Now(),
	}
	if w.Method.Steers() {
		return p.steer(ctx, admitted, w)
	}
	before, begun := p.in.Journal, p.in.Journal.Begin(w)
	if step.Slot != nil && step.Purpose == gate.Replace {
		begun.Replacing = step.Slot
	}
	p.note(begun)
	// A write that the client would not even send needs no saving first.
	answer := p.GKE.Writable(step.Request.Target)
	if answer == nil {
		if err := p.save(ctx, step); err != nil {
			return err
		}
		if step.Slot != nil && p.TakeSlot(ctx, *step.Slot) != nil {
			return p.withdraw(before)
		}
		p.in.Running, answer = p.GKE.Write(ctx, admitted)
		p.out.Sent = &Sent{Step: step, Plan: p.out.Plan, Operation: p.in.Running, Err: answer}
	}
	if answer == nil {
		p.note(p.in.Journal.Follow(p.in.Running.Name, false))
	} else {
		p.note(p.in.Journal.Reject(gke.AsError(p.blame(answer)), p.Clock.Now(), p.Retry))
	}
	// The same reads have been planned on before, and the write must not be forgotten.
	p.out.Err = p.replan()
	return nil
}

// withdraw takes back a write that did not get its slot. The object asks again.
func (p *pass) withdraw(before journal.Journal) error {
	p.note(before)
	p.in.RolloutDecision = &gate.RolloutDecision{Policies: p.in.RolloutDecision.Policies}
	p.out.Err = p.replan()
	return nil
}

// steer sends a write that acts on the running operation, which stays the journal's.
func (p *pass) steer(ctx context.Context, admitted gate.Admitted, w journal.Write) error {
	if err := p.save(ctx, admitted.Step()); err != nil {
		return err
	}
	_, answer := p.GKE.Write(ctx, admitted)
	p.out.Sent = &Sent{Step: admitted.Step(), Plan: p.out.Plan, Err: answer}
	p.note(p.in.Journal.Steered(w, gke.AsError(p.blame(answer)), p.Clock.Now(), p.Retry))
	p.out.Err = p.replan()
	return nil
}

// save comes before the write, so that no crash can leave a call or a pool that
// nobody knows of.
func (p *pass) save(ctx context.Context, step *gate.Step) error {
	if pool, ok := step.Request.Target.(gke.PoolName); ok && step.Request.Method == fields.CreateNodePool {
		stamp, err := p.Host.BeforeCreate(ctx, p.out.Records, pool)
		if err != nil {
			return err
		}
		if stamp != "" {
			plan.Stamp(step.Request, shared.LabelOwner, stamp)
		}
	}
	return p.Host.Save(ctx, p.out.Records, step)
}

// blame names the credentials in an error that may be theirs.
func (e *Engine) blame(err error) error {
	if kind := gke.KindOf(err); kind != gke.Denied && kind != gke.Unauthenticated {
		return err
	}
	blamed := *gke.AsError(err)
	if !strings.Contains(err.Error(), e.Credentials) {
		blamed.Message = fmt.Sprintf("with the credentials of %s: %s", e.Credentials, err)
	}
	return &blamed
}
