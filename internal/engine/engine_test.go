package engine_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	testingclock "k8s.io/utils/clock/testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
)

const (
	webPath = "projects/p/locations/us-central1-a/clusters/c/nodePools/web"
	matches = `{"name":"web","status":"RUNNING","config":{"tags":["web"]}}`
	differs = `{"name":"web","status":"RUNNING"}`
	// sent is the journal of a write whose operation is known, and unanswered of one whose is not.
	sent       = `{"v":1,"write":{"calls":["tags"],"method":"nodePools.update","pool":"web","generation":1,"operation":"op"}}`
	unanswered = `{"v":1,"write":{"calls":["tags"],"method":"nodePools.update","pool":"web","generation":1}}`
)

// A scene stands in for GKE and for the host, and logs what a pass asks of them.
type scene struct {
	engine.GKE
	engine.Alone
	object.Object
	// shared and fresh are the pool in the two kinds of read; "" if it is absent.
	shared, fresh              string
	operations                 []*gke.Operation
	conflictingOwner           string
	readErr, saveErr, writeErr error
	log                        []string
}

func (s *scene) read(maxAge time.Duration) ([]*gke.Pool, error) {
	text := s.shared
	if maxAge == gke.Fresh {
		text, s.log = s.fresh, append(s.log, "fresh")
	}
	if text == "" || s.readErr != nil {
		return nil, s.readErr
	}
	pool, err := gke.DecodePool([]byte(text))
	return []*gke.Pool{pool}, err
}

func (s *scene) Pools(_ context.Context, _ gke.ClusterName, maxAge time.Duration) ([]*gke.Pool, error) {
	return s.read(maxAge)
}

func (s *scene) Pool(context.Context, gke.PoolName) (*gke.Pool, error) {
	pools, err := s.read(gke.Fresh)
	if len(pools) == 0 {
		return nil, errors.Join(err, &gke.Error{Kind: gke.NotFound})
	}
	return pools[0], err
}

func (*scene) GroupSizes(context.Context, []gke.GroupName, time.Duration) (map[gke.GroupName]gke.GroupSize, error) {
	return nil, nil
}

func (s *scene) Operations(context.Context, gke.ClusterName, time.Duration) ([]*gke.Operation, error) {
	return s.operations, nil
}

func (s *scene) Operation(context.Context, gke.ClusterName, string) (*gke.Operation, error) {
	if len(s.operations) == 0 {
		return nil, &gke.Error{Kind: gke.NotFound}
	}
	return s.operations[0], nil
}

func (*scene) UpgradeInfo(context.Context, gke.Name, string) gke.UpgradeInfo {
	return gke.UpgradeInfo{}
}

func (*scene) Writable(gke.Name) error { return nil }

func (s *scene) Write(_ context.Context, admitted gate.Admitted) (*gke.Operation, error) {
	if s.log = append(s.log, string(admitted.Step().Request.Method)); s.writeErr != nil {
		return nil, s.writeErr
	}
	return &gke.Operation{Name: "op"}, nil
}

func (s *scene) ConflictingOwner(context.Context, ...gke.Name) (string, error) {
	return s.conflictingOwner, nil
}
func (s *scene) Claim(context.Context, ...gke.Name) (string, string, error) {
	return s.conflictingOwner, "", nil
}

func (s *scene) BeforeCreate(context.Context, journal.Records, gke.PoolName) (string, error) {
	s.log = append(s.log, "ledger")
	return "", nil
}

func (s *scene) Save(context.Context, journal.Records, *gate.Step) error {
	s.log = append(s.log, "save")
	return s.saveErr
}

func newScene() *scene {
	spec := fields.Doc{"cluster": "c", "location": "us-central1-a", "nodeConfig": map[string]any{"tags": []any{"web"}}}
	return &scene{shared: matches, fresh: matches, Object: object.Object{
		Table: fields.NodePool(), UID: "uid", Surroundings: object.Surroundings{Deletion: object.Deletion{CRD: object.CRDStays}},
		Created: true, ExternalName: "web", Generation: 1, Spec: manifest.NewSpec(fields.NodePool(), spec, nil),
		Policy: gate.Policy{Create: true, Update: true, Delete: true}, Annotations: map[string]string{shared.AnnotationPool: webPath, shared.AnnotationRecords: "uid/1"},
	}}
}

