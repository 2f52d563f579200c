package journal

// A Memory is what earlier passes saw of an object's spec and of its resource. One
// read of GKE cannot show whether anyone meant a step, but the order of events can.
//
// Unlike a Journal, a Memory says nothing about work in progress: an object that is
// at rest may have one.
type Memory struct {
	// Stranger is set while the object has found a resource that it did not create,
	// and nothing has shown yet that the resource is the one that its author meant.
	Stranger bool `json:"stranger,omitempty"`
	// Spared is set once a deleted NodePool has seen its protected Cluster being
	// deleted too. The pool then stays, even after the Cluster object has been let go.
	Spared bool `json:"spared,omitempty"`
	// ProtectedPools are the pools that a deleted Cluster has seen protected by their NodePools. Each keeps
	// the cluster until its protection is lifted or the pool has gone, even after its NodePool has been let go.
	ProtectedPools []string `json:"protectedPools,omitempty"`

	// SeenCluster is set once the cluster's API has listed its Nodes. From then on, a cluster that cannot be read holds disruptive steps.
	SeenCluster bool `json:"seenCluster,omitempty"`

	// NodeVersion is the version that the spec last asked of the nodes.
	NodeVersion string `json:"nodeVersion,omitempty"`
	// VersionLowered is set from the edit that lowered NodeVersion until the nodes run it.
	VersionLowered bool `json:"versionLowered,omitempty"`
	// ControlPlane is the newest version that a Cluster's control plane has been seen to run.
	ControlPlane string `json:"controlPlane,omitempty"`
	// StartingCount is the nodeCount that the spec had while nodeCount was not enforced.
	StartingCount *int64 `json:"startingCount,omitempty"`

	// DNS is kept for a Cluster that sets dnsConfig, to tell which pools a change has not reached.
	DNS *DNS `json:"dns,omitempty"`

	// SameEdit holds the pending changes that arrived together and must keep an order.
	// The keys are paths, and the values are the IDs of the changes.
	SameEdit map[string]string `json:"sameEdit,omitempty"`

	// Accepted are the tokens that are letting a held change through. Once the change is
	// made they become Spent, and cover nothing for as long as they stay in the annotation.
	Accepted []string `json:"accepted,omitempty"`
	Spent    []string `json:"spent,omitempty"`

	// Orders holds each annotation that has steered a roll, with the operation that it names. Such
	// an annotation may stay after the roll, and is then no mistake.
	Orders map[string]string `json:"orders,omitempty"`

	// ProjectID is the ID of a project that the object names by its number.
	ProjectID string `json:"projectID,omitempty"`
}

// ParseMemory reads the memory annotation. An empty text gives an empty Memory.
func ParseMemory(text string) (Memory, error) {
	var m Memory
	if err := decodeVersion1(text, &m); err != nil {
		return Memory{}, err
	}
	return m, nil
}

// String returns the annotation's text, or "" if there is nothing to keep.
func (m Memory) String() string {
	if encode(m) == "{}" {
		return ""
	}
	return encode(struct {
		Version int `json:"v"`
		Memory
	}{version1, m})
}

// Forgets reports whether next has let go of something that holds or allows a step.
func (m Memory) Forgets(next Memory) bool {
	return (m.Stranger && !next.Stranger) ||
		(m.VersionLowered && !next.VersionLowered) ||
		(m.StartingCount != nil && next.StartingCount == nil) ||
		(m.ControlPlane != "" && next.ControlPlane != m.ControlPlane) ||
		len(next.ProtectedPools) < len(m.ProtectedPools) ||
		len(next.Accepted) < len(m.Accepted)
}
