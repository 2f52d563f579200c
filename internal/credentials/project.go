package credentials

import (
	"cmp"
	"encoding/json"
	"path"
	"strings"
)

// Project returns the project of the service account that the source signs in
// as. Google charges GKE requests to that project. It is empty if only Google
// knows, as for an access token, a person or the metadata server's account.
func (s *Source) Project(material []byte) string {
	if s.account != "" {
		return projectOfAccount(s.account)
	}
	k, err := parseKey(material)
	if err != nil {
		return ""
	}
	var file struct {
		Project string `json:"project_id"`
		// ImpersonationURL ends in ACCOUNT:generateAccessToken.
		ImpersonationURL string `json:"service_account_impersonation_url"`
	}
	if json.Unmarshal(k.file, &file) != nil {
		return ""
	}
	if k.Type == serviceAccountType {
		return cmp.Or(projectOfAccount(k.Email), file.Project)
	}
	account, _, _ := strings.Cut(path.Base(file.ImpersonationURL), ":")
	return projectOfAccount(account)
}

// projectOfAccount returns PROJECT for NAME@PROJECT.iam.gserviceaccount.com, and "" for any other address.
func projectOfAccount(email string) string {
	_, domain, _ := strings.Cut(email, "@")
	if project, ok := strings.CutSuffix(domain, ".iam.gserviceaccount.com"); ok {
		return project
	}
	return ""
}
