package shared

// RollState is where a roll stands.
type RollState string

// The states of a roll.
const (
	RollRunning     RollState = "Running"
	RollSoaking     RollState = "Soaking"
	RollFailed      RollState = "Failed"
	RollCancelled   RollState = "Cancelled"
	RollRollingBack RollState = "RollingBack"
)

// A Roll is a change for which the provider has had GKE rebuild a pool's nodes.
type Roll struct {
	// State is Running, Soaking, Failed, Cancelled or RollingBack.
	State RollState `json:"state"`

	// Operation is the roll's latest in GKE. The annotations that act on a roll name it.
	Operation string `json:"operation"`

	// Fields are the paths in forProvider that it changes.
	// +optional
	// +listType=atomic
	Fields []string `json:"fields,omitempty"`

	// StartedAt is when the latest attempt began, in RFC 3339.
	// +optional
	StartedAt string `json:"startedAt,omitempty"`

	// Attempts counts the operations so far.
	Attempts int64 `json:"attempts"`

	// NodesDone counts the nodes that the latest attempt has rebuilt.
	NodesDone int64 `json:"nodesDone"`

	// NodesTotal counts the nodes that it covers.
	// +optional
	NodesTotal int64 `json:"nodesTotal,omitempty"`

	// Cause is why it stopped: StockOut, Quota, AddressesExhausted, OrgPolicy, WorkloadRegression or Other.
	// +optional
	Cause string `json:"cause,omitempty"`

	// SoakEndsAt is when GKE will begin to delete the old nodes, in RFC 3339.
	// +optional
	SoakEndsAt string `json:"soakEndsAt,omitempty"`
}

// Upgrade is what GKE says of a pool's or a control plane's version.
type Upgrade struct {
	// ControlPlaneVersion is the version of the cluster's control plane.
	// +optional
	ControlPlaneVersion string `json:"controlPlaneVersion,omitempty"`

	// AutoUpgradeTarget is the version that auto-upgrade will move to next.
	// +optional
	AutoUpgradeTarget string `json:"autoUpgradeTarget,omitempty"`

	// EndOfStandardSupport is when this minor version's support ends, in RFC 3339.
	// +optional
	EndOfStandardSupport string `json:"endOfStandardSupport,omitempty"`

	// EndOfExtendedSupport is present on the Extended channel, where GKE forces an
	// upgrade only at this later time. It is in RFC 3339.
	// +optional
	EndOfExtendedSupport string `json:"endOfExtendedSupport,omitempty"`
}
