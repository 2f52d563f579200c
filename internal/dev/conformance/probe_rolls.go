package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
)

const (
	upgradeNodes = "UPGRADE_NODES"
	blueGreen    = "updateInfo.blueGreenInfo"
	// soak is not GKE's default, and is far longer than any other phase. No probe waits it out.
	soak = 3 * time.Hour
	// The codes that say that an operation was cancelled.
	codeCancelled, codeAborted = 1, 10
)

func rollProbes() []probe {
	return []probe{
		{"idle-rollback", []Question{{"refuseIdleRollback", "A rollback with nothing to undo is accepted."}}, idleRollback},
		{"conflicts", []Question{
			{"bareConflicts", "A second update of a busy pool is refused with the reason CLUSTER_ALREADY_HAS_OPERATION."},
			{"serialOperations", "One pool can be updated while another rolls."},
		}, conflicts},
		{"during-a-roll", []Question{
			{"changeAtStart", "A pool shows its old machine type while it rolls."},
			{"statusTrails", "A pool is RECONCILING while it rolls."},
		}, duringARoll},
		{"cancel-surge", []Question{
			{"cancelStops", "A cancel stops a surge upgrade part-way."},
			{"cancelWithoutCode", "A cancelled operation ends with the code ABORTED or CANCELLED."},
			{"rollbackAfterCancel", "A cancelled surge upgrade can be rolled back, by an operation of type UPGRADE_NODES."},
			{"rollbackKeepsSettings", "After a rollback, the pool shows its old machine type."},
		}, cancelSurge},
		{"cancel-blue-green", []Question{
			{"updateInfoGoes", "A pool keeps its updateInfo after a blue-green upgrade is cancelled."},
			{"rollbackBlueGreen", "A rollback then leaves the old instance groups, and no others."},
		}, cancelBlueGreen},
		{"complete-blue-green", []Question{
			{"realSoak", "A soak is due to last the pool's nodePoolSoakDuration. The simulator does so only with this setting on."},
			{"completeEndsOperation", "After completeUpgrade, the operation runs on while the old nodes are deleted."},
		}, completeBlueGreen},
	}
}

func (t *trial) roll(pool string) doc {
	return t.start(http.MethodPut, pool, doc{"machineType": nextUp})
}

func (t *trial) rollBack(pool string) (op doc, _ refusal) {
	op, refused := t.send(http.MethodPost, pool+":rollback", doc{"respectPdb": true})
	if refused != "" {
		return nil, refused
	}
	op = t.finish(op)
	return op, refusal(failure(op))
}

func running(op doc) bool { return op.Text("status") == "RUNNING" }

func nodesDone(op doc) (n float64) {
	for _, item := range op.Items("progress.metrics") {
		if m := fields.AsDoc(item); strings.EqualFold(m.Text("name"), "NODES_DONE") || strings.EqualFold(m.Text("name"), "NODES_COMPLETE") {
			n = max(n, m.Number("intValue"))
		}
	}
	return n
}

func idleRollback(t *trial) {
	_, refused := t.rollBack(t.addPool("idle", 0, nil))
	t.answer("refuseIdleRollback", refused == "", "%s", refused)
}

func conflicts(t *trial) {
	pool, other := t.addPool("busy", 1, nil), t.addPool("other", 0, nil)
	roll := t.roll(pool)
	t.during(roll, "it was seen running", running)
	// This must not wait its turn, as other writes do.
	interfere := func(target string) (conflict error) {
		if t.err != nil {
			return t.err
		}
		_, err := t.api.call(t.ctx, http.MethodPut, t.Endpoints.Container+target, nested(doc{"labels.labels.a": "b"}))
		answered := err == nil || strings.Contains(err.Error(), roll.Text("name")) || (invalid(err) && target == pool)
		if !answered {
			t.fail(err)
		}
		t.need(!done(t.refresh(roll)), "the roll ended too soon")
		return err
	}
	outcome := func(err error) refusal {
		if err == nil {
			return ""
		}
		return refusal(err.Error())
	}

	err := interfere(pool)
	conflict, refused := errors.AsType[replyError](err)
	hasReason := refused && strings.Contains(conflict.reply.Body, "CLUSTER_ALREADY_HAS_OPERATION")
	t.answer("bareConflicts", hasReason, "%s With that reason: %t.", outcome(err), hasReason)

	err = interfere(other)
	t.answer("serialOperations", err == nil, "%s", outcome(err))
}

