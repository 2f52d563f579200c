package connection

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/namespaced/v1beta1"
	"github.com/providergke/provider-gke/internal/credentials"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
)

// A project goes into URLs and a header, so it may contain nothing that ends either.
var projectPattern = regexp.MustCompile(`^([A-Za-z0-9][\w.:-]{0,127})?$`)

// A session is one configuration with one spec. Two configurations never share
// a client, even with equal credentials, and so never see each other's reads.
type session struct {
	ref  ConfigRef
	uid  types.UID
	spec *v1beta1.ProviderConfigSpec

	// invalid is set if the spec cannot be used, and source otherwise.
	invalid error
	source  *credentials.Source
	secret  *secretWatch

	// mu guards what was last built, and the material that it was built from.
	mu       sync.Mutex
	material []byte
	built    *Connection
	refused  error
}

func newSession(kind ConfigKind, config client.Object, settings credentials.Settings, secrets *secretWatches) *session {
	s := &session{ref: kind.ref(config), uid: config.GetUID(), spec: specOf(config)}
	if s.invalid = s.checkProjects(); s.invalid != nil {
		return s
	}
	if s.source, s.invalid = settings.Source(s.spec.Credentials, s.ref.Namespace); s.invalid == nil && s.source.Secret != nil {
		s.secret = secrets.acquire(s)
	}
	return s
}

// serves reports whether the session was made from this spec. Either may be nil.
func (s *session) serves(config client.Object) bool {
	return s != nil && config != nil && s.uid == config.GetUID() && reflect.DeepEqual(s.spec, specOf(config))
}

func (s *session) project() string { return strings.TrimSpace(s.spec.ProjectID) }

func (s *session) quotaProject() string {
	if !ptr.Deref(s.spec.UserProjectOverride, false) {
		return ""
	}
	return strings.TrimSpace(ptr.Deref(s.spec.BillingProject, ""))
}

func (s *session) checkProjects() error {
	for _, p := range []struct{ field, value string }{{"projectID", s.project()}, {"billingProject", s.quotaProject()}} {
		if !projectPattern.MatchString(p.value) {
			return fmt.Errorf("spec.%s is not a project ID: use the ID alone, such as my-project", p.field)
		}
	}
	return nil
}

func (s *session) String() string { return fmt.Sprintf("%s (%s)", s.ref, s.source.Name) }

// connection returns the same connection for as long as the material stays the
// same, so that its token and shared reads last across passes.
func (s *session) connection(ctx context.Context, options Options) (*Connection, error) {
	if s.invalid != nil {
		return nil, fmt.Errorf("cannot use %s: %w", s.ref, s.invalid)
	}
	material, err := s.read(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", s, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if (s.built == nil && s.refused == nil) || !bytes.Equal(s.material, material) {
		s.material = material
		s.built, s.refused = s.build(ctx, options)
	}
	if s.refused != nil {
		return nil, fmt.Errorf("cannot use %s: %w", s, s.refused)
	}
	return s.built, nil
}

func (s *session) read(ctx context.Context) ([]byte, error) {
	if s.secret != nil {
		return s.secret.value(ctx, s.source.Secret.Key)
	}
	return s.source.Read()
}

func (s *session) build(ctx context.Context, options Options) (*Connection, error) {
	tokens, err := s.source.Tokens(s.material)
	if err != nil {
		return nil, err
	}
	// The client outlives the pass that happens to build it.
	google, err := gkeclient.NewClient(context.WithoutCancel(ctx), gkeclient.Config{
		TokenSource:         tokens,
		OwnProject:          s.source.Project(s.material),
		QuotaProject:        s.quotaProject(),
		UserProjectOverride: ptr.Deref(s.spec.UserProjectOverride, false),
		Shared:              options.Shared,
	})
	if err != nil {
		return nil, err
	}
	conn := &Connection{Client: google, ClusterAPI: workloadclient.New(options.SharedClusterAPI, google), Project: s.project(), Source: s.String()}
	if p := s.spec.ReconciliationPolicy; p != nil && p.ExponentialFailureRateLimiter != nil {
		conn.BaseDelay = ptr.Deref(p.ExponentialFailureRateLimiter.BaseDelay, metav1.Duration{}).Duration
		conn.MaxDelay = ptr.Deref(p.ExponentialFailureRateLimiter.MaxDelay, metav1.Duration{}).Duration
	}
	return conn, nil
}
