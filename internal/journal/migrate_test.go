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
		`"state":"Failed","edited":true`:                    roll.Superseded,
		`"state":"Cancelled"`:                               roll.Cancelled,
		`"state":"Cancelled","edited":true`:                 roll.Superseded,
		`"state":"Cancelled","byRevert":true`:               roll.Superseded,
		`"state":"Running","back":true`:                     roll.RollingBack,
		`"state":"Running","back":true,"edited":true`:       roll.RollingBackEdited,
		`"state":"Running","back":true,"aborting":true`:     roll.CancellingRollback,
		`"state":"Failed","back":true`:                      roll.RollbackFailed,
		`"state":"Failed","back":true,"edited":true`:        roll.RollbackSuperseded,
		`"state":"Cancelled","back":true`:                   roll.RollbackCancelled,
		`"state":"Cancelled","back":true,"edited":true`:     roll.RollbackSuperseded,
		`"state":"RolledBack","back":true`:                  roll.RolledBack,
		`"state":"RolledBack","back":true,"edited":true`:    roll.Undone,
		`"state":"Misspelled"`:                              roll.Cancelled,
	} {
		if got := rollOfVersion1(t, keys).Roll; got.Phase != want || got.Attempts != 2 {
			t.Errorf("%s: got %+v, want the phase %s", keys, got, want)
		}
	}
}

func TestAStoredFailureStillShowsAfterAnEdit(t *testing.T) {
	if got := rollOfVersion1(t, `"state":"Failed","edited":true`).Roll; got.State() != shared.RollFailed || got.Cause != gke.Other {
		t.Errorf("got %+v", got)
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
		`"state":"Cancelled","edited":true`:                                 {cancel: {Operation: "op-2", Outcome: journal.Obeyed}},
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
