// Package drain decides how to move the pods off a pool without taking a workload down. It is pure.
//
// A drain first closes every Node of the pool with a taint, so that no pod has to move twice. It
// then works through the Nodes: it cordons one, and evicts its pods. Cordoning them all at once
// would take them all out of the load balancers.
//
// [Next] gives one round of that: the Nodes to cordon, the pods to evict, and what the other pods
// wait for. It goes by a fresh read of the [Node]s and [Pods], and by the stored [Progress].
// All that a drain does to a Node is marked on that Node, so [Releases] can undo it with no other record.
package drain
