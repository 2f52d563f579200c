package plan_test

import (
	"crypto/sha256"
	"encoding/hex"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/roll"
)

// endWith sends a plan's call, and returns the journal once its operation has ended so.
func endWith(p *plan.Plan, op gke.Operation) journal.Journal {
	j := begin(p)
	j.Write.Roll = p.Next.Step().Roll
	return j.Follow("op", false).End(&op, p.Input.Now, p.Input.Retry)
}

func TestARollIsTriedThreeTimes(t *testing.T) {
	const (
		surge    = `{config: {machineType: e2-medium}, upgradeSettings: {maxSurge: 1}}`
		replaces = `{config: {machineType: e2-medium}, upgradeSettings: {maxUnavailable: 1}}`
		forEver  = 10
	)
	for name, tc := range map[string]struct {
		live      string
		limit     *int64
		cause     gke.Cause
		nodesDone int64
		want      int
	}{
		"ByDefault":               {live: surge, cause: gke.Other, want: 3},
		"AnotherLimit":            {live: surge, limit: new(int64(1)), cause: gke.Other, want: 1},
		"ZeroIsNoLimit":           {live: surge, limit: new(int64(0)), cause: gke.Other, want: forEver},
		"AStockOutCostsNothing":   {live: surge, cause: gke.StockOut, want: forEver},
		"NorDoesAQuota":           {live: surge, cause: gke.Quota, want: forEver},
		"UnlessNodesWereRebuilt":  {live: surge, cause: gke.StockOut, nodesDone: 1, want: 3},
		"OrANodeWasGivenUpBefore": {live: replaces, cause: gke.StockOut, want: 3},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(t, `{for: {nodeConfig: {machineType: e2-small}}}`, tc.live, 3)
			in.Disruption.MaxRollAttempts = tc.limit
			sent, p := 0, decide(t, in)
			for ; sent < forEver && p.Next.Step() != nil; sent++ {
				in.Journal = endWith(p, gke.Operation{Failure: "it failed", Cause: tc.cause, NodesDone: tc.nodesDone})
				in.Now = in.Now.Add(time.Hour)
				p = decide(t, in)
			}
			if halted := p.Find(plan.RollHalted).Reason != ""; sent != tc.want || halted != (tc.want != forEver) {
				t.Errorf("got %d attempts and halted %t, want %d", sent, halted, tc.want)
			}
		})
	}
}

func TestAClusterWideRebuildIsTriedThreeTimes(t *testing.T) {
	var j journal.Journal
	now := epoch
	pass := func() *plan.Plan {
		return clusterStory(t, func(in *plan.Input) { in.Journal, in.Now = j, now }, moment{spec: `{enableIntranodeVisibility: true}`, live: `{}`})
	}
	for attempt := range 3 {
		p := pass()
		if p.Next.Step() == nil {
			t.Fatalf("attempt %d is not made: %v", attempt+1, p.Findings)
		}
		j, now = endWith(p, gke.Operation{Failure: "it failed", Cause: gke.Other}), now.Add(time.Hour)
	}
	for range 2 {
		p := pass()
		if p.Next.Step() != nil || p.Find(plan.RollHalted).Reason == "" {
			t.Fatalf("got a call for %q and the findings %v", nextField(p), p.Findings)
		}
		j = p.Journal
	}
}

func TestAnotherSpellingLiftsNoHalt(t *testing.T) {
	for name, tc := range map[string]struct{ cancelled, respelled string }{
		"LetterCase": {`{imageType: UBUNTU_CONTAINERD}`, `{imageType: ubuntu_containerd}`},
		"Duration":   {`{maxRunDuration: 3600s}`, `{maxRunDuration: 1h}`},
	} {
		t.Run(name, func(t *testing.T) {
			const live = `{config: {imageType: COS_CONTAINERD}}`
			cancelled := endWith(decide(t, input(t, `{for: {nodeConfig: `+tc.cancelled+`}}`, live, 3)), gke.Operation{Failure: "stopped", Cause: gke.Cancelled})
			in := input(t, `{for: {nodeConfig: `+tc.respelled+`}}`, live, 3)
			in.Journal, in.Generation = cancelled, 2
			if p := decide(t, in); p.Next.Step() != nil || p.Find(plan.RollHalted).Reason == "" {
				t.Errorf("got %q and the findings %v", next(p), p.Findings)
			}
		})
	}
}

func TestAHaltThatWasStoredByItsSpellingStands(t *testing.T) {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return hex.EncodeToString(sum[:8])
	}
	const path = "nodeConfig.imageType"
	for _, spelling := range []string{"UBUNTU_CONTAINERD", "ubuntu_containerd"} {
		to := hash(`"` + spelling + `"`)
		in := input(t, `{for: {nodeConfig: {imageType: `+spelling+`}}}`, `{config: {imageType: COS_CONTAINERD}}`, 3)
		in.Journal.Roll = &journal.Roll{
			Pool: "web", Operation: "op", Fields: []string{path}, Phase: roll.Cancelled, Attempts: 1,
			From: map[string]any{path: "COS_CONTAINERD"}, To: map[string]string{path: to}, Seen: hash(`{"` + path + `":"` + to + `"}`),
		}
		if p := decide(t, in); p.Next.Step() != nil || p.Find(plan.RollHalted).Reason == "" {
			t.Errorf("%s: got %q and the findings %v", spelling, next(p), p.Findings)
		}
	}
}
