package gkesim

import (
	"cmp"
	"slices"
)

// scheduled reports whether the Dynamic Workload Scheduler provides a pool's nodes.
func scheduled(d Doc) bool {
	return isTrue(d, "config.flexStart") || isTrue(d, "queuedProvisioning.enabled")
}

// completeScheduled gives a flex-start or queued pool the only strategy that it can
// have, whatever was asked for, and takes it from a pool that is no longer one.
func completeScheduled(d Doc) {
	switch {
	case scheduled(d):
		d["upgradeSettings"] = Doc{"strategy": "SHORT_LIVED"}
	case text(d, "upgradeSettings.strategy") == "SHORT_LIVED":
		d["upgradeSettings"] = Doc{"strategy": "SURGE", "maxSurge": 1.0}
	}
}

func checkScheduled(d Doc) error {
	if !scheduled(d) {
		return nil
	}
	reservation := text(d, "config.reservationAffinity.consumeReservationType")
	return cmp.Or(
		unless(isTrue(d, "autoscaling.enabled") || !isTrue(d, "config.flexStart"), "Flex start node pools require autoscaling enabled."),
		unless(text(d, "autoscaling.locationPolicy") != "BALANCED", "Flex start node pools require location policy ANY."),
		unless(!isTrue(d, "config.spot"), "Flex start node pools cannot use Spot VMs."),
		unless(slices.Contains([]string{"", "NO_RESERVATION"}, reservation), "Flex start node pools don't support reservations."),
	)
}
