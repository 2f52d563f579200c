package client

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// An api is one of Google's APIs, as messages name it.
type api string

const (
	containerAPI api = "GKE"
	computeAPI   api = "Compute"
)

// An apiCall describes one HTTP request. Google's generated clients are not used:
// their structs cannot tell unset from false, and drop the fields that they lack.
type apiCall struct {
	// method is the API's method as the metrics name it, such as "nodePools.list".
	method string
	quota  quota
	verb   string
	url    string
	body   []byte
	// userProject is the project that the request asks Google to charge, if any.
	userProject string
	// expectedSize is about how many bytes the reply will have, or 0 if that is unknown.
	expectedSize int
}

// containerCall returns a GET of GKE that counts as a read of the cluster.
func (c *Client) containerCall(method string, cluster gke.ClusterName, path string) apiCall {
	return apiCall{
		method:      method,
		quota:       c.readQuota(cluster),
		verb:        http.MethodGet,
		url:         c.endpoints.Container + path + "?alt=json&prettyPrint=false",
		userProject: c.userProject(cluster.Project),
	}
}

// computeCall returns a GET of Compute that counts as a read of the zone.
func (c *Client) computeCall(method string, zone gke.ZoneName, path string, query url.Values) apiCall {
	query.Set("prettyPrint", "false")
	return apiCall{
		method:      method,
		quota:       zoneQuota(zone),
		verb:        http.MethodGet,
		url:         c.endpoints.Compute + path + "?" + query.Encode(),
		userProject: c.userProject(zone.Project),
	}
}

// A decoder turns the body of a successful reply into a value, which may keep the body.
// It returns an error for a body that cannot be the answer to the request.
type decoder[T any] func(body []byte) (T, error)

// send makes a call and decodes its reply. During a cooldown of the call's quota, it
// returns Google's last refusal and sends nothing.
func send[T any](ctx context.Context, c *Client, call apiCall, decode decoder[T]) (T, error) {
	var none T
	if refusal := c.throttleRefusal(call.quota); refusal != nil {
		return none, refusal
	}
	body, failure := c.sendAuthorized(ctx, call)
	if failure == nil {
		value, err := decode(body)
		if err == nil {
			return value, nil
		}
		failure = gke.AsError(err)
	}
	c.shared.metrics.countFailure(call.method, failure.Kind)
	c.recordThrottle(call.quota, failure)
	return none, failure
}

// decodeObject decodes a JSON object. It refuses a body of null, which would otherwise
// pass for a list with nothing in it.
func decodeObject[T any](body []byte) (T, error) {
	var value T
	if !bytes.HasPrefix(body, []byte("{")) || json.Unmarshal(body, &value) != nil {
		return value, gke.Unavailablef("Google's reply was cut short or is not the JSON expected")
	}
	return value, nil
}

// decodeNamed returns a decoder that also refuses a reply about a resource with another name.
func decodeNamed[T any](want string, decode decoder[T], nameOf func(T) string) decoder[T] {
	return func(body []byte) (T, error) {
		value, err := decode(body)
		if err == nil && nameOf(value) != want {
			return value, gke.Unavailablef("Google's reply does not describe %q", want)
		}
		return value, err
	}
}

// sendAuthorized sends a call with the cached token. If Google rejects the token, it sends
// the call once more with a new one. That is safe for a write too, since a 401 means that
// nothing was done.
func (c *Client) sendAuthorized(ctx context.Context, call apiCall) ([]byte, *gke.Error) {
	var rejectedToken string
	var rejection *gke.Error
	for range 2 {
		token, failure := c.tokens.get(ctx)
		if failure != nil {
			return nil, notSent(failure, failure.RetryAfter)
		}
		if token == rejectedToken {
			break // The source has no other token.
		}
		body, failure := c.sendWithToken(ctx, call, token)
		if failure == nil || failure.Kind != gke.Unauthenticated {
			c.tokens.markAccepted(token)
			return body, failure
		}
		rejectedToken, rejection = token, failure
		mayRetry := c.tokens.markRejected(token)
		if !mayRetry {
			break
		}
	}
	return nil, rejection
}

// minSecretLength spares a token so short that hiding it would garble a message's words.
const minSecretLength = 8

// sendWithToken makes one request, and returns either the body of a 2xx reply or a classified error.
func (c *Client) sendWithToken(ctx context.Context, call apiCall, token string) ([]byte, *gke.Error) {
	if err := ctx.Err(); err != nil {
		return nil, notSent(classifyTransport(call.quota.api, err), 0)
	}
	started := c.clock.Now()
	reply, err := c.roundTrip(ctx, call, token)
	c.shared.metrics.countRequest(call.method, reply.status, c.clock.Since(started))
	if err != nil {
		return nil, classifyTransport(call.quota.api, err)
	}
	if reply.succeeded() {
		return reply.body, nil
	}
	failure := classifyReply(call.quota.api, reply, c.clock.Now())
	if failure.APIDisabled {
		failure.Message += " (" + adviseEnabling(call) + ")"
	}
	// The message goes into status and events, and a server may have echoed the token.
	if len(token) >= minSecretLength {
		failure.Message = strings.ReplaceAll(failure.Message, token, "[token]")
	}
	return nil, failure
}
