package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/journal"
)

// A storing is one of the two writes that follow a pass.
type storing string

const (
	storingRecords storing = "Records"
	storingStatus  storing = "Status"
)

// crashes has the provider die before one kind of write, in the first pass that has a new entry of the history to store.
type crashes struct {
	before storing
	// met has the entries at which it has died.
	met []history.Entry
}

func (m *managed) diesBefore(write storing) bool {
	c, entries := m.crashes, m.last.History
	if c == nil || c.before != write || len(entries) == 0 {
		return false
	}
	newest := entries[len(entries)-1]
	// A refusal leaves no trace in GKE, so one that is not stored can only be entered as Unknown.
	isRefusal := write == storingRecords && newest.Outcome == shared.OutcomeRefused
	if isRefusal || slices.ContainsFunc(c.met, func(e history.Entry) bool { return history.SayTheSame(e, newest) }) {
		return false
	}
	c.met = append(c.met, newest)
	return true
}

// A savingHost stores the records before a write, as the controller does, and names a place as its own manager.
type savingHost struct {
	engine.Alone
	object *managed
}

func (h savingHost) Save(_ context.Context, records journal.Records, _ *gate.Step) error {
	records.Annotate(h.object.Annotations)
	return nil
}

func (h savingHost) Author(_ context.Context, places ...history.Place) history.Author {
	return history.Author{Manager: places[0][len(places[0])-1], Revision: h.object.Revision}
}

// told returns the entries after an earlier history, each as its action, its outcome and the start of its details.
func (m *managed) told(earlier []history.Entry) (lines []string) {
	for _, e := range history.Since(earlier, m.Status.History) {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(e.Action, " ", e.Outcome, " ", history.Details(e))))
	}
	return lines
}

const toUbuntu = "nodeConfig.imageType from COS_CONTAINERD to UBUNTU_CONTAINERD"

var storiesOfHistory = map[string]struct {
	story func(*watchedPool)
	// want has the start of each entry.
	want []string
}{
	"AnEdit": {
		func(w *watchedPool) { w.edit(badImage) },
		[]string{"Update Started " + toUbuntu, "Update Succeeded " + toUbuntu},
	},
	"AFailureAndItsRetry": {
		func(w *watchedPool) {
			w.shop.sim.FailNext(w.shop.ref, "no luck")
			w.edit(`management: {autoRepair: false}`)
		},
		[]string{"Update Started management.autoRepair", "Update Failed management.autoRepair from true to false; no luck", "Update Started", "Update Succeeded"},
	},
	"ARefusalIsEnteredOnce": {
		func(w *watchedPool) {
			_, err := w.shop.sim.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Kind: gkesim.FaultDenied})
			w.shop.must(err)
			w.edit(badImage)
		},
		[]string{"Update Refused " + toUbuntu},
	},
	"ARegression": {
		func(w *watchedPool) {
			w.regress()
			w.letGKEFinish()
		},
		[]string{
			"Update Started " + toUbuntu, "Regression Seen in shop/Deployment/checkout", "Cancel Requested as workloads have got worse",
			"Update Cancelled " + toUbuntu, "Rollback Started as workloads have got worse", "Rollback Succeeded",
		},
	},
	"APersonsCancel": {
		func(w *watchedPool) {
			w.startRoll(badImage)
			w.order(shared.AnnotationCancel)
			w.run(time.Minute)
			w.letGKEFinish()
		},
		[]string{"Update Started", "Cancel Requested as the annotation provider-gke/cancel", "Update Cancelled"},
	},
	"APersonsResume": {
		func(w *watchedPool) {
			w.startRoll(badImage)
			w.order(shared.AnnotationCancel)
			w.run(time.Minute)
			w.letGKEFinish()
			w.run(time.Minute)
			w.order(shared.AnnotationResume)
		},
		[]string{"Update Started", "Cancel Requested", "Update Cancelled", "Update Started " + toUbuntu + "; as the annotation provider-gke/resume", "Update Succeeded"},
	},
	"AnAcceptedHold": {
		func(w *watchedPool) {
			w.edit(`nodeCount: 1`)
			w.run(time.Minute)
			w.accept()
		},
		[]string{"Accept Succeeded WorkloadsAtRisk-", "Update Started nodeCount from 2 to 1", "Update Succeeded"},
	},
	"SomeoneElsesChange": {
		func(w *watchedPool) {
			w.shop.must(w.shop.sim.Patch(w.shop.ref.WithPool("web"), gkesim.Doc{"config": gkesim.Doc{"labels": gkesim.Doc{"tier": "db"}}}))
		},
		[]string{
			`ChangeInGKE Seen nodeConfig.labels from {"tier":"web"} to {"tier":"db"}`,
			`Update Started nodeConfig.labels from {"tier":"db"} to {"tier":"web"}; to undo a change in GKE`, "Update Succeeded",
		},
	},
	"AnUpgradeByGKE": {
		func(w *watchedPool) {
			w.shop.sim.Hold(w.shop.ref)
			w.shop.must(w.shop.sim.AutoUpgrade(w.shop.ref.WithPool("web"), "1.99.1-gke.1"))
			w.run(5 * time.Minute)
			w.letGKEFinish()
		},
		[]string{"ChangeInGKE Seen an operation UPGRADE_NODES", "ChangeInGKE Seen version from 1."},
	},
	"ADeletionInGKE": {
		func(w *watchedPool) { w.shop.must(w.shop.sim.Delete(w.shop.ref.WithPool("web"))) },
		[]string{"ChangeInGKE Seen the resource is gone", "Create Started as it has gone from GKE", "Create Succeeded"},
	},
}

