package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/providergke/provider-gke/internal/gke"
)

// A countingSource gives numbered tokens that last an hour.
type countingSource struct {
	delay time.Duration
	err   error
	asked atomic.Int64
}

func (m *countingSource) Token() (*oauth2.Token, error) {
	n := m.asked.Add(1) - 1
	time.Sleep(m.delay)
	return &oauth2.Token{AccessToken: fmt.Sprint("secret-token-", n), Expiry: time.Now().Add(time.Hour)}, m.err
}

func (m *countingSource) wantAsked(t *testing.T, want int64) {
	t.Helper()
	if got := m.asked.Load(); got != want {
		t.Errorf("the source was asked %d times, want %d", got, want)
	}
}

type temporaryError struct{ error }

func (temporaryError) Temporary() bool { return true }

// accept rejects, and echoes, every token but one.
func accept(token string) func(*http.Request) answer {
	return func(r *http.Request) answer {
		if got := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); got != token {
			return refuse(401, "UNAUTHENTICATED", "authError", "Invalid credentials "+got).after(soon)
		}
		return ok(`{"name":"pool-0"}`)
	}
}

func TestARevokedTokenIsReplacedOnce(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		source := &countingSource{}
		c := g.client(Config{TokenSource: source})
		for i := range 3 {
			g.handle("*", accept(fmt.Sprint("secret-token-", i)))
			together(10, func(int) { wantKind(t, noError, ignore(c.Pool(t.Context(), poolA0))) })
			source.wantAsked(t, int64(i)+1)
		}
		time.Sleep(time.Hour - 2*time.Minute)
		wantKind(t, noError, resize(t, c, poolA0))
		source.wantAsked(t, 3)
		time.Sleep(time.Minute)
		g.handle("*", accept("secret-token-3"))
		wantKind(t, noError, resize(t, c, poolA0))
		source.wantAsked(t, 4)
	})
}

func TestRejectedCredentialsDoNotCostATokenForEachRequest(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		source := &countingSource{}
		c := g.client(Config{TokenSource: source})
		g.handle("*", accept("none"))
		for range 20 {
			_, err := c.Pool(t.Context(), poolA0)
			if gke.KindOf(err) != gke.Unauthenticated || err.Error() != "Invalid credentials [token]" {
				t.Fatalf("got %v: %v", gke.KindOf(err), err)
			}
		}
		source.wantAsked(t, 2)
	})
}

func TestAFailingTokenSourceIsNotAskedOnEveryCall(t *testing.T) {
	for name, tc := range map[string]struct {
		source *countingSource
		want   gke.Kind
	}{
		"Refused": {&countingSource{err: errors.New("invalid_grant")}, gke.Unauthenticated},
		"Outage":  {&countingSource{err: fmt.Errorf("wrapped: %w", temporaryError{errors.New("503")})}, gke.Unavailable},
		"Hang":    {&countingSource{delay: time.Hour}, gke.Unavailable},
	} {
		t.Run(name, func(t *testing.T) {
			scripted(t, func(t *testing.T, g *google, _ *Client) {
				c := g.client(Config{TokenSource: tc.source})
				for range 5 {
					if e := gke.AsError(resize(t, c, poolA0)); e.Kind != tc.want || !e.NotSent {
						t.Errorf("got %#v, want %v and not sent", e, tc.want)
					}
				}
				tc.source.wantAsked(t, 1)
				time.Sleep(poll)
				wantKind(t, tc.want, resize(t, c, poolA0))
				tc.source.wantAsked(t, 2)
				g.saw()
			})
		})
	}
}

func TestATokenCannotAlterTheHeaders(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		for _, token := range []string{"", "a\r\nX: y"} {
			c := g.client(Config{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: token})})
			wantKind(t, gke.Unauthenticated, resize(t, c, poolA0))
		}
		g.saw()
	})
}

func TestASlowSourceDelaysNobody(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		g.on(listA, poolList("1"))
		source := &countingSource{delay: 10 * time.Second}
		c := g.client(Config{TokenSource: source})
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), SlowAfter)
		defer cancel()
		wantKind(t, gke.Unavailable, ignore(c.Pool(ctx, poolA0)))
		wantKind(t, gke.Pending, ignore(c.Pools(t.Context(), clusterA, poll)))
		if took := time.Since(start); took != SlowAfter {
			t.Errorf("callers waited %v, want the first one's deadline", took)
		}
		time.Sleep(source.delay)
		wantEtags(t, c, poll, "1")
		source.wantAsked(t, 1)
	})
}

func TestASignInMayOutlastARequest(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		g.on(resizeA, started)
		shared := g.shared(Options{Poll: time.Second})
		wantKind(t, noError, resize(t, g.client(Config{Shared: shared, TokenSource: &countingSource{delay: 2 * shared.timing.requestTimeout()}}), poolA0))
	})
}
