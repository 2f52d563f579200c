package lifecycle

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providergke/provider-gke/internal/objectindex"
)

// Queues let a pass wake an object of another controller. The zero value is ready to use.
type Queues struct {
	// detachers holds a *detacher for each queueKey whose controller has started.
	detachers sync.Map
}

type queueKey struct {
	kind       string
	namespaced bool
}

// wake asks for a pass over an object. It does nothing if the object's controller has yet
// to start, since that will then make a pass over every object.
func (q *Queues) wake(kind string, ref objectindex.Ref) {
	found, _ := q.detachers.Load(queueKey{kind: kind, namespaced: ref.Namespace != ""})
	if d, started := found.(*detacher); started {
		d.queue.Add(reconcile.Request{NamespacedName: ref.ObjectKey})
	}
}
