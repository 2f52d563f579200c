package client

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// A sequenceNumber says which of two events in a Client came first, such as the start of
// a read and the end of a write. Unlike two readings of a clock, two are never equal.
type sequenceNumber uint64

// beforeAll comes before every event. It is what a map of changes returns for a subject
// that has not changed.
const beforeAll sequenceNumber = 0

type sequence struct{ last atomic.Uint64 }

func (s *sequence) next() sequenceNumber { return sequenceNumber(s.last.Add(1)) }

// poolGroups links a pool to its instance groups, so that a change to the pool outdates
// the reads of their sizes. A group's name does not say which pool it belongs to.
type poolGroups struct {
	groups     []gke.GroupName
	lastChange sequenceNumber
	storedAt   time.Time
}

// recordChange outdates every shared read about target's cluster, including reads in flight,
// and the sizes of target's groups. A zone's list of groups stays good for other pools, and a
// location's list of operations for other clusters.
func (c *Client) recordChange(target gke.Name) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pool := c.poolGroups.get(target)
	pool.lastChange = c.sequence.next()
	c.clusterChanges.put(target.InCluster(), pool.lastChange)
	c.storePoolGroups(target, pool)
	c.outdateGroups(pool)
}

// recordGroups remembers the instance groups that a read of a pool has shown.
func (c *Client) recordGroups(name gke.PoolName, groups []gke.GroupName) {
	c.mu.Lock()
	defer c.mu.Unlock()
	pool := c.poolGroups.get(name)
	sameGroups := slices.Equal(pool.groups, groups)
	if sameGroups && c.clock.Since(pool.storedAt) < c.retention() {
		return
	}
	pool.groups = groups
	c.storePoolGroups(name, pool)
	if !sameGroups && pool.lastChange != beforeAll {
		// These groups were unknown when the pool changed, and a zone's list from
		// before that change may hold them.
		c.outdateGroups(pool)
	}
}

// storePoolGroups keeps an entry for twice the retention time. recordGroups therefore need
// store it again only once in each retention time, and not on every poll.
func (c *Client) storePoolGroups(name gke.Name, pool poolGroups) {
	pool.storedAt = c.clock.Now()
	c.poolGroups.putLonger(name, pool, c.retention())
}

func (c *Client) outdateGroups(pool poolGroups) {
	for _, group := range pool.groups {
		c.groupChanges.put(group, pool.lastChange)
	}
}
