package plan

import (
	"cmp"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/roll"
)

// RollOf begins a sentence about the roll of some fields.
func RollOf(paths []string) string { return "The roll of " + strings.Join(paths, ", ") }

// Timestamp returns a time as status shows it, or "" for the zero time.
func Timestamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// blueGreenStage returns how far GKE has got with a blue-green roll, or "" for any other roll.
func (r *roller) blueGreenStage() string {
	if op := r.Input.Running; op != nil && op.Stage != "" {
		return op.Stage
	}
	return r.pool.Phase
}

// describe sets status.roll from the journal's roll as it stands.
func (r *roller) describe() {
	record := r.Journal.Roll
	if record == nil {
		r.Roll = nil
		return
	}
	shown := &shared.Roll{
		State: record.State(), Operation: record.Operation, Fields: record.Fields, StartedAt: Timestamp(record.StartedAt),
		Attempts: record.Attempts, NodesDone: record.NodesDone, NodesTotal: record.NodesTotal, Cause: string(record.Cause),
	}
	if record.Phase == roll.Regressed || (r.Journal.Watch.HasRegressed() && r.watches(record.Fields)) {
		shown.Cause = shared.RollCauseRegression
	}
	if op := r.Input.Running; op != nil && record.Running() {
		shown.NodesDone, shown.NodesTotal = min(op.NodesDone, op.NodesTotal), op.NodesTotal
	}
	// GKE reports no total until the first node is done. A rollback covers only the rebuilt nodes, so it gets no guess.
	if r.Pool != nil && r.Pool.Capacity.Nodes != nil && !record.Phase.IsRollback() {
		shown.NodesTotal = cmp.Or(shown.NodesTotal, *r.Pool.Capacity.Nodes)
	}
	if shown.State == shared.RollRunning && r.blueGreenStage() == gke.PhaseSoaking {
		shown.State, shown.SoakEndsAt = shared.RollSoaking, Timestamp(r.pool.SoakEnds)
	}
	r.Roll = shown
}

// nodesLeft returns how many nodes of a pool with so many still have values that the spec does not ask for.
// Call it after describe.
func (r *roller) nodesLeft(total int64) int64 {
	phase, progress := r.record.Phase, r.Roll
	switch {
	case phase == roll.RolledBack:
		return total
	case phase.IsRollback() && r.reverted:
		return max(progress.NodesTotal-progress.NodesDone, 0)
	case phase.IsRollback():
		// The spec still asks for the values that are being rolled back.
		return total
	case r.reverted:
		return progress.NodesDone
	}
	return max(total-progress.NodesDone, 0)
}
