package lifecycle

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/objectindex"
)

// A memo is the little that the process keeps of an object between passes. Losing it is harmless.
// Passes of one object never overlap, so it needs no lock.
type memo struct {
	// lastWritten is the object's resourceVersion after the last pass wrote it, or "".
	lastWritten string
	// waitsForCache counts the passes in a row that were put off because the cache was older than that.
	waitsForCache int
	// failures counts the passes in a row that were cut short.
	failures int
	search   journal.Search

	// lastWorking is the last connection that could read the resource, and lastConfig is its
	// ProviderConfig. A deleted object goes on with them if its credentials have been deleted too.
	lastWorking *connection.Connection
	lastConfig  connection.ConfigRef

	// unusedReferences are the Ref and Selector fields that had no effect at referencesCheckedAt, which is a generation.
	unusedReferences    []object.UnusedReference
	referencesCheckedAt int64

	deletion deletionSeen
	logged   historyLogged
	// idle is what the last pass depended on, if it found nothing to do or to write.
	idle idleInputs
}

// deletionSeen says when a pass first saw that the object with this UID was deleted, and which
// heir has been woken for it.
type deletionSeen struct {
	uid  types.UID
	at   time.Time
	heir objectindex.Ref
}

// maxWaitsForCache bounds how often a pass is put off. After a restore of etcd, resource versions
// run backwards, and the cache would never seem to catch up.
const maxWaitsForCache = 16

// shouldWaitForCache reports whether a cached copy is older than our own last write. A write that
// rested on such a copy would be refused, and add to the load that keeps the cache behind.
func (m *memo) shouldWaitForCache(cachedVersion string) bool {
	order, err := resourceversion.CompareResourceVersion(cachedVersion, m.lastWritten)
	return err == nil && order < 0 && m.waitsForCache < maxWaitsForCache
}
