package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/crossplane/upjet/v2/apis/configuration/v1alpha1"
)

// The credential sources beyond those that Crossplane defines.
const (
	CredentialsSourceAccessToken xpv2.CredentialsSource = "AccessToken"
	CredentialsSourceImpersonate xpv2.CredentialsSource = "ImpersonateServiceAccount"
	CredentialsSourceUpbound     xpv2.CredentialsSource = "Upbound"
)

// ProviderConfigSpec says as whom, and in which project, to call Google.
type ProviderConfigSpec struct {
	// Credentials say how the provider signs in to Google.
	Credentials ProviderCredentials `json:"credentials"`

	// ProjectID is the project of every resource that does not name its own.
	ProjectID string `json:"projectID"`

	// UserProjectOverride charges API quota to billingProject, or without one
	// to each resource's project, rather than to the credentials' project.
	// +optional
	UserProjectOverride *bool `json:"userProjectOverride,omitempty"`

	// BillingProject is the project that is charged for API quota while
	// userProjectOverride is true.
	// +optional
	BillingProject *string `json:"billingProject,omitempty"`

	// ReconciliationPolicy sets how soon a resource is tried again after a failure.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.exponentialFailureRateLimiter) || has(self.exponentialFailureRateLimiter.maxDelay) || !has(self.exponentialFailureRateLimiter.baseDelay) || duration(self.exponentialFailureRateLimiter.baseDelay) <= duration('1m')",message="a baseDelay above 1m needs a maxDelay"
	ReconciliationPolicy *v1alpha1.ReconciliationPolicy `json:"reconciliationPolicy,omitempty"`
}

// ProviderCredentials say how the provider signs in to Google.
// +kubebuilder:validation:XValidation:rule="!(self.source in ['Secret', 'AccessToken']) || has(self.secretRef)",message="this source needs secretRef"
// +kubebuilder:validation:XValidation:rule="self.source != 'Environment' || has(self.env)",message="source Environment needs env"
// +kubebuilder:validation:XValidation:rule="self.source != 'Filesystem' || has(self.fs)",message="source Filesystem needs fs"
// +kubebuilder:validation:XValidation:rule="self.source != 'ImpersonateServiceAccount' || has(self.impersonateServiceAccount)",message="source ImpersonateServiceAccount needs impersonateServiceAccount"
// +kubebuilder:validation:XValidation:rule="self.source != 'Upbound' || (has(self.upbound) && has(self.upbound.federation))",message="source Upbound needs upbound.federation"
type ProviderCredentials struct {
	// Source is where the credentials come from. Secret, Environment and
	// Filesystem hold a JSON key, and AccessToken is a token in a Secret.
	// InjectedIdentity and None are the pod's own identity, from which
	// ImpersonateServiceAccount starts too. Upbound exchanges Upbound's token.
	// +kubebuilder:validation:Enum=None;Secret;AccessToken;ImpersonateServiceAccount;InjectedIdentity;Environment;Filesystem;Upbound
	Source xpv2.CredentialsSource `json:"source"`

	xpv2.CommonCredentialSelectors `json:",inline"`

	// ImpersonateServiceAccount is the account that the source of that name acts as.
	// +optional
	ImpersonateServiceAccount *Impersonation `json:"impersonateServiceAccount,omitempty"`

	// Upbound holds the settings of the source of that name.
	// +optional
	Upbound *Upbound `json:"upbound,omitempty"`
}

// Impersonation names a service account to act as.
type Impersonation struct {
	// Name is the service account's email address.
	Name string `json:"name"`
}

// Upbound holds the settings for a control plane that Upbound hosts.
type Upbound struct {
	// Federation says how Upbound's token becomes a Google one.
	// +optional
	Federation *Federation `json:"federation,omitempty"`
}

// Federation says how Upbound's token becomes a Google one.
type Federation struct {
	// ProviderID is the workload identity provider that trusts Upbound, as
	// projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/NAME.
	// +kubebuilder:validation:MinLength=1
	ProviderID string `json:"providerID"`

	// ServiceAccount is the email address of the account to act as.
	// +kubebuilder:validation:MinLength=1
	ServiceAccount string `json:"serviceAccount"`
}

// ProviderConfigStatus shows whether a configuration is in use.
type ProviderConfigStatus struct {
	xpv2.ProviderConfigStatus `json:",inline"`
}
