package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/api/googleapi"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

const requestTimeout = time.Minute

// A doc is JSON as it is on the wire, since a probe must see what typed structs would hide.
type doc = fields.Doc

// nested turns dotted keys into objects.
func nested(flat doc) doc {
	d := doc{}
	for path, value := range flat {
		d.Set(path, value)
	}
	return d
}

// An api sends the requests that the provider's client would refuse to make.
type api struct {
	Config
	transport http.RoundTripper
}

func newAPI(c Config, transport http.RoundTripper) *api {
	return &api{Config: c, transport: &oauth2.Transport{Source: oauth2.ReuseTokenSource(nil, c.Tokens), Base: transport}}
}

// call makes one request. An interruption lets it finish, so that we learn whether a write was taken.
func (a *api) call(ctx context.Context, method, url string, body doc) (doc, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body) // It holds only JSON's own types.
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if a.QuotaProject != "" {
		request.Header.Set("X-Goog-User-Project", a.QuotaProject)
	}
	// An http.Client would follow a redirect, and take the token along.
	reply, err := a.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close() //nolint:errcheck // It is only read.
	if refusal, ok := errors.AsType[*googleapi.Error](googleapi.CheckResponse(reply)); ok {
		return nil, replyError{refusal}
	}
	var answer doc
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil {
		return nil, fmt.Errorf("cannot read the reply: %w", err)
	}
	return answer, nil
}

// A replyError is an answer other than 2xx.
type replyError struct{ reply *googleapi.Error }

func (e replyError) Error() string {
	return fmt.Sprintf("HTTP %d: %s", e.reply.Code, cmp.Or(e.reply.Message, "no message from Google"))
}

// statusOf returns 0 if there was no answer, or no error.
func statusOf(err error) int {
	if e, ok := errors.AsType[replyError](err); ok {
		return e.reply.Code
	}
	return 0
}

// unanswered reports whether a request failed in a way that says nothing of its subject.
func unanswered(err error) bool {
	return err != nil && (statusOf(err) == 0 || statusOf(err) >= http.StatusInternalServerError)
}

var saysBusy = regexp.MustCompile(`(?i)\boperation-\d|is currently being`)

// busy reports whether GKE asks for the same request later.
func busy(err error) bool {
	return statusOf(err) == http.StatusTooManyRequests || (statusOf(err) != 0 && saysBusy.MatchString(err.Error()))
}

// invalid reports whether GKE objects to a request itself, and not to the project or the moment.
func invalid(err error) bool {
	return statusOf(err) == http.StatusBadRequest && !busy(err) && gke.CauseOf(err.Error()) == gke.Other
}

func (a *api) pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(a.Poll):
		return nil
	}
}

func (a *api) read(ctx context.Context, url string) (doc, error) {
	for try := 1; ; try++ {
		answer, err := a.call(ctx, http.MethodGet, url, nil)
		if again := unanswered(err) || statusOf(err) == http.StatusTooManyRequests; !again || try == readTries || a.pause(ctx) != nil {
			return answer, err
		}
	}
}

func (a *api) get(ctx context.Context, path string) (doc, error) {
	return a.read(ctx, a.Endpoints.Container+path)
}

// write waits out other operations, such as those that GKE starts on a new cluster.
func (a *api) write(ctx context.Context, method, path string, body doc) (doc, error) {
	for {
		answer, err := a.call(ctx, method, a.Endpoints.Container+path, body)
		if !busy(err) || a.pause(ctx) != nil {
			return answer, err
		}
	}
}

func operationPath(cluster gke.ClusterName, op doc) string {
	return cluster.Parent() + "/operations/" + op.Text("name")
}

func done(op doc) bool { return op.Text("status") == "DONE" }

// failure is why a finished operation failed, or "".
func failure(op doc) string { return cmp.Or(op.Text("error.message"), op.Text("statusMessage")) }

// finish waits for an operation, and returns it as it ended.
func (a *api) finish(ctx context.Context, cluster gke.ClusterName, op doc) (doc, error) {
	for !done(op) {
		err := a.pause(ctx)
		if err == nil {
			op, err = a.get(ctx, operationPath(cluster, op))
		}
		if err != nil {
			return nil, err
		}
	}
	return op, nil
}
