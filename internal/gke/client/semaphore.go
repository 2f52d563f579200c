package client

import (
	"context"
	"sync"
)

// A semaphore has a number of places for each key, and a number for all keys together.
type semaphore struct {
	maxPerKey, maxTotal int

	mu     sync.Mutex
	perKey map[string]int
	total  int
	// released is closed, and replaced, each time that a place is released.
	released chan struct{}
}

func newSemaphore(maxPerKey, maxTotal int) *semaphore {
	return &semaphore{maxPerKey: maxPerKey, maxTotal: maxTotal, perKey: map[string]int{}, released: make(chan struct{})}
}

// tryAcquire takes a place if one is free, and reports whether it did.
func (s *semaphore) tryAcquire(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.perKey[key] >= s.maxPerKey || s.total >= s.maxTotal {
		return false
	}
	s.perKey[key]++
	s.total++
	return true
}

// acquire waits for a place and takes it, unless ctx ends first.
func (s *semaphore) acquire(ctx context.Context, key string) error {
	for {
		// The channel is fetched first, so that a release right after the try is not missed.
		released := s.nextRelease()
		if s.tryAcquire(key) {
			return nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *semaphore) nextRelease() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.released
}

func (s *semaphore) release(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.total--
	s.perKey[key]--
	if s.perKey[key] == 0 {
		delete(s.perKey, key)
	}
	close(s.released)
	s.released = make(chan struct{})
}
