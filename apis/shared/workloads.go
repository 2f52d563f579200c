package shared

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WorkloadChecks says when a change is checked against the pods that it would move.
// +kubebuilder:validation:Enum=IfReachable;Always;Never
type WorkloadChecks string

// The choices for checks.
const (
	ChecksIfReachable WorkloadChecks = "IfReachable"
	ChecksAlways      WorkloadChecks = "Always"
	ChecksNever       WorkloadChecks = "Never"
)

// Workloads says how the provider looks after the pods on the nodes that it changes.
type Workloads struct {
	// Checks says when a change is checked against the pods that it would move.
	// IfReachable, the default, checks from the first time that the cluster's API
	// can be read. Always holds disruptive changes until it can. Never does not
	// contact the cluster.
	// +optional
	Checks WorkloadChecks `json:"checks,omitempty"`

	// Ignore lists pods that never hold a change. They still take up room.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	Ignore []IgnoredPods `json:"ignore,omitempty"`
}

// IgnoredPods picks pods by namespace, by label, or by both together.
// +kubebuilder:validation:MinProperties=1
type IgnoredPods struct {
	// Namespace is the pods' namespace; any, if unset.
	// +optional
	// +kubebuilder:validation:MinLength=1
	Namespace string `json:"namespace,omitempty"`

	// Selector matches the pods' labels; any, if unset.
	// +optional
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

// WorkloadAccess says whether the provider can read a cluster's API.
type WorkloadAccess string

// The states of access.
const (
	AccessOk          WorkloadAccess = "Ok"
	AccessUnreachable WorkloadAccess = "Unreachable"
	AccessForbidden   WorkloadAccess = "Forbidden"
	AccessOff         WorkloadAccess = "Off"
)

// WorkloadsStatus says whether the provider can see the cluster's Nodes and pods.
type WorkloadsStatus struct {
	// Access is Ok, Unreachable, Forbidden or Off.
	Access WorkloadAccess `json:"access"`

	// Message says why the cluster cannot be read, and what follows from that.
	// +optional
	Message string `json:"message,omitempty"`
}

// An Impact is what a pending change would do to one workload.
type Impact struct {
	// Workload is its namespace, kind and name, such as shop/Deployment/checkout.
	Workload string `json:"workload"`

	// Pods counts the pods that are affected.
	Pods int64 `json:"pods"`

	// Effect is Stranded, Blocked, Interrupted or Uncertain. The first two hold the change.
	Effect string `json:"effect"`

	// Why gives the cause.
	// +optional
	Why string `json:"why,omitempty"`
}

// WorkloadChecks returns spec.disruption.workloads.checks, or its default.
func (d Disruption) WorkloadChecks() WorkloadChecks {
	if d.Workloads == nil || d.Workloads.Checks == "" {
		return ChecksIfReachable
	}
	return d.Workloads.Checks
}
