package credentials

import (
	"sync"
	"time"

	"golang.org/x/oauth2"
)

const (
	// renewMargin keeps a token from expiring on its way to Google.
	renewMargin = time.Minute
	// failurePause keeps thousands of pools from each asking for a refused token.
	failurePause = time.Second
)

// A tokenCache shares one token, and one request for it, among its callers.
type tokenCache struct {
	fetch func() (*oauth2.Token, error)

	mu       sync.Mutex
	token    *oauth2.Token
	err      error
	until    time.Time     // when token or err goes stale; zero for never
	fetching chan struct{} // closed when the request in flight ends
}

// Token returns a token that is not about to expire.
func (c *tokenCache) Token() (*oauth2.Token, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.answered() {
		if c.fetching == nil {
			c.renew()
			break
		}
		done := c.fetching
		c.mu.Unlock()
		<-done
		c.mu.Lock()
	}
	return c.token, c.err
}

// answered reports whether the last result still stands. A failure stands while
// one caller tries again: otherwise a token service that hangs would tie up
// every worker, and with them the pools of healthy configurations.
func (c *tokenCache) answered() bool {
	if c.err != nil && c.fetching != nil {
		return true
	}
	return (c.token != nil || c.err != nil) && (c.until.IsZero() || time.Now().Before(c.until))
}

// renew is called with the lock held, and lets go of it during the request.
func (c *tokenCache) renew() {
	done := make(chan struct{})
	c.fetching = done
	c.mu.Unlock()
	token, err := c.fetch()
	c.mu.Lock()
	close(done)
	c.token, c.err, c.fetching = token, err, nil
	switch {
	case err != nil:
		c.until = time.Now().Add(failurePause)
	case token.Expiry.IsZero():
		c.until = time.Time{}
	default:
		c.until = token.Expiry.Add(-min(renewMargin, time.Until(token.Expiry)/4))
	}
}

// Forget drops a token that Google rejected, so that the next call gets a new one.
func (c *tokenCache) Forget(accessToken string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.token != nil && c.token.AccessToken == accessToken {
		c.token = nil
	}
}
