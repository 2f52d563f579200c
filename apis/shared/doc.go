// Package shared holds the spec and status types that provider-gke adds to
// NodePool and Cluster. They are the same in every API version and scope.
// +kubebuilder:object:generate=true
package shared
