package journal_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/roll"
)

// rollOfVersion1 returns the journal of a roll of version 1 that has some further keys.
func rollOfVersion1(t *testing.T, keys string) journal.Journal {
	t.Helper()
	j, err := journal.Parse(`{"v":1,"roll":{"pool":"web","operation":"op-2","fields":["version"],"attempts":2,` + keys + `}}`)
	if err != nil {
		t.Fatal(err)
	}
	again, err := journal.Parse(j.String())
	if err != nil || again.String() != j.String() {
		t.Fatalf("%s reads back as %s, %v", j, again, err)
	}
	return j
}

func TestTheFlagsOfAStoredRollBecomeItsPhase(t *testing.T) {
	for keys, want := range map[string]roll.Phase{
		`"state":"Running"`:                                 roll.Rolling,
		`"state":"Running","aborting":true`:                 roll.Cancelling,
		`"state":"Running","byRevert":true`:                 roll.Reverting,
		`"state":"Running","byRevert":true,"aborting":true`: roll.Reverting,
		`"state":"Failed"`:                                  roll.Failed,
		`"state":"Failed","byRevert":true`:                  roll.Failed,
		`"state":"Failed","edited":true`:                    roll.Failed,
		`"state":"Cancelled"`:                               roll.Cancelled,
		`"state":"Cancelled","edited":true`:                 roll.Cancelled,
		`"state":"Cancelled","byRevert":true`:               roll.Interrupted,
		`"state":"Running","back":true`:                     roll.RollingBack,
		`"state":"Running","back":true,"aborting":true`:     roll.CancellingRollback,
		`"state":"Failed","back":true`:                      roll.RollbackFailed,
		`"state":"Cancelled","back":true`:                   roll.RollbackCancelled,
		`"state":"RolledBack","back":true`:                  roll.RolledBack,
		`"state":"Misspelled"`:                              roll.Cancelled,
	} {
		if got := rollOfVersion1(t, keys).Roll; got.Phase != want || got.Attempts != 2 {
			t.Errorf("%s: got %+v, want the phase %s", keys, got, want)
		}
	}
}

func TestAStoredEditStillCounts(t *testing.T) {
	for keys, edited := range map[string]bool{`"state":"Cancelled","seen":"a"`: false, `"state":"Cancelled","seen":"a","edited":true`: true} {
		if got := rollOfVersion1(t, keys).Roll; (got.Seen != got.SeenAtStop) != edited {
			t.Errorf("%s: got %+v", keys, got)
		}
	}
}

func TestAStoredFailureMovesToItsRoll(t *testing.T) {
	j, err := journal.Parse(`{"v":1,"roll":{"fields":["version"],"state":"Failed","cause":"Other"},
		"setbacks":{"labels":{"outcome":"Failed","error":"another"},"version":{"outcome":"Failed","halfDone":true,"error":"boom"}}}`)
	if err != nil || j.Roll.Failure != "boom" {
		t.Errorf("got %s, %v", j, err)
	}
}

func TestTheFlagsForRacesBecomeHandledOrders(t *testing.T) {
	type orders = map[string]journal.Handled
	const cancel, resume, rollback = shared.AnnotationCancel, shared.AnnotationResume, shared.AnnotationRollback
	obeyed := journal.Handled{Operation: "op-1", Outcome: journal.Obeyed}
	for keys, want := range map[string]orders{
		`"state":"Running"`:                  {},
		`"state":"Running","earlier":"op-1"`: {resume: obeyed},
		`"state":"Running","earlier":"op-1","back":true,"afterCancel":true`: {rollback: obeyed, cancel: obeyed},
		`"state":"Running","earlier":"op-1","earlyResume":true`:             {resume: {Operation: "op-2", Outcome: journal.TooEarly}},
		`"state":"Failed","resumeBeforeRefusal":true`:                       {resume: {Operation: "op-2", Outcome: journal.Accepted}},
	} {
		if diff := cmp.Diff(want, rollOfVersion1(t, keys).Roll.Handled); diff != "" {
			t.Errorf("%s (-want +got):\n%s", keys, diff)
		}
	}
}

func TestANestedRollBecomesTheOvertakenOne(t *testing.T) {
	j := rollOfVersion1(t, `"state":"Running","unfinished":{"pool":"web","fields":["nodeConfig.machineType"],"state":"Failed","cause":"StockOut","attempts":4}`)
	if got := j.Overtaken; got == nil || got.Phase != roll.Failed || got.Cause != gke.StockOut || got.Attempts != 4 {
		t.Errorf("got %+v", got)
	}
}

func TestARollThatGKEHasYetToAnswerIsMigratedToo(t *testing.T) {
	j, err := journal.Parse(`{"v":1,"write":{"calls":["rollback"],"roll":{"pool":"web","fields":["version"],"state":"Running","back":true,"attempts":1}}}`)
	if err != nil {
		t.Fatal(err)
	}
	if got := j.Follow("op", true).Roll; got == nil || got.Phase != roll.RollingBack {
		t.Errorf("got %+v", got)
	}
}
