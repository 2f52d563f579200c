package gkesim

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"regexp"
	"strings"
	"time"
)

const (
	loggingService    = "logging.googleapis.com/kubernetes"
	monitoringService = "monitoring.googleapis.com/kubernetes"
	noService         = "none"

	provisioningDefaults = "autoscaling.autoprovisioningNodePoolDefaults"
)

var workloadPoolPattern = regexp.MustCompile(`^.+\.svc\.id\.goog$`)

func subnetworksOf(ref Ref) string {
	return "projects/" + ref.Project + "/regions/" + ref.region() + "/subnetworks"
}

// allocate turns a bare size such as /20 into a range.
func (cl *cluster) allocate(block, size string) string {
	if block = cmp.Or(block, size); !strings.HasPrefix(block, "/") {
		return block
	}
	cl.ranges++
	return fmt.Sprintf("10.%d.0.0%s", (108+4*cl.ranges)%256, block)
}

// fillCreateDefaults adds what GKE decides once, when a cluster is created.
func (cl *cluster) fillCreateDefaults(version string, ca []byte, now time.Time, serial int) {
	d, ref := cl.doc, cl.ref
	id := digest(64, ref, serial)
	merge(d, Doc{
		"id": id, "location": ref.Location, "zone": ref.Location, "selfLink": containerHost + ref.link(ref.Project),
		"createTime": now.UTC().Format("2006-01-02T15:04:05+00:00"), "status": running,
		"initialClusterVersion": version, "currentMasterVersion": version,
		"masterAuth": Doc{"clusterCaCertificate": base64.StdEncoding.EncodeToString(ca)},
	})
	fillAll(d, Doc{
		"locations":                                listOf(defaultZones(ref.Location)),
		"releaseChannel":                           Doc{"channel": "REGULAR"},
		"addonsConfig.dnsCacheConfig":              Doc{"enabled": true},
		"addonsConfig.kubernetesDashboard":         Doc{"disabled": true},
		"addonsConfig.networkPolicyConfig":         Doc{"disabled": true},
		"addonsConfig.nodeReadinessConfig":         Doc{},
		"anonymousAuthenticationConfig.mode":       "LIMITED",
		"controlPlaneEgress.mode":                  "VIA_CONTROL_PLANE",
		"databaseEncryption.state":                 "DECRYPTED",
		"defaultMaxPodsConstraint.maxPodsPerNode":  "110",
		"legacyAbac":                               Doc{},
		"masterAuth.clientCertificateConfig":       Doc{},
		"monitoringConfig.managedPrometheusConfig": Doc{"enabled": true},
		"nodeCreationConfig.nodeCreationMode":      "VIA_KUBELET",
		"notificationConfig.pubsub":                Doc{},
		"podAutoscaling.hpaProfile":                "PERFORMANCE",
		"securityPostureConfig.mode":               "BASIC",
		"securityPostureConfig.vulnerabilityMode":  "VULNERABILITY_MODE_UNSPECIFIED",
		"shieldedNodes":                            Doc{"enabled": true},
		"userManagedKeysConfig":                    Doc{},

		"addonsConfig.gcePersistentDiskCsiDriverConfig":                           Doc{"enabled": true},
		"monitoringConfig.advancedDatapathObservabilityConfig":                    Doc{},
		"nodePoolAutoConfig.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled": false,
		"nodePoolDefaults.nodeConfigDefaults.loggingConfig.variantConfig.variant": "DEFAULT",
		"rbacBindingConfig.enableInsecureBindingSystemAuthenticated":              true,
		"rbacBindingConfig.enableInsecureBindingSystemUnauthenticated":            true,

		"nodePoolDefaults.nodeConfigDefaults.nodeKubeletConfig.insecureKubeletReadonlyPortEnabled": false,
	})
	if isTrue(d, "masterAuth.clientCertificateConfig.issueClientCertificate") {
		set(d, "masterAuth.clientCertificate", get(d, "masterAuth.clusterCaCertificate"))
		set(d, "masterAuth.clientKey", base64.StdEncoding.EncodeToString([]byte("simulated client key")))
	}
	if cl.autopilot() {
		fill(d, "workloadIdentityConfig.workloadPool", ref.Project+".svc.id.goog")
		fill(d, "networkConfig.datapathProvider", "ADVANCED_DATAPATH")
		fillAll(d, Doc{
			"networkConfig.dnsConfig.clusterDns": "CLOUD_DNS", "networkConfig.dnsConfig.clusterDnsScope": "CLUSTER_SCOPE",
			"networkConfig.dnsConfig.clusterDnsDomain": "cluster.local",
		})
		set(d, "verticalPodAutoscaling.enabled", true)
		set(d, "autoscaling.enableNodeAutoprovisioning", true)
	}
	for _, kind := range []string{"logging", "monitoring"} {
		if has(d, kind+"Config.componentConfig") {
			serviceFromComponents(d, kind)
			continue
		}
		componentsFromService(d, kind)
	}
	cl.fillNetwork(id)
	cl.fillEndpoints()
}