func (s *scene) pass(after time.Duration) engine.Outcome {
	clock := testingclock.NewFakePassiveClock(time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC).Add(after))
	e := engine.Engine{GKE: s, Host: s, Clock: clock, Retry: journal.RetryPolicy{Poll: time.Minute}, SharedAge: time.Minute, Project: "p", Credentials: "team-a"}
	out := e.Pass(context.Background(), s.Object)
	if out.Records != nil {
		out.Records.Annotate(s.Annotations)
	}
	s.Search = out.Search
	return out
}

func TestOnePass(t *testing.T) {
	drifted := func(s *scene) { s.shared, s.fresh = differs, differs }
	absent := func(s *scene) { s.shared, s.fresh = "", "" }
	cases := map[string]struct {
		arrange func(*scene)
		// log is what the pass does beside shared reads, and says a part of its error or journal.
		log, says string
		gone      bool
	}{
		"AQuietPoolCostsNoRequest":  {arrange: func(*scene) {}},
		"AWriteIsSavedFirst":        {arrange: drifted, log: "fresh save nodePools.update", says: `"operation":"op"`},
		"AnOldReadCausesNoWrite":    {arrange: func(s *scene) { s.shared = differs }, log: "fresh"},
		"AnOldReadProvesNoAbsence":  {arrange: func(s *scene) { s.shared = "" }, log: "fresh"},
		"TheLedgerComesBeforeAPool": {arrange: absent, log: "fresh fresh ledger save nodePools.create"},
		"NoSaveNoWrite":             {arrange: func(s *scene) { drifted(s); s.saveErr = errors.New("conflict") }, log: "fresh save", says: "conflict"},
		"ARefusalIsKept": {
			arrange: func(s *scene) { drifted(s); s.writeErr = &gke.Error{Kind: gke.Invalid, Message: "no"} },
			log:     "fresh save nodePools.update", says: `"outcome":"Refused"`,
		},
		"ADenialNamesTheCredentials": {arrange: func(s *scene) { s.readErr = &gke.Error{Kind: gke.Denied} }, says: "credentials of team-a"},
		"ARunningWriteIsWaitedFor": {
			arrange: func(s *scene) {
				drifted(s)
				s.Annotations[shared.AnnotationJournal], s.operations = sent, []*gke.Operation{{Name: "op"}}
			},
			says: `"operation":"op"`,
		},
		"ALostReplyIsLookedFor": {
			arrange: func(s *scene) {
				drifted(s)
				s.Annotations[shared.AnnotationJournal], s.operations = unanswered, []*gke.Operation{{Name: "found", Pool: "web"}}
			},
			says: `"operation":"found","guessed":true`,
		},
		"ANewerJournalStopsAllWork":     {arrange: func(s *scene) { drifted(s); s.Annotations[shared.AnnotationJournal] = `{"v":3}` }, says: "newer release"},
		"AConflictingOwnerStopsAllWork": {arrange: func(s *scene) { drifted(s); s.conflictingOwner = "first" }, says: "first already manages"},
		"AnotherOwnersPoolIsNotDeleted": {arrange: func(s *scene) { s.conflictingOwner, s.Deleting = "first", true }, gone: true},
		"ThePinHolds":                   {arrange: func(s *scene) { s.ExternalName = "other" }, log: "fresh", says: "this object manages " + webPath},
		"DeletionFollowsThePin":         {arrange: func(s *scene) { s.ExternalName, s.Deleting = "other", true }, log: "fresh save nodePools.update", says: `"delete-respect-pdbs/web"`},
		"ACopyIsANewObject":             {arrange: func(s *scene) { absent(s); s.UID, s.ExternalName = "copy", "other" }, log: "fresh fresh ledger save nodePools.create", says: `"pool":"other"`},
		"ADeletedCopyDeletesNothing":    {arrange: func(s *scene) { s.UID, s.ExternalName, s.Deleting = "copy", "other", true }, gone: true},
		"ARestoreKeepsItsJournal": {
			arrange: func(s *scene) {
				s.UID, s.Annotations[shared.AnnotationJournal], s.operations = "restored", sent, []*gke.Operation{{Name: "op"}}
			}, says: `"operation":"op"`,
		},
		"AReplaceKeepsThePin": {
			arrange: func(s *scene) {
				s.ExternalName, s.Status.Records, s.Annotations = "other", s.Annotations, map[string]string{}
			}, log: "fresh", says: "this object manages",
		},
		"AReleasedObjectKeepsThePinThatItsStatusShows": {
			arrange: func(s *scene) {
				s.ExternalName, s.ObservedID = "other", webPath
				delete(s.Annotations, shared.AnnotationRecords)
			}, log: "fresh", says: "this object manages",
		},
		"ButItsCopyDoesNot": {arrange: func(s *scene) {
			s.ExternalName, s.Deleting = "other", true
			delete(s.Annotations, shared.AnnotationRecords)
		}, gone: true},
		"DeletionEndsOnA404": {arrange: func(s *scene) { absent(s); s.Deleting = true }, log: "fresh fresh", gone: true},
		"ButNotOnA503":       {arrange: func(s *scene) { s.readErr, s.Deleting = gke.Unavailablef("down"), true }, says: "down"},
		"AForeignFinalizerCostsNoRequest": {
			arrange: func(s *scene) { s.Deleting, s.Finalizers = true, []string{"example.com/backup"} },
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			tc.arrange(s)
			out := s.pass(0)
			said := out.Records[shared.AnnotationJournal]
			if out.Err != nil {
				said = out.Err.Error()
			}
			if log := strings.Join(s.log, " "); log != tc.log || out.Gone != tc.gone || !strings.Contains(said, tc.says) || (out.Err != nil && tc.says == "") {
				t.Errorf("got %q, gone %v and %s\nwant %q, gone %v and %s", log, out.Gone, said, tc.log, tc.gone, tc.says)
			}
		})
	}
}

