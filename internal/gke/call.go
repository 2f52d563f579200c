package gke

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"google.golang.org/api/googleapi"
)

type api string

const (
	containerAPI api = "GKE"
	computeAPI   api = "Compute"
)

// A call is one request, from which a T is decoded.
type call[T any] struct {
	method string
	quota  quota
	// do makes the request with the context it is given.
	do func(context.Context) error
	// check refuses a reply that decodes but cannot be the answer.
	check func(reply *T) error
}

// ignore drops the empty result of Google's client.
func ignore[T any](_ T, err error) error { return err }

// send makes the call and returns its reply, decoded and raw.
func (k call[T]) send(ctx context.Context, c *Client) (*T, []byte, error) {
	if e := c.throttled(k.quota); e != nil {
		return nil, nil, e
	}
	out := new(T)
	body, e := c.authorized(ctx, k.method, k.quota, k.do)
	if e == nil && (!bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) || json.Unmarshal(body, out) != nil) {
		e = unavailable(fmt.Sprintf("the %s API's reply was cut short or is not the JSON expected", k.quota.api))
	}
	if e == nil && k.check != nil {
		e = AsError(k.check(out))
	}
	if e != nil {
		c.config.Shared.metrics.failed(k.method, e.Kind)
		c.noteThrottle(k.quota, e)
		return nil, nil, e
	}
	return out, body, nil
}

// authorized makes a request, and once more with a new token after a 401. That
// is safe for a write too, since a 401 means that nothing was done.
func (c *Client) authorized(ctx context.Context, method string, q quota, do func(context.Context) error) ([]byte, *Error) {
	var (
		rejected string
		refusal  *Error
	)
	for range 2 {
		token, e := c.tokens.get(ctx, c.lobby)
		if e != nil {
			return nil, e.unsent(e.RetryAfter)
		}
		if token == rejected {
			break
		}
		body, e := c.exchange(ctx, method, q, token, do)
		if e == nil || e.Kind != Unauthenticated {
			c.tokens.worked(token)
			return body, e
		}
		rejected, refusal = token, e
		if !c.tokens.drop(token) {
			break
		}
	}
	return nil, refusal
}

func (c *Client) exchange(ctx context.Context, method string, q quota, token string, do func(context.Context) error) ([]byte, *Error) {
	if err := ctx.Err(); err != nil {
		return nil, classifyTransport(q.api, err).unsent(0)
	}
	x := &exchange{header: http.Header{
		"Authorization": {"Bearer " + token},
		// Google compresses a reply only for an agent that says "gzip".
		"User-Agent": {strings.TrimSpace(googleapi.UserAgent+" "+c.config.Shared.options.UserAgent) + " (gzip)"},
	}}
	if c.config.UserProjectOverride {
		x.header.Set("X-Goog-User-Project", q.project)
	}
	ctx, cancel := context.WithTimeout(x.in(ctx), c.timing.timeout())
	defer cancel()

	started := time.Now()
	err := do(ctx)
	c.config.Shared.metrics.sent(method, x.reply.status, time.Since(started))
	if err != nil {
		return nil, classifyTransport(q.api, err)
	}
	if x.reply.status/100 != 2 {
		e := classifyReply(q.api, &x.reply)
		if len(token) >= 8 {
			e.Message = strings.ReplaceAll(e.Message, token, "[token]")
		}
		return nil, e
	}
	return x.reply.body, nil
}

// named refuses a reply about something else, or about nothing.
func named(got, want string) error {
	if got != want {
		return unavailable(fmt.Sprintf("Google's reply does not describe %q", want))
	}
	return nil
}