func (cl *cluster) fillNetwork(id string) {
	d := cl.doc
	network := relativeName(cmp.Or(text(d, "network"), "default"), "projects/"+cl.ref.Project+"/global/networks")
	subnetwork := relativeName(cmp.Or(text(d, "subnetwork"), path.Base(network)), subnetworksOf(cl.ref))
	if isTrue(d, "ipAllocationPolicy.createSubnetwork") {
		subnetwork = relativeName(cmp.Or(text(d, "ipAllocationPolicy.subnetworkName"), "gke-"+cl.ref.Cluster+"-subnet-"+digest(8, cl.ref)), subnetworksOf(cl.ref))
	}
	if nodes := text(d, "ipAllocationPolicy.nodeIpv4CidrBlock"); nodes != "" {
		set(d, "ipAllocationPolicy.nodeIpv4CidrBlock", cl.allocate(nodes, ""))
	}
	pods := cl.allocate(cmp.Or(text(d, "ipAllocationPolicy.clusterIpv4CidrBlock"), text(d, "clusterIpv4Cidr")), "/14")
	services := cl.allocate(text(d, "ipAllocationPolicy.servicesIpv4CidrBlock"), "34.118.224.0/20")
	merge(d, Doc{
		"network": path.Base(network), "subnetwork": path.Base(subnetwork),
		"networkConfig":   Doc{"network": network, "subnetwork": subnetwork},
		"clusterIpv4Cidr": pods, "servicesIpv4Cidr": services,
		"ipAllocationPolicy": Doc{"clusterIpv4Cidr": pods, "clusterIpv4CidrBlock": pods, "servicesIpv4Cidr": services, "servicesIpv4CidrBlock": services},
	})
	fillAll(d, Doc{
		"networkConfig.defaultSnatStatus":                  Doc{},
		"networkConfig.serviceExternalIpsConfig":           Doc{},
		"ipAllocationPolicy.networkTierConfig.networkTier": "NETWORK_TIER_DEFAULT",
		"ipAllocationPolicy.podCidrOverprovisionConfig":    Doc{},
		"ipAllocationPolicy.stackType":                     "IPV4",
	})
	// Recorded: useIpAliases false is the same as unset, and gives a VPC-native cluster.
	if !isTrue(d, "ipAllocationPolicy.useRoutes") {
		set(d, "ipAllocationPolicy.useIpAliases", true)
		fill(d, "ipAllocationPolicy.clusterSecondaryRangeName", "gke-"+cl.ref.Cluster+"-pods-"+id[:8])
	}
}

func serviceOf(kind string) string {
	if kind == "logging" {
		return loggingService
	}
	return monitoringService
}

// serviceFromComponents keeps the legacy service name in step with the components.
func serviceFromComponents(d Doc, kind string) {
	d[kind+"Service"] = noService
	if has(d, kind+"Config.componentConfig.enableComponents") {
		d[kind+"Service"] = serviceOf(kind)
	}
}

