// Package v1beta1 holds the ProviderConfig kinds that cluster-scoped managed
// resources use.
// +kubebuilder:object:generate=true
// +groupName=gcp.upbound.io
// +versionName=v1beta1
package v1beta1