func TestAStandingErrorFailsInTheEndAndStarvesNothing(t *testing.T) {
	for _, kind := range []gke.Kind{gke.Unavailable, gke.Busy} {
		s := newScene()
		s.shared, s.fresh, s.writeErr = differs, differs, &gke.Error{Kind: kind, Message: "GKE's words"}
		s.Spec.For["management"] = map[string]any{"autoRepair": true}
		var out engine.Outcome
		for after := time.Duration(0); after < 40*time.Minute; after += 5 * time.Second {
			out = s.pass(after)
		}
		log := strings.Join(s.log, " ")
		if said := out.Plan.Find(plan.WaitOverdue).Message; !strings.Contains(said, "GKE's words") || !strings.Contains(log, "nodePools.update") || !strings.Contains(log, "setManagement") {
			t.Errorf("%s: got %v; want both calls tried, and GKE's words", kind, out.Plan.Findings)
		}
	}
}

// The pass that meets the refusal also shows it, so a person can answer before the next.
func TestOnlyAResumeAfterARefusalGivesTheRollbackUp(t *testing.T) {
	const machine = `{"name":"web","status":"RUNNING","config":{"tags":["web"],"machineType":"old"}}`
	for _, early := range []bool{false, true} {
		s := newScene()
		s.shared, s.fresh, s.writeErr = machine, machine, &gke.Error{Kind: gke.Invalid, Message: "no"}
		s.Spec.For.Set("nodeConfig.machineType", "old")
		s.Annotations[shared.AnnotationJournal] = `{"v":1,"roll":{"pool":"web","operation":"op","state":"Cancelled","attempts":1,` +
			`"fields":["nodeConfig.machineType"],"from":{"nodeConfig.machineType":"old"},"to":{"nodeConfig.machineType":"new"}}}`
		if early {
			s.Annotations[shared.AnnotationResume] = "op"
		}
		if out := s.pass(0); out.Sent == nil || out.Sent.Request.Method != fields.RollbackNodePool {
			t.Fatalf("early %v: got %q and %v; want a rollback", early, s.log, out.Err)
		}
		s.Annotations[shared.AnnotationResume] = "op"
		if kept := s.pass(time.Second).Plan.Journal.Roll != nil; kept != early {
			t.Errorf("early %v: the roll is kept: %v", early, kept)
		}
	}
}
