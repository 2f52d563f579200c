package shared

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WorkloadChecks says when a change is checked against the pods that it would move.
// +kubebuilder:validation:Enum=IfReachable;Always;Never
type WorkloadChecks string

// The choices for checks.
const (
	ChecksIfReachable WorkloadChecks = "IfReachable"
	ChecksAlways      WorkloadChecks = "Always"
	ChecksNever       WorkloadChecks = "Never"
)

// OnRegression says what becomes of a roll that makes workloads worse.
// +kubebuilder:validation:Enum=Rollback;Halt
type OnRegression string

// The choices for onRegression.
const (
	RollBackOnRegression OnRegression = "Rollback"
	HaltOnRegression     OnRegression = "Halt"
)

// Workloads says how the provider looks after the pods on the nodes that it changes.
type Workloads struct {
	// Checks says when a change is checked against the pods that it would move.
	// IfReachable, the default, checks from the first time that the cluster's API
	// can be read. Always holds disruptive changes until it can. Never does not
	// contact the cluster.
	// +optional
	Checks WorkloadChecks `json:"checks,omitempty"`

	// OnRegression says what follows the cancel of a roll that makes workloads worse.
	// Rollback, the default, gives the rebuilt nodes their old values again. Halt
	// leaves them as they are.
	// +optional
	OnRegression OnRegression `json:"onRegression,omitempty"`

	// StartupGrace is how long a new node, or a pod on one, may take to turn Ready,
	// such as 10m. Workloads are also watched for that long after the last node. The
	// default is five polls.
	// +optional
	// +kubebuilder:validation:MaxLength=20
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}(h|m|s))+$') && duration(self) >= duration('1s') && duration(self) <= duration('24h')",message="must be from 1s to 24h, in whole numbers with units, such as 90s or 1h30m"
	StartupGrace string `json:"startupGrace,omitempty"`

	// Ignore lists pods that never hold or stop a change. They still take up room.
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

	// CanDrain says whether the provider may cordon the cluster's Nodes and evict its
	// pods. It is absent while the cluster cannot be read.
	// +optional
	CanDrain *bool `json:"canDrain,omitempty"`

	// Health is present while the workloads are watched, during and after a change.
	// +optional
	Health *WorkloadHealth `json:"health,omitempty"`
}

// A HealthState says in one word how workloads fare under a change.
type HealthState string

// The states of health.
const (
	// WorkloadsWell is for workloads that show no trouble which the change could have caused.
	WorkloadsWell HealthState = "Well"
	// WorkloadsStarting is for trouble that may yet pass, such as a pod that is not Ready within its grace.
	WorkloadsStarting   HealthState = "Starting"
	WorkloadsRegressed  HealthState = "Regressed"
	WorkloadsOutOfSight HealthState = "Unseen"
	// WorkloadsMending is for a regression that an edit has answered, until that edit has reached every node.
	WorkloadsMending HealthState = "Mending"
	// WorkloadsAccepted is for a change that goes on unwatched, as a person has accepted its regression.
	WorkloadsAccepted HealthState = "Accepted"
)

// WorkloadHealth is how the workloads fare on the nodes that a change has reached.
type WorkloadHealth struct {
	// State is Well, Starting, Regressed, Mending, Unseen or Accepted.
	State HealthState `json:"state"`

	// Nodes counts the Nodes that the change has reached.
	// +optional
	Nodes int64 `json:"nodes,omitempty"`

	// Pods counts the pods on those Nodes, or on the 50 of them that were last read.
	// +optional
	Pods int64 `json:"pods,omitempty"`

	// ReadyPods counts those pods that are Ready.
	// +optional
	ReadyPods int64 `json:"readyPods,omitempty"`

	// Until is when the grace after the last node ends, in RFC 3339.
	// +optional
	Until string `json:"until,omitempty"`

	// Regressions are what the change has made worse, gravest first. There are at most five.
	// +optional
	// +listType=atomic
	Regressions []Regression `json:"regressions,omitempty"`
}

// A Regression is something that was well before a change, and is worse because of it.
type Regression struct {
	// Workload is its namespace, kind and name. It is absent if the nodes themselves fail.
	// +optional
	Workload string `json:"workload,omitempty"`

	// Symptom is CrashLoop, ImagePullFails, NotReady or Unschedulable for a workload,
	// and NodeNotReady, NoAccelerators or NeverJoined for nodes.
	Symptom string `json:"symptom"`

	// Reason is the kubelet's word for it, such as OOMKilled.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Count is how many pods, or nodes, show the symptom.
	Count int64 `json:"count"`

	// Nodes are the names of up to three Nodes on which it shows.
	// +optional
	// +listType=atomic
	Nodes []string `json:"nodes,omitempty"`
}

// RollCauseRegression is status.roll.cause for a roll that was stopped because it made workloads worse.
const RollCauseRegression = "WorkloadRegression"

// An Impact is what a pending change would do to one workload.
type Impact struct {
	// Workload is its namespace, kind and name, such as shop/Deployment/checkout.
	Workload string `json:"workload"`

	// Pods counts the pods that are affected.
	Pods int64 `json:"pods"`

	// Effect is Stranded, Blocked, Awaited, Interrupted or Uncertain. The first two hold the change.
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

// RollsBackOnRegression reports whether spec.disruption.workloads.onRegression is Rollback, as it is by default.
func (d Disruption) RollsBackOnRegression() bool {
	return d.Workloads == nil || d.Workloads.OnRegression != HaltOnRegression
}

// pollsOfStartupGrace is the default of spec.disruption.workloads.startupGrace.
const pollsOfStartupGrace = 5

// StartupGrace returns spec.disruption.workloads.startupGrace, or its default.
func (d Disruption) StartupGrace(poll time.Duration) time.Duration {
	if d.Workloads != nil {
		// The API server takes no text that this cannot parse.
		if grace, err := time.ParseDuration(d.Workloads.StartupGrace); err == nil {
			return grace
		}
	}
	return pollsOfStartupGrace * poll
}
