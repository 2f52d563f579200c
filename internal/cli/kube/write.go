package kube

import (
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// FieldOwner is the field manager of the plugin's writes.
const FieldOwner = client.FieldOwner("kubectl-gke-pools")

// Retries outlast the conflicts of a busy roll-out, each step of which writes the policy's status.
var Retries = wait.Backoff{Steps: 20, Duration: 10 * time.Millisecond, Factor: 1.2, Jitter: 1}

// maxConcurrentWrites bounds the load of a command over a whole fleet. It is well above the provider's
// default of 100 workers, or the last orders would wait behind the provider's answers to the first.
const maxConcurrentWrites = 200

// Concurrently calls write for each index below n, and returns each call's error. A failure stops no other call.
func Concurrently(n int, write func(i int) error) []error {
	errs := make([]error, n)
	var group errgroup.Group
	group.SetLimit(maxConcurrentWrites)
	for i := range n {
		group.Go(func() error {
			errs[i] = write(i)
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return errs
}
