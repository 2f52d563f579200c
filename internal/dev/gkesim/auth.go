package gkesim

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2/jws"
)

const (
	// MetadataProject is the project that the metadata server reports.
	MetadataProject = "sim-project"
	// MetadataAccount is the identity that the metadata server gives out.
	MetadataAccount = "node@" + MetadataProject + ".iam.gserviceaccount.com"
)

// signingKey is the key pair behind every service account. Making one is slow,
// so it is made once and only when needed; accounts differ by key ID.
var signingKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

type grant struct {
	identity string
	expires  time.Time
}

type accounts struct {
	tokens  map[string]grant
	secrets map[string]string // Key IDs and refresh tokens, to their identity.
	sweepAt int
}

// Key returns a new key file for a service account, valid only in this simulator.
func (s *Sim) Key(email string) ([]byte, error) {
	key, err := signingKey()
	if err != nil {
		return nil, fmt.Errorf("cannot make a key: %w", err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, fmt.Errorf("cannot encode the key: %w", err)
	}
	_, domain, _ := strings.Cut(email, "@")
	project, _, _ := strings.Cut(domain, ".")
	return encode(Doc{
		"type":           "service_account",
		"project_id":     project,
		"private_key_id": s.newSecret(email),
		"private_key":    string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
		"client_email":   email,
		"client_id":      ProjectNumber(email),
		"token_uri":      s.TokenURL(),
	}), nil
}

// UserCredentials returns a credentials file that holds a refresh token.
func (s *Sim) UserCredentials(email string) []byte {
	return encode(Doc{
		"type": "authorized_user", "client_id": "gkesim", "client_secret": "gkesim",
		"refresh_token": s.newSecret(email), "token_uri": s.TokenURL(),
	})
}

func (s *Sim) newSecret(identity string) string {
	defer s.lock()()
	secret := rand.Text()
	s.accounts.secrets[secret] = identity
	return secret
}

// Token returns a new access token.
func (s *Sim) Token(identity string) string {
	defer s.lock()()
	return s.mint(identity)
}

// ExpireTokens ends the access tokens that an identity holds. It can get new ones.
func (s *Sim) ExpireTokens(identity string) {
	defer s.lock()()
	maps.DeleteFunc(s.accounts.tokens, func(_ string, g grant) bool { return g.identity == identity })
}

// Revoke ends an identity's keys, refresh tokens and access tokens. Ones issued
// later work.
func (s *Sim) Revoke(identity string) {
	unlock := s.lock()
	maps.DeleteFunc(s.accounts.secrets, func(_, owner string) bool { return owner == identity })
	unlock()
	s.ExpireTokens(identity)
}

func (s *Sim) mint(identity string) string {
	now, a := s.options.Now(), &s.accounts
	if len(a.tokens) >= a.sweepAt {
		maps.DeleteFunc(a.tokens, func(_ string, g grant) bool { return !now.Before(g.expires) })
		a.sweepAt = 2*len(a.tokens) + 100
	}
	token := "gkesim." + rand.Text()
	a.tokens[token] = grant{identity, now.Add(s.options.TokenLifetime)}
	return token
}

func unauthenticated() error {
	return refuse(http.StatusUnauthorized, "Request had invalid authentication credentials. Expected a valid OAuth 2 access token.")
}

func (s *Sim) identify(c *call) (string, error) {
	switch c.Method {
	case Unknown:
		return "", nil
	case AuthMetadata:
		return MetadataAccount, nil
	case AuthToken, AuthExchange:
		return s.identifyGrant(string(c.raw))
	}
	return s.identifyBearer(c.http, c.Time)
}

func (s *Sim) identifyBearer(r *http.Request, now time.Time) (string, error) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if g, ok := s.accounts.tokens[token]; ok && now.Before(g.expires) {
		return g.identity, nil
	}
	// Google's APIs also take a JWT that the caller signed itself.
	if identity, ok := s.verify(token); ok {
		return identity, nil
	}
	return "", unauthenticated()
}

func (s *Sim) identifyGrant(body string) (string, error) {
	form, _ := url.ParseQuery(body) // What cannot be read counts as missing.
	switch form.Get("grant_type") {
	case "urn:ietf:params:oauth:grant-type:jwt-bearer":
		identity, ok := s.verify(form.Get("assertion"))
		if !ok {
			return identity, &oauthError{"invalid_grant", "Invalid JWT Signature."}
		}
		return identity, nil
	case "refresh_token":
		if identity, ok := s.accounts.secrets[form.Get("refresh_token")]; ok {
			return identity, nil
		}
		return "", &oauthError{"invalid_grant", "Token has been expired or revoked."}
	case "urn:ietf:params:oauth:grant-type:token-exchange":
		if form.Get("subject_token") == "" || form.Get("audience") == "" {
			return "", &oauthError{"invalid_request", "The subject_token and the audience are required."}
		}
		return "federated:" + cmp.Or(text(jwtPart(form.Get("subject_token"), 1), "sub"), form.Get("audience")), nil
	}
	return "", &oauthError{"unsupported_grant_type", "Invalid grant_type."}
}

func (s *Sim) verify(jwt string) (identity string, ok bool) {
	claims := jwtPart(jwt, 1)
	identity = text(claims, "iss")
	owner, issued := s.accounts.secrets[text(jwtPart(jwt, 0), "kid")]
	if !issued || owner != identity || number(claims, "exp") < time.Now().Unix() {
		return identity, false
	}
	key, err := signingKey()
	return identity, err == nil && jws.Verify(jwt, &key.PublicKey) == nil
}

func jwtPart(jwt string, index int) Doc {
	parts := strings.Split(jwt, ".")
	if len(parts) != 3 {
		return nil
	}
	raw, _ := base64.RawURLEncoding.DecodeString(parts[index])
	return decode(raw)
}

func (s *Sim) grantToken(c *call) (any, error) {
	reply := Doc{"access_token": s.mint(c.Identity), "token_type": "Bearer", "expires_in": max(1, int(s.options.TokenLifetime.Seconds()))}
	if c.Method == AuthExchange {
		reply["issued_token_type"] = "urn:ietf:params:oauth:token-type:access_token"
	}
	return reply, nil
}

func (s *Sim) impersonate(c *call) (any, error) {
	if len(items[string](decode(c.raw), "scope")) == 0 {
		return nil, badRequest("Scope required.")
	}
	return Doc{"accessToken": s.mint(c.name), "expireTime": c.Time.Add(s.options.TokenLifetime).UTC().Format(time.RFC3339)}, nil
}

func (*Sim) userInfo(c *call) (any, error) {
	return Doc{"sub": ProjectNumber(c.Identity), "email": c.Identity, "email_verified": true}, nil
}

func (s *Sim) metadata(c *call) (any, error) {
	if c.http.Header.Get("Metadata-Flavor") != "Google" {
		return nil, refuse(http.StatusForbidden, "Missing Metadata-Flavor: Google header.")
	}
	value, ok := map[string]string{
		"project/project-id":                      MetadataProject,
		"project/numeric-project-id":              ProjectNumber(MetadataProject),
		"universe/universe-domain":                "googleapis.com",
		"instance/service-accounts/default/email": MetadataAccount,
	}[c.name]
	switch {
	case ok:
		return json.RawMessage(value), nil
	case c.name == "instance/service-accounts/default/token":
		return s.grantToken(c)
	}
	return nil, notFound("No metadata at %s.", c.name)
}
