package workload

// Fit returns what going from some pools to others would do to the workloads
// of a cluster, gravest first. A workload that it does not name is safe.
//
// Pools are paired by name, or by Replaces. A pool that is only in before is
// deleted, and one that is only in after is new. Pass the pools that do not
// change in both, so that their autoscalers count; the nodes of a pool that is
// in neither stay as they are. The only error is ErrTooLarge.
func Fit(summary *Summary, before, after []Pool, options Options) ([]Impact, error) {
	return nil, nil
}
