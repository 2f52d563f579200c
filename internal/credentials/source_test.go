package credentials

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/apis/namespaced/v1beta1"
)

func externalAccount(subjectFile, tokenURL string) string {
	return fmt.Sprintf(`{"type":"external_account","audience":"pool","subject_token_type":"jwt","token_url":%q,"credential_source":{"file":%q}}`, tokenURL, subjectFile)
}

func TestEverySourceYieldsItsIdentity(t *testing.T) {
	key := keyFile(t, nil)
	path := writeFile(t, "key.json", key)
	user := `{"type":"authorized_user","client_id":"a","client_secret":"b","refresh_token":"me"}`
	for name, tc := range map[string]struct {
		credentials v1beta1.ProviderCredentials
		secret      string
		env         map[string]string
		want        string
	}{
		"Secret":             {credentials: from("Secret"), secret: key, want: keyAccount},
		"SecretOldTokenURL":  {credentials: from("Secret"), secret: keyFile(t, map[string]any{"token_uri": "https://accounts.google.com/o/oauth2/token"}), want: keyAccount},
		"SecretOfUser":       {credentials: from("Secret"), secret: user, want: "user:me"},
		"SecretFederated":    {credentials: from("Secret"), secret: externalAccount(writeFile(t, "jwt", "subject"), googleSTSURL+"token"), want: "subject@pool"},
		"AccessToken":        {credentials: from("AccessToken"), secret: "ya29.abc", want: "ya29.abc"},
		"Environment":        {credentials: from("Environment"), env: map[string]string{"TEST_KEY": key}, want: keyAccount},
		"EnvironmentPath":    {credentials: from("Environment"), env: map[string]string{"TEST_KEY": path}, want: keyAccount},
		"Filesystem":         {credentials: fromFile(path), want: keyAccount},
		"InjectedIdentity":   {credentials: from("InjectedIdentity"), want: "pod"},
		"None":               {credentials: from("None"), want: "pod"},
		"DefaultKeyFile":     {credentials: from("InjectedIdentity"), env: map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": path}, want: keyAccount},
		"DefaultKeyText":     {credentials: from("InjectedIdentity"), env: map[string]string{"GOOGLE_CREDENTIALS": key}, want: keyAccount},
		"GcloudLogin":        {credentials: from("InjectedIdentity"), env: map[string]string{"CLOUDSDK_CONFIG": filepath.Dir(writeFile(t, "application_default_credentials.json", user))}, want: "user:me"},
		"Impersonate":        {credentials: from("ImpersonateServiceAccount"), want: "pod>" + otherAccount},
		"ImpersonateFromKey": {credentials: from("ImpersonateServiceAccount"), env: map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": path}, want: keyAccount + ">" + otherAccount},
		"Upbound":            {credentials: from("Upbound"), want: "upbound-jwt@//iam.googleapis.com/" + providerID + ">" + otherAccount},
	} {
		t.Run(name, func(t *testing.T) {
			s := standIn(t, tokenServices())
			for k, v := range tc.env {
				t.Setenv(k, v)
			}
			if got, err := tokenOf(s, tc.credentials, "", tc.secret); err != nil || got != tc.want {
				t.Errorf("got %q, %v; want %q", got, err, tc.want)
			}
		})
	}
}

// The stand-in would hand out the pod's token, so none of these may fall back to it.
func TestUnusableSourcesNameTheCause(t *testing.T) {
	impersonating := func(name string) v1beta1.ProviderCredentials {
		c := from("ImpersonateServiceAccount")
		c.ImpersonateServiceAccount.Name = name
		return c
	}
	absent := filepath.Join(t.TempDir(), "absent")
	for name, tc := range map[string]struct {
		credentials v1beta1.ProviderCredentials
		env         map[string]string
		want        string
	}{
		"NoSecretRef":       {credentials: v1beta1.ProviderCredentials{Source: "Secret"}, want: "needs spec.credentials.secretRef"},
		"NoEnv":             {credentials: v1beta1.ProviderCredentials{Source: "Environment"}, want: "needs spec.credentials.env.name"},
		"NoPath":            {credentials: from("Filesystem"), want: "needs spec.credentials.fs.path"},
		"NoFederation":      {credentials: v1beta1.ProviderCredentials{Source: "Upbound"}, want: "upbound.federation.providerID"},
		"UnknownSource":     {credentials: from("Vault"), want: `"Vault" is not supported`},
		"EmptySecret":       {credentials: from("Secret"), want: "is empty"},
		"UnsetVariable":     {credentials: from("Environment"), want: "is not set"},
		"MissingFile":       {credentials: fromFile(absent), want: "no such file"},
		"Directory":         {credentials: fromFile(t.TempDir()), want: "not a regular file"},
		"HugeFile":          {credentials: fromFile(writeFile(t, "big", strings.Repeat(" ", 1<<20))), want: "64 KiB"},
		"MissingDefaultKey": {credentials: from("None"), env: map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": absent}, want: "GOOGLE_APPLICATION_CREDENTIALS: cannot read"},
		"EmptyDefaultKey":   {credentials: from("None"), env: map[string]string{"GOOGLE_APPLICATION_CREDENTIALS": writeFile(t, "empty", "")}, want: "is empty"},
		"NoAccount":         {credentials: impersonating(""), want: "impersonateServiceAccount.name"},
		"AccountWithPath":   {credentials: impersonating("a@b.com:signJwt?x=/../"), want: "impersonateServiceAccount.name"},
	} {
		t.Run(name, func(t *testing.T) {
			s := standIn(t, tokenServices())
			for k, v := range tc.env {
				t.Setenv(k, v)
			}
			_, err := tokenOf(s, tc.credentials, "", "")
			wantError(t, err, tc.want)
		})
	}
}

func TestUpboundTokenMissing(t *testing.T) {
	s := standIn(t, tokenServices())
	s.UpboundTokenFile = filepath.Join(t.TempDir(), "absent")
	_, err := tokenOf(s, from("Upbound"), "", "")
	wantError(t, err, "no identity token from Upbound")
}

func TestTenantNeedsLeaveToUseThePod(t *testing.T) {
	key := keyFile(t, nil)
	for _, c := range []v1beta1.ProviderCredentials{
		from("Environment"), fromFile(writeFile(t, "key.json", key)), from("InjectedIdentity"), from("None"), from("ImpersonateServiceAccount"), from("Upbound"),
	} {
		t.Run(string(c.Source), func(t *testing.T) {
			s := standIn(t, tokenServices())
			t.Setenv("TEST_KEY", key)
			_, err := tokenOf(s, c, "team", "")
			wantError(t, err, "--allow-namespaced-pod-identity")

			s.AllowNamespacedPodIdentity = true
			if _, err := tokenOf(s, c, "team", ""); err != nil {
				t.Errorf("with the flag: %v", err)
			}
		})
	}
}

func TestTenantReadsOnlyItsOwnNamespace(t *testing.T) {
	for _, c := range []v1beta1.ProviderCredentials{from("Secret"), from("AccessToken")} {
		src, err := Settings{AllowNamespacedPodIdentity: true}.Source(c, "team")
		if err != nil {
			t.Fatal(err)
		}
		if src.Secret.Namespace != "team" || !strings.Contains(src.Name, `not "system"`) {
			t.Errorf("%s reads namespace %q and is described as %q", c.Source, src.Secret.Namespace, src.Name)
		}
	}
}

func TestTenantKeyCannotNameAnotherAddress(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the tenant's address was called: %s", r.URL)
	}))
	defer elsewhere.Close()
	s := standIn(t, tokenServices())
	s.AllowNamespacedPodIdentity = true
	const onlyKeys, onlyGoogle = "only a service account key", "token_uri is not Google's"
	for name, tc := range map[string]struct{ file, refusal string }{
		"GoogleURL":       {file: keyFile(t, nil)},
		"OperatorURL":     {file: keyFile(t, map[string]any{"token_uri": s.TokenURL})},
		"NoURL":           {file: keyFile(t, map[string]any{"token_uri": ""})},
		"OtherFlow":       {file: keyFile(t, map[string]any{"web": map[string]any{"token_uri": elsewhere.URL, "redirect_uris": []string{elsewhere.URL}}})},
		"OtherURL":        {file: keyFile(t, map[string]any{"token_uri": elsewhere.URL}), refusal: onlyGoogle},
		"LongerURL":       {file: keyFile(t, map[string]any{"token_uri": s.TokenURL + "/../other"}), refusal: onlyGoogle},
		"SecondURL":       {file: strings.TrimSuffix(keyFile(t, nil), "}") + fmt.Sprintf(`,"TOKEN_URI":%q}`, elsewhere.URL), refusal: onlyGoogle},
		"ExternalAccount": {file: externalAccount(writeFile(t, "private", "private"), elsewhere.URL), refusal: onlyKeys},
		"User":            {file: fmt.Sprintf(`{"type":"authorized_user","refresh_token":"a","token_uri":%q}`, elsewhere.URL), refusal: onlyKeys},
		"Impersonated":    {file: fmt.Sprintf(`{"type":"impersonated_service_account","service_account_impersonation_url":%q,"source_credentials":%s}`, elsewhere.URL, keyFile(t, nil)), refusal: onlyKeys},
	} {
		t.Run(name, func(t *testing.T) {
			for _, c := range []v1beta1.ProviderCredentials{from("Secret"), fromFile(writeFile(t, "key.json", tc.file))} {
				got, err := tokenOf(s, c, "team", tc.file)
				if tc.refusal != "" {
					wantError(t, err, tc.refusal)
				} else if err != nil || got != keyAccount {
					t.Errorf("got %q, %v; want the key's token", got, err)
				}
			}
		})
	}
}

func TestBadEndpointIsRefusedAtStart(t *testing.T) {
	for _, name := range []string{EnvTokenEndpoint, EnvIAMEndpoint, EnvSTSEndpoint} {
		t.Run(name, func(t *testing.T) {
			t.Setenv(name, "127.0.0.1:8990")
			_, err := SettingsFromEnv()
			wantError(t, err, name)
		})
	}
}
