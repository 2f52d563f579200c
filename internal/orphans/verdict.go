package orphans

import (
	"cmp"
	"fmt"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
)

// evidence is all that the sweep knows about a pool without an owner.
type evidence struct {
	mode            Mode
	grace, interval time.Duration
	deletionsLeft   int
	entry           *stored
	references      references
	// live is nil if the pool could not be read, and unreadable then says why.
	live         *gke.Pool
	unreadable   error
	nodes        string
	beingDeleted bool
}

// A verdict is what to do about one entry.
type verdict struct {
	action action
	reason reason
	detail string
	// since is when the grace period began, and until is when a wait ends.
	since, until time.Time
}

type action int

const (
	keep           action = iota // Report the pool, and leave it.
	withdraw                     // An object is pinned to the pool: clear the report.
	drop                         // GKE has no such pool: remove the entry.
	lookAgain                    // Change nothing yet.
	waitForGrace                 // Report when the pool will be deleted.
	waitForLimit                 // The same, but this interval's deletions are used up.
	deleteNow                    // It ends as one of the next two.
	deleting                     // GKE accepted the call.
	deletionFailed               // The detail says why.
)

// A reason says why a pool is kept, in the words that entries store. A verdict's
// detail takes the place of %s.
type reason string

const (
	adopted      reason = "another object took it over from the one that created it"
	abandoned    reason = "its owner was pointed at another pool"
	uninstalled  reason = "its owner went with its CRD"
	withCluster  reason = "its owner went along with a protected Cluster"
	neverOptedIn reason = "it was created without the annotation " + shared.AnnotationCollect
	optedOut     reason = "its owner no longer had the annotation " + shared.AnnotationCollect
	restored     reason = "this entry was restored from a backup"
	notDeletable reason = "its owner's policies did not allow deletion"
	ownerPaused  reason = "its owner was paused"
	cannotRead   reason = "the pool cannot be read: %s"
	otherLabel   reason = "its label " + shared.LabelOwner + " is not the one in this entry"
	crdMissing   reason = "the CRD of %s is missing"
	referenced   reason = "%s may point at it"
	reportOnly   reason = "the provider runs without --gc=delete"
)

// String returns the text of a verdict that is reported.
func (d verdict) String() string {
	switch {
	case d.action == waitForGrace, d.action == waitForLimit:
		return "Will be deleted after " + formatTime(d.until)
	case d.action == deleting:
		return textDeleting
	case d.action == deletionFailed:
		return "Will be deleted, but the last attempt failed: " + d.detail
	case d.detail != "":
		return "Kept: " + fmt.Sprintf(string(d.reason), d.detail)
	}
	return "Kept: " + string(d.reason)
}

// decide is the sweep's whole decision about one entry.
func (v evidence) decide(now time.Time) verdict {
	e := v.entry
	claimant, _ := v.references.claimant(e.entry)
	// A create call may be under way until then, whose pool would go unseen.
	createdBy := e.recordedAt.Add(min(recheckDelay, v.interval))
	// The grace period runs only while nothing speaks against deletion, so that
	// the end of a long outage cannot use it up.
	since := cmp.Or(e.collectableSince, roundUp(now))
	deadline := since.Add(v.grace)
	switch kind, objection := gke.KindOf(v.unreadable), v.objection(); {
	case claimant.certain(e.entry) && claimant.from == e.owner:
		return verdict{action: withdraw, reason: e.keep}
	case claimant.certain(e.entry):
		return verdict{action: withdraw, reason: cmp.Or(e.keep, adopted)}
	case kind == gke.NotFound && now.Before(createdBy):
		return verdict{action: lookAgain, until: createdBy}
	case kind == gke.NotFound:
		return verdict{action: drop}
	case kind == gke.Pending:
		return verdict{action: lookAgain, until: now.Add(recheckDelay)}
	case objection.reason != "":
		return objection
	case e.collectableSince.IsZero() || now.Before(deadline):
		return verdict{action: waitForGrace, since: since, until: deadline}
	case v.live.Status == gke.StatusStopping || v.beingDeleted:
		return verdict{action: lookAgain, until: now.Add(recheckDelay)}
	case v.deletionsLeft == 0:
		return verdict{action: waitForLimit, since: since, until: deadline}
	}
	return verdict{action: deleteNow}
}

// objection says why the pool must be kept, or has no reason. Reasons that last
// come first, so that nobody is told to wait for what will never happen.
func (v evidence) objection() verdict {
	e := v.entry
	switch claimant, claimed := v.references.claimant(e.entry); {
	case e.keep != "":
		// Protects a pool that someone took charge of after it was created.
		return verdict{reason: e.keep}
	case e.nonce == "":
		// Protects every pool whose owner did not opt in, so that turning on
		// --gc=delete cannot by itself delete anything.
		return verdict{reason: neverOptedIn}
	case !e.collect:
		// Protects a pool whose owner opted in and then thought better of it.
		return verdict{reason: optedOut}
	case e.entryUID != e.uid:
		// Protects the pools of a control plane that is being restored or cloned.
		// Their objects have yet to arrive, or still live in the original.
		return verdict{reason: restored}
	case !e.deletable:
		// Protects what Orphan, or policies without Delete, promised to leave.
		return verdict{reason: notDeletable}
	case e.paused:
		// Protects a pool that is being moved: pausing is the first step of that.
		return verdict{reason: ownerPaused}
	case v.live == nil:
		// Protects against acting on the entry alone, or with other credentials
		// than those that the owner had.
		return verdict{reason: cannotRead, detail: fmt.Sprint(v.unreadable)}
	case v.live.OwnLabels[shared.LabelOwner] != e.nonce:
		// Protects a pool that someone else, or another control plane, made under
		// the same name, and one whose stamp was taken off.
		return verdict{reason: otherLabel}
	case v.references.missing != "":
		// Protects the pools of objects that cannot be seen, or that went with
		// their CRD while a package was being replaced.
		return verdict{reason: crdMissing, detail: v.references.missing}
	case claimed:
		// Protects a pool whose object is back, under any name or scope, and both
		// members of its replacement, even before we have reconciled it.
		return verdict{reason: referenced, detail: claimant.from.String()}
	case v.mode != Delete:
		// Protects everything until the operator, too, has opted in.
		return verdict{reason: reportOnly}
	}
	return verdict{}
}
