package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// A reply may have maxReplyMiB once unzipped. The largest real reply, a location's
// 5,000 operations, is a few megabytes.
const (
	maxReplyMiB   = 32
	maxReplyBytes = maxReplyMiB << 20
)

// NewTransport returns the transport that Options default to.
func NewTransport() *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		// Every request shares one connection, so a dead connection must be found early.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 20 * time.Second, PingTimeout: 10 * time.Second},
	}
}

// A reply is an HTTP response that has been read. Its status is 0 if none came.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r reply) succeeded() bool {
	return r.status >= http.StatusOK && r.status < http.StatusMultipleChoices
}

// roundTrip makes one request and reads its reply, within the request timeout.
func (c *Client) roundTrip(ctx context.Context, call apiCall, token string) (reply, error) {
	ctx, cancel := c.clock.withTimeout(ctx, c.requestTimeout())
	defer cancel()
	request, err := c.newRequest(ctx, call, token)
	if err != nil {
		return reply{}, err
	}
	// An http.Client would follow a redirect, and take the token along.
	response, err := c.shared.transport.RoundTrip(request)
	if err != nil {
		return reply{}, withCause(ctx, err)
	}
	defer response.Body.Close() //nolint:errcheck // Reading reports what matters.
	body, err := readBody(response.Body, call.expectedSize)
	return reply{status: response.StatusCode, header: response.Header, body: bytes.TrimSpace(body)}, withCause(ctx, err)
}

// withCause replaces a bare "canceled" with the reason why ctx ended, so that a timeout
// is reported as a timeout.
func withCause(ctx context.Context, err error) error {
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (c *Client) newRequest(ctx context.Context, call apiCall, token string) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, call.verb, call.url, bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	// Google compresses a reply only for an agent that says "gzip".
	request.Header.Set("User-Agent", c.shared.userAgent+" (gzip)")
	if call.body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if call.userProject != "" {
		request.Header.Set("X-Goog-User-Project", call.userProject)
	}
	return request, nil
}

// readBody reads a reply's body, and refuses one over the limit.
func readBody(body io.Reader, expectedSize int) ([]byte, error) {
	// The byte beyond the limit shows that there was more.
	data, err := readAll(io.LimitReader(body, maxReplyBytes+1), expectedSize)
	if len(data) > maxReplyBytes {
		return nil, gke.Unavailablef("Google's reply is larger than the limit of %d MiB", maxReplyMiB)
	}
	return data, err
}

// readAll is io.ReadAll that allocates once and copies nothing if expectedSize is about
// right. A zipped reply does not say how large it is, and each poll reads every pool.
func readAll(r io.Reader, expectedSize int) ([]byte, error) {
	if expectedSize == 0 {
		return io.ReadAll(r)
	}
	// ReadFrom doubles the buffer unless MinRead bytes are free, even for the read that finds the end.
	const roomToGrow = 512
	buffer := bytes.NewBuffer(make([]byte, 0, expectedSize+roomToGrow+bytes.MinRead))
	_, err := buffer.ReadFrom(r)
	return buffer.Bytes(), err
}
