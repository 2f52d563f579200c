package lifecycle

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/objectindex"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/status"
)

// historyLogged is the number of the last entry that this process has logged for the object with this UID.
type historyLogged struct {
	uid    types.UID
	number int64
}

// Author names who last set one of some places. An entry without a name is better than a write held up, so an error counts as nobody.
func (p *pass) Author(ctx context.Context, places ...history.Place) history.Author {
	managers, _ := p.object.Managers(ctx, p.runtime.Manager.GetAPIReader())
	return history.AuthorOf(managers, history.Revision(p.object.GetAnnotations(), p.object.GetLabels()), places...)
}

// logHistory logs entries that status has yet to show. Call it before status is written: a crash
// between the two then repeats a line, which its number gives away, and loses none.
func (p *pass) logHistory(unshown []history.Entry) {
	logged := &p.memo.logged
	if logged.uid != p.object.GetUID() {
		*logged = historyLogged{uid: p.object.GetUID()}
	}
	// Inherited entries have been logged under the name of the object that made them.
	for at, e := range slices.Backward(unshown) {
		if e.Action == shared.ActionTakeOver {
			unshown = unshown[at:]
			break
		}
	}
	object := p.kind.GVK.Kind + " " + objectindex.RefOf(p.object.Managed).Path()
	for _, e := range history.After(logged.number, unshown) {
		p.Logger.Info(history.LogMessage, history.LogValues(object, e)...)
		logged.number = e.Number
	}
}

// logLastEntries is for an object that is going, and will thus get no further status.
func (p *pass) logLastEntries(disposal plan.Disposal) {
	outbox := objectindex.History(p.object.Stored)
	if p.outcome.Records != nil {
		outbox = history.Open(p.outcome.Records[shared.AnnotationHistory], p.object.Stored.SharedStatus().History)
	}
	outbox.Add(history.Entry{Action: shared.ActionRelease, Outcome: shared.OutcomeSucceeded, Message: status.Fate(disposal, p.heir)}, p.Clock.Now())
	p.logHistory(outbox.Unshown())
}