func TestACrashNeitherLosesNorRepeatsAnEntry(t *testing.T) {
	for name, tc := range storiesOfHistory {
		for _, before := range []storing{"Nothing", storingRecords, storingStatus} {
			t.Run(fmt.Sprintf("%s/DiesBefore%s", name, before), func(t *testing.T) {
				t.Parallel()
				// The search for a write's operation goes by its start, which the simulator takes from the real clock.
				s := newShop(t)
				s.clock.SetTime(time.Now().Add(-2 * time.Hour))
				w := &watchedPool{managed: s.webPool()}
				w.crashes, w.engine.Host = &crashes{before: before}, savingHost{object: w.managed}
				earlier := w.Status.History
				tc.story(w)
				w.run(10 * time.Minute)

				got := w.told(earlier)
				if !slices.EqualFunc(got, tc.want, strings.HasPrefix) {
					t.Errorf("got the entries\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(tc.want, "\n"))
				}
				if before == storingStatus && len(w.crashes.met) == 0 {
					t.Error("the provider never died")
				}
			})
		}
	}
}

func TestAnEntrySaysWhoAskedAndRestCostsNoWrite(t *testing.T) {
	m := newShop(t).webPool()
	m.engine.Host, m.Revision = savingHost{object: m}, "4f2a"
	m.edit(`management: {autoRepair: false}`)
	m.wantMade()
	last := m.Status.History[len(m.Status.History)-1]
	if last.Manager != "autoRepair" || last.Revision != "4f2a" || last.Operation == "" {
		t.Errorf("got %+v, want the field's manager, the revision and the operation", last)
	}

	before := m.last.Records
	m.settle()
	if diff := cmp.Diff(before, m.last.Records); diff != "" {
		t.Errorf("a pass at rest has changed the records:\n%s", diff)
	}
}

func TestOnlyWhatTheSpecHasNamesAManager(t *testing.T) {
	m := &watchedPool{managed: newShop(t).webPool()}
	m.engine.Host, m.Revision = savingHost{object: m.managed}, "4f2a"
	wantAuthor := func(what string, want history.Author) {
		t.Helper()
		m.run(10 * time.Minute)
		last := m.Status.History[len(m.Status.History)-1]
		if got := (history.Author{Manager: last.Manager, Revision: last.Revision}); got != want {
			t.Errorf("%s: got %+v, want %+v", what, last, want)
		}
	}

	m.edit(`nodeConfig: {labels: {tier: web, team: a}}`)
	wantAuthor("a new label", history.Author{Manager: "team", Revision: "4f2a"})

	m.edit(`nodeConfig: {labels: {tier: web}}`)
	wantAuthor("a removed label", history.Author{Revision: "4f2a"})

	m.shop.must(m.shop.sim.Delete(m.shop.ref.WithPool("web")))
	wantAuthor("a pool that is built again", history.Author{})
}

func TestGKEsAnswerShowsNoSecretOfTheSpec(t *testing.T) {
	const secret, quote = "hunter22", "hunter22 is no valid value"
	for name, fail := range map[string]func(*shop){
		"Failure": func(s *shop) { s.sim.FailNext(s.ref, quote) },
		"Refusal": func(s *shop) {
			_, err := s.sim.Inject(gkesim.Fault{Match: gkesim.Match{Writes: true}, Status: 400, Message: quote})
			s.must(err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := &watchedPool{managed: newShop(t).webPool()}
			m.engine.Host = savingHost{object: m.managed}
			fail(m.shop)
			m.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
			m.edit(`nodeConfig: {labels: {tier: web}, metadata: {token: ` + secret + `}}`)
			m.run(time.Minute)

			stored := fmt.Sprint(m.Annotations, m.Status.Findings, m.Status.History)
			if strings.Contains(stored, secret) || !strings.Contains(stored, "(hidden) is no valid value") {
				t.Errorf("want GKE's words without the secret, got %s", stored)
			}
		})
	}
}

func TestTheHistoryTellsOfAReplacementAndItsDrain(t *testing.T) {
	d := newDrainedPool(t)
	earlier := d.Status.History
	d.edit(spot)
	d.untilAtRest()

	got := slices.DeleteFunc(d.told(earlier), func(line string) bool { return strings.HasPrefix(line, "Update") })
	want := []string{
		"Create Started nodeConfig.spot from false to true; to replace pool web", "Create Succeeded",
		"Drain Started", "Drain Succeeded", "Delete Started to end a replacement", "Delete Succeeded to end a replacement",
	}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got the entries\n%s", strings.Join(d.told(earlier), "\n"))
	}
}

func TestAnUpgradeByGKEIsEnteredWhileAReplacementIsHalted(t *testing.T) {
	d := newDrainedPool(t)
	d.edit(spot)
	d.untilFirstEviction()
	earlier := d.Status.History
	d.steer(shared.AnnotationCancel)
	d.untilStep(shared.StepCancelled)
	d.run(10 * time.Minute)
	d.shop.must(d.shop.sim.AutoUpgrade(d.shop.ref.WithPool("web"), "1.99.1-gke.1"))
	d.run(10 * time.Minute)

	got := slices.DeleteFunc(d.told(earlier), func(line string) bool { return strings.HasPrefix(line, "Update") })
	want := []string{"Cancel Requested of the replacement for nodeConfig.spot", "Drain Cancelled", "ChangeInGKE Seen version from 1."}
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got the entries\n%s", strings.Join(d.told(earlier), "\n"))
	}
}
