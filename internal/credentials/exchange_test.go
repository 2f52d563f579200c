package credentials

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
)

func TestFailuresAreClassifiedAndQuoteNothing(t *testing.T) {
	const echo = "echoed-secret"
	services := map[string]string{"Secret": "Google's token service", "InjectedIdentity": "the metadata server", "Upbound": "the Security Token Service"}
	for name, tc := range map[string]struct {
		status    int
		body      string
		want      string
		temporary bool
	}{
		"Revoked":     {400, `{"error":"invalid_grant","error_description":"` + echo + `"}`, "refused to issue a token (HTTP 400 invalid_grant)", false},
		"UnknownCode": {401, `{"error":"` + echo + `"}`, "refused to issue a token (HTTP 401)", false},
		"Redirect":    {307, echo, "refused to issue a token (HTTP 307)", false},
		"Throttled":   {429, echo, "is unavailable (HTTP 429)", true},
		"Down":        {503, echo, "is unavailable (HTTP 503)", true},
		"NotJSON":     {200, echo, "sent a reply without a usable token", true},
		"NoToken":     {200, `{"expires_in":3600,"note":"` + echo + `"}`, "sent a reply without a usable token", true},
	} {
		for source, service := range services {
			t.Run(name+source, func(t *testing.T) {
				s := standIn(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if r.URL.Path == "/moved" {
						t.Error("a redirect was followed")
					}
					w.Header().Set("Location", "/moved")
					w.WriteHeader(tc.status)
					_, _ = fmt.Fprint(w, tc.body)
				}))
				_, err := tokenOf(s, from(xpv2.CredentialsSource(source)), "", keyFile(t, nil))
				wantError(t, err, service+" "+tc.want)
				if e, ok := errors.AsType[*Error](err); !ok || e.Temporary() != tc.temporary || strings.Contains(err.Error(), echo) {
					t.Errorf("got %#v; want temporary=%t and nothing of the reply", err, tc.temporary)
				}
			})
		}
	}
}

func TestRefusedImpersonationNamesTheRole(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/", tokenServices())
	mux.HandleFunc("/iam/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"code":403,"status":"PERMISSION_DENIED"}}`, http.StatusForbidden)
	})
	_, err := tokenOf(standIn(t, mux), from("ImpersonateServiceAccount"), "", "")
	wantError(t, err, "the IAM Credentials API refused to issue a token (HTTP 403 PERMISSION_DENIED): grant the caller roles/iam.serviceAccountTokenCreator")
}

func TestSilentServiceTimesOut(t *testing.T) {
	s := standIn(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		// The server notices a hang-up only once the body has been read.
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	k, err := parseKey([]byte(keyFile(t, nil)))
	if err != nil {
		t.Fatal(err)
	}
	for name, sign := range map[string]signer{"Key": k.signer(), "Metadata": askMetadata, "Federation": s.federate(providerID)} {
		t.Run(name, func(t *testing.T) {
			_, err := s.signIn(sign, 50*time.Millisecond)
			wantError(t, err, "did not answer in time")
		})
	}
}
