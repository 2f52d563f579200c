package credentials

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxSize            = 64 << 10
	serviceAccountType = "service_account"
)

var (
	errEmpty     = errors.New("the content is empty: store the credentials there")
	errTooLarge  = errors.New("the content is over the limit of 64 KiB: store only the key file or token")
	errEncoding  = errors.New("the content is neither UTF-8, nor UTF-16 with a byte order mark: save it as UTF-8")
	errBase64    = errors.New("the content is base64-encoded twice, or once where it should be plain: decode it and store it again")
	errCutShort  = errors.New("the JSON is cut short: store the whole key file")
	errNotJSON   = errors.New("the content is not a JSON key file: store the file that Google issued, or for a token use source AccessToken")
	errNotAKey   = errors.New(`the JSON is not a Google key, as its "type" is missing or unknown: store the file that Google issued`)
	errNoEmail   = errors.New("the key has no client_email: store the file that Google issued")
	errBadRSA    = errors.New("the key's private_key is missing or damaged: store the file that Google issued")
	errNotAToken = errors.New("the content is not an access token: store the token alone, or for a JSON key use source Secret")
)

// A key is a credentials file of any type that Google's libraries accept.
type key struct {
	Type         string `json:"type"`
	Email        string `json:"client_email"`
	PrivateKey   string `json:"private_key"`
	PrivateKeyID string `json:"private_key_id"`
	TokenURL     string `json:"token_uri"`
	Universe     string `json:"universe_domain"`
	// Source is the key that an impersonated_service_account starts from.
	Source struct {
		Universe string `json:"universe_domain"`
	} `json:"source_credentials"`

	file []byte
}

// plainText undoes what editors and shells add: a byte order mark, the UTF-16 that
// such a mark announces, and surrounding white space.
func plainText(material []byte) ([]byte, error) {
	if len(material) > maxSize {
		return nil, errTooLarge
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), material)
	text = bytes.Trim(text, " \t\r\n\u00a0\ufeff\x00\x1a")
	switch {
	// No key or token has a zero byte, and UTF-16 without a mark is full of them.
	case err != nil, bytes.ContainsRune(text, 0):
		return nil, errEncoding
	case len(text) == 0:
		return nil, errEmpty
	}
	return text, nil
}

// hidesInBase64 reports whether decoding text, once or more, yields prefix.
func hidesInBase64(text []byte, prefix string) bool {
	for {
		packed := bytes.TrimRight(bytes.Join(bytes.Fields(text), nil), "=")
		decoded, err := base64.RawStdEncoding.AppendDecode(nil, packed)
		if err != nil {
			return false
		}
		text, err = plainText(decoded)
		if err != nil {
			return false
		}
		if bytes.HasPrefix(text, []byte(prefix)) {
			return true
		}
	}
}

func parseKey(material []byte) (*key, error) {
	text, err := plainText(material)
	switch {
	case err != nil:
		return nil, err
	case hidesInBase64(text, "{"):
		return nil, errBase64
	case text[0] != '{':
		return nil, errNotJSON
	}
	k := &key{file: text}
	dec := json.NewDecoder(bytes.NewReader(text))
	if err := dec.Decode(k); err != nil {
		return nil, jsonError(text, err)
	}
	if dec.InputOffset() < int64(len(text)) {
		return nil, errors.New("more text follows the JSON: store one key file and nothing else")
	}
	return k, k.check()
}

// jsonError says where the JSON is wrong. The decoder's own words quote it.
func jsonError(text []byte, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(text[:max(syntax.Offset-1, 0)], []byte("\n"))
		return fmt.Errorf("the JSON is malformed on line %d: store the file that Google issued, unedited", line)
	}
	return errors.New("a field of the JSON has the wrong type: store the file that Google issued, unedited")
}

func (k *key) check() error {
	switch {
	case slices.Contains([]string{"authorized_user", "external_account", "external_account_authorized_user", "impersonated_service_account"}, k.Type):
		return nil
	case k.Type != serviceAccountType:
		return errNotAKey
	case k.Email == "":
		return errNoEmail
	case !isRSA(k.PrivateKey):
		return errBadRSA
	}
	return nil
}

func isRSA(pemText string) bool {
	block, _ := pem.Decode([]byte(pemText))
	if block == nil {
		return false
	}
	if parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes); err == nil {
		_, ok := parsed.(*rsa.PrivateKey)
		return ok
	}
	_, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	return err == nil
}

// fixedToken serves an access token that someone else keeps fresh.
func fixedToken(material []byte) (oauth2.TokenSource, error) {
	text, err := plainText(material)
	if err != nil {
		return nil, err
	}
	token := strings.TrimPrefix(string(text), "Bearer ")
	switch {
	// Google's access tokens start like this.
	case hidesInBase64(text, "ya29."):
		return nil, errBase64
	case !isBearerToken(token):
		return nil, errNotAToken
	}
	return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token}), nil
}

// isBearerToken reports whether s can go in an Authorization header as it is.
func isBearerToken(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '{' })
}
