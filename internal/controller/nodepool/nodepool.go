// Package nodepool is the NodePool controller, for both scopes.
package nodepool

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providergke/provider-gke/internal/controller/lifecycle"
	"github.com/providergke/provider-gke/internal/fields"
)

// Setup adds the NodePool controller of one scope.
func Setup(mgr ctrl.Manager, o lifecycle.Options, gvk schema.GroupVersionKind) error {
	return lifecycle.Setup(mgr, o, lifecycle.Kind{GVK: gvk, Table: fields.NodePool()}, wakeOnCluster(mgr, o, gvk))
}
