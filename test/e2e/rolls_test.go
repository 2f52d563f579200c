package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	oldMachine, newMachine = "e2-standard-2", "e2-standard-4"
	surgePool              = `{forProvider: {nodeCount: 6, nodeConfig: {machineType: e2-standard-2}}}`
	blueGreenPool          = `{forProvider: {nodeCount: 2, upgradeSettings: {strategy: BLUE_GREEN}, nodeConfig: {machineType: e2-standard-2}}}`
	stockOut               = "[GCE_STOCKOUT]: The zone 'projects/p/zones/us-central1-a' does not have enough resources available to fulfill the request."

	create, update, cancel, rollback = gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.OperationsCancel, gkesim.PoolsRollback
)

var halted = harness.Drifted.Because("RollHalted")

// A roll is a change of machine type that GKE holds part-way.
type roll struct {
	*harness.Object
	e         *harness.Env
	operation string
}

func setMachine(pool *harness.Object, machine string) {
	pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: ` + machine + `}}}`)
}

// startRoll takes a new pool so many nodes, or phases, into a roll.
func startRoll(e *harness.Env, spec string, steps int) roll {
	pool := e.NodePool("web", spec)
	pool.WaitSettled()
	e.Sim.Hold(pool.Ref())
	setMachine(pool, newMachine)
	r := roll{pool, e, pool.WaitValue("status.roll.state", "Running").String("status.roll.operation")}
	e.Sim.Advance(pool.Ref(), steps)
	return r
}

func (r roll) waitWrite(method gkesim.Method) {
	r.e.WaitUntil("GKE has taken "+string(method), func() bool {
		return slices.ContainsFunc(r.e.Writes().Of(method), func(w gkesim.Request) bool { return w.Status == 200 })
	})
}

// releaseAfterCancel lets GKE go on once it has been asked to stop.
func (r roll) releaseAfterCancel() {
	r.waitWrite(cancel)
	r.e.Sim.Release(r.Ref())
}

func (r roll) wantOver(t *testing.T, machine string, writes ...gkesim.Method) {
	t.Helper()
	r.WaitValue("status.roll", "null")
	r.WaitSettled()
	r.e.WantLive(r.Ref(), "config.machineType", machine)
	if r.e.WantWrites(append([]gkesim.Method{create}, writes...)...); r.e.Sim.Mixed(r.Ref()) {
		t.Error("the pool is in sync with two kinds of node")
	}
}

// eitherWay runs a test under our reading of a stopped roll, and under the opposite one.
func eitherWay(t *testing.T, test func(*testing.T, *harness.Env)) {
	t.Helper()
	t.Parallel()
	for name, settings := range map[string]gkesim.Settings{
		"AsGuessed": {},
		"Otherwise": {ChangeAtStart: true, StatusTrails: true, CancelWithoutCode: true, UpdateInfoGoes: true, CompleteEndsOperation: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Namespaced = settings.ChangeAtStart
			e.Sim.Configure(e.Scope(), settings)
			test(t, e)
		})
	}
}

func TestACancelInGKEHaltsARoll(t *testing.T) {
	eitherWay(t, func(t *testing.T, e *harness.Env) {
		r := startRoll(e, surgePool, 2)
		r.Annotate(shared.AnnotationResume, r.operation)
		r.WaitFor(harness.Drifted.Saying("before the roll stopped"))
		e.Sim.Cancel(r.Ref())
		e.Sim.Release(r.Ref())
		r.WaitFor(halted.Saying("cancelled", "provider-gke/resume="+r.operation), harness.Cond{Type: "Stalled", Status: "True", Reason: "RollHalted"})
		r.WaitEvent("Warning RollHalted")
		e.WaitMetric(1, "provider_gke_roll_halted", statusLabels(r.Object)...)

		// In-place edits go, and lift nothing. Other rolls wait.
		r.PatchSpec(`{forProvider: {nodeConfig: {labels: {team: a}}}}`)
		e.WaitLive(r.Ref(), "config.labels.team", "a")
		r.Annotate(shared.AnnotationResume, "operation-1")
		r.WaitFor(halted.Saying("does not name the roll's operation"))
		e.NoWrites(3)
		r.Want("status.roll.state", "Cancelled")
		r.Want("status.roll.nodesDone", "2")
		r.Want("status.drift.nodes", "4")
		r.Want("status.drift.fields[0].path", "nodeConfig.machineType")

		r.Annotate(shared.AnnotationResume, " "+r.operation+"\n")
		r.wantOver(t, newMachine, update, update, update)
		r.WaitEvent("Normal RollFinished", "nodeConfig.machineType")
	})
}

func TestAFailingRollIsCountedAndHalts(t *testing.T) {
	eitherWay(t, func(t *testing.T, e *harness.Env) {
		r := startRoll(e, surgePool, 2)
		r.PatchSpec(`{disruption: {maxRollAttempts: 2}}`)
		r.WaitFor(harness.Drifted)
		e.Sim.FailNext(r.Ref(), stockOut)
		e.Sim.Fail(r.Ref(), stockOut)
		e.Sim.Release(r.Ref())
		r.WaitFor(halted.Saying("2 attempts", "stock-out in us-central1-a", "another zone"))
		e.NoWrites(3)
		r.Want("status.roll.attempts", "2")
		r.Want("status.roll.state", "Failed")
		r.Want("status.roll.cause", "StockOut")
		r.WaitEvent("Warning RollFailed", "Attempt 2")
		r.WaitEvent("GKE started", "nodeConfig.machineType from e2-standard-2 to e2-standard-4")
		if r.CountEvents("uccessfully requested") > 0 {
			t.Error("an event calls a request a success")
		}
		setMachine(r.Object, "n2-standard-4")
		r.wantOver(t, "n2-standard-4", update, update, update)
	})
}

func TestARevertCancelsAndRollsBack(t *testing.T) {
	eitherWay(t, func(t *testing.T, e *harness.Env) {
		r := startRoll(e, surgePool, 2)
		r.PatchSpec(`{forProvider: {nodeCount: 7}}`)
		s := r.WaitFor(harness.Drifted.Saying("nodeCount"))
		if _, err := time.Parse(time.RFC3339, s.String("status.operation.startedAt")); err != nil {
			t.Error(err)
		}
		// No budget holds the way back.
		r.PatchSpec(`{disruption: {budgets: [{nodes: "0"}]}, forProvider: {nodeConfig: {machineType: ` + oldMachine + `}}}`)
		r.waitWrite(cancel)
		e.NoWrites(2)
		e.Sim.Advance(r.Ref(), 1)
		r.WaitValue("status.roll.state", "RollingBack")
		r.WaitFor(harness.Drifted.Saying("being undone"))
		e.Sim.Release(r.Ref())
		r.wantOver(t, oldMachine, update, cancel, rollback, gkesim.PoolsSetSize)
		e.Check(e.Writes().Of(rollback).LastBody().Is("respectPdb", "true"))
		r.WaitEvent("Normal RolledBack", "nodeConfig.machineType")
	})
}

func TestAClustersRollIsSteeredAsAPoolsIs(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster, harness.Namespaced)
	cluster := e.Cluster("c", `{forProvider: {deletionProtection: false, initialNodeCount: 6, nodeConfig: {machineType: `+oldMachine+`}}}`)
	cluster.WaitSettled()
	start := func() roll {
		e.Sim.Hold(cluster.Ref())
		setMachine(cluster, newMachine)
		r := roll{cluster, e, cluster.WaitValue("status.roll.state", "Running").String("status.roll.operation")}
		e.Sim.Advance(cluster.Ref(), 2)
		return r
	}
	r := start()
	r.Annotate(shared.AnnotationCancel, r.operation)
	r.releaseAfterCancel()
	r.WaitFor(halted)
	e.NoWrites(3)

	setMachine(cluster, oldMachine)
	r.WaitEvent("Normal RolledBack")
	r.WaitValue("status.roll", "null")
	if r.WaitSettled(); e.Sim.Mixed(cluster.Ref()) {
		t.Error("the cluster is in sync with two kinds of node")
	}

	start().Delete()
	e.WaitUntil("GKE has taken a second cancel", func() bool { return len(e.Writes().Of(cancel)) == 2 })
	e.Sim.Release(cluster.Ref())
	cluster.WaitGone()
	e.WantWrites(gkesim.ClustersCreate, update, cancel, rollback, update, cancel, gkesim.ClustersDelete)
}

func TestNewZonesDoNotHideAHalfRolledPool(t *testing.T) {
	eitherWay(t, func(t *testing.T, e *harness.Env) {
		r := startRoll(e, surgePool, 2)
		r.Annotate(shared.AnnotationCancel, r.operation)
		r.releaseAfterCancel()
		r.WaitFor(halted)
		r.PatchSpec(`{forProvider: {nodeLocations: [us-central1-a, us-central1-b]}}`)
		r.WaitFor(halted)
		r.Annotate(shared.AnnotationResume, r.operation)
		r.wantOver(t, newMachine, update, cancel, update, update)
	})
}

func TestAResumeFromBeforeARefusalGivesUpNoRollback(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	r := startRoll(e, surgePool, 2)
	r.Annotate(shared.AnnotationCancel, r.operation)
	r.releaseAfterCancel()
	r.WaitFor(halted)
	_, err := e.Sim.Inject(gkesim.Fault{Match: gkesim.Match{Ref: r.Ref(), Method: rollback}, Kind: gkesim.FaultDenied, Count: 1000})
	e.Must(err)
	r.Patch(`{metadata: {annotations: {provider-gke/resume: ` + r.operation + `}}, spec: {forProvider: {nodeConfig: {machineType: ` + oldMachine + `}}}}`)
	r.WaitFor(harness.NotSynced.Saying("cannot roll the nodes back", "remove, and then set again"))
	r.Annotate(shared.AnnotationResume, "")
	r.WaitFor(harness.NotSynced.Saying("to leave the rebuilt nodes as they are, set"), harness.Drifted.Because("NotConverging").Saying("has not been undone"))
	r.Annotate(shared.AnnotationResume, r.operation)
	r.WaitValue("status.roll", "null")
	r.WaitEvent("Warning NoRollback", "stay as they are")
	r.WaitFor(harness.InSync)
	// An object's events are written in order.
	r.PatchSpec(`{forProvider: {nodeCount: 7}}`)
	if r.WaitEvent("nodePools.setSize"); r.CountEvents("AnnotationIgnored", "there is no roll") > 0 {
		t.Error("an event says that a spent annotation changed nothing")
	}
}

func TestAResumeBesideARollbackDoesNotLieInWait(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	r := startRoll(e, surgePool, 2)
	e.Inject(gkesim.Fault{Match: gkesim.Match{Ref: r.Ref(), Method: rollback}, Kind: gkesim.FaultDenied})
	r.Annotate(shared.AnnotationRollback, r.operation)
	r.releaseAfterCancel()
	r.WaitFor(harness.NotSynced.Saying("remove the annotation provider-gke/rollback", "revert nodeConfig.machineType, and then set"), harness.Drifted.Because("NotConverging"))
	r.Annotate(shared.AnnotationCancel, r.operation)
	r.WaitEvent("Warning AnnotationIgnored", "GKE refuses its rollback")
	r.Annotate(shared.AnnotationResume, r.operation)
	r.WaitEvent("Warning AnnotationIgnored", "provider-gke/rollback names the same roll")
	r.Annotate(shared.AnnotationRollback, "")
	r.WaitFor(halted.Saying("beside a rollback"))
	e.NoWrites(3)
	if n := len(e.Writes().Of(update)); n != 1 {
		t.Errorf("got %d rolls, want no second", n)
	}

	r.Annotate(shared.AnnotationResume, "")
	r.WaitFor(halted.Saying("To go on, set"))
	r.Annotate(shared.AnnotationResume, r.operation)
	waitMachine(e, newMachine, r.Object)
}

func TestEventsTellARollInOrder(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	r := startRoll(e, surgePool, 2)
	r.Annotate(shared.AnnotationCancel, r.operation)
	r.releaseAfterCancel()
	r.WaitFor(halted, harness.Cond{Type: "LastAsyncOperation", Status: "False"})
	r.Annotate(shared.AnnotationRollback, r.operation)
	r.WaitFor(halted.Saying("was rolled back"), harness.Cond{Type: "LastAsyncOperation", Status: "True"})
	r.WaitEvent("RollHalted", "was rolled back")
	var got []string
	for _, event := range r.Events() {
		// On a busy machine a read may time out.
		if event.Reason != "CannotObserveExternalResource" {
			got = append(got, event.Reason)
		}
	}
	const started = "UpdatedExternalResource"
	if want := []string{"CreatedExternalResource", "DriftDetected", started, started, "RollHalted", started, "RolledBack", "RollHalted"}; !slices.Equal(got, want) {
		t.Errorf("got the events %v, want %v", got, want)
	}
}

func TestAnEditHidesNoFailure(t *testing.T) {
	t.Parallel()
	t.Run("OfARoll", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		r := startRoll(e, surgePool, 2)
		r.PatchSpec(`{disruption: {maxRollAttempts: 0}, forProvider: {nodeLocations: [us-central1-a, us-central1-b]}}`)
		r.WaitFor(harness.Drifted.Saying("nodeLocations"))
		e.Sim.Fail(r.Ref(), "first fault")
		r.WaitEvent("Warning RollFailed", "Attempt 1", "first fault")
		r.WaitValue("status.roll.attempts", "2")
		// The zones go once the roll's backoff outlasts a pass, which takes more failures on a slow machine.
		overtaken := harness.Drifted.Saying("nodeConfig.machineType is unfinished, and waits for the change of zones")
		for attempt := 2; attempt < 10; attempt++ {
			e.Sim.Fail(r.Ref(), "another fault")
			r.WaitEvent("Warning RollFailed", fmt.Sprint("Attempt ", attempt), "another fault")
			s := r.Eventually(func(s harness.Snapshot) error {
				if s.Meets(overtaken) == nil {
					return nil
				}
				return s.Is("status.roll.attempts", fmt.Sprint(attempt+1))
			})
			if s.Meets(overtaken) == nil {
				return
			}
		}
		t.Error("a failing roll keeps the change of zones back")
	})
	t.Run("InPlace", func(t *testing.T) {
		t.Parallel()
		e := harness.New(t)
		pool := e.NodePool("web", surgePool)
		pool.WaitSettled()
		e.Sim.Hold(pool.Ref())
		pool.PatchSpec(`{forProvider: {nodeConfig: {tags: [web]}}}`)
		pool.WaitEvent("GKE started", "nodeConfig.tags")
		pool.PatchSpec(`{forProvider: {nodeCount: 7}}`)
		pool.WaitFor(harness.Drifted.Saying("nodeCount"))
		e.Sim.Fail(pool.Ref(), "a fault")
		pool.WaitEvent("Warning OperationFailed", "a fault")
	})
}

func TestARollbackThatLeavesTheSettingsIsFollowedByAnUpdate(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.Sim.Configure(e.Scope(), gkesim.Settings{ChangeAtStart: true, RollbackKeepsSettings: true})
	r := startRoll(e, surgePool, 2)
	setMachine(r.Object, oldMachine)
	r.releaseAfterCancel()
	r.wantOver(t, oldMachine, update, cancel, rollback, update)
}

func TestARevertAfterARollbackByHand(t *testing.T) {
	t.Parallel()
	for _, refuses := range []bool{false, true} {
		t.Run(fmt.Sprint("GKERefuses=", refuses), func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Sim.Configure(e.Scope(), gkesim.Settings{RefuseIdleRollback: refuses})
			r := startRoll(e, surgePool, 2)
			r.Annotate(shared.AnnotationCancel, r.operation)
			r.releaseAfterCancel()
			r.WaitFor(halted)
			e.Must(e.Sim.Rollback(r.Ref()))
			setMachine(r.Object, oldMachine)
			if refuses {
				r.WaitFor(harness.NotSynced.Saying("no upgrade to roll back", "provider-gke/resume="+r.operation))
				r.Annotate(shared.AnnotationResume, r.operation)
			}
			r.WaitValue("status.roll", "null")
			r.WaitFor(harness.InSync, harness.Synced)
			// The pass that gives the rollback up says so in a note, which the next one drops.
			r.WaitValue("status.findings", "null")
			if rolled := e.Sim.Facts(r.Ref()).Rolled; rolled != 1 {
				t.Errorf("got %d rolls", rolled)
			}
		})
	}
}

func TestBlueGreenIsRolledBackInEachPhaseThatAllowsIt(t *testing.T) {
	t.Parallel()
	for step, phase := range []string{"CREATING_GREEN_POOL", "CORDONING_BLUE_POOL", "DRAINING_BLUE_POOL", "NODE_POOL_SOAKING"} {
		t.Run(phase, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Sim.Configure(e.Scope(), gkesim.Settings{ChangeAtStart: step%2 == 1, UpdateInfoGoes: step >= 2})
			r := startRoll(e, blueGreenPool, step)
			r.WaitValue("status.operation.progress", phase)
			r.Annotate(shared.AnnotationRollback, r.operation)
			r.releaseAfterCancel()
			r.WaitFor(halted.Saying("was rolled back"))
			e.NoWrites(2)
			wantNodes(t, e, r.Object, 2)
			setMachine(r.Object, oldMachine)
			r.wantOver(t, oldMachine, update, cancel, rollback)
		})
	}
}

func TestASoakIsShownAndCompleted(t *testing.T) {
	eitherWay(t, func(t *testing.T, e *harness.Env) {
		e.Sim.Configure(e.ClusterRef(), gkesim.Settings{RealSoak: true})
		r := startRoll(e, `{forProvider: {nodeCount: 2, upgradeSettings: {blueGreenSettings: {nodePoolSoakDuration: 2h}}}}`, 1)
		r.Annotate(shared.AnnotationComplete, r.operation)
		r.WaitEvent("Warning AnnotationIgnored", "CORDONING_BLUE_POOL")
		r.Annotate(shared.AnnotationComplete, "")
		r.WaitPolls(1)
		e.Sim.Advance(r.Ref(), 2)
		r.Eventually(func(s harness.Snapshot) error {
			if ends, _ := time.Parse(time.RFC3339, s.String("status.roll.soakEndsAt")); time.Until(ends) < 110*time.Minute {
				return fmt.Errorf("the soak ends at %s", ends)
			}
			return s.Is("status.roll.state", "Soaking")
		})
		r.Annotate(shared.AnnotationComplete, r.operation)
		r.waitWrite(gkesim.PoolsCompleteUpgrade)
		e.Sim.Release(r.Ref())
		r.wantOver(t, newMachine, update, gkesim.PoolsCompleteUpgrade)
	})
}

func TestWhereGKEHasNoWayBack(t *testing.T) {
	t.Parallel()
	for says, steps := range map[string]int{"already deleting the old nodes": 4, "no rollback for an autoscaled blue-green": 1} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			r := startRoll(e, blueGreenPool, steps)
			if steps == 1 {
				e.Must(e.Sim.Patch(e.ClusterRef(), gkesim.Doc{"currentMasterVersion": "1.34.3-gke.1300"}))
				e.ChangeInGKE(r.Ref(), `{autoscaling: {enabled: true, maxNodeCount: 9},
					upgradeSettings: {blueGreenSettings: {standardRolloutPolicy: null, autoscaledRolloutPolicy: {waitForDrainDuration: 60s}}}}`)
			}
			r.Annotate(shared.AnnotationRollback, r.operation)
			setMachine(r.Object, oldMachine)
			r.WaitFor(harness.Drifted.Saying("provider-gke/rollback changes nothing", says, "roll again"))
			e.NoWrites(2)
			e.Sim.Release(r.Ref())
			e.WaitUntil("the nodes have rolled again", func() bool { return len(e.Writes()) > 2 })
			r.wantOver(t, oldMachine, update, update)
		})
	}
}

func TestDeletionDoesNotWaitOutASoak(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	r := startRoll(e, blueGreenPool, 3)
	r.WaitValue("status.roll.state", "Soaking")
	r.Delete()
	r.releaseAfterCancel()
	r.WaitGone()
	e.WantWrites(create, update, cancel, gkesim.PoolsUpdate, gkesim.PoolsDelete)
}

func TestAKillAtEachStepOfACancelAndARollback(t *testing.T) {
	// The last is the read that finds the cancelled operation over.
	points := []gkesim.Method{cancel, rollback, gkesim.OperationsGet}
	for _, method := range points {
		for _, when := range []gkesim.Phase{gkesim.Before, gkesim.After} {
			t.Run(fmt.Sprint(when, " ", method), func(t *testing.T) {
				e := harness.New(t)
				provider, killed := e.Provider(), make(chan struct{})
				r := startRoll(e, surgePool, 2)
				kill := sync.OnceFunc(func() {
					provider.Kill()
					close(killed)
				})
				defer e.Sim.Hook(gkesim.Match{Ref: e.Scope(), Method: method}, func(phase gkesim.Phase, _ gkesim.Request) {
					if phase == when && (method != gkesim.OperationsGet || e.Sim.Operations(r.Ref())[1].Done) {
						kill()
					}
				})()
				setMachine(r.Object, oldMachine)
				r.releaseAfterCancel()
				<-killed
				provider.Start()
				r.wantOver(t, oldMachine, update, cancel, rollback)
			})
		}
	}
}

func TestAHaltOutlivesItsObjectOnlyInItsAnnotations(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	r := startRoll(e, `{disruption: {deletionProtection: true}, `+surgePool[1:], 1)
	r.Annotate(shared.AnnotationCancel, r.operation)
	r.releaseAfterCancel()
	backup := r.WaitFor(halted)
	r.Delete()
	r.WaitFor(harness.NotSynced.Saying("annotations, which alone remember its unfinished roll"))
	r.PatchSpec(keepResource)
	r.WaitEvent("Warning LeftBehind", "nodeConfig.machineType had stopped part-way")
	r.WaitGone()

	r.Object = recreate(t, e, backup, func(*unstructured.Unstructured) {})
	r.WaitFor(halted)
	e.Sim.Hold(r.Ref())
	r.Annotate(shared.AnnotationResume, r.operation)
	if said := r.WaitValue("status.roll.state", "Running").Condition("Drifted").String("message"); strings.Contains(said, "changes nothing") {
		t.Errorf("a cancel that was obeyed is called ignored: %s", said)
	}
}

func TestACancelThatEndsInAnotherErrorStillHalts(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	r := startRoll(e, surgePool, 1)
	e.Sim.Cancel(r.Ref())
	r.WaitFor(harness.Drifted.Saying("to cancel operation"))
	e.Sim.Fail(r.Ref(), "Internal error.")
	r.WaitFor(halted.Saying("cancelled"))
	e.NoWrites(3)
	e.WantWrites(create, update)
}
