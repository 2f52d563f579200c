package history_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/history"
)

var now = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)

func TestAHistoryStaysSmall(t *testing.T) {
	// JSON spells this character with six.
	long := strings.Repeat("<", 5000)
	huge := history.Entry{
		Manager: long, Revision: long, Message: long,
		Fields: slices.Repeat([]shared.HistoryField{{Path: strings.Repeat("p", 120), From: long, To: long}}, 50),
	}
	for name, tc := range map[string]struct {
		entry history.Entry
		want  int
	}{"Small": {history.Entry{Action: shared.ActionUpdate}, 20}, "Huge": {huge, 1}} {
		var entries []history.Entry
		for range 30 {
			entries = history.Append(entries, tc.entry, now)
		}
		text, err := json.Marshal(entries)
		if err != nil || len(text) >= 8<<10 || len(entries) != tc.want || entries[len(entries)-1].Number != 30 {
			t.Errorf("%s: got %d entries in %d bytes (%v), want the last %d", name, len(entries), len(text), err, tc.want)
		}
	}
}

// The first text is the stored format, which every later release must read.
func TestAnOutboxGivesStatusWhatItLacks(t *testing.T) {
	const text = `{"v":1,"entries":[{"number":1,"time":"2027-01-04T11:00:00Z","action":"Create","outcome":"Started"},` +
		`{"number":2,"time":"2027-01-04T11:05:00Z","action":"Create","outcome":"Succeeded"}]}`
	shown := []history.Entry{{Number: 1}}
	for name, tc := range map[string]struct {
		text  string
		shown []history.Entry
		want  []int64
	}{
		"StatusIsBehind":      {text, shown, []int64{1, 2, 3}},
		"StatusIsLost":        {text, nil, []int64{1, 2, 3}},
		"TheAnnotationIsOld":  {text, []history.Entry{{Number: 7}}, []int64{7, 8}},
		"TheAnnotationIsLost": {"", shown, []int64{1, 2}},
		"ItIsDamaged":         {"{", shown, []int64{1, 2}},
		"ItIsTooNew":          {strings.Replace(text, `"v":1`, `"v":2`, 1), shown, []int64{1, 2}},
	} {
		outbox := history.Open(tc.text, tc.shown)
		if outbox.String() != tc.text {
			t.Errorf("%s: opening has changed the text to %s", name, outbox.String())
		}
		outbox.Add(history.Entry{Action: shared.ActionUpdate}, now)
		stored := history.Open(outbox.String(), tc.shown)
		var got []int64
		for _, e := range stored.All() {
			got = append(got, e.Number)
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("%s: got the numbers %v, want %v", name, got, tc.want)
		}
	}
}

func TestTheManagerIsWhoLastSetThePlace(t *testing.T) {
	manager := func(name string, age time.Duration, owned string) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{Manager: name, Time: new(metav1.NewTime(now.Add(-age))), FieldsV1: metav1.NewFieldsV1(owned)}
	}
	managers := []metav1.ManagedFieldsEntry{
		manager("kubectl-edit", time.Hour, `{"f:spec":{"f:forProvider":{"f:nodeCount":{}}}}`),
		manager("flux", 2*time.Hour, `{"f:spec":{"f:forProvider":{"f:nodeCount":{},"f:nodeConfig":{"f:spot":{}},"f:management":{}}}}`),
		manager("provider", 0, `{"f:metadata":{"f:annotations":{"f:provider-gke/records":{}}},"f:spec":{"f:forProvider":{"f:nodeCount":{}}}}`),
		manager("kubectl-annotate", 0, `{"f:metadata":{"f:annotations":{".":{},"f:provider-gke/accept":{}}}}`),
	}
	got := map[string]string{"annotation": history.AuthorOf(managers, "", history.InAnnotation(shared.AnnotationAccept)).Manager}
	for _, path := range []string{"nodeCount", "nodeConfig.spot", "nodeConfig.labels", "management.autoRepair"} {
		got[path] = history.AuthorOf(managers, "", history.InSpec("forProvider."+path)).Manager
	}
	want := map[string]string{
		"annotation": "kubectl-annotate", "nodeCount": "kubectl-edit", "nodeConfig.spot": "flux", "nodeConfig.labels": "", "management.autoRepair": "flux",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnEditOutsideGitHasNoRevision(t *testing.T) {
	managers := []metav1.ManagedFieldsEntry{
		{Manager: "ana", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{}},"f:spec":{"f:byHand":{}}}`)},
		{Manager: "flux", FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:annotations":{"f:org.opencontainers.image.revision":{}}},"f:spec":{"f:inGit":{}}}`)},
	}
	for path, want := range map[string]history.Author{"inGit": {Manager: "flux", Revision: "4f2a"}, "byHand": {Manager: "ana"}, "removed": {Revision: "4f2a"}} {
		if got := history.AuthorOf(managers, "4f2a", history.InSpec(path)); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
}
