package journal

import (
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/health"
)

// A WatchPhase is where a Watch stands.
type WatchPhase string

// The phases. A watch goes through the first three in order, unless it finds a regression.
const (
	// WatchChanging lasts while GKE makes the change, and while a stopped roll has left it half made.
	WatchChanging WatchPhase = "Changing"
	// WatchSettling lasts for startupGrace after the last node, and until the workloads have been seen after that.
	WatchSettling WatchPhase = "Settling"
	// WatchSoaking lasts for as long as a RolloutPolicy has the change on trial.
	WatchSoaking WatchPhase = "Soaking"
	// WatchRegressed lasts until a person accepts the regression, tries again, or edits the fields.
	WatchRegressed WatchPhase = "Regressed"
	// WatchAccepted lets the rest of the change go unwatched.
	WatchAccepted WatchPhase = "Accepted"
)

// A Watch is the record of a change whose workloads are being watched. An object has at most one.
// Its maps and slices are shared between copies, so replace them instead of modifying them.
type Watch struct {
	Phase    WatchPhase      `json:"phase"`
	Baseline health.Baseline `json:"baseline"`

	// Fields are the paths that the change sets, and To holds a hash of what the spec asked of each.
	Fields []string          `json:"fields"`
	To     map[string]string `json:"to"`
	// Followed is the version that the change brings a pool which follows its control plane. To has no hash of that.
	Followed string `json:"followed,omitempty"`
	// Successor is the pool that brings the change, if it comes by a replacement.
	Successor string `json:"successor,omitempty"`
	// From holds each field's value before the change, as people are shown it.
	From map[string]string `json:"from,omitempty"`
	// Changes are the change IDs that a regression halts in the object's RolloutPolicies.
	Changes []string `json:"changes,omitempty"`

	// LastNodeAt is when the change was seen to have ended.
	LastNodeAt time.Time `json:"lastNodeAt,omitzero"`
	// AwaitedSince is since when some machines have been running without becoming Nodes.
	AwaitedSince time.Time `json:"awaitedSince,omitzero"`
	// HasServedPods is set once someone's pods have been Ready on a changed node.
	HasServedPods bool `json:"hasServedPods,omitempty"`
	// Regressions are as they were when they were found.
	Regressions []shared.Regression `json:"regressions,omitempty"`
	// Mends are the regressions of the change before, which this one answers. They are dropped once it has reached every node.
	Mends []shared.Regression `json:"mends,omitempty"`
}

// IsLooking reports whether the watch has yet to reach a verdict, and so reads the cluster. w may be nil.
func (w *Watch) IsLooking() bool {
	return w != nil && w.Phase != WatchRegressed && w.Phase != WatchAccepted
}

// HasRegressed reports whether a regression stands. w may be nil.
func (w *Watch) HasRegressed() bool { return w != nil && w.Phase == WatchRegressed }
