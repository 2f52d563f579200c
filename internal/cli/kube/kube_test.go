package kube

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/pflag"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// flagsFor returns Flags that reach a test's server and read no kubeconfig.
func flagsFor(t *testing.T, handler http.HandlerFunc, args ...string) *Flags {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	noKubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	flags := &Flags{Getenv: func(string) string { return noKubeconfig }}
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.AddTo(set)
	if err := set.Parse(append(args, "--server="+server.URL)); err != nil {
		t.Fatal(err)
	}
	return flags
}

func TestTheDefaultTimeoutCoversDiscovery(t *testing.T) {
	flags := flagsFor(t, func(_ http.ResponseWriter, r *http.Request) {
		if got := r.URL.Query().Get("timeout"); got != "10ms" {
			t.Errorf("%s has the timeout %q, want 10ms", r.URL.Path, got)
			return
		}
		<-r.Context().Done()
	})
	flags.SetDefaultTimeout(10 * time.Millisecond)
	if _, err := flags.Read(t.Context(), Query{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
}

func TestRequestTimeoutOverridesTheDefault(t *testing.T) {
	flags := flagsFor(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "forbidden", http.StatusForbidden)
	}, "--request-timeout=10m")
	flags.SetDefaultTimeout(time.Nanosecond)
	if _, err := flags.Read(t.Context(), Query{}); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want the server's refusal", err)
	}
}
