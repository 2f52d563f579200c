package lifecycle

import (
	"context"
	"fmt"
	"sync"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	kmeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/object"
)

// crdTimeout keeps an API server that does not answer from tying up every deletion's worker.
const crdTimeout = 10 * time.Second

var crdKind = schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}

// A crdReader tells whether the CRD of one kind is being deleted.
//
// It uses no cache. Kubernetes marks a CRD as deleted before it deletes any of its objects,
// so a read that starts after an object's deletion is proof, and a cache could be behind.
type crdReader struct {
	name   string
	reader client.Reader
	clock  clock.PassiveClock

	mu sync.Mutex
	// state is the last answer, and asked is when its request began.
	state object.CRDState
	asked time.Time
}

func newCRDReader(kind schema.GroupVersionKind, reader client.Reader, c clock.PassiveClock) *crdReader {
	plural, _ := kmeta.UnsafeGuessKindToResource(kind)
	return &crdReader{name: plural.GroupResource().String(), reader: reader, clock: c}
}

// read returns the CRD's state as of some time after notBefore. The objects of one prune
// thus share a few requests, each of which has the API server decode a large schema.
func (r *crdReader) read(ctx context.Context, notBefore time.Time) (object.CRDState, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.asked.After(notBefore) {
		return r.state, nil
	}

	ctx, cancel := context.WithTimeout(ctx, crdTimeout)
	defer cancel()
	asked, crd := r.clock.Now(), &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(crdKind)
	switch err := r.reader.Get(ctx, client.ObjectKey{Name: r.name}, crd); {
	case kerrors.IsNotFound(err), err == nil && crd.DeletionTimestamp != nil:
		r.state = object.CRDGoes
	case kerrors.IsForbidden(err):
		return object.CRDUnknown, fmt.Errorf("it may not get the CustomResourceDefinition %s; grant its ServiceAccount that, as Crossplane's RBAC manager does", r.name)
	case err != nil:
		return object.CRDUnknown, fmt.Errorf("it cannot get the CustomResourceDefinition %s: %w", r.name, err)
	default:
		r.state = object.CRDStays
	}
	r.asked = asked
	return r.state, nil
}
