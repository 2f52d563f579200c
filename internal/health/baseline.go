package health

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"slices"
	"time"

	"github.com/providergke/provider-gke/internal/workload"
)

// These keep a stored Baseline under 7 KiB on any cluster.
const (
	maxRunning = 400
	maxAiling  = 100
)

// A Reach says which of its pools' Nodes a change alters. The journal stores these names.
type Reach string

// The reaches.
const (
	// NewNodes is for a change that builds nodes. The old ones stay as they were until they go.
	NewNodes Reach = "NewNodes"
	// AllNodes is for an edit of the labels or taints of the nodes that are there.
	AllNodes Reach = "AllNodes"
)

// A Digest stands for a revision of a workload, in six letters.
type Digest string

func digestOf(revision workload.Revision) Digest {
	sum := sha256.Sum256([]byte(revision.Workload.String() + " " + revision.Template))
	return Digest(base64.RawURLEncoding.EncodeToString(sum[:])[:6])
}

// A Baseline is how a cluster's workloads were before a change. The journal stores it. Nothing may modify one.
type Baseline struct {
	TakenAt time.Time `json:"takenAt"`
	// Pools are those whose Nodes the change alters. None stands for all.
	Pools []string `json:"pools,omitempty"`
	Reach Reach    `json:"reach"`
	// NewestOldNode is when the youngest Node that the change replaces was created. Any later Node is
	// a new one. Both times are the cluster's, so it does not matter how far our own clock is off.
	NewestOldNode time.Time `json:"newestOldNode,omitzero"`
	// HadAccelerators is set if the old Nodes offered GPUs or TPUs.
	HadAccelerators bool `json:"hadAccelerators,omitempty"`
	// Unjoined counts the machines that had no Node.
	Unjoined int64 `json:"unjoined,omitempty"`

	// Running has each revision that had a Ready pod. The value is how many of its pods had a node, and so
	// must have one afterwards. That is 0 if the change moves none of them.
	Running map[Digest]int `json:"running,omitempty"`
	// Ailing has the running revisions of which other pods showed a symptom.
	Ailing map[workload.Symptom][]Digest `json:"ailing,omitempty"`
	// Partial is set if some running revisions did not fit.
	Partial bool `json:"partial,omitempty"`
}

// A Change is what a baseline is taken for.
type Change struct {
	// Pools are those whose pods the change may move. None stands for all.
	Pools []string
	// Successor is the pool that takes their place, if the change is a replacement.
	Successor string
	Reach     Reach
	// Machines is how many are running in the pools whose Nodes the change alters. It is 0 if that is not known.
	Machines int64
	// Stranded are the workloads that a person has agreed to leave without a node.
	Stranded []workload.Workload
}

// A tally adds up the pods of one revision.
type tally struct {
	digest              Digest
	pods, ready, placed int
	isOnPools           bool
	symptoms            []workload.Symptom
}

// TakeBaseline notes how the workloads of a cluster are, before a change.
func TakeBaseline(summary *workload.Summary, change Change, now time.Time, patience Patience) Baseline {
	b := Baseline{TakenAt: now.UTC().Truncate(time.Second), Pools: change.Pools, Reach: change.Reach}
	onPools := map[string]bool{}
	for i := range summary.Nodes {
		if node := &summary.Nodes[i]; b.coversPool(node.Pool) {
			onPools[node.Name] = true
			b.HadAccelerators = b.HadAccelerators || offersAccelerators(node)
			if node.Created.After(b.NewestOldNode) {
				b.NewestOldNode = node.Created.UTC()
			}
		}
	}
	if change.Successor != "" {
		b.Pools, b.NewestOldNode = []string{change.Successor}, time.Time{}
	}
	b.Unjoined = change.Machines
	for i := range summary.Nodes {
		if b.coversPool(summary.Nodes[i].Pool) {
			b.Unjoined = max(b.Unjoined-1, 0)
		}
	}

	tallies := tallyRevisions(summary, onPools, change.Stranded, now, patience)
	// If not all fit, the small workloads of the pools are kept. A large one has pods on old nodes for
	// most of a roll, and those show that it was well.
	slices.SortFunc(tallies, func(a, b *tally) int {
		return cmp.Or(trueFirst(a.isOnPools, b.isOnPools), cmp.Compare(a.pods, b.pods), cmp.Compare(a.digest, b.digest))
	})
	b.Running, b.Ailing = map[Digest]int{}, map[workload.Symptom][]Digest{}
	for _, t := range tallies {
		mustBePlaced := t.placed
		// Where pods are known to lack room, the scheduler may pick any of them to go without.
		if !t.isOnPools || len(change.Stranded) > 0 {
			mustBePlaced = 0
		}
		b.add(t.digest, mustBePlaced, t.symptoms)
	}
	return b
}

