package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

type api string

const (
	containerAPI api = "GKE"
	computeAPI   api = "Compute"
)

// A call is one HTTP request. Google's generated clients are not used: their
// structs cannot tell unset from false, and drop the fields that they lack.
type call struct {
	method string // as the metrics name it
	quota  quota
	verb   string // GET unless set
	url    string
	body   []byte
	// userProject is the project that the request asks Google to charge, if any.
	userProject string
	// into takes the reply. sendBorrowing sets it.
	into *bytes.Buffer
}

// containerCall returns a GET of GKE that counts as a read of the cluster.
func (c *Client) containerCall(method string, cluster gke.ClusterName, path string) call {
	return call{
		method: method, quota: c.clusterQuota(cluster, false), userProject: c.userProject(cluster.Project),
		url: c.endpoints.Container + path + "?alt=json&prettyPrint=false",
	}
}

// computeCall returns a GET of Compute.
func (c *Client) computeCall(method string, zone gke.ZoneName, path string, query url.Values) call {
	query.Set("prettyPrint", "false")
	return call{
		method: method, quota: zoneQuota(zone), userProject: c.userProject(zone.Project),
		url: c.endpoints.Compute + path + "?" + query.Encode(),
	}
}

// send makes a call. decode also refuses a reply that cannot be the answer.
func send[T any](ctx context.Context, c *Client, k call, decode func(body []byte) (T, error)) (T, error) {
	return sendBorrowing(ctx, c, k, func(body []byte) (T, error) { return decode(bytes.Clone(body)) })
}

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// sendBorrowing is send for the large replies of every poll. Their memory is
// reused, so decode must keep no part of body.
func sendBorrowing[T any](ctx context.Context, c *Client, k call, decode func(body []byte) (T, error)) (none T, _ error) {
	if e := c.throttled(k.quota); e != nil {
		return none, e
	}
	k.into, _ = buffers.Get().(*bytes.Buffer)
	defer buffers.Put(k.into)
	body, e := c.authorized(ctx, k)
	if e == nil {
		value, err := decode(body)
		if e = gke.AsError(err); e == nil {
			return value, nil
		}
	}
	c.config.Shared.metrics.failed(k.method, e.Kind)
	c.noteThrottle(k.quota, e)
	return none, e
}

// decodeObject decodes a JSON object. Null must not pass for an empty list.
func decodeObject[T any](body []byte) (value T, _ error) {
	if !bytes.HasPrefix(body, []byte("{")) || json.Unmarshal(body, &value) != nil {
		return value, gke.Unavailablef("Google's reply was cut short or is not the JSON expected")
	}
	return value, nil
}

// authorized makes a request, and once more with a new token after a 401. That
// is safe for a write too, since a 401 means that nothing was done.
func (c *Client) authorized(ctx context.Context, k call) (_ []byte, refusal *gke.Error) {
	var rejected string
	for range 2 {
		token, e := c.tokens.get(ctx)
		if e != nil {
			return nil, unsent(e, e.RetryAfter)
		}
		if token == rejected {
			break
		}
		body, e := c.exchange(ctx, k, token)
		if e == nil || e.Kind != gke.Unauthenticated {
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

func (c *Client) exchange(ctx context.Context, k call, token string) ([]byte, *gke.Error) {
	if err := ctx.Err(); err != nil {
		return nil, unsent(classifyTransport(k.quota.api, err), 0)
	}
	started := time.Now()
	r, err := c.roundTrip(ctx, k, token)
	c.config.Shared.metrics.sent(k.method, r.status, time.Since(started))
	if err != nil {
		return nil, classifyTransport(k.quota.api, err)
	}
	if r.status/100 == 2 {
		return r.body, nil
	}
	e := classifyReply(k.quota.api, &r)
	if e.APIDisabled {
		e.Message += " (" + adviseEnabling(k) + ")"
	}
	if len(token) >= 8 {
		e.Message = strings.ReplaceAll(e.Message, token, "[token]")
	}
	return nil, e
}

// sendFor is send that refuses a reply about something other than want.
func sendFor[T any](ctx context.Context, c *Client, k call, want string, decode func([]byte) (T, error), name func(T) string) (T, error) {
	return send(ctx, c, k, func(body []byte) (T, error) {
		value, err := decode(body)
		if err == nil && name(value) != want {
			err = gke.Unavailablef("Google's reply does not describe %q", want)
		}
		return value, err
	})
}
