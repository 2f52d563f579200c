package credentials

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/apis/namespaced/v1beta1"
)

// An account goes into a URL's path, so it may hold nothing that could leave it.
var accountPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*(@[A-Za-z0-9.-]+)?$`)

// A Source is one configuration's way to sign in. Its material, the bytes of a
// key or token, is read apart from it, so that callers can tell when it changes.
type Source struct {
	// Name describes the source in messages.
	Name string
	// Secret holds the material, if not nil. Otherwise Read returns it.
	Secret *xpv2.SecretKeySelector
	// Read returns material from the pod's files or environment.
	Read func() ([]byte, error)
	// Tokens checks the material and returns its tokens. It makes no request.
	// The result signs in on every call: the GKE client caches tokens.
	Tokens func(material []byte) (oauth2.TokenSource, error)

	// account is the service account that is impersonated, if any.
	account string
}

// Source checks the credentials of a configuration. The namespace is that of a
// namespaced ProviderConfig, which belongs to a tenant and is confined; for the
// other kinds it is empty.
func (s Settings) Source(c v1beta1.ProviderCredentials, namespace string) (*Source, error) {
	tenant := namespace != ""
	if c.Source == xpv2.CredentialsSourceSecret || c.Source == v1beta1.CredentialsSourceAccessToken {
		return s.secretSource(c, namespace)
	}
	// Without this, whoever can write to one namespace could act as the provider.
	if tenant && !s.AllowNamespacedPodIdentity {
		return nil, fmt.Errorf("source %s uses the provider pod's files, environment or identity, which a namespaced ProviderConfig may not: "+
			"use a Secret or a ClusterProviderConfig, or start the provider with --allow-namespaced-pod-identity", c.Source)
	}
	switch c.Source {
	case xpv2.CredentialsSourceEnvironment:
		return s.environmentSource(c.Env, tenant)
	case xpv2.CredentialsSourceFilesystem:
		return s.fileSource(c.Fs, tenant)
	case xpv2.CredentialsSourceInjectedIdentity, xpv2.CredentialsSourceNone:
		return &Source{Name: "the pod's identity", Read: readPodKey, Tokens: s.tokens(s.podSigner)}, nil
	case v1beta1.CredentialsSourceImpersonate:
		return s.impersonationSource(c.ImpersonateServiceAccount)
	case v1beta1.CredentialsSourceUpbound:
		return s.upboundSource(c.Upbound)
	default:
		return nil, fmt.Errorf("spec.credentials.source %q is not supported", c.Source)
	}
}

// Unused names the settings that are given, but that the chosen source does not read.
func Unused(c v1beta1.ProviderCredentials) []string {
	var names []string
	note := func(name string, given bool, readBy ...xpv2.CredentialsSource) {
		if given && !slices.Contains(readBy, c.Source) {
			names = append(names, name)
		}
	}
	note("secretRef", c.SecretRef != nil, xpv2.CredentialsSourceSecret, v1beta1.CredentialsSourceAccessToken)
	note("env", c.Env != nil, xpv2.CredentialsSourceEnvironment)
	note("fs", c.Fs != nil, xpv2.CredentialsSourceFilesystem)
	note("impersonateServiceAccount", c.ImpersonateServiceAccount != nil, v1beta1.CredentialsSourceImpersonate)
	note("upbound", c.Upbound != nil, v1beta1.CredentialsSourceUpbound)
	return names
}

func (s Settings) secretSource(c v1beta1.ProviderCredentials, namespace string) (*Source, error) {
	if c.SecretRef == nil {
		return nil, missing(c.Source, "secretRef")
	}
	ref := *c.SecretRef
	// A tenant must not reach another's Secret, nor learn whether it exists.
	if namespace != "" {
		ref.Namespace = namespace
	}
	if ref.Namespace == "" || ref.Name == "" || ref.Key == "" {
		return nil, missing(c.Source, "secretRef with a namespace, a name and a key")
	}
	src := &Source{
		Name:   fmt.Sprintf("Secret %s/%s, key %q", ref.Namespace, ref.Name, ref.Key),
		Secret: &ref,
		Tokens: s.keyTokens(namespace != ""),
	}
	if asked := c.SecretRef.Namespace; asked != "" && asked != ref.Namespace {
		src.Name += fmt.Sprintf("; a namespaced ProviderConfig reads only its own namespace, not %q", asked)
	}
	if c.Source == v1beta1.CredentialsSourceAccessToken {
		src.Tokens = fixedToken
	}
	return src, nil
}

func (s Settings) environmentSource(env *xpv2.EnvSelector, tenant bool) (*Source, error) {
	if env == nil || env.Name == "" {
		return nil, missing(xpv2.CredentialsSourceEnvironment, "env.name")
	}
	return &Source{
		Name:   fmt.Sprintf("environment variable %q", env.Name),
		Read:   func() ([]byte, error) { return readVariable(env.Name) },
		Tokens: s.keyTokens(tenant),
	}, nil
}

func (s Settings) fileSource(fs *xpv2.FsSelector, tenant bool) (*Source, error) {
	if fs == nil || fs.Path == "" {
		return nil, missing(xpv2.CredentialsSourceFilesystem, "fs.path")
	}
	return &Source{
		Name:   fmt.Sprintf("file %q", fs.Path),
		Read:   func() ([]byte, error) { return readFile(fs.Path) },
		Tokens: s.keyTokens(tenant),
	}, nil
}

func (s Settings) impersonationSource(i *v1beta1.Impersonation) (*Source, error) {
	// An empty name must not fall back to the pod, which may be allowed more.
	if i == nil || !accountPattern.MatchString(strings.TrimSpace(i.Name)) {
		return nil, missing(v1beta1.CredentialsSourceImpersonate, "impersonateServiceAccount.name to be a service account's email address")
	}
	account := strings.TrimSpace(i.Name)
	return &Source{
		Name:    "impersonating " + account,
		account: account,
		Read:    readPodKey,
		Tokens: s.tokens(func(material []byte) (signer, error) {
			if k, err := s.usableKey(material); err == nil && k.inOtherUniverse() && !leavesPublicUniverse(s.IAMURL) {
				return nil, errOtherUniverseIAM
			}
			pod, err := s.podSigner(material)
			return impersonate(pod, account), err
		}),
	}, nil
}

func (s Settings) upboundSource(u *v1beta1.Upbound) (*Source, error) {
	if u == nil || u.Federation == nil || u.Federation.ProviderID == "" {
		return nil, missing(v1beta1.CredentialsSourceUpbound, "upbound.federation.providerID")
	}
	provider, account := strings.TrimSpace(u.Federation.ProviderID), strings.TrimSpace(u.Federation.ServiceAccount)
	if !accountPattern.MatchString(account) {
		return nil, missing(v1beta1.CredentialsSourceUpbound, "upbound.federation.serviceAccount to be a service account's email address")
	}
	return &Source{
		Name:    "Upbound federation as " + account,
		account: account,
		// Upbound rotates its token often. It is read at each exchange instead,
		// so that a rotation does not throw away the client.
		Read: func() ([]byte, error) { return nil, nil },
		Tokens: s.tokens(func([]byte) (signer, error) {
			return impersonate(s.federate(provider), account), nil
		}),
	}, nil
}

func (s Settings) keyTokens(tenant bool) func([]byte) (oauth2.TokenSource, error) {
	return s.tokens(func(material []byte) (signer, error) {
		k, err := s.usableKey(material)
		if err != nil {
			return nil, err
		}
		if tenant {
			if err := s.confine(k); err != nil {
				return nil, err
			}
		}
		return k.signer(), nil
	})
}

// confine refuses a tenant's key that could make the provider read a file, run
// a command or call an address of the tenant's choosing.
func (s Settings) confine(k *key) error {
	if k.Type != serviceAccountType {
		return errors.New("a namespaced ProviderConfig accepts only a service account key: use one, or a ClusterProviderConfig")
	}
	if !k.signsItself() && k.TokenURL != "" && k.TokenURL != s.TokenURL && !isGoogleTokenURL(k.TokenURL) {
		return errors.New("the key's token_uri is not Google's, which a namespaced ProviderConfig requires: use the key as Google issued it")
	}
	return nil
}

func (s Settings) tokens(parse func([]byte) (signer, error)) func([]byte) (oauth2.TokenSource, error) {
	return func(material []byte) (oauth2.TokenSource, error) {
		sign, err := parse(material)
		if err != nil {
			return nil, err
		}
		return tokenFunc(func() (*oauth2.Token, error) { return s.signIn(sign, signInTimeout) }), nil
	}
}

type tokenFunc func() (*oauth2.Token, error)

func (f tokenFunc) Token() (*oauth2.Token, error) { return f() }

func missing(source xpv2.CredentialsSource, what string) error {
	return fmt.Errorf("source %s needs spec.credentials.%s", source, what)
}
