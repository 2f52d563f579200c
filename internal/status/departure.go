package status

import "github.com/providergke/provider-gke/internal/plan"

// Departure returns the event for an object that goes and leaves its resource running. It
// returns false if the resource is gone too, or stays only because the policies say so.
func Departure(d plan.Disposal, heir string) (Event, bool) {
	stays := func(why string) (Event, bool) {
		return Event{Warning: true, Reason: "ResourceKept", Message: "The object is gone, and its resource keeps running, as " + why}, true
	}
	switch d {
	case plan.HandOver:
		return Event{Reason: "HandedOver", Message: heir + " has taken the resource over, with no call to GKE"}, true
	case plan.LeaveOnUninstall:
		return stays("the CRD is being deleted; apply the manifest again to manage it")
	case plan.LeaveAsStranger:
		return stays("this object did not create it and never managed it")
	case plan.LeaveWithCluster:
		return stays("it was deleted along with a protected Cluster; apply the manifest again to manage it")
	}
	return Event{}, false
}

// Fate says what has become of the resource of an object that is going.
func Fate(d plan.Disposal, heir string) string {
	if e, hasEvent := Departure(d, heir); hasEvent {
		return e.Message
	}
	if d.Leaves() {
		return "The object is gone, and its resource keeps running, as its policies do not allow a deletion"
	}
	return "The object is gone, and leaves no resource"
}
