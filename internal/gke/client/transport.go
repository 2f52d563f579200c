package client

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// maxReply bounds a reply once unzipped. The largest real one, a location's
// 5,000 operations, is a few megabytes.
const maxReply = 32 << 20

// NewTransport returns the transport that Options default to.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		// Every request shares one connection, so a dead one must be found early.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second, PingTimeout: 10 * time.Second},
	}
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

// roundTrip makes one request. It uses no http.Client, which would follow a
// redirect and take the token along.
func (c *Client) roundTrip(ctx context.Context, k call, token string) (r reply, _ error) {
	ctx, cancel := context.WithTimeout(ctx, c.timing.timeout())
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, cmp.Or(k.verb, http.MethodGet), k.url, bytes.NewReader(k.body))
	if err != nil {
		return r, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	// Google compresses a reply only for an agent that says "gzip".
	req.Header.Set("User-Agent", cmp.Or(c.config.Shared.options.UserAgent, "provider-gke")+" (gzip)")
	if k.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if k.userProject != "" {
		req.Header.Set("X-Goog-User-Project", k.userProject)
	}
	res, err := c.config.Shared.transport.RoundTrip(req)
	if err != nil {
		return r, err
	}
	defer res.Body.Close() //nolint:errcheck // Reading reports what matters.
	k.into.Reset()
	if _, err = k.into.ReadFrom(io.LimitReader(res.Body, maxReply+1)); k.into.Len() > maxReply {
		err = gke.Unavailablef("Google's reply is larger than the limit of %d MiB", maxReply>>20)
	}
	return reply{status: res.StatusCode, header: res.Header, body: bytes.TrimSpace(k.into.Bytes())}, err
}
