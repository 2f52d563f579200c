package client

import (
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// An expiringMap is a typed part of the process's one expiring cache. No map can see
// another's entries.
//
// The cache drops expired entries only when something is put in it. With a cache of
// its own, a credential that is no longer used would keep its entries for ever.
type expiringMap[K comparable, V any] struct {
	cache     *cache.Expiring
	retention time.Duration
}

// A cacheKey keeps equal keys of different maps apart.
type cacheKey[K comparable, V any] struct {
	owner *expiringMap[K, V]
	key   K
}

func newExpiringMap[K comparable, V any](s *Shared) *expiringMap[K, V] {
	return &expiringMap[K, V]{cache: s.cache, retention: s.timing.retention()}
}

// get returns the value of key, or the zero value. It does not put off the entry's expiry.
func (m *expiringMap[K, V]) get(key K) V {
	found, _ := m.cache.Get(cacheKey[K, V]{m, key})
	value, _ := found.(V)
	return value
}

// put keeps a value for the retention time. Each put costs some memory for that long,
// even if the key was already there.
func (m *expiringMap[K, V]) put(key K, value V) { m.putLonger(key, value, 0) }

// putLonger keeps a value for the retention time and then for extra.
func (m *expiringMap[K, V]) putLonger(key K, value V, extra time.Duration) {
	m.cache.Set(cacheKey[K, V]{m, key}, value, m.retention+extra)
}

func (m *expiringMap[K, V]) remove(key K) { m.cache.Delete(cacheKey[K, V]{m, key}) }
