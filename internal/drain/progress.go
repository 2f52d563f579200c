package drain

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providergke/provider-gke/internal/workload"
)

// These keep the stored Progress small on any cluster.
const (
	maxMoves     = 100
	maxOpenNodes = 100
	maxRefusals  = 50
	// MaxStranded is how many workloads Progress.Stranded may name.
	MaxStranded = 100
)

// Progress is what a drain cannot read from the cluster. The journal stores it.
// Its maps and slices are shared between copies, so replace them instead of modifying them.
type Progress struct {
	StartedAt time.Time `json:"startedAt,omitzero"`
	// AdvancedAt is when a pod was last seen to have left the pool, or to have turned Ready elsewhere.
	AdvancedAt time.Time `json:"advancedAt,omitzero"`
	// PodsLeft counts the pods that have yet to leave. It is nil until they have been read.
	PodsLeft *int `json:"podsLeft,omitempty"`
	// Moved counts the pods whose replacements have turned Ready.
	Moved int `json:"moved,omitempty"`
	// IsOver is set if no pod was left, or awaited, at the last read.
	IsOver bool `json:"isOver,omitempty"`

	// Open names the Nodes that are being drained, in the order in which they were begun.
	Open []string `json:"open,omitempty"`
	// Moves and Refusals are by workload, as namespace/Kind/name.
	Moves    map[string]Move    `json:"moves,omitempty"`
	Refusals map[string]Refusal `json:"refusals,omitempty"`
	// Stranded names the workloads that a person has agreed to leave without a node. They run until the pool goes.
	Stranded []string `json:"stranded,omitempty"`
}

// A Move is the wait for the replacements of a workload's evicted pods. It is stored before they are evicted.
type Move struct {
	// Ready is how many Ready pods the workload had before, and so must have again.
	Ready int       `json:"ready"`
	Pods  int       `json:"pods"`
	At    time.Time `json:"at"`
}

// A Refusal is the API server's answer to a workload's last eviction.
type Refusal struct {
	// By names who refused, such as "webhook guard.example.com".
	By      string    `json:"by"`
	RetryAt time.Time `json:"retryAt"`
}

// An Eviction names one pod. The UID keeps it from a later pod of the same name.
type Eviction struct {
	Workload workload.Workload
	Pod      string
	UID      types.UID
	// IsAwaited is set if the eviction counts in a Move.
	IsAwaited bool
}

// A RefusedEviction is one that the API server has turned down.
type RefusedEviction struct {
	Eviction
	By string
}

// Refused returns the progress after some evictions have been turned down. They are tried again at retryAt.
func (p Progress) Refused(refused []RefusedEviction, retryAt time.Time) Progress {
	p.Moves, p.Refusals = cloneOrMake(p.Moves), cloneOrMake(p.Refusals)
	for _, r := range refused {
		name := r.Workload.String()
		if move, found := p.Moves[name]; found && r.IsAwaited {
			move.Pods--
			p.Moves[name] = move
		}
		p.Refusals[name] = Refusal{By: r.By, RetryAt: retryAt.UTC()}
	}
	maps.DeleteFunc(p.Moves, func(_ string, move Move) bool { return move.Pods <= 0 })

	newestFirst := slices.SortedFunc(maps.Keys(p.Refusals), func(a, b string) int {
		if order := p.Refusals[b].RetryAt.Compare(p.Refusals[a].RetryAt); order != 0 {
			return order
		}
		return strings.Compare(a, b)
	})
	for _, name := range newestFirst[min(len(newestFirst), maxRefusals):] {
		delete(p.Refusals, name)
	}
	return p
}

func cloneOrMake[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}

func workloadNamed(name string) workload.Workload {
	namespace, rest, _ := strings.Cut(name, "/")
	kind, rest, _ := strings.Cut(rest, "/")
	return workload.Workload{Namespace: namespace, Kind: kind, Name: rest}
}
