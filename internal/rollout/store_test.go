package rollout_test

import (
	"context"
	"errors"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/rollout"
)

// A fakeStore is a rollout.Store that holds one policy.
type fakeStore struct {
	policy  *v1alpha1.RolloutPolicy
	members members
	// conflicts is how many more saves fail with a conflict.
	conflicts int

	// saves counts the saves that succeeded, and memberReads the calls of Member and Members.
	saves       int
	memberReads int
}

func (s *fakeStore) Policies(context.Context) ([]*v1alpha1.RolloutPolicy, error) {
	return []*v1alpha1.RolloutPolicy{s.policy.DeepCopy()}, nil
}

func (s *fakeStore) Policy(context.Context, string) (*v1alpha1.RolloutPolicy, error) {
	return s.policy.DeepCopy(), nil
}

func (s *fakeStore) SaveStatus(_ context.Context, p *v1alpha1.RolloutPolicy, _ rollout.News) error {
	if s.conflicts > 0 {
		s.conflicts--
		return kerrors.NewConflict(schema.GroupResource{}, p.Name, errors.New("it has changed"))
	}
	s.policy = p.DeepCopy()
	s.saves++
	return nil
}

func (s *fakeStore) SaveMetadata(_ context.Context, p *v1alpha1.RolloutPolicy) error {
	s.policy.ObjectMeta = *p.ObjectMeta.DeepCopy()
	return nil
}

func (s *fakeStore) Members(context.Context) ([]*rollout.Member, error) {
	s.memberReads++
	return s.members, nil
}

func (s *fakeStore) Member(_ context.Context, h v1alpha1.Holder) (*rollout.Member, error) {
	s.memberReads++
	for _, m := range s.members {
		if m.Holder == h {
			return m, nil
		}
	}
	return nil, nil
}

// cacheOf returns members in the form that Round takes its cache in.
func cacheOf(all ...*rollout.Member) map[string]*rollout.Member {
	byUID := map[string]*rollout.Member{}
	for _, m := range all {
		byUID[m.UID] = m
	}
	return byUID
}
