package lab

import "time"

// NoScaleDown is the annotation that keeps the autoscaler from removing a Node.
const NoScaleDown = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// RemoveIdleNodes has the autoscaler remove each Node that has had no pod to move for so long. Until then it removes none.
func (c *Cluster) RemoveIdleNodes(after time.Duration) {
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	c.idleLimit = after
}

// scaleDown removes the Nodes that have been idle for long enough, as far as their pools' minimums allow.
func (c *Cluster) scaleDown() {
	c.syncMu.Lock()
	defer c.syncMu.Unlock()
	if c.idleLimit == 0 {
		return
	}
	for name, r := range c.registered {
		node, err := c.nodes.Get(name)
		switch {
		case err != nil || node.Annotations[NoScaleDown] == "true" || len(movable(c.podsOn(name))) > 0:
			r.idleSince = time.Time{}
		case r.idleSince.IsZero():
			r.idleSince = time.Now()
		case time.Since(r.idleSince) >= c.idleLimit:
			c.tracker.Shrink(name)
		}
	}
}
