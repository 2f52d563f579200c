package journal

import (
	"time"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/replace"
)

// A Drain is the record of a replacement or a deletion whose pods we move ourselves. It lasts until no Node has
// a mark of ours. Its maps and slices are shared between copies, so replace them instead of modifying them.
type Drain struct {
	// ID is what an order must name. Each change of course gives a new one, so no order is obeyed twice.
	ID     string         `json:"id"`
	Course replace.Course `json:"course"`
	// Fields are the paths that the replacement is for, and Values is one hash of what the spec asked of them when the course was set.
	Fields []string `json:"fields,omitempty"`
	Values string   `json:"values,omitempty"`

	// Pool is the one whose Nodes are closed for the drain, or "".
	Pool     string         `json:"pool,omitempty"`
	Progress drain.Progress `json:"progress,omitzero"`

	// Out and Kept count, by pool, the Nodes that we keep pods off, and those that we keep from the autoscaler. They
	// are raised before a patch is sent, so they can be too high but never too low.
	Out  map[string]int `json:"out,omitempty"`
	Kept map[string]int `json:"kept,omitempty"`
}

// HasMarks reports whether some Nodes may have marks of ours. d may be nil.
func (d *Drain) HasMarks() bool { return d != nil && len(d.Out)+len(d.Kept) > 0 }

// IsOf reports whether a pool is being drained. d may be nil.
func (d *Drain) IsOf(pool string) bool { return d != nil && d.Pool != "" && d.Pool == pool }

// OwesCleanup reports whether a pool that stays must first get its autoscaler or its Nodes back.
func (j Journal) OwesCleanup() bool { return j.AutoscalerStopped || j.Drain.HasMarks() }

// WroteToCluster notes the answer to a step of a drain. e is nil if the cluster took it, which leaves no backoff.
func (j Journal) WroteToCluster(write Write, refused []drain.RefusedEviction, e *gke.Error, now time.Time, retry RetryPolicy) Journal {
	if len(refused) > 0 {
		record := *j.Drain
		record.Progress = record.Progress.Refused(refused, storedTime(now.Add(retry.Poll/2)))
		j.Drain = &record
	}
	if e == nil {
		return j.KeepCalls(func(call string, _ CallHistory) bool { return call != write.Calls[0] })
	}
	// The wait stays short, since Nodes are out meanwhile.
	running := j.Write
	j = j.Begin(write).closeWrite(Refused, now, retry.AfterObstacle, func(h *CallHistory) { h.Error = e.Message })
	j.Write = running
	return j
}
