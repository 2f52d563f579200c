package credentials

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"
)

func TestTokenIsSharedUntilItNearsExpiryOrIsRejected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fetches atomic.Int64
		c := &tokenCache{fetch: func() (*oauth2.Token, error) {
			time.Sleep(time.Second)
			return &oauth2.Token{AccessToken: strconv.FormatInt(fetches.Add(1), 10), Expiry: time.Now().Add(time.Hour)}, nil
		}}
		expect := func(want string) {
			t.Helper()
			if got, err := c.Token(); err != nil || got.AccessToken != want {
				t.Errorf("got %v, %v; want token %s", got, err, want)
			}
		}
		var callers sync.WaitGroup
		for range 50 {
			callers.Go(func() { expect("1") })
		}
		callers.Wait()
		time.Sleep(time.Hour - renewMargin - time.Second)
		expect("1")
		time.Sleep(time.Second)
		expect("2")
		c.Forget("1")
		expect("2")
		c.Forget("2")
		expect("3")
	})
}

func TestFailureIsServedWhileOneCallerRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refused := errors.New("refused")
		replies := make(chan error, 1)
		c := &tokenCache{fetch: func() (*oauth2.Token, error) {
			if err := <-replies; err != nil {
				return nil, err
			}
			return &oauth2.Token{AccessToken: "good"}, nil
		}}
		// A call that waited for a reply that never comes would be a deadlock.
		expect := func(want error) {
			t.Helper()
			if _, err := c.Token(); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
		replies <- refused
		expect(refused)
		expect(refused)

		time.Sleep(failurePause)
		go expect(nil)
		synctest.Wait()
		expect(refused)

		replies <- nil
		synctest.Wait()
		expect(nil)
	})
}
