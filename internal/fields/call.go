package fields

// Method is a mutating GKE method, named as in Google's discovery document.
type Method string

// The methods.
const (
	CreateNodePool         Method = "nodePools.create"
	UpdateNodePool         Method = "nodePools.update"
	DeleteNodePool         Method = "nodePools.delete"
	SetNodePoolSize        Method = "nodePools.setSize"
	SetNodePoolAutoscaling Method = "nodePools.setAutoscaling"
	SetNodePoolManagement  Method = "nodePools.setManagement"
	RollbackNodePool       Method = "nodePools.rollback"
	CompleteUpgrade        Method = "nodePools.completeUpgrade"
	CancelOperation        Method = "operations.cancel"
	CreateCluster          Method = "clusters.create"
	UpdateCluster          Method = "clusters.update"
	DeleteCluster          Method = "clusters.delete"
	SetResourceLabels      Method = "clusters.setResourceLabels"
	SetMaintenancePolicy   Method = "clusters.setMaintenancePolicy"
	SetNetworkPolicy       Method = "clusters.setNetworkPolicy"
	SetLegacyAbac          Method = "clusters.setLegacyAbac"
)

// The methods of a drain. They go to the cluster's own API, and not to GKE's.
const (
	// CordonNodes taints or cordons Nodes.
	CordonNodes Method = "nodes.cordon"
	// ReleaseNodes undoes that. It also tells the autoscaler which Nodes to keep.
	ReleaseNodes Method = "nodes.release"
	EvictPods    Method = "pods.evict"
)

// WritesToCluster reports whether a method is one of a drain's.
func (m Method) WritesToCluster() bool {
	return m == CordonNodes || m == ReleaseNodes || m == EvictPods
}

// A Call is one kind of update request. The planner overlays the live resource
// with the fields that differ, which gives the desired resource, and copies
// parts of that into the request. It adds the etag where the method takes one.
//
// Calls go in table order, in-place ones first. Calls to UpdateNodePool that
// roll nodes share one request, so that nodes roll once.
type Call struct {
	// Name is unique in a table. Annotations store it, so it must not change.
	Name   string
	Method Method
	Sends  []Send
	// Finish edits the request body where copying is not enough.
	Finish func(body, live, desired Doc)
	// Alone keeps a call that rolls nodes out of a shared request.
	Alone bool
	// FollowsStrategy marks one of the few rolls that a blue-green pool does blue-green.
	FollowsStrategy bool
}

// Steers reports whether a method acts on a running operation, and so starts none.
func (m Method) Steers() bool { return m == CancelOperation || m == CompleteUpgrade }

// A Send copies one part of the desired resource into the request body, if a
// changed field lies at, above or below it. Output and CreateOnly rows and
// entries that GKE owns are left out. A part that is not there is sent as the
// zero value of its row, so {} for a Block.
type Send struct {
	// From is a path in the resource, and To one in the request body.
	From, To string
	// Always sends the part whenever the call is made.
	Always bool
}
