// Package gkecluster is the Cluster controller, for both scopes.
package gkecluster

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providergke/provider-gke/internal/controller/lifecycle"
	"github.com/providergke/provider-gke/internal/fields"
)

// Setup adds the Cluster controller of one scope.
func Setup(mgr ctrl.Manager, o lifecycle.Options, gvk schema.GroupVersionKind) error {
	return lifecycle.Setup(mgr, o, lifecycle.Kind{GVK: gvk, Table: fields.Cluster(), ConnectionDetails: connectionDetails, MissingDetails: missingDetails})
}