func componentsFromService(d Doc, kind string) {
	fill(d, kind+"Service", serviceOf(kind))
	if text(d, kind+"Service") == noService {
		set(d, kind+"Config.componentConfig", Doc{})
		return
	}
	components := "SYSTEM_COMPONENTS WORKLOADS"
	if kind == "monitoring" {
		components = "SYSTEM_COMPONENTS STORAGE HPA POD DAEMONSET DEPLOYMENT STATEFULSET CADVISOR KUBELET DCGM JOBSET"
	}
	fill(d, kind+"Config.componentConfig.enableComponents", listOf(strings.Fields(components)))
}

// complete adds what GKE derives from a cluster's settings, after every change.
func (cl *cluster) complete(d Doc) {
	const defaults = provisioningDefaults + "."
	if isTrue(d, "autoscaling.enableNodeAutoprovisioning") {
		fill(d, defaults+"oauthScopes", []any{scopePrefix + "userinfo.email", scopePrefix + "cloud-platform"})
	}
	fillAll(d, Doc{
		"autoscaling.autoscalingProfile": "BALANCED",
		defaults + "imageType":           imageTypes[0],
		defaults + "management":          Doc{"autoRepair": true, "autoUpgrade": true},
		defaults + "oauthScopes":         defaultScopes(),
		defaults + "serviceAccount":      "default",
	})
	addMonitoringScope(d, defaults+"oauthScopes")
	if has(d, defaults+"upgradeSettings") {
		fill(d, defaults+"upgradeSettings.strategy", "SURGE")
	}
	if len(object(d, defaults+"upgradeSettings.blueGreenSettings")) == 0 {
		set(d, defaults+"upgradeSettings.blueGreenSettings", nil)
	}
	if has(d, "addonsConfig.cloudRunConfig") {
		fill(d, "addonsConfig.cloudRunConfig.loadBalancerType", "LOAD_BALANCER_TYPE_EXTERNAL")
	}
	if isTrue(d, "confidentialNodes.enabled") {
		fill(d, "confidentialNodes.confidentialInstanceType", "SEV")
	}
	// Recorded on 1.35. The simulator does it on every version.
	if text(d, "databaseEncryption.state") == "ENCRYPTED" {
		set(d, "databaseEncryption.state", "ALL_OBJECTS_ENCRYPTION_ENABLED")
	}
	if text(d, defaults+"minCpuPlatform") == "automatic" {
		set(d, defaults+"minCpuPlatform", nil)
	}
	if policy := object(d, "networkPolicy"); len(policy) == 0 {
		delete(d, "networkPolicy")
	}
	if window := object(d, "maintenancePolicy.window"); len(window) == 0 {
		set(d, "maintenancePolicy.window", nil)
	}
	if has(d, "maintenancePolicy.window.dailyMaintenanceWindow") {
		set(d, "maintenancePolicy.window.dailyMaintenanceWindow.duration", "PT4H0M0S")
	}
	set(d, "databaseEncryption.currentState", "CURRENT_STATE_"+cmp.Or(text(d, "databaseEncryption.state"), "DECRYPTED"))
	set(d, "enterpriseConfig.clusterTier", cmp.Or(text(d, "enterpriseConfig.desiredTier"), "STANDARD"))
	if project := text(d, "fleet.project"); project != "" {
		set(d, "fleet.membership", "//gkehub.googleapis.com/projects/"+project+"/locations/"+cl.ref.region()+"/memberships/"+cl.ref.Cluster)
	}
	var ranges []Doc
	for _, name := range items[string](d, podRangeNames) {
		ranges = append(ranges, Doc{"rangeName": name})
	}
	set(d, "ipAllocationPolicy.additionalPodRangesConfig.podRangeInfo", listOf(ranges))
	cl.completeEndpoints(d)
}
