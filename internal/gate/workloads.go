package gate

import "github.com/providergke/provider-gke/internal/fields"

// A Clearance says whether one step leaves the cluster's workloads somewhere to run. The zero value is no answer.
type Clearance uint8

// The clearances.
const (
	// Cleared is for a step that moves no pod or strands none, that is not to be checked, or that a person has accepted.
	Cleared Clearance = iota + 1
	// WorkloadsAtRisk is for a step that would strand pods, or override a PodDisruptionBudget.
	WorkloadsAtRisk
	// WorkloadsUnseen is for a step that must be checked, in a cluster that cannot be read.
	WorkloadsUnseen
	// RoomUnsettled is for a step whose safety depends on what GKE is doing to another pool.
	RoomUnsettled
)

// mayMovePods reports whether a step needs a clearance. Any update does, since a label or a
// taint takes no node out, and can still leave a pod nowhere to run.
//
// A cancel and a rollback need none: the way out of a roll must never wait. A bootstrap pool has
// no workloads, and the ledger does not hold the settings by which an orphan could be judged.
func (s Step) mayMovePods() bool {
	deletesPool := s.Request.Method == fields.DeleteNodePool && !s.Purpose.in(RemoveBootstrapPool, Collect)
	createsSuccessor := s.Replaces != ""
	return deletesPool || createsSuccessor || s.drains() || s.Purpose.in(Update, PrepareDeletion)
}

// checkWorkloads refuses a step that has not been cleared. Without it, a smaller machine or a
// new taint would take workloads down while GKE reports success.
func checkWorkloads(step Step, facts Facts) *Hold {
	if !step.mayMovePods() {
		return nil
	}
	switch facts.Clearance.value {
	case Cleared:
		return nil
	case WorkloadsAtRisk:
		return &Hold{Law: ByWorkloads, Message: "held, as workloads are at risk"}
	case WorkloadsUnseen:
		return &Hold{Law: ByWorkloads, Message: "held, as the cluster's workloads cannot be seen"}
	case RoomUnsettled:
		return &Hold{Law: ByWorkloads, Message: "held while GKE is changing another pool"}
	}
	return missing("what the step does to workloads")
}
