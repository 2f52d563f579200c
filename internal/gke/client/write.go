package client

import (
	"cmp"
	"context"

	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

// Writable returns the error with which Write would at present refuse a write to target
// without sending it, or nil. If the write rate is the reason, target is also given a place in the
// line for that rate, and the error's RetryAfter says when its turn comes.
func (c *Client) Writable(target gke.Name) error {
	if err := target.Validate(); err != nil {
		return err
	}
	quota := c.writeQuota(target.InCluster())
	// GKE may have said lately that the target is busy, that the quota is used up, or that the
	// whole cluster is busy. The first of those that is still in its cooldown is the answer.
	if refusal := cmp.Or(c.busyRefusal(target), c.throttleRefusal(quota), c.busyRefusal(wholeCluster(target))); refusal != nil {
		return refusal
	}
	if refusal := c.shared.writeRate.check(quota.project, target); refusal != nil {
		return refusal
	}
	return nil
}

// Write starts an operation and does not wait for it. It never repeats a
// request that may have taken effect: after Unavailable, read before retrying.
// A method that steers a running operation starts none, so Write returns no operation for it.
func (c *Client) Write(ctx context.Context, admitted gate.Admitted) (*gke.Operation, error) {
	if admitted.Step() == nil {
		return nil, gke.Invalidf("no step has passed the gate")
	}
	return c.write(ctx, admitted.Step().Request)
}

func (c *Client) write(ctx context.Context, request gke.Request) (*gke.Operation, error) {
	call, err := c.writeCall(request)
	if err != nil {
		return nil, err
	}
	target := request.Target
	// A write is never shared between callers, as a read is. The key says whom it counts against while it
	// waits for Google. A cancel has a key of its own, so that the cluster's other writes cannot crowd it out.
	if request.Method.Steers() {
		return runUnshared(ctx, c.limiter, target.String(), func() (*gke.Operation, error) {
			return nil, c.steerOperation(ctx, target, call)
		})
	}
	if err := c.Writable(target); err != nil {
		return nil, err
	}
	cluster := target.InCluster().String()
	return runUnshared(ctx, c.limiter, cluster, func() (*gke.Operation, error) {
		// Only a few writes of one cluster start together, so that those which find it busy spare the rest.
		finished := c.limiter.staggerWrite(ctx, cluster)
		defer finished()
		return c.startOperation(ctx, target, call)
	})
}

// startOperation sends a write that starts an operation. It checks the cooldowns and the rate
// once more, since earlier writes may have been answered while this write was held back.
func (c *Client) startOperation(ctx context.Context, target gke.Name, call apiCall) (*gke.Operation, error) {
	began := c.sequence.next()
	if refusal := c.takeTurnUnlessBusy(target); refusal != nil {
		return nil, refusal
	}
	if refusal := c.shared.writeRate.spend(call.quota.project, target); refusal != nil {
		return nil, refusal
	}
	operation, err := send(ctx, c, call, gke.DecodeOperation)
	failure := gke.AsError(err)
	if failure != nil && failure.NotSent {
		return nil, failure
	}

	// Even a refusal shows that what was last read may be out of date.
	c.recordChange(target)
	if gke.KindOf(err) == gke.Busy {
		return nil, c.recordBusy(ctx, target, began, failure)
	}
	// Success shows that GKE is no longer busy. Another failure does not show that, but the
	// cooldown ends all the same. Otherwise a write that always fails could be the one that
	// gets its turn after each cooldown, and keep out writes that would succeed.
	c.endBusyBefore(target, began)
	return operation, err
}

// steerOperation sends a write that acts on a running operation, such as a cancel. It waits
// neither for the write rate nor for a busy cluster: the operation is what keeps the cluster busy.
func (c *Client) steerOperation(ctx context.Context, target gke.Name, call apiCall) error {
	_, err := send(ctx, c, call, decodeObject[struct{}])
	c.recordChange(target)
	return err
}
