// Package v1beta1 holds the ProviderConfig kinds that namespaced managed
// resources use, and the spec that all ProviderConfig kinds share.
// +kubebuilder:object:generate=true
// +groupName=gcp.m.upbound.io
// +versionName=v1beta1
package v1beta1
