package gkesim

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

func simWithCluster(t *testing.T, spec Doc) (*Sim, Ref) {
	t.Helper()
	s, ref := New(Options{}), Ref{Project: "p", Location: "us-central1-a", Cluster: "c"}
	t.Cleanup(s.Close)
	if err := s.AddCluster(ref, spec); err != nil {
		t.Fatal(err)
	}
	return s, ref
}

func wantClosedEndpoints(t *testing.T, s *Sim, ref Ref) {
	t.Helper()
	d, _ := s.Get(ref)
	paths := []string{"endpoint"}
	for path := range addressFields {
		paths = append(paths, path)
	}
	for _, path := range paths {
		address := text(d, path)
		if !strings.HasPrefix(address, "127.0.0.") || !strings.HasSuffix(address, ":0") {
			t.Fatalf("%s is %q, want port 0 on loopback", path, address)
		}
		if conn, err := net.Dial("tcp", address); err == nil {
			_ = conn.Close()
			t.Errorf("%s accepts connections", path)
		}
	}
}

func TestAClusterGivesNoAddressBeyondLoopback(t *testing.T) {
	t.Parallel()
	foreign := Doc{"endpoint": "203.0.113.7"}
	for path := range addressFields {
		set(foreign, path, "cluster.example:443")
	}
	s, ref := simWithCluster(t, foreign)
	wantClosedEndpoints(t, s, ref)
	if err := s.Patch(ref, foreign); err != nil {
		t.Fatal(err)
	}
	wantClosedEndpoints(t, s, ref)
}

func TestAClusterAPIChecksRootsAndTokens(t *testing.T) {
	t.Parallel()
	spec := Doc{}
	set(spec, dnsConfig+".allowExternalTraffic", true)
	s, ref := simWithCluster(t, spec)
	stop, err := s.ServeAPI(ref, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, CallerOf(r)) }))
	if err != nil {
		t.Fatal(err)
	}
	d, _ := s.Get(ref)
	ca, _ := base64.StdEncoding.DecodeString(text(d, "masterAuth.clusterCaCertificate"))
	public, _ := PublicRoot()
	token := s.Token("ann")
	for name, c := range map[string]struct {
		field, token, want string
		root               []byte
	}{
		"Public":             {field: "endpoint", root: ca, token: token, want: "{ann public}"},
		"Private":            {field: ipConfig + ".privateEndpoint", root: ca, token: token, want: "{ann private}"},
		"DNS":                {field: dnsConfig + ".endpoint", root: public, token: token, want: "{ann dns}"},
		"DNSWithClusterCA":   {field: dnsConfig + ".endpoint", root: ca, token: token, want: "unknown authority"},
		"IPWithPublicRoots":  {field: "endpoint", root: public, token: token, want: "unknown authority"},
		"TokenFromElsewhere": {field: "endpoint", root: ca, token: "other", want: `"code":401`},
	} {
		if got := askAPI(t, text(d, c.field), c.root, c.token); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
	stop()
	wantClosedEndpoints(t, s, ref)
}

// askAPI returns the reply's body, or else the error.
func askAPI(t *testing.T, address string, root []byte, token string) string {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(root)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+address, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	reply, err := client.Do(request)
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close() //nolint:errcheck // It is only read.
	body, _ := io.ReadAll(reply.Body)
	return string(body)
}
