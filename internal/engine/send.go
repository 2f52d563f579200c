package engine

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

// Sent is a write, and GKE's answer. That is an operation or an error, or neither if the write
// acts on a running operation, or is a step of a drain.
type Sent struct {
	*gate.Step
	// Plan is the plan that chose the step.
	Plan      *plan.Plan
	Operation *gke.Operation
	Err       error
}

// send makes the pass's one write, and plans again so that status shows the answer.
func (p *pass) send(ctx context.Context) error {
	step := p.out.Plan.Next.Step()
	write := journal.Write{
		Calls: step.Calls, Method: step.Request.Method, Pool: step.Request.Target.PoolID(), Fields: step.Fields,
		Generation: p.in.Generation, Etag: step.Etag, Nodes: step.Nodes, Rolls: step.Rolls, Slot: step.Slot, At: p.Clock.Now(),
		Roll: step.Roll, Watch: p.out.Plan.NextWatch,
	}
	sendKind := p.startOperation
	switch {
	case write.Method.Steers():
		sendKind = p.steerOperation
	case write.Method.WritesToCluster():
		sendKind = p.writeToCluster
	}
	if err := sendKind(ctx, step, write); err != nil {
		return err
	}
	// This error must not end the pass like the others, or the outcome would lose the records of the write.
	p.out.Err = p.makePlan()
	return nil
}

// startOperation sends a write that starts an operation. It returns an error only if nothing was sent.
func (p *pass) startOperation(ctx context.Context, step *gate.Step, write journal.Write) error {
	before := p.in.Journal
	begun := before.Begin(write)
	if step.Slot != nil && step.Purpose == gate.Replace {
		begun.Replacing = step.Slot
	}
	p.history.SetWrite(new(p.describe(step)))
	p.setJournal(begun)

	// A write that the client would not even send needs no saving first.
	if refusal := p.GKE.Writable(step.Request.Target); refusal != nil {
		p.reject(ctx, refusal)
		return nil
	}
	admitted, err := p.save(ctx, step)
	if err != nil {
		return err
	}
	if hasSlot := step.Slot == nil || p.TakeSlot(ctx) == nil; !hasSlot {
		// The grant has been taken back. The write leaves the journal, and the object asks again.
		p.history.SetWrite(nil)
		p.setJournal(before)
		p.in.RolloutDecision = &gate.RolloutDecision{Policies: p.in.RolloutDecision.Policies}
		return nil
	}

	operation, refusal := p.GKE.Write(ctx, admitted)
	refusal = p.withoutSecrets(refusal)
	p.out.Sent = &Sent{Step: admitted.Step(), Plan: p.out.Plan, Operation: operation, Err: refusal}
	if refusal != nil {
		p.reject(ctx, refusal)
		return nil // The refusal is in the journal, and in the outcome.
	}
	p.ownOperation = operation
	p.noteStart(ctx, &write, operation.Name)
	p.setJournal(p.in.Journal.Follow(operation.Name, false))
	return nil
}

func (p *pass) reject(ctx context.Context, refusal error) {
	answer := gke.AsError(p.blame(refusal))
	rejected := p.in.Journal.Reject(answer, p.Clock.Now(), p.Retry)
	if rejected.Write == nil {
		p.noteRefusal(ctx, *p.history.Write, answer)
		p.history.SetWrite(nil)
	}
	p.setJournal(rejected)
}

// steerOperation sends a write that acts on the running operation, which stays the journal's.
func (p *pass) steerOperation(ctx context.Context, step *gate.Step, write journal.Write) error {
	described := p.describe(step)
	isNews := p.noteSteering(described.Entry)
	p.setJournal(p.in.Journal)
	admitted, err := p.save(ctx, step)
	if err != nil {
		return err
	}
	_, refusal := p.GKE.Write(ctx, admitted)
	p.out.Sent = &Sent{Step: step, Plan: p.out.Plan, Err: refusal}

	answer := gke.AsError(p.blame(refusal))
	if isNews {
		// Finding the manager may take a request, for which no cancel must wait.
		p.history.SignLast(p.authorOf(ctx, described))
	}
	p.noteRefusal(ctx, described, answer)
	p.setJournal(p.in.Journal.Steered(write, answer, p.Clock.Now(), p.Retry))
	return nil
}

// writeToCluster sends a step of a drain. It starts no operation, and the cluster shows what became of it.
func (p *pass) writeToCluster(ctx context.Context, step *gate.Step, write journal.Write) error {
	j := p.in.Journal
	j.Watch = cmp.Or(write.Watch, j.Watch)
	// A replacement takes its slot once, and keeps it from one step to the next.
	takesSlot := step.Slot != nil && j.Replacing == nil
	j.Replacing = cmp.Or(step.Slot, j.Replacing)
	p.setJournal(j)
	admitted, err := p.save(ctx, step)
	if err != nil {
		return err
	}
	if takesSlot && p.TakeSlot(ctx) != nil {
		j.Replacing = nil
		p.setJournal(j)
		p.in.RolloutDecision = &gate.RolloutDecision{Policies: p.in.RolloutDecision.Policies}
		return nil //nolint:nilerr // The grant has been taken back, and the object asks again.
	}

	refused, failure := p.ClusterAPI.Write(ctx, admitted)
	p.out.Sent = &Sent{Step: admitted.Step(), Plan: p.out.Plan, Err: failure}
	write.Watch = nil
	p.setJournal(p.in.Journal.WroteToCluster(write, refused, gke.AsError(failure), p.Clock.Now(), p.Retry))
	return nil
}

// save stores the records, and enters a new pool in the ledger. It comes before the write, so that
// no crash can leave a call or a pool that nobody knows of. It returns the step to send.
func (p *pass) save(ctx context.Context, step *gate.Step) (gate.Admitted, error) {
	admitted := p.out.Plan.Next
	if pool, isPool := step.Request.Target.(gke.PoolName); isPool && step.Request.Method == fields.CreateNodePool {
		stamp, err := p.Host.BeforeCreate(ctx, p.out.Records, pool)
		if err != nil {
			return gate.Admitted{}, err
		}
		if stamp != "" {
			admitted = admitted.WithOwnerStamp(stamp)
		}
	}
	return admitted, p.Host.Save(ctx, p.out.Records, step)
}

// withoutSecrets hides the spec's sensitive values in GKE's answer, which may quote the request.
func (p *pass) withoutSecrets(answer error) error {
	if answer == nil {
		return nil
	}
	hidden := *gke.AsError(answer)
	hidden.Message = manifest.HideSecrets(p.in.Table, p.in.Spec, answer.Error())
	if hidden.Message == answer.Error() {
		return answer
	}
	return &hidden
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
