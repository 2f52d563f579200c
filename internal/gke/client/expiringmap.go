package client

import (
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// A table is a typed part of the process's expiring cache, which no other table
// can see. The cache drops what has expired on every put, so with one cache for
// all, a credential that is no longer used loses its entries too.
type table[K comparable, V any] struct {
	cache *cache.Expiring
	ttl   time.Duration
}

type tableKey[K comparable, V any] struct {
	table *table[K, V]
	key   K
}

func newTable[K comparable, V any](s *Shared) *table[K, V] {
	return &table[K, V]{cache: s.cache, ttl: s.timing.ttl()}
}

// get returns the value of key, or the zero value. It does not renew it.
func (t *table[K, V]) get(key K) V {
	found, _ := t.cache.Get(tableKey[K, V]{t, key})
	value, _ := found.(V)
	return value
}

// put costs memory until the ttl is over, even for a key that is there.
func (t *table[K, V]) put(key K, value V) { t.putLonger(key, value, 0) }

func (t *table[K, V]) putLonger(key K, value V, extra time.Duration) {
	t.cache.Set(tableKey[K, V]{t, key}, value, t.ttl+extra)
}

func (t *table[K, V]) remove(key K) { t.cache.Delete(tableKey[K, V]{t, key}) }
