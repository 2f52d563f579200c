package observe

import (
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// ScaleUpErrors returns, by the pool's name, the newest error of each pool that waits for machines which Compute has not
// started. The provider also works without access to Compute, so this fails only if an answer is on its way.
func ScaleUpErrors(ctx context.Context, google GKE, pools []*gke.Pool, maxAge time.Duration) (map[string]gke.GroupError, error) {
	var groups []gke.GroupName
	for _, pool := range pools {
		groups = append(groups, pool.Groups...)
	}
	sizes, err := google.GroupSizes(ctx, groups, maxAge)
	if err != nil {
		return nil, ifPending(err)
	}
	newest := map[string]gke.GroupError{}
	for _, pool := range pools {
		for _, group := range pool.Groups {
			if !sizes[group].Unstable {
				continue
			}
			found, err := google.GroupError(ctx, group, maxAge)
			if ifPending(err) != nil {
				return nil, err
			}
			if found.At.After(newest[pool.Name].At) {
				newest[pool.Name] = found
			}
		}
	}
	return newest, nil
}
