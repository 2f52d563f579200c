package client

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/internal/gke"
)

func TestOnlyPlainBaseURLsAreTakenAsEndpoints(t *testing.T) {
	for name, tc := range map[string]struct {
		container, compute string
		want               Endpoints
		blames             string
	}{
		"Unset":      {want: Endpoints{"https://container.googleapis.com/v1/", "https://compute.googleapis.com/compute/v1/"}},
		"Slash":      {container: loopback.Container, compute: loopback.Compute, want: loopback},
		"NoSlash":    {container: "http://127.0.0.1:1/v1\n", compute: "http://127.0.0.1:1/compute/v1", want: loopback},
		"Beta":       {container: "http://127.0.0.1:1/v1beta1/", blames: containerVariable},
		"NoScheme":   {container: "127.0.0.1:1/v1/", blames: containerVariable},
		"Password":   {container: "http://u:secret@127.0.0.1:1/v1/", blames: containerVariable},
		"Query":      {container: "http://127.0.0.1:1/v1/?a=b", blames: containerVariable},
		"NotCompute": {compute: loopback.Container, blames: computeVariable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(containerVariable, tc.container)
			t.Setenv(computeVariable, tc.compute)
			got, err := EndpointsFromEnv()
			if got != tc.want || (err != nil) != (tc.blames != "") {
				t.Fatalf("got %v, %v", got, err)
			}
			if err != nil && (!strings.HasPrefix(err.Error(), tc.blames) || strings.Contains(err.Error(), "secret")) {
				t.Errorf("got %v, want it to name only %s", err, tc.blames)
			}
		})
	}
}

func TestRequestsNameAProjectToChargeOnlyWithTheOverride(t *testing.T) {
	for name, tc := range map[string]struct {
		config Config
		want   string
	}{
		"Default":         {Config{}, ""},
		"NoOverride":      {Config{QuotaProject: "billing"}, ""},
		"ResourceProject": {Config{UserProjectOverride: true}, "p"},
		"BillingProject":  {Config{UserProjectOverride: true, QuotaProject: "billing"}, "billing"},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, _ *Client) {
				var got []string
				g.handle("*", func(r *http.Request) answer {
					got = append(got, r.Header.Get("X-Goog-User-Project"))
					return groupOf(1)
				})
				c := g.client(tc.config)
				wantEtags(t, c, poll)
				wantSize(t, c, "g", gke.Fresh, 1)
				wantKind(t, noError, resize(t, c, poolA0))
				if diff := cmp.Diff([]string{tc.want, tc.want, tc.want}, got); diff != "" {
					t.Errorf("-want, +got:\n%s", diff)
				}
			})
		})
	}
}

func TestNewClientRefusesBadConfig(t *testing.T) {
	shared, source := NewShared(Options{Endpoints: loopback}), oauth2.StaticTokenSource(&oauth2.Token{})
	for name, cfg := range map[string]Config{
		"NoSource":       {Shared: shared},
		"BillingProject": {Shared: shared, TokenSource: source, UserProjectOverride: true, QuotaProject: "a\r\nX: y"},
	} {
		if _, err := NewClient(t.Context(), cfg); err == nil {
			t.Errorf("%s: got no error", name)
		}
	}
}

func TestMetricsCountRequestsFailuresAndDurations(t *testing.T) {
	registry := prometheus.NewRegistry()
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		c := g.client(Config{Shared: g.shared(Options{Registerer: registry})})
		g.on(listA, poolList("1").after(time.Second/2))
		g.on(resizeA, forbidden, hang)
		wantEtags(t, c, poll, "1")
		wantEtags(t, c, poll, "1")
		wantKind(t, gke.Denied, resize(t, c, poolA0))
		wantKind(t, gke.Unavailable, resize(t, c, poolA0))
	})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			series := []string{family.GetName()}
			for _, l := range m.GetLabel() {
				series = append(series, l.GetName()+"="+l.GetValue())
			}
			got[strings.Join(series, " ")] = m.GetCounter().GetValue() + m.GetHistogram().GetSampleSum()
		}
	}
	want := map[string]float64{
		"provider_gke_api_requests_total code=200 method=nodePools.list":          1,
		"provider_gke_api_requests_total code=403 method=nodePools.setSize":       1,
		"provider_gke_api_requests_total code=none method=nodePools.setSize":      1,
		"provider_gke_api_errors_total kind=Denied method=nodePools.setSize":      1,
		"provider_gke_api_errors_total kind=Unavailable method=nodePools.setSize": 1,
		"provider_gke_api_request_duration_seconds method=nodePools.list":         0.5,
		"provider_gke_api_request_duration_seconds method=nodePools.setSize":      30,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want, +got:\n%s", diff)
	}
}
