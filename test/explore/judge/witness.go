package judge

import (
	"net/http"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A witness tells from the simulator's log what the provider has had the chance to learn.
// The judge must not blame it for missing a state that came and went between two reads.
type witness struct {
	// pass is the running pass, or the last.
	pass pass
	// events counts the actions and writes so far.
	events int
	// lastUpset is when the provider last died, or a request last went wrong.
	lastUpset time.Time
	// hasUnseenWrite is set from a write until a pass has seen its result.
	hasUnseenWrite bool

	// troubled is set once the provider has died, a fault was injected, or someone has deleted or rebuilt a resource in GKE.
	troubled bool
	// hindered is set once something has happened that may rightly stop a change for good.
	hindered bool
	// hasStoppedRolls is set once a person has stopped a roll in GKE or by a deletion, or operations were made to fail.
	hasStoppedRolls bool
	// hadAutoscalers is set once any manifest or person has turned an autoscaler on.
	hadAutoscalers bool
	// untouched is set from a move of an object that was at rest until the next action.
	untouched bool
}

// A pass is one turn of the provider for one object, as GKE has seen it.
type pass struct {
	of                        *object
	hasRead, hasReadOperation bool
	hasWritten, wasDenied     bool
	// roll is the roll that the pass has begun, or nil.
	roll *roll
}

func (w *witness) noteRead(phase gkesim.Phase, r gkesim.Request) {
	switch {
	case phase == gkesim.Before:
	case r.Fault != "" && r.Identity == Admin:
		w.upset()
	case r.Status != http.StatusOK:
	case r.Method == gkesim.PoolsGet, r.Method == gkesim.PoolsList, r.Method == gkesim.ClustersGet:
		w.pass.hasRead = true
	case r.Method == gkesim.OperationsGet:
		w.pass.hasReadOperation = true
	}
}

func (w *witness) noteWrite(r gkesim.Request) {
	w.events++
	w.pass.hasWritten, w.hasUnseenWrite = true, true
	w.pass.wasDenied = r.Status == http.StatusForbidden
	if r.Status != http.StatusOK || r.Fault != "" {
		w.upset()
	}
}

func (w *witness) upset() { w.lastUpset = time.Now() }

// isCalm reports whether nothing has gone wrong that could still keep a pass from its work.
func (w *witness) isCalm() bool { return time.Since(w.lastUpset) >= Poll }

// meddle takes in a change behind the provider's back. If that undoes a write whose result no
// pass has seen, the write seems to have had no effect, and the provider may give up on it.
func (w *witness) meddle() { w.hindered = w.hindered || w.hasUnseenWrite }

// sawAtRest returns an object's resource, if the calm pass that has just ended read it while nothing was going on.
func (j *Judge) sawAtRest(o *object) (View, bool) {
	if !j.pass.hasRead || j.pass.hasWritten || j.IsBusy() {
		return View{}, false
	}
	mayBeRefused := o.MayWrite() && o.past.manages != o.Names() && !j.isAlone(o, o.Names())
	if mayBeRefused || !j.standsForItsName(o) {
		return View{}, false
	}
	v, isOne := j.soleResource(o.Names())
	return v, isOne && v.Status == "RUNNING"
}
