package client

import (
	"context"
	"errors"
	"regexp"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	// signInTimeout is how long the source may take over a token. A sign-in can be several
	// requests, so it does not shrink with the poll interval as a request's timeout does.
	signInTimeout = 30 * time.Second
	// renewalMargin is how long before its expiry a token is replaced.
	renewalMargin = time.Minute
)

// headerSafe matches printable ASCII with no spaces, which cannot break out of a header.
var headerSafe = regexp.MustCompile(`^[!-~]+$`)

// A tokenCache holds one credential's access token. oauth2.ReuseTokenSource will not do: it
// cannot drop a revoked token, and it makes every caller wait behind a slow source.
type tokenCache struct {
	timing

	source  oauth2.TokenSource
	patient bool

	mu    sync.Mutex
	token string
	// renewAt is zero if the token does not expire.
	renewAt time.Time
	// keepRejectedUntil is the time before which a rejected token is not replaced. Credentials
	// that Google always rejects would otherwise cost a new token for each request.
	keepRejectedUntil time.Time
	// failure repeats the source's last error for a while.
	failure cooldown
	// renewal is nil unless the source is being asked.
	renewal *renewal
}

// A renewal is one request to the source, which callers can wait for.
type renewal struct {
	startedAt time.Time
	// Either token or failure is set once done is closed.
	token   string
	failure *gke.Error
	done    chan struct{}
}

// AccessToken returns the credential's token, for a request to a cluster's API.
func (c *Client) AccessToken(ctx context.Context) (string, error) {
	token, failure := c.tokens.get(ctx)
	if failure != nil {
		return "", failure
	}
	return token, nil
}

// get returns the cached token, or waits for a new token.
func (t *tokenCache) get(ctx context.Context) (string, *gke.Error) {
	token, running, failure := t.findOrRenew()
	if running == nil {
		return token, failure
	}
	select {
	case <-running.done:
		return running.token, running.failure
	case <-ctx.Done():
		return "", gke.Unavailablef("stopped waiting for an access token: %v", ctx.Err())
	}
}

// findOrRenew returns one of three things: a token, a renewal to wait for, or an error.
func (t *tokenCache) findOrRenew() (string, *renewal, *gke.Error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := t.clock.Now()
	dueForRenewal := !t.renewAt.IsZero() && !now.Before(t.renewAt)
	if t.token != "" && !dueForRenewal {
		return t.token, nil, nil
	}
	if now.Before(t.failure.until) {
		return "", nil, t.failure.cause
	}
	if t.renewal == nil {
		t.renewal = &renewal{startedAt: now, done: make(chan struct{})}
		go t.renew(t.renewal)
	}
	sourceIsSlow := now.Sub(t.renewal.startedAt) >= SlowAfter
	if sourceIsSlow && !t.patient {
		return "", nil, pendingError(t.timing)
	}
	return "", t.renewal, nil
}

func (t *tokenCache) renew(running *renewal) {
	defer close(running.done)
	token, failure := t.askSource()

	t.mu.Lock()
	defer t.mu.Unlock()
	t.renewal = nil
	now := t.clock.Now()
	if failure != nil {
		running.failure = failure
		t.failure = cooldown{cause: failure, until: now.Add(t.pauseAfter(failure))}
		return
	}
	running.token = token.AccessToken
	t.token = token.AccessToken
	t.renewAt = renewalTime(token, now)
}

// pauseAfter returns how long the source is left alone after a failure. An outage may be
// over soon, but refused credentials need someone to put them right.
func (t *tokenCache) pauseAfter(failure *gke.Error) time.Duration {
	if failure.Kind == gke.Unauthenticated {
		return t.poll / 2
	}
	return t.retryDelay()
}

// renewalTime returns when a token that arrived at now is due for renewal, or zero for never.
// A short-lived token is used for half of its life.
func renewalTime(token *oauth2.Token, now time.Time) time.Time {
	if token.Expiry.IsZero() {
		return time.Time{}
	}
	life := untilRealDate(token.Expiry)
	return now.Add(life - min(renewalMargin, life/2))
}

// askSource gets a token from the source. The source takes no context, so a request
// that times out is left to end by itself.
func (t *tokenCache) askSource() (*oauth2.Token, *gke.Error) {
	const prefix = "cannot get an access token: "
	timeout := t.clock.NewTimer(signInTimeout)
	defer timeout.Stop()

	var token *oauth2.Token
	var err error
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		token, err = t.source.Token()
	}()
	select {
	case <-answered:
	case <-timeout.C():
		return nil, gke.Unavailablef(prefix + "the request timed out")
	}

	if err != nil {
		return nil, classifyTokenError(err)
	}
	if token == nil || !headerSafe.MatchString(token.AccessToken) {
		return nil, &gke.Error{Kind: gke.Unauthenticated, Message: prefix + "the token is empty or holds characters that no token has"}
	}
	return token, nil
}

// markRejected forgets a token that Google has rejected, unless a token was forgotten only
// lately and none has been accepted since. It reports whether get may now return another token.
func (t *tokenCache) markRejected(token string) (mayRetry bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.token != token {
		return true // Another caller has already had it replaced.
	}
	now := t.clock.Now()
	if now.Before(t.keepRejectedUntil) {
		return false
	}
	t.token = ""
	t.keepRejectedUntil = now.Add(t.poll / 2)
	return true
}

// markAccepted notes that Google did not reject a token. If Google rejects it later,
// it is replaced at once.
func (t *tokenCache) markAccepted(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.token == token {
		t.keepRejectedUntil = time.Time{}
	}
}

// classifyTokenError tells credentials that were refused from a token service that is down.
func classifyTokenError(err error) *gke.Error {
	failure := &gke.Error{Kind: gke.Unauthenticated, Message: gke.StableText(err.Error())}
	var outage interface{ Temporary() bool }
	if errors.As(err, &outage) && outage.Temporary() {
		failure.Kind = gke.Unavailable
	}
	return failure
}
