package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
)

// A RolloutPolicy limits how many NodePools and Clusters are disrupted at once,
// and takes each disruptive change through stages.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=crossplane
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name="STATE",type=string,JSONPath=".status.state"
// +kubebuilder:printcolumn:name="MEMBERS",type=integer,JSONPath=".status.members"
// +kubebuilder:printcolumn:name="ROLLING",type=integer,JSONPath=".status.rolling"
// +kubebuilder:printcolumn:name="WAITING",type=integer,JSONPath=".status.waiting"
// +kubebuilder:printcolumn:name="PROGRESS",type=string,JSONPath=".status.progress"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type RolloutPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   RolloutPolicySpec   `json:"spec"`
	Status RolloutPolicyStatus `json:"status,omitzero"`
}

// RolloutPolicyList is a list of RolloutPolicies.
// +kubebuilder:object:root=true
type RolloutPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RolloutPolicy `json:"items"`
}

// What the provider puts in a policy's metadata.
const (
	// Finalizer keeps a deleted policy while a change is under way or halted.
	Finalizer = "provider-gke/rollout"
	// AnnotationHalts holds a copy of status.halts, which a restore from a backup would lose.
	AnnotationHalts = "provider-gke/halts"
)

// LabelStop marks a policy as a stop, if its value is "true". While a stop is paused,
// the provider also cancels the running rolls of its members.
const LabelStop = "provider-gke/stop"

// IsStop reports whether the policy is marked as a stop, paused or not.
func (p *RolloutPolicy) IsStop() bool { return p.Labels[LabelStop] == "true" }

// CancelsRolls reports whether the policy is a stop that is in force.
func (p *RolloutPolicy) CancelsRolls() bool { return p.IsStop() && p.Spec.Paused }

// AllNamespaces in spec.namespaces lets in the objects of every namespace.
const AllNamespaces = "*"

// RolloutPolicySpec says whom a policy governs, and how.
// +kubebuilder:validation:XValidation:rule="!has(self.namespaces) || !has(self.stages) || size(self.stages) == 0 || !('*' in self.namespaces)",message="a policy with stages must list its namespaces, or any tenant could prove a change",fieldPath=".namespaces"
type RolloutPolicySpec struct {
	// Selector picks the members among NodePools and Clusters. {} picks all.
	Selector metav1.LabelSelector `json:"selector"`

	// Namespaces are the only ones from which namespaced objects are members.
	// A policy without stages may have "*", for all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^(\*|[a-z0-9]([-a-z0-9]*[a-z0-9])?)$`
	Namespaces []string `json:"namespaces,omitempty"`

	// Paused lets no new disruption start. Those that run go on.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Budgets cap what is disrupted at once. Every one that applies must have room.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Budgets []Budget `json:"budgets,omitempty"`

	// Stages are the order in which members take a change. A member is in the
	// first stage that selects it, or else in the last.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, b.name == a.name))",message="each stage needs a name of its own"
	Stages []Stage `json:"stages,omitempty"`

	// Approved holds a person's consent to changes in a stage.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Approved []Approval `json:"approved,omitempty"`

	// Resumed ends halts, each named as status.halts has it.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=500
	Resumed []Resumption `json:"resumed,omitempty"`
}

// A Budget caps disruption over many members, always, on a schedule or between two dates.
// +kubebuilder:validation:XValidation:rule="has(self.rolls) || has(self.nodes)",message="set rolls or nodes"
type Budget struct {
	// Rolls is how many members may be disrupted at once: a count, or a
	// percentage of the members that is rounded up.
	// +optional
	Rolls string `json:"rolls,omitempty"`

	// Nodes is how many nodes they may take out at once: a count, or a
	// percentage of the members' nodes that is rounded up.
	// +optional
	Nodes string `json:"nodes,omitempty"`

	// Per is Fleet, the default, or Cluster for a budget that each GKE cluster has anew.
	// +optional
	// +kubebuilder:validation:Pattern=`^(?i:Fleet|Cluster)?$`
	Per string `json:"per,omitempty"`

	// Reasons are the kinds of change that this budget limits; all, if empty.
	// +optional
	// +listType=atomic
	Reasons []string `json:"reasons,omitempty"`

	// Schedule is a five-field cron expression for when the budget starts to
	// apply. It needs a duration.
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// Duration is how long the budget applies after each start, such as 8h.
	// +optional
	Duration string `json:"duration,omitempty"`

	// From is when the budget begins to apply: a time in RFC 3339, or a date
	// such as "2027-12-20" for the start of that day.
	// +optional
	From string `json:"from,omitempty"`

	// Until is when the budget ends: a time in RFC 3339, or a date for the end
	// of that day.
	// +optional
	Until string `json:"until,omitempty"`

	// TimeZone is the IANA zone of the schedule and the dates. The default is UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// WithCount returns the budget in the form of an object's budget, whose Nodes holds one of its counts.
func (b Budget) WithCount(count string) shared.Budget {
	return shared.Budget{Nodes: count, Reasons: b.Reasons, Schedule: b.Schedule, Duration: b.Duration, From: b.From, Until: b.Until, TimeZone: b.TimeZone}
}

// Values of Budget.Per and Stage.Approval, in any letter case.
const (
	PerCluster     = "Cluster"
	ApprovalAlways = "Always"
)

// A Stage is a group of members that takes a change together.
type Stage struct {
	// Name is how approvals and status refer to the stage.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// Selector picks the stage's members among the policy's. Unset, it picks all that are left.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`

	// Soak is how long its members must be seen to run a value in good health before later stages may, such as 2h.
	// +optional
	Soak string `json:"soak,omitempty"`

	// RequireWorkloads has the stage prove a value only if pods were seen to run well on it.
	// Without it, a blind proof counts too.
	// +optional
	RequireWorkloads bool `json:"requireWorkloads,omitempty"`

	// Approval is IfUnproven, the default, or Always.
	// +optional
	// +kubebuilder:validation:Pattern=`^(?i:IfUnproven|Always)?$`
	Approval string `json:"approval,omitempty"`
}

// An Approval is consent to one change in one stage. Earlier stages that have the
// value must still finish and soak. It waives no budget, pause or halt.
type Approval struct {
	// Stage is the stage's name.
	// +kubebuilder:validation:MaxLength=63
	Stage string `json:"stage"`

	// Change is the id that status.changes and kubectl gke-pools plan show.
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change"`

	// Skip names earlier stages that the change need not wait for at all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=63
	Skip []string `json:"skip,omitempty"`
}

// A Resumption ends one halt. A later halt of the same change needs another.
type Resumption struct {
	// Change is the halted change's id.
	// +kubebuilder:validation:MaxLength=64
	Change string `json:"change"`

	// HaltedAt is the time that status.halts gives, in RFC 3339.
	// +kubebuilder:validation:Format=date-time
	HaltedAt string `json:"haltedAt"`
}
