package explore

import (
	"net/http"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A witness tells from the simulator's log what the provider has had the chance to learn.
// The judge must not blame it for missing a state that came and went between two reads.
type witness struct {
	// events counts the actions and writes so far.
	events int
	// hasRead and hasWritten say what the running pass has asked of GKE.
	hasRead, hasWritten bool
	// lastUpset is when the provider last died, or a write last went wrong.
	lastUpset time.Time
	// hasUnseenWrite is set from a write until a pass has seen its result.
	hasUnseenWrite bool

	// hindered is set once something has happened that may rightly stop a change for good.
	hindered bool
	// hadAutoscalers is set once any manifest or person has turned an autoscaler on.
	hadAutoscalers bool
	// untouched is set from a move of an object that was at rest until the next action.
	untouched bool

	// offers holds, for each token that a person has accepted, the manifest that it was shown for.
	offers  map[string]wish
	applied map[rule]bool
}

func (w *witness) noteRead(phase gkesim.Phase, r gkesim.Request) {
	showsResource := r.Method == gkesim.PoolsGet || r.Method == gkesim.PoolsList || r.Method == gkesim.ClustersGet
	if phase != gkesim.Before && showsResource && r.Status == http.StatusOK {
		w.hasRead = true
	}
}

func (w *witness) noteWrite(r gkesim.Request) {
	w.events++
	w.hasWritten, w.hasUnseenWrite = true, true
	if r.Status != http.StatusOK || r.Fault != "" {
		w.upset()
	}
}

func (w *witness) upset() { w.lastUpset = time.Now() }

// meddle takes in a change behind the provider's back. If that undoes a write whose result no
// pass has seen, the write seems to have had no effect, and the provider may give up on it.
func (w *witness) meddle() { w.hindered = w.hindered || w.hasUnseenWrite }

// sawAtRest returns an object's resource, if the pass that has just ended read it while nothing was going on.
func (j *judge) sawAtRest(o *object) (view, bool) {
	if !j.hasRead || j.hasWritten || time.Since(j.lastUpset) < poll || j.anyOperation(isRunning) {
		return view{}, false
	}
	v, isOne := j.soleMember(o.names())
	return v, isOne && v.status == "RUNNING"
}

// soleMember returns what answers to a name, unless a replacement or a roll is half done.
func (j *judge) soleMember(name gkesim.Ref) (view, bool) {
	members := j.members(name)
	if len(members) != 1 {
		return view{}, false
	}
	v := j.look(members[0])
	return v, !v.mixed
}

func (j *judge) anyOperation(is func(gkesim.Operation) bool) bool {
	return slices.ContainsFunc(j.w.sim.Operations(project), is)
}

func isRunning(op gkesim.Operation) bool { return !op.Done }
func hasFailed(op gkesim.Operation) bool { return op.Error != "" }
