package journal_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// Objects in etcd hold these. Every release must read them whole.
const (
	recordV1  = `{"v":1,"paths":["nodeConfig","nodeConfig.labels","nodeConfig.taint"],"keys":{"nodeConfig.labels":["a","b"],"nodeConfig.taint":["p:NO_SCHEDULE"]}}`
	journalV1 = `{"v":1,"write":{"calls":["machine"],"method":"nodePools.update","pool":"web","fields":["nodeConfig.machineType"],"generation":3,` +
		`"etag":"e","nodes":2,"rolls":true,"at":"2027-01-04T10:00:00Z","operation":"operation-1","guessed":true},` +
		`"setbacks":{"size":{"generation":3,"outcome":"Deferred","strikes":2,"retryAt":"2027-01-04T10:00:30Z","error":"no","obstacle":"busy",` +
		`"blocker":"operation-0","successes":1,"guesses":1,"fields":["nodeCount"],"etag":"d","halfDone":true,"alone":true}},` +
		`"firstPool":"gke-c-default-pool-1-grp","autoscalerStopped":true}`
)

var (
	epoch = time.Date(2027, 1, 4, 10, 0, 0, 0, time.UTC)
	retry = journal.RetryPolicy{Poll: time.Minute}
)

func TestStoredFormatsOpenWhole(t *testing.T) {
	for _, dressing := range []string{"", "\r\n"} {
		if r, err := journal.ParseManagedFields(recordV1 + dressing); err != nil || r.String() != recordV1 {
			t.Errorf("record: got %s, %v", r, err)
		}
		// A roll in progress gains the record that the release did not keep.
		const roll = `"roll":{"phase":"Rolling","pool":"web","operation":"operation-1","startedAt":"2027-01-04T10:00:00Z","fields":["nodeConfig.machineType"],"attempts":1},`
		want := strings.NewReplacer(`"v":1`, `"v":2`, `"setbacks"`, roll+`"setbacks"`).Replace(journalV1)
		if j, err := journal.Parse(journalV1 + dressing); err != nil || j.String() != want {
			t.Errorf("journal: got %s, %v", j, err)
		}
	}
}

func TestUnreadableAnnotationsCountAsNone(t *testing.T) {
	for text, newer := range map[string]bool{`{"v":3,"paths":["a"]}`: true, `{"paths":["a"]}`: false, `{"v":1,"paths":["a",1],"write":1}`: false, `{"v":1`: false} {
		r, err := journal.ParseManagedFields(text)
		if err == nil || errors.Is(err, journal.ErrNewerFormat) != newer || len(r.Paths) > 0 {
			t.Errorf("record %s: got %s, %v", text, r, err)
		}
		j, err := journal.Parse(text)
		if err == nil || errors.Is(err, journal.ErrNewerFormat) != newer || !j.Settled() {
			t.Errorf("journal %s: got %s, %v", text, j, err)
		}
	}
}

func TestAWaitBecomesAFailureAfterFifteenPolls(t *testing.T) {
	cases := map[string]struct {
		answer gke.Error
		// explained has a running operation account for the wait.
		explained, fails bool
	}{
		"Busy":                 {answer: gke.Error{Kind: gke.Busy}, fails: true},
		"BusyWithWhatWeCanSee": {answer: gke.Error{Kind: gke.Busy, Blocker: "operation-9"}, explained: true},
		"GooglesRateLimit":     {answer: gke.Error{Kind: gke.Throttled}, fails: true},
		"OurOwnRateLimit":      {answer: gke.Error{Kind: gke.Throttled, NotSent: true}},
		"AServerError":         {answer: gke.Error{Kind: gke.Unavailable}, fails: true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			var j journal.Journal
			tc.answer.Message = "GKE's words"
			for poll := range 20 {
				now := epoch.Add(time.Duration(poll) * retry.Poll)
				if j = j.Begin(journal.Write{Calls: []string{"size"}}).Reject(&tc.answer, now, retry); j.Write != nil {
					j = j.Lose(now, retry)
				}
				if tc.explained {
					j = j.SeeBlocker(&gke.Operation{Name: tc.answer.Blocker})
				}
				if got, want := j.Calls["size"].Error == tc.answer.Message, tc.fails && poll >= 15; got != want {
					t.Fatalf("after %d polls the history is %+v; failing should be %v", poll, j.Calls["size"], want)
				}
			}
		})
	}
}

func TestARetryTimeIsBounded(t *testing.T) {
	for stored, obeyed := range map[time.Duration]bool{time.Minute: true, 15 * time.Minute: true, 16 * time.Minute: false, 24 * 365 * time.Hour: false} {
		j := journal.Journal{Calls: map[string]journal.CallHistory{"size": {Result: journal.Failed, Tries: 3, RetryAt: epoch.Add(stored)}}}
		got := j.WithPlausibleTimes(epoch, retry).Calls["size"].RetryAt.Sub(epoch)
		if (got == stored) != obeyed || (!obeyed && got > retry.Poll) {
			t.Errorf("a retry in %s became one in %s", stored, got)
		}
	}
}

func TestACancelThatWasNotSentIsSoonTriedAgain(t *testing.T) {
	running := journal.Journal{}.Begin(journal.Write{Calls: []string{"machine"}, Operation: "op"})
	for _, kind := range []gke.Kind{gke.Pending, gke.Throttled, gke.Unavailable} {
		j := running.Steered(journal.Write{Calls: []string{"cancel"}}, &gke.Error{Kind: kind, NotSent: true}, epoch, retry)
		if h := j.Calls["cancel"]; h.Result != journal.Deferred || h.Error != "" || h.RetryAt.After(epoch.Add(retry.Follow())) || j.Write != running.Write {
			t.Errorf("%s: got the journal %s", kind, j)
		}
	}
}
