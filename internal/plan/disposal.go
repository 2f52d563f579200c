package plan

import (
	"time"

	"github.com/providergke/provider-gke/internal/object"
)

// A Disposal is what becomes of the resource of a deleted object.
type Disposal string

// The disposals.
const (
	// The first four decide nothing yet, and the object stays.
	AwaitSync    Disposal = "AwaitSync"
	AwaitHeir    Disposal = "AwaitHeir"
	AwaitCRD     Disposal = "AwaitCRD"
	AwaitCluster Disposal = "AwaitCluster"

	// With the next five, the object goes and the resource stays.
	HandOver         Disposal = "HandOver"
	LeaveByPolicy    Disposal = "LeaveByPolicy"
	LeaveOnUninstall Disposal = "LeaveOnUninstall"
	LeaveAsStranger  Disposal = "LeaveAsStranger"
	LeaveWithCluster Disposal = "LeaveWithCluster"

	// Destroy deletes the resource, if the gate allows.
	Destroy Disposal = "Destroy"
)

// Leaves reports whether the object goes, and leaves its resource with no object.
func (d Disposal) Leaves() bool {
	return d == LeaveByPolicy || d == LeaveOnUninstall || d == LeaveAsStranger || d == LeaveWithCluster
}

// SyncWait is how long a deletion waits for the rest of the same sync. A tool may delete a
// renamed object before it creates the new one, or a pool before the pool's Cluster.
func SyncWait(poll time.Duration) time.Duration { return poll / 2 }

// Disposal decides for a deleted object. It needs nothing from GKE. protected is the
// object's own deletion protection.
func (in *Input) Disposal(protected bool) Disposal {
	d, begun := in.Deletion, in.Journal.DeletionBegun()
	switch {
	case d.Heir.HasTakenOver && !begun:
		return HandOver
	case d.CRD == object.CRDGoes:
		// There is no time to wait: the provider's pod is about to go too.
		return LeaveOnUninstall
	case in.Now.Before(d.Seen.Add(SyncWait(in.Retry.Poll))) && !begun:
		return AwaitSync
	case d.Heir.Name != "" && !begun:
		return AwaitHeir
	case !in.Policy.Delete:
		return LeaveByPolicy
	case in.Memory.Stranger:
		return LeaveAsStranger
	case protected:
		// The gate refuses it, and says how to lift the protection.
		return Destroy
	case d.CRD != object.CRDStays:
		return AwaitCRD
	case in.ClusterObject.Fate == object.ClusterProtected:
		return AwaitCluster
	case in.Memory.Spared && in.ClusterObject.Fate != object.ClusterGoes:
		return LeaveWithCluster
	}
	return Destroy
}

// patientPolls is how long an heir may take before its delay needs a person.
const patientPolls = 15

// dispose decides what becomes of a deleted object's resource, and explains any wait.
func (p *Plan) dispose() {
	// The copy gets the memory as this plan has left it.
	in := p.Input
	if in.ClusterObject.Fate == object.ClusterProtected && in.Policy.Delete && !p.protection().on {
		// The way to keep a protected cluster is to let its object go. Without this
		// record, doing so would set off the deletion of all its pools.
		p.Memory.Spared = true
	}
	in.Memory = p.Memory
	p.Disposal = in.Disposal(p.protection().on)

	heir := in.Deletion.Heir.Name
	switch overdue := in.Now.Sub(in.Deletion.Seen) >= patientPolls*in.Retry.Poll; {
	case p.Disposal == AwaitSync:
		p.mentionWait("half a poll, in case another object is about to take the resource over")
		p.retryBy(in.Deletion.Seen.Add(SyncWait(in.Retry.Poll)))
		p.retrySoon()
	case p.Disposal == AwaitHeir && overdue:
		p.report(Stall(WaitingForHeir, "%s may name the same resource, but has not taken it over; see its conditions, and correct it. The resource stays meanwhile. It is deleted if that object is deleted too, or turns out to name another resource", heir))
	case p.Disposal == AwaitHeir:
		p.mentionWait(heir + ", which may name the same resource, to take it over; nothing is deleted in GKE meanwhile")
		p.retrySoon()
	case p.Disposal == AwaitCRD:
		p.report(Stall(CannotObserve, "nothing is deleted, as the provider cannot tell whether it is being uninstalled: %s", in.Deletion.CRDProblem))
	case p.Disposal == AwaitCluster:
		p.report(Stall(DeletionProtected, "the pool stays, as %s was deleted too and its deletionProtection is on. "+
			"To keep the cluster and its pools, set that Cluster's spec.managementPolicies to [Observe], which lets these objects go, and then apply the manifests again. "+
			"To destroy them all, set its spec.forProvider.deletionProtection to false", in.ClusterObject.Name))
	}
}

// WaitForHeir says why a deleted object must stay for the sake of an heir, which may be there or may
// yet come. It returns the zero value if the object need not stay. It needs no snapshot.
func WaitForHeir(in Input) Finding {
	p := &Plan{Input: in, Memory: in.Memory}
	p.dispose()
	if p.Disposal != AwaitSync && p.Disposal != AwaitHeir {
		return Finding{}
	}
	return p.Findings[0]
}
