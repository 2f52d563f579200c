package lifecycle

import (
	"fmt"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/status"
)

func TestClustersArePolledInBatches(t *testing.T) {
	const clusters, poll = 2000, time.Minute
	now := time.Date(2026, time.March, 2, 9, 0, 17, 0, time.UTC)
	batches := map[time.Duration]int{}
	for i := range clusters {
		cluster := gke.ClusterName{Project: "project", Location: "us-central1", Cluster: fmt.Sprint("cluster-", i)}
		wait := untilBatch(now, poll, cluster)
		batches[wait]++
		if wait <= 0 || wait > poll {
			t.Fatalf("%s is first polled after %v, want within one interval", cluster, wait)
		}
		polledAt := now.Add(wait)
		if next := untilBatch(polledAt, poll, cluster); next != poll {
			t.Fatalf("%s is polled again after %v, want %v", cluster, next, poll)
		}
		schedule := status.Schedule{Now: polledAt, Poll: poll, Retry: journal.RetryPolicy{Seed: fmt.Sprint("pool-", i)}}
		if listAge := schedule.UntilPoll(cluster); listAge > poll/10 {
			t.Fatalf("a pass in %s comes %v after the poll, want it to find a new list", cluster, listAge)
		}
	}
	if len(batches) != pollBatches {
		t.Errorf("there are %d batches, want %d", len(batches), pollBatches)
	}
	for wait, size := range batches {
		if size > 2*clusters/pollBatches {
			t.Errorf("the batch in %v has %d clusters, want at most twice its share", wait, size)
		}
	}
}
