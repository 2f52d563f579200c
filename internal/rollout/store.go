package rollout

import (
	"context"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// A Store reads and writes the API server. It must not read from a cache: Round and
// Start rely on each read showing every write that came before it.
type Store interface {
	// Policies returns every policy. The caller may modify the result.
	Policies(ctx context.Context) ([]*v1alpha1.RolloutPolicy, error)
	// Policy returns one policy, or nil if it is gone. The caller may modify the result.
	Policy(ctx context.Context, name string) (*v1alpha1.RolloutPolicy, error)
	// SaveStatus stores the policy's status, and then makes the news known. It fails with
	// a conflict if the policy has been written to since it was read. It gives the policy its new resourceVersion.
	SaveStatus(ctx context.Context, policy *v1alpha1.RolloutPolicy, news News) error
	// SaveMetadata stores the policy's annotations and finalizers, on the same condition.
	SaveMetadata(ctx context.Context, policy *v1alpha1.RolloutPolicy) error
	// Members returns every NodePool and Cluster, whether or not a policy governs it.
	Members(ctx context.Context) ([]*Member, error)
	// Member returns one NodePool or Cluster, or nil if it is gone.
	Member(ctx context.Context, holder v1alpha1.Holder) (*Member, error)
}
