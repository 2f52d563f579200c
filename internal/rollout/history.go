package rollout

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
)

// addHistory gives a policy's new status its history. An entry is stored in the same write
// as the state that it tells of, so a crash neither loses nor repeats one.
func (f *fleet) addHistory(s *v1alpha1.RolloutPolicyStatus) {
	s.History = f.Status.History
	add := func(e history.Entry) { s.History = history.Append(s.History, e, f.Now) }

	for _, order := range f.ordersInSpec() {
		s.Noted = append(s.Noted, order.key)
		if !slices.Contains(f.Status.Noted, order.key) {
			add(history.AuthorOf(f.ManagedFields, history.Revision(f.Annotations, f.Labels), order.place).Sign(order.Entry))
		}
	}
	if slices.Contains(f.Status.Noted, keyOfPause) && !slices.Contains(s.Noted, keyOfPause) {
		add(history.Entry{Action: shared.ActionPause, Outcome: shared.OutcomeLifted})
	}

	for _, halt := range f.Status.Halts {
		if halt.State == v1alpha1.HaltStands && !hasStandingHalt(s.Halts, halt.Change) {
			add(entryOfChange(shared.OutcomeLifted, halt.Path, halt.Value, "the halt of change "+halt.Change+" has ended"))
		}
	}
	for _, halt := range s.Halts {
		if halt.State == v1alpha1.HaltStands && !hasStandingHalt(f.Status.Halts, halt.Change) {
			add(entryOfChange(shared.OutcomeHalted, halt.Path, halt.Value, "change "+halt.Change+causeOfHalt(halt)))
		}
	}
	for _, change := range s.Changes {
		stored, _ := findChange(f.Status.Changes, change.ID) // A new change is compared with the zero value.
		if change.Reached != "" && change.Reached != stored.Reached {
			add(entryOfChange(shared.OutcomeStarted, change.Path, change.Value, "change "+change.ID+", in stage "+change.Reached))
		}
		if change.State == v1alpha1.Complete && stored.State != v1alpha1.Complete {
			add(entryOfChange(shared.OutcomeSucceeded, change.Path, change.Value, "change "+change.ID))
		}
	}
}

// keyOfPause stands for spec.paused in status.noted.
const keyOfPause = "Pause"

// An order is something that a person has put in a policy's spec.
type order struct {
	history.Entry
	// key stands for the order in status.noted.
	key   string
	place history.Place
}

func (f *fleet) ordersInSpec() []order {
	var orders []order
	// A stop's entries outlive its policy, and so are not kept here. See EnterStops.
	if f.Spec.Paused && !f.IsStop() {
		orders = append(orders, order{history.Entry{Action: shared.ActionPause, Outcome: shared.OutcomeStarted}, keyOfPause, history.InSpec("paused")})
	}
	for _, a := range f.Spec.Approved {
		e := history.Entry{Action: shared.ActionApprove, Outcome: shared.OutcomeSucceeded, Message: "change " + a.Change + ", for stage " + a.Stage}
		if len(a.Skip) > 0 {
			e.Message += ", skipping " + strings.Join(a.Skip, ", ")
		}
		if change, isListed := findChange(f.Status.Changes, a.Change); isListed {
			e.Fields = []shared.HistoryField{{Path: change.Path, To: change.Value}}
		}
		orders = append(orders, order{e, strings.Join(append([]string{a.Change, a.Stage}, a.Skip...), "/"), history.InSpec("approved")})
	}
	return orders
}

func entryOfChange(outcome shared.HistoryOutcome, path, value, message string) history.Entry {
	e := history.Entry{Action: shared.ActionRollout, Outcome: outcome, Message: message}
	if path != "" {
		e.Fields = []shared.HistoryField{{Path: path, To: value}}
	}
	return e
}

func hasStandingHalt(halts []v1alpha1.Halt, change string) bool {
	return slices.ContainsFunc(halts, func(h v1alpha1.Halt) bool { return h.Change == change && h.State == v1alpha1.HaltStands })
}

func causeOfHalt(halt v1alpha1.Halt) string {
	if len(halt.Failures) == 0 {
		return ""
	}
	first := halt.Failures[0]
	return ", by " + first.String() + " (" + string(first.Cause) + ")"
}
