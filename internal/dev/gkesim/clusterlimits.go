package gkesim

import (
	"cmp"
	"time"
)

// The limits of a control plane's upgrade in two steps.
const (
	minControlPlaneSoak = 6 * time.Hour
	maxControlPlaneSoak = 7 * 24 * time.Hour
	firstMinorWithSoak  = 33
)

// checkProvisioningLimits refuses resource limits for node auto-provisioning that is being turned off.
func (cl *cluster) checkProvisioningLimits(update Doc) error {
	scaling := object(update, "desiredClusterAutoscaling")
	return unless(cl.autopilot() || isTrue(scaling, "enableNodeAutoprovisioning") || !has(scaling, "resourceLimits"),
		"Resource limits cannot be specified when node autoprovisioning is disabled.")
}

// checkDNS refuses to change a scope or a custom domain that the cluster has.
func (cl *cluster) checkDNS(update Doc) error {
	if !has(update, "desiredDnsConfig") {
		return nil
	}
	was, is := object(cl.doc, "networkConfig.dnsConfig"), object(update, "desiredDnsConfig")
	scope, domain := text(was, "clusterDnsScope"), cmp.Or(text(was, "clusterDnsDomain"), "cluster.local")
	leavesCloudDNS := text(is, "clusterDns") != "CLOUD_DNS"
	return cmp.Or(
		unless(scope != "VPC_SCOPE" || !leavesCloudDNS, "Cloud DNS with VPC scope cannot be disabled."),
		unless(scope == "" || leavesCloudDNS || text(is, "clusterDnsScope") == scope, "The DNS scope cannot be changed once it is set."),
		unless(domain == "cluster.local" || text(is, "clusterDnsDomain") == domain, "The cluster's DNS domain cannot be changed once it is set."),
	)
}

// checkSoak looks at an update whose desiredMasterVersion has been resolved.
func checkSoak(update Doc) error {
	if !has(update, "desiredRollbackSafeUpgrade.controlPlaneSoakDuration") {
		return nil
	}
	soak, _ := time.ParseDuration(text(update, "desiredRollbackSafeUpgrade.controlPlaneSoakDuration"))
	return cmp.Or(
		unless(soak >= minControlPlaneSoak && soak <= maxControlPlaneSoak, "The control plane soak duration must be from 6 hours to 7 days."),
		unless(minorOf(text(update, "desiredMasterVersion")) >= firstMinorWithSoak, "A two-step upgrade needs a target version of 1.%d or later.", firstMinorWithSoak),
	)
}