// tallyRevisions returns a tally for each revision that can be said to work.
func tallyRevisions(summary *workload.Summary, onPools map[string]bool, stranded []workload.Workload, now time.Time, patience Patience) []*tally {
	byRevision, hasPods := map[workload.Revision]*tally{}, map[workload.Workload]bool{}
	for _, group := range summary.Groups {
		hasPods[group.Workload] = true
		if !isLongLived(group.Workload) || slices.Contains(stranded, group.Workload) {
			continue
		}
		revision := workload.Revision{Workload: group.Workload, Template: group.Template}
		if byRevision[revision] == nil {
			byRevision[revision] = &tally{digest: digestOf(revision)}
		}
		for _, pod := range group.Pods {
			byRevision[revision].count(pod, onPools[pod.Node], now, patience)
		}
	}
	tallies := slices.DeleteFunc(slices.Collect(maps.Values(byRevision)), func(t *tally) bool { return t.ready == 0 })

	// A DaemonSet that suits no node yet, such as the driver for another image, may start on the new ones.
	for _, daemonSet := range summary.DaemonSets {
		if !hasPods[daemonSet.Workload] {
			tallies = append(tallies, &tally{digest: digestOf(workload.Revision{Workload: daemonSet.Workload}), isOnPools: true})
		}
	}
	return tallies
}

func (t *tally) count(pod workload.Pod, isOnPools bool, now time.Time, patience Patience) {
	t.pods++
	t.isOnPools = t.isOnPools || isOnPools
	if pod.Node != "" {
		t.placed++
	}
	if pod.Ailment == nil {
		t.ready++
		return
	}
	// A pod that is only starting must not excuse its workload for the whole change.
	isTrouble := isFailure(pod.Ailment) || patience.isUsedUp(pod.Ailment, now)
	if isTrouble && !slices.Contains(t.symptoms, pod.Ailment.Symptom) {
		t.symptoms = append(t.symptoms, pod.Ailment.Symptom)
	}
}

// add enters a revision if there is room for it, and for all its symptoms.
func (b *Baseline) add(digest Digest, mustBePlaced int, symptoms []workload.Symptom) {
	ailing := len(symptoms)
	for _, digests := range b.Ailing {
		ailing += len(digests)
	}
	if len(b.Running) >= maxRunning || ailing > maxAiling {
		b.Partial = true
		return
	}
	b.Running[digest] = mustBePlaced
	for _, symptom := range symptoms {
		b.Ailing[symptom] = append(b.Ailing[symptom], digest)
	}
}

// Keeping returns the baseline with all that an earlier one knew of workloads. What has become
// worse between the two is then no excuse.
func (b Baseline) Keeping(earlier Baseline) Baseline {
	merged := b
	merged.TakenAt, merged.Partial = earlier.TakenAt, b.Partial || earlier.Partial
	merged.Running, merged.Ailing = map[Digest]int{}, map[workload.Symptom][]Digest{}
	for _, source := range []Baseline{earlier, b} {
		for _, digest := range slices.Sorted(maps.Keys(source.Running)) {
			if _, isEntered := merged.Running[digest]; !isEntered {
				merged.add(digest, source.Running[digest], source.symptomsOf(digest))
			}
		}
	}
	return merged
}

// Continuing is Keeping for another attempt at the same change. The Nodes that the earlier attempt built are still new.
func (b Baseline) Continuing(earlier Baseline) Baseline {
	merged := b.Keeping(earlier)
	merged.Pools, merged.Reach, merged.NewestOldNode = earlier.Pools, earlier.Reach, earlier.NewestOldNode
	merged.HadAccelerators, merged.Unjoined = earlier.HadAccelerators, earlier.Unjoined
	return merged
}

// IsSameAs reports whether two baselines are of one change, so that the same vitals serve both.
func (b Baseline) IsSameAs(other Baseline) bool {
	return b.TakenAt.Equal(other.TakenAt) && b.Reach == other.Reach && b.NewestOldNode.Equal(other.NewestOldNode)
}

func (b Baseline) symptomsOf(digest Digest) []workload.Symptom {
	return slices.DeleteFunc(workload.Symptoms(), func(s workload.Symptom) bool { return !slices.Contains(b.Ailing[s], digest) })
}

// A pastState is what a baseline knows of one revision.
type pastState struct {
	wasRunning   bool
	mustBePlaced int
	symptoms     []workload.Symptom
}

func (b Baseline) lookUp(revision workload.Revision) pastState {
	anyTemplate := workload.Revision{Workload: revision.Workload}
	for _, digest := range []Digest{digestOf(revision), digestOf(anyTemplate)} {
		if placed, found := b.Running[digest]; found {
			return pastState{wasRunning: true, mustBePlaced: placed, symptoms: b.symptomsOf(digest)}
		}
	}
	return pastState{}
}

func (b Baseline) coversPool(pool string) bool {
	return pool != "" && (len(b.Pools) == 0 || slices.Contains(b.Pools, pool))
}

// isLongLived reports whether a workload's pods are meant to keep running, and are created again if they go.
func isLongLived(w workload.Workload) bool {
	return w.Kind != workload.KindJob && w.Kind != workload.KindPod
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
