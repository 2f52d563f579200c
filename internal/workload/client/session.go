package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	// maxPageMiB is many times the size of a full page of large pods.
	maxPageMiB   = 64
	maxPageBytes = maxPageMiB << 20
)

// A session is one connection to a cluster, by one route. It makes one request at a time.
type session struct {
	route     route
	transport http.RoundTripper
	userAgent string
	token     string

	// firstTimeout is how long the route may take to begin its first answer, and timeout is how long any request may take in all.
	firstTimeout, timeout time.Duration
	// answered is set once a request has succeeded.
	answered bool
	// lastWait is how long the last request took.
	lastWait time.Duration
}

func (c *Client) open(ctx context.Context, r route, firstTimeout, timeout time.Duration) (*session, error) {
	token, err := c.google.AccessToken(ctx)
	if err != nil {
		return nil, withoutAnswer("there is no access token", err)
	}
	return &session{route: r, transport: c.transportFor(r, timeout), userAgent: c.options.UserAgent, token: token, firstTimeout: firstTimeout, timeout: timeout}, nil
}

func (c *Client) transportFor(r route, timeout time.Duration) http.RoundTripper {
	if c.options.Transport != nil {
		return c.options.Transport
	}
	return &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{RootCAs: r.roots, MinVersion: tls.VersionTLS12},
		// A connection that is still being made outlives its request, so it needs limits of its own.
		DialContext:         (&net.Dialer{Timeout: timeout}).DialContext,
		TLSHandshakeTimeout: timeout,
	}
}

func (s *session) close() {
	if network, isNetwork := s.transport.(*http.Transport); isNetwork {
		network.CloseIdleConnections()
	}
}

// ask returns the body of a successful reply. question is JSON, or nil. The text of an error follows the name of the route.
func (s *session) ask(ctx context.Context, method string, what resource, query url.Values, question io.Reader) ([]byte, error) {
	began := time.Now()
	defer func() { s.lastWait = time.Since(began) }()
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()

	address := url.URL{Scheme: "https", Host: s.route.address, Path: what.path, RawQuery: query.Encode()}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), question)
	if err != nil {
		return nil, gke.Unavailablef("has no valid address")
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Accept", what.accept)
	request.Header.Set("User-Agent", s.userAgent)
	if question != nil {
		request.Header.Set("Content-Type", "application/json")
	}

	untilAnswer := s.firstTimeout
	if s.answered {
		untilAnswer = s.timeout
	}
	silence := time.AfterFunc(untilAnswer, cancel)
	// An http.Client would follow a redirect, and could take the token along.
	response, err := s.transport.RoundTrip(request)
	silence.Stop()
	if err != nil {
		return nil, explainNoReply(ctx, err)
	}
	defer response.Body.Close() //nolint:errcheck // Reading reports what matters.
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated {
		return nil, explainStatus(response.StatusCode, what)
	}

	// The byte beyond the limit shows that there was more.
	body, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	if err != nil {
		return nil, explainNoReply(ctx, err)
	}
	if len(body) > maxPageBytes {
		return nil, gke.Unavailablef("sends a page of %s that is larger than %d MiB", what.name, maxPageMiB)
	}
	return body, nil
}

// explainNoReply leaves out the error's own text, which has port numbers that differ from one try to the next.
func explainNoReply(ctx context.Context, err error) error {
	if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
		return gke.Unavailablef("has a certificate that is not trusted")
	}
	if ctx.Err() != nil {
		return gke.Unavailablef("does not answer in time")
	}
	return gke.Unavailablef("cannot be reached")
}

// explainStatus leaves out the reply's body, in which a server could repeat the token.
func explainStatus(code int, what resource) error {
	switch code {
	case http.StatusUnauthorized:
		return &gke.Error{Kind: gke.Denied, Message: "does not accept the credentials"}
	case http.StatusForbidden:
		return &gke.Error{Kind: gke.Denied, Message: fmt.Sprintf("forbids listing %s, which takes %s or RBAC", what.name, what.permission)}
	case http.StatusNotFound:
		return &gke.Error{Kind: gke.NotFound, Message: "does not serve " + what.name}
	}
	return gke.Unavailablef("answers a list of %s with HTTP status %d", what.name, code)
}
