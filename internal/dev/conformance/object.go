package conformance

import (
	"context"
	"fmt"

	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/status"
)

// A nodePool is an object that the provider's engine reconciles, with memory in place of Kubernetes.
type nodePool struct {
	engine.Alone
	t               *trial
	path            string
	engine          engine.Engine
	stored          object.Object
	wanted, initial doc
	status          status.Status
	last            engine.Outcome
	// sent are the writes that GKE took.
	sent []fields.Method
}

// newObject takes forProvider's settings with dotted keys. The pool starts with so many nodes.
func (t *trial) newObject(name string, nodes float64, settings doc) *nodePool {
	poll := enginePolls * t.Poll
	client, err := gkeclient.NewClient(t.ctx, gkeclient.Config{
		TokenSource: t.Tokens, QuotaProject: t.QuotaProject, UserProjectOverride: t.QuotaProject != "",
		Shared: gkeclient.NewShared(gkeclient.Options{Endpoints: t.Endpoints, Transport: t.recorder, Poll: poll, Patient: true}),
	})
	t.fail(err)
	o := &nodePool{t: t, path: t.newPool(name), initial: doc{"initialNodeCount": nodes}, wanted: nested(doc{
		"cluster": t.cluster.Cluster, "location": t.Zone,
		"nodeConfig.machineType": smallest, "nodeConfig.diskType": diskType, "nodeConfig.diskSizeGb": float64(diskSizeGB),
		"nodeConfig.resourceLabels." + runLabel: t.id, "nodeConfig.taint": []any{taint(runLabel)},
		"management.autoRepair": true, "management.autoUpgrade": true,
	})}
	o.engine = engine.Engine{
		GKE: client, Host: o, Clock: clock.RealClock{}, Retry: journal.RetryPolicy{Poll: poll, Seed: name}, Project: t.Project, Credentials: "the caller's credentials",
	}
	o.stored = object.Object{
		Table: fields.NodePool(), UID: name, ExternalName: name, Annotations: map[string]string{},
		Policy: gate.Policy{Create: true, Update: true, Delete: true},
	}
	o.stored.Deletion.CRD = object.CRDStays
	o.edit(settings)
	return o
}

// edit changes forProvider. A nil removes its path.
func (o *nodePool) edit(settings doc) {
	for path, value := range settings {
		if o.wanted.Set(path, value); value == nil {
			o.wanted.Delete(path)
		}
	}
	o.stored.Spec = manifest.NewSpec(o.stored.Table, o.wanted.Clone(), o.initial.Clone())
	o.stored.Generation++
}

// until makes passes until the condition holds. It gives up when the provider would call for a person.
func (o *nodePool) until(holds func() bool) {
	o.t.until(func() bool {
		if o.pass(); holds() {
			return true
		}
		o.t.need(o.stalled() == "", "the provider stalled: %s", o.stalled())
		return false
	})
}

func (o *nodePool) pass() {
	o.last = o.engine.Pass(o.t.ctx, o.stored)
	if sent := o.last.Sent; sent != nil && sent.Err == nil {
		o.sent = append(o.sent, sent.Request.Method)
	}
	if o.last.Gone {
		return
	}
	if o.last.Plan != nil {
		o.last.Records.Annotate(o.stored.Annotations)
	}
	o.status = status.Of(status.Input{
		Outcome: o.last, Previous: o.status, Generation: o.stored.Generation, Now: o.engine.Clock.Now(), Deleting: o.stored.Deleting, Created: o.stored.Created,
	})
	o.stored.Status, o.stored.Search = o.status.PoolStatus, o.last.Search
	if o.status.AtProvider != nil {
		o.stored.ObservedID = o.status.AtProvider.Text("id")
	}
}

// stalled is the message of the Stalled condition, or "".
func (o *nodePool) stalled() string { return o.status.Condition(status.TypeStalled).Message }

func (o *nodePool) inSync() bool {
	p := o.last.Plan
	return p != nil && p.Status == gke.StatusRunning && o.last.Sent == nil && p.Journal.Settled() &&
		string(o.status.Condition(status.TypeDrifted).Reason) == string(status.ReasonInSync)
}

// writes returns what has been sent since it was last called.
func (o *nodePool) writes() string {
	sent := fmt.Sprint(o.sent)
	o.sent = nil
	return sent
}

// Save keeps the records in memory.
func (o *nodePool) Save(_ context.Context, records journal.Records, step *gate.Step) error {
	records.Annotate(o.stored.Annotations)
	o.stored.Created = o.stored.Created || step.Purpose == gate.Create
	return nil
}
