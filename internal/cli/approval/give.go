package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// A Result is the approvals that a policy now has for the changes of one call.
type Result struct {
	Policy  *fleet.RolloutPolicy
	Entries []Entry
}

// An Entry is an item of spec.approved.
type Entry struct {
	fleet.Approval
	// Added is false if the policy had the item already, with all its skips.
	Added bool
}

// Give approves a change, and the changes that GKE takes in one call with it. Without a
// change, it is for the one call that awaits approval in the stage.
func Give(ctx context.Context, c client.Client, name string, a fleet.Approval) (Result, error) {
	a = fold(a)
	var r Result
	var call []string
	err := edit(ctx, c, name, func(p *fleet.RolloutPolicy) (err error) {
		if err := check(p, a); err != nil {
			return err
		}
		// A retry keeps the call, so that it cannot approve a change that has come since.
		if call == nil {
			if call, err = chooseCall(p, a); err != nil {
				return err
			}
		}
		r = Result{Policy: p}
		for _, id := range call {
			r.Entries = append(r.Entries, merge(p, fleet.Approval{Stage: a.Stage, Change: id, Skip: a.Skip}))
		}
		return nil
	})
	if err != nil {
		return Result{}, fmt.Errorf("cannot approve in RolloutPolicy %.253q: %w", name, err)
	}
	return r, nil
}

func fold(a fleet.Approval) fleet.Approval {
	folded := fleet.Approval{Stage: Fold(a.Stage), Change: Fold(a.Change)}
	for _, stage := range a.Skip {
		folded.Skip = append(folded.Skip, Fold(stage))
	}
	return folded
}

func check(p *fleet.RolloutPolicy, a fleet.Approval) error {
	if err := CheckStage(p, a.Stage); err != nil {
		return err
	}
	for _, skipped := range a.Skip {
		if err := CheckSkip(p, a.Stage, skipped); err != nil {
			return err
		}
	}
	return nil
}

// merge puts an approval into a policy's spec. An item for the same stage and change keeps its skips, and gains the new ones.
func merge(p *fleet.RolloutPolicy, a fleet.Approval) Entry {
	added := false
	at := slices.IndexFunc(p.Spec.Approved, func(b fleet.Approval) bool { return Fold(b.Stage) == a.Stage && Fold(b.Change) == a.Change })
	if at < 0 {
		added, at = true, len(p.Spec.Approved)
		p.Spec.Approved = append(p.Spec.Approved, fleet.Approval{Stage: a.Stage, Change: a.Change})
	}
	item := &p.Spec.Approved[at]
	for _, stage := range a.Skip {
		if !slices.Contains(fold(*item).Skip, stage) {
			added = true
			item.Skip = append(item.Skip, stage)
		}
	}
	return Entry{Approval: fold(*item), Added: added}
}

// chooseCall returns the IDs of the changes to approve.
func chooseCall(p *fleet.RolloutPolicy, a fleet.Approval) ([]string, error) {
	if a.Change != "" {
		return callOf(p, a.Change), nil
	}
	var waiting, open []fleet.Change
	for _, c := range p.Status.Changes {
		if c.State != fleet.Complete {
			open = append(open, c)
		}
		wouldAdd := merge(p.DeepCopy(), fleet.Approval{Stage: a.Stage, Change: c.ID, Skip: a.Skip}).Added
		if c.State == fleet.AwaitingApproval && c.Stage == a.Stage && wouldAdd {
			waiting = append(waiting, c)
		}
	}
	switch {
	case !shareOneCall(p, waiting):
		return nil, fmt.Errorf("%d changes await approval in stage %s, and not in one call; name one:%s", len(waiting), a.Stage, list(waiting))
	case p.Status.OmittedChanges > 0:
		return nil, fmt.Errorf("its status leaves out %s, so name the one to approve:%s", text.Count(int(p.Status.OmittedChanges), "change"), list(open))
	case len(waiting) > 0:
		return callOf(p, waiting[0].ID), nil
	case len(open) > 0:
		return nil, fmt.Errorf("no change awaits approval in stage %s; to approve one ahead of time, name it:%s", a.Stage, list(open))
	}
	return nil, fmt.Errorf("no change awaits approval in stage %s, and none is under way", a.Stage)
}

// callOf returns an ID, and then those of the changes that GKE takes in one call with it.
func callOf(p *fleet.RolloutPolicy, id string) []string {
	change, _ := FindChange(p, id)
	return append([]string{id}, change.SameCall...)
}

func shareOneCall(p *fleet.RolloutPolicy, changes []fleet.Change) bool {
	for _, c := range changes {
		call := callOf(p, c.ID)
		if slices.ContainsFunc(changes, func(other fleet.Change) bool { return !slices.Contains(call, other.ID) }) {
			return false
		}
	}
	return true
}

func list(changes []fleet.Change) string {
	var out strings.Builder
	for _, c := range changes {
		out.WriteString("\n  " + text.Line(fmt.Sprintf("%s  %s: %s (%s in %s)", c.ID, c.Path, c.Value, c.State, c.Stage)))
	}
	return out.String()
}
