package rollout_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/rollout"
)

// BenchmarkTenThousandMembers times a round in which all members wait for one slot, with
// 500 target values between them. It leaves out the API server, which test/bench includes.
func BenchmarkTenThousandMembers(b *testing.B) {
	changeID := func(member int) string { return fmt.Sprint("c", member%500) }
	s := &fakeStore{policy: policy("p", budgets(budget{Rolls: "1"}, budget{Nodes: "20%", Per: "Cluster"}), status{})}
	for i := range 10_000 {
		s.members = append(s.members, pool(fmt.Sprintf("m%05d", i), requests(changeID(i), 1), inCluster(fmt.Sprint("cluster", i/6))))
	}
	cached := cacheOf(s.members...)
	round := func(b *testing.B) {
		if _, err := rollout.Round(b.Context(), s, cached, watched); err != nil {
			b.Fatal(err)
		}
	}
	finishRoll := func(member int) {
		m := s.members[member]
		s.policy.Status.Slots[0].State = v1alpha1.Running
		s.members[member] = pool(m.Name, hasRun(changeID(member), 0), inCluster(m.Cluster))
		cached[m.UID] = s.members[member]
	}

	// Let the status settle before anything is timed.
	round(b)
	round(b)

	b.Run("Quiet", func(b *testing.B) {
		saves, reads := s.saves, s.memberReads
		for b.Loop() {
			round(b)
		}
		b.ReportMetric(float64(s.saves-saves), "writes")
		b.ReportMetric(float64(s.memberReads-reads), "member-reads")
	})

	b.Run("FreedSlot", func(b *testing.B) {
		var slowest time.Duration
		slotHolder := 0
		for b.Loop() {
			finishRoll(slotHolder)
			slotHolder++

			started := time.Now()
			round(b)
			slowest = max(slowest, time.Since(started))

			want := s.members[slotHolder].Name + ":Granted"
			if got := slots(s.policy.Status); got != want {
				b.Fatalf("got slots %q, want %q", got, want)
			}
		}
		text, err := json.Marshal(s.policy.Status)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(slowest)/float64(time.Millisecond), "slowest-grant-ms")
		b.ReportMetric(float64(len(text))/1024, "status-KiB")
	})
}