func duringARoll(t *trial) {
	pool := t.addPool("watched", 1, nil)
	roll := t.roll(pool)
	t.during(roll, "it was seen running", running)
	var reads []doc
	t.until(func() bool {
		// A read counts only if the operation still runs after it.
		live := t.get(pool)
		if roll = t.refresh(roll); running(roll) {
			reads = append(reads, live)
		}
		return done(roll)
	})
	t.need(failure(roll) == "", "the roll failed: %s", failure(roll))
	t.need(len(reads) > 0, "the roll ended before the pool could be read")
	count := func(path, value string) (n int) {
		for _, live := range reads {
			if live.Text(path) == value {
				n++
			}
		}
		return n
	}
	// The majority decides, as either may lag at the start or lead at the end.
	old, reconciling := count("config.machineType", smallest), count("status", "RECONCILING")
	t.answer("changeAtStart", 2*old > len(reads), "%d of %d reads showed the old machine type.", old, len(reads))
	t.answer("statusTrails", 2*reconciling > len(reads), "%d of %d reads showed RECONCILING.", reconciling, len(reads))
}

func cancelSurge(t *trial) {
	pool := t.addPool("surge", rollNodes, doc{"upgradeSettings.maxSurge": 1})
	roll := t.roll(pool)
	t.during(roll, "its first node was seen done", func(op doc) bool { return nodesDone(op) > 0 })
	_, refused := t.send(http.MethodPost, operationPath(t.cluster, roll)+":cancel", nil)
	roll = t.finish(roll)
	stopped := refused == "" && failure(roll) != "" && nodesDone(roll) < rollNodes
	t.answer("cancelStops", stopped, "%s It ended after %v of %d nodes, saying %q.", refused, nodesDone(roll), rollNodes, failure(roll))
	t.need(stopped, "the cancel did not stop the roll")
	code := roll.Number("error.code")
	t.answer("cancelWithoutCode", code == codeAborted || code == codeCancelled, "The code was %v.", code)

	before := t.get(pool).Text("config.machineType")
	back, refused := t.rollBack(pool)
	t.answer("rollbackAfterCancel", refused == "" && back.Text("operationType") == upgradeNodes, "%s The type was %q.", refused, back.Text("operationType"))
	t.need(refused == "", "the rollback failed")
	after := t.get(pool).Text("config.machineType")
	t.answer("rollbackKeepsSettings", after == smallest, "Rolling from %s to %s, it showed %s after the cancel and %s after the rollback.", smallest, nextUp, before, after)
}

// rollToSoak returns a blue-green pool as it was at first, and its roll, which is soaking.
func (t *trial) rollToSoak(name string) (pool string, first, roll doc) {
	pool = t.addPool(name, 1, doc{"upgradeSettings": nested(doc{
		"strategy": "BLUE_GREEN", "blueGreenSettings.nodePoolSoakDuration": fmt.Sprintf("%.0fs", soak.Seconds()), "blueGreenSettings.standardRolloutPolicy.batchNodeCount": 1,
	})})
	first, roll = t.get(pool), t.roll(pool)
	t.during(roll, "the pool was seen soaking", func(doc) bool { return t.get(pool).Text(blueGreen+".phase") == "NODE_POOL_SOAKING" })
	return pool, first, roll
}

func cancelBlueGreen(t *trial) {
	pool, first, roll := t.rollToSoak("blue")
	t.start(http.MethodPost, operationPath(t.cluster, roll)+":cancel", nil)
	t.need(failure(t.finish(roll)) != "", "the cancel did not stop the roll")
	phase := t.get(pool).Text(blueGreen + ".phase")
	t.answer("updateInfoGoes", phase != "", "The phase was then %q.", phase)

	_, refused := t.rollBack(pool)
	live := t.get(pool)
	same := compact(live.Get("instanceGroupUrls")) == compact(first.Get("instanceGroupUrls"))
	t.answer("rollbackBlueGreen", refused == "" && same, "%s Instance groups left: %d. The same as before: %t.", refused, len(live.Items("instanceGroupUrls")), same)
}

func completeBlueGreen(t *trial) {
	pool, _, roll := t.rollToSoak("green")
	ends, err := time.Parse(time.RFC3339Nano, t.get(pool).Text(blueGreen+".bluePoolDeletionStartTime"))
	if left := time.Until(ends); err == nil {
		t.answer("realSoak", left > soak/2 && left < soak*3/2, "Of %s, %s were left when it was first seen.", soak, left.Round(time.Second))
	} else {
		t.answer("realSoak", false, "The pool did not say when the soak would end.")
	}

	t.start(http.MethodPost, pool+":completeUpgrade", nil)
	status := t.refresh(roll).Text("status")
	t.answer("completeEndsOperation", status != "DONE", "Right after the call, it was %s.", status)
	t.finish(roll)
}
