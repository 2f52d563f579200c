package credentials

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/oauth2/jws"

	"github.com/providergke/provider-gke/apis/namespaced/v1beta1"
)

const (
	keyAccount   = "key@demo.iam.gserviceaccount.com"
	otherAccount = "other@demo.iam.gserviceaccount.com"
	providerID   = "projects/1/locations/global/workloadIdentityPools/p/providers/upbound"
)

var testRSA = sync.OnceValue(func() *rsa.PrivateKey {
	k, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return k
})

// keyFile returns a service account key as Google issues it, with some fields replaced.
func keyFile(t *testing.T, replace map[string]any) string {
	t.Helper()
	der, err := x509.MarshalPKCS8PrivateKey(testRSA())
	if err != nil {
		t.Fatal(err)
	}
	file := map[string]any{
		"type": "service_account", "client_email": keyAccount, "private_key_id": "1", "token_uri": googleOAuthURL,
		"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
	}
	maps.Copy(file, replace)
	text, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// standIn points every token service, and default credentials, at handler.
func standIn(t *testing.T, handler http.Handler) Settings {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("GCE_METADATA_HOST", server.Listener.Addr().String())
	t.Setenv("CLOUDSDK_CONFIG", t.TempDir())
	t.Setenv("GOOGLE_CREDENTIALS", "")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	t.Setenv(EnvTokenEndpoint, server.URL+"/token")
	t.Setenv(EnvIAMEndpoint, server.URL+"/iam/v1")
	t.Setenv(EnvSTSEndpoint, server.URL+"/sts/v1/")
	t.Setenv(EnvUpboundTokenFile, writeFile(t, "token", "upbound-jwt\n"))
	s, err := SettingsFromEnv()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// tokenServices issues tokens that spell out how they were obtained.
func tokenServices() http.Handler {
	issue := func(w http.ResponseWriter, token string) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"access_token":%q,"token_type":"Bearer","expires_in":3600}`, token)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		if refresh := r.FormValue("refresh_token"); refresh != "" {
			issue(w, "user:"+refresh)
			return
		}
		claims, err := jws.Decode(r.FormValue("assertion"))
		if err != nil || jws.Verify(r.FormValue("assertion"), &testRSA().PublicKey) != nil {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		issue(w, claims.Iss)
	})
	mux.HandleFunc("GET /computeMetadata/v1/instance/service-accounts/default/token", func(w http.ResponseWriter, _ *http.Request) {
		issue(w, "pod")
	})
	mux.HandleFunc("POST /sts/v1/token", func(w http.ResponseWriter, r *http.Request) {
		issue(w, r.FormValue("subject_token")+"@"+r.FormValue("audience"))
	})
	mux.HandleFunc("POST /iam/v1/projects/-/serviceAccounts/{call}", func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + ">" + strings.TrimSuffix(r.PathValue("call"), ":generateAccessToken")
		_, _ = fmt.Fprintf(w, `{"accessToken":%q,"expireTime":%q}`, token, time.Now().Add(time.Hour).Format(time.RFC3339))
	})
	return mux
}

// tokenOf goes the whole way, with secret as the content of any Secret.
func tokenOf(s Settings, c v1beta1.ProviderCredentials, namespace, secret string) (string, error) {
	src, err := s.Source(c, namespace)
	if err != nil {
		return "", err
	}
	material := []byte(secret)
	if src.Secret == nil {
		if material, err = src.Read(); err != nil {
			return "", err
		}
	}
	tokens, err := src.Tokens(material)
	if err != nil {
		return "", err
	}
	token, err := tokens.Token()
	if err != nil {
		return "", err
	}
	return token.AccessToken, nil
}

func from(source xpv2.CredentialsSource) v1beta1.ProviderCredentials {
	c := v1beta1.ProviderCredentials{
		Source:                    source,
		ImpersonateServiceAccount: &v1beta1.Impersonation{Name: otherAccount},
		Upbound:                   &v1beta1.Upbound{Federation: &v1beta1.Federation{ProviderID: providerID, ServiceAccount: otherAccount}},
	}
	c.SecretRef = &xpv2.SecretKeySelector{SecretReference: xpv2.SecretReference{Namespace: "system", Name: "gcp"}, Key: "key"}
	c.Env = &xpv2.EnvSelector{Name: "TEST_KEY"}
	return c
}

func fromFile(path string) v1beta1.ProviderCredentials {
	c := from("Filesystem")
	c.Fs = &xpv2.FsSelector{Path: path}
	return c
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}
