// Package cloud signs the caller in to Google, for reading only.
package cloud

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"

	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/internal/credentials"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/version"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
)

// A Cloud is the caller's view of Google.
type Cloud struct {
	// Client waits for slow answers, and cannot write.
	Client *gkeclient.Client
	// ClusterAPI reads clusters as the caller.
	ClusterAPI *workloadclient.Client
	// Project is the one that the environment or the credentials name, if any.
	Project string
	// Credentials says where they came from, for messages.
	Credentials string
}

// Connect signs in with Application Default Credentials, and honours the provider's
// endpoint variables. It gets a token at once, so that bad credentials are one error.
func Connect(ctx context.Context, getenv func(string) string) (*Cloud, error) {
	endpoints, err := gkeclient.EndpointsFrom(getenv)
	if err != nil {
		return nil, err
	}
	caller, err := credentials.FindCaller(getenv)
	if err != nil {
		return nil, err
	}
	token, err := caller.Tokens.Token()
	if err != nil {
		return nil, fmt.Errorf("cannot sign in with %s: %w", caller.Name, err)
	}
	tokens := &startingWith{rest: caller.Tokens}
	tokens.first.Store(token)
	quotaProject := cmp.Or(getenv("GOOGLE_CLOUD_QUOTA_PROJECT"), caller.QuotaProject)
	client, err := gkeclient.NewClient(ctx, gkeclient.Config{
		TokenSource: tokens, QuotaProject: quotaProject, UserProjectOverride: quotaProject != "",
		Shared: gkeclient.NewShared(gkeclient.Options{
			Endpoints: endpoints, UserAgent: "kubectl-gke-pools/" + version.String(), Patient: true, Transport: readOnly{gkeclient.NewTransport()},
		}),
	})
	if err != nil {
		return nil, err
	}
	project := cmp.Or(getenv("GOOGLE_CLOUD_PROJECT"), getenv("CLOUDSDK_CORE_PROJECT"), caller.Project)
	clusterAPI := workloadclient.New(workloadclient.NewShared(workloadclient.Options{UserAgent: "kubectl-gke-pools/" + version.String(), Patient: true}), client)
	return &Cloud{Client: client, ClusterAPI: clusterAPI, Project: strings.TrimSpace(project), Credentials: caller.Name}, nil
}

// startingWith hands out a token that was fetched already, and then new ones.
type startingWith struct {
	first atomic.Pointer[oauth2.Token]
	rest  oauth2.TokenSource
}

func (s *startingWith) Token() (*oauth2.Token, error) {
	if token := s.first.Swap(nil); token != nil {
		return token, nil
	}
	return s.rest.Token()
}

// readOnly keeps a mistake anywhere above it from changing anything.
type readOnly struct{ next http.RoundTripper }

func (t readOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet {
		return nil, fmt.Errorf("refused to send a %s, as this command only reads", r.Method)
	}
	return t.next.RoundTrip(r)
}
