package credentials

import (
	"testing"

	"github.com/providergke/provider-gke/apis/namespaced/v1beta1"
)

func TestTheProjectIsThatOfTheAccountThatSignsIn(t *testing.T) {
	const account = "robot@home.iam.gserviceaccount.com"
	key := keyFile(t, map[string]any{"client_email": account})
	impersonating := from("ImpersonateServiceAccount")
	impersonating.ImpersonateServiceAccount = &v1beta1.Impersonation{Name: "other@away.iam.gserviceaccount.com"}
	for name, tc := range map[string]struct {
		credentials    v1beta1.ProviderCredentials
		material, want string
	}{
		"Key":                   {from("Secret"), key, "home"},
		"KeyOfComputesAccount":  {from("Secret"), keyFile(t, map[string]any{"client_email": "1-compute@developer.gserviceaccount.com", "project_id": "home"}), "home"},
		"FederatedAsAnAccount":  {from("Secret"), `{"type":"external_account","service_account_impersonation_url":"https://iam.example/v1/projects/-/serviceAccounts/` + account + `:generateAccessToken"}`, "home"},
		"ImpersonationFromAKey": {impersonating, key, "away"},
		"Person":                {from("Secret"), `{"type":"authorized_user"}`, ""},
		"AccessToken":           {from("AccessToken"), "ya29.abc", ""},
		"MetadataServer":        {from("InjectedIdentity"), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			source, err := Settings{}.Source(tc.credentials, "")
			if err != nil {
				t.Fatal(err)
			}
			if got := source.Project([]byte(tc.material)); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
