package rows_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/rows"
)

// A protection is a field that guards something, with a value that turns it on and one that turns it off.
type protection struct {
	path, on string
	// off is empty if GKE has no way to turn the protection off.
	off string
	// with is the rest of the spec that it needs.
	with string
}

const (
	kmsKey         = "projects/p/locations/us-central1/keyRings/r/cryptoKeys/a"
	dataplaneV2    = `datapathProvider: ADVANCED_DATAPATH`
	provisioning   = `clusterAutoscaling: {enabled: true, resourceLimits: [{resourceType: cpu, maximum: 10}, {resourceType: memory, maximum: 40}]}`
	freeze         = `{exclusionName: freeze, startTime: "2027-03-01T00:00:00Z", endTime: "2027-03-10T00:00:00Z"}`
	officeNetworks = `{cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}`
	turnedOn       = `{enabled: true}`
	turnedOff      = `{enabled: false}`
)

var poolProtections = []protection{
	{path: "maintenancePolicy.exclusionUntilEndOfSupport", on: turnedOn, off: turnedOff},
	{path: "networkConfig.enablePrivateNodes", on: `true`, off: `false`},
	{path: "nodeConfig.advancedMachineFeatures.threadsPerCore", on: `1`, off: `2`, with: `nodeConfig: {machineType: n2-standard-4}`},
	{path: "nodeConfig.bootDiskKmsKey", on: kmsKey, off: `none`},
	{path: "nodeConfig.confidentialNodes", on: turnedOn, off: turnedOff, with: `nodeConfig: {machineType: n2d-standard-2}`},
	{path: "nodeConfig.enableConfidentialStorage", on: `true`, off: `false`},
	{path: "nodeConfig.kubeletConfig.insecureKubeletReadonlyPortEnabled", on: `"FALSE"`, off: `"TRUE"`},
	{path: "nodeConfig.linuxNodeConfig.nodeKernelModuleLoading.policy", on: `ENFORCE_SIGNED_MODULES`, off: `DO_NOT_ENFORCE_SIGNED_MODULES`},
	{path: "nodeConfig.localSsdEncryptionMode", on: `EPHEMERAL_KEY_ENCRYPTION`, off: `STANDARD_ENCRYPTION`},
	{path: "nodeConfig.metadata", on: `{block-project-ssh-keys: "true"}`, off: `{block-project-ssh-keys: "false"}`},
	{path: "nodeConfig.oauthScopes", on: `[logging-write, monitoring]`, off: `[cloud-platform]`},
	{path: "nodeConfig.sandboxConfig", on: `{type: GVISOR}`, off: turnedOff, with: `nodeConfig: {machineType: n2-standard-4}`},
	{path: "nodeConfig.serviceAccount", on: `nodes@example.iam.gserviceaccount.com`, off: `default`},
	{path: "nodeConfig.shieldedInstanceConfig.enableIntegrityMonitoring", on: `true`, off: `false`},
	{path: "nodeConfig.shieldedInstanceConfig.enableSecureBoot", on: `true`, off: `false`},
	{path: "nodeConfig.workloadMetadataConfig.mode", on: `GKE_METADATA`, off: `GCE_METADATA`},
	{path: "nodeDrainConfig", on: `{respectPdbDuringNodePoolDeletion: true, pdbTimeoutDuration: 900s}`, off: `{respectPdbDuringNodePoolDeletion: false}`},
}

var clusterProtections = []protection{
	{path: "anonymousAuthenticationConfig.mode", on: `LIMITED`, off: `ENABLED`},
	{path: "authenticatorGroupsConfig", on: `{securityGroup: gke-security-groups@example.com}`, off: turnedOff},
	{path: "autopilotClusterPolicyConfig.noUnsafeWebhooks", on: `true`, off: `false`},
	{path: "autopilotPrivilegedAdmission", on: `[""]`, off: `["gke://*"]`, with: `enableAutopilot: true`},
	{path: "binaryAuthorization", on: `{evaluationMode: PROJECT_SINGLETON_POLICY_ENFORCE}`, off: `{evaluationMode: DISABLED}`},
	{path: "binaryAuthorization.enabled", on: `true`, off: `false`},
	{
		path: "clusterAutoscaling.autoprovisioningRestrictionConfig",
		on:   `{serviceAccountPermissionCheck: ENABLED, authorizedServiceAccounts: [a@example.com]}`, off: `{serviceAccountPermissionCheck: DISABLED}`,
	},
	{path: "clusterAutoscaling.autoProvisioningDefaults.bootDiskKmsKey", on: kmsKey, off: `none`, with: provisioning},
	{path: "clusterAutoscaling.autoProvisioningDefaults.shieldedInstanceConfig.enableSecureBoot", on: `true`, off: `false`, with: provisioning},
	{path: "confidentialNodes", on: turnedOn, with: `nodeConfig: {machineType: n2d-standard-2}`},
	{path: "controlPlaneEgress.mode", on: `NONE`, off: `VIA_CONTROL_PLANE`},
	{
		path: "controlPlaneEndpointsConfig.ipEndpointsConfig", on: turnedOff, off: turnedOn,
		with: `{controlPlaneEndpointsConfig: {dnsEndpointConfig: {allowExternalTraffic: true}}, masterAuthorizedNetworksConfig: {}}`,
	},
	{path: "databaseEncryption", on: `{state: ENCRYPTED, keyName: ` + kmsKey + `}`, off: `{state: DECRYPTED}`},
	{path: "disableL4LbFirewallReconciliation", on: `true`, off: `false`},
	{path: "enableCiliumClusterwideNetworkPolicy", on: `true`, off: `false`, with: dataplaneV2},
	{path: "enableFqdnNetworkPolicy", on: `true`, off: `false`, with: dataplaneV2},
	{path: "enableLegacyAbac", on: `false`, off: `true`},
	{path: "enableShieldedNodes", on: `true`, off: `false`},
	{path: "inTransitEncryptionConfig", on: `IN_TRANSIT_ENCRYPTION_INTER_NODE_TRANSPARENT`, off: `IN_TRANSIT_ENCRYPTION_DISABLED`, with: dataplaneV2},
	{path: "loggingConfig", on: `{enableComponents: [SYSTEM_COMPONENTS, APISERVER]}`, off: `{enableComponents: []}`},
	{path: "maintenancePolicy", on: `{` + dailyWindow + `}`, off: `{dailyMaintenanceWindow: {enabled: false}}`},
	{path: "maintenancePolicy.disruptionBudget.patchVersionDisruptionInterval", on: `86400s`, off: `0s`, with: `maintenancePolicy: {` + dailyWindow + `}`},
	{
		path: "maintenancePolicy.maintenanceExclusion", on: `[` + freeze + `]`, off: `[{exclusionName: freeze, enabled: false}]`,
		with: `maintenancePolicy: {` + dailyWindow + `}`,
	},
	{
		path: "maintenancePolicy.recurringMaintenanceWindow", off: turnedOff, with: `maintenancePolicy: {maintenanceExclusion: [` + freeze + `]}`,
		on: `{windowStartTime: {hours: 2}, windowDuration: 12h, recurrence: FREQ=DAILY, delayUntil: {year: 2027, month: 1, day: 2}}`,
	},
	{path: "masterAuthorizedNetworksConfig", on: officeNetworks, off: turnedOff},
	{path: "masterAuthorizedNetworksConfig.gcpPublicCidrsAccessEnabled", on: `false`, off: `true`, with: `masterAuthorizedNetworksConfig: ` + officeNetworks},
	{path: "masterAuthorizedNetworksConfig.privateEndpointEnforcementEnabled", on: `true`, off: `false`, with: `masterAuthorizedNetworksConfig: ` + officeNetworks},
	{path: "meshCertificates.enableCertificates", on: `true`, off: `false`, with: `workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}`},
	{path: "networkPolicy", on: `{enabled: true, provider: CALICO}`, off: turnedOff, with: `addonsConfig: {networkPolicyConfig: {disabled: false}}`},
	{path: "networkPolicy.enabled", on: `true`, off: `false`, with: `{addonsConfig: {networkPolicyConfig: {disabled: false}}, networkPolicy: {provider: CALICO}}`},
	{path: "nodePoolAutoConfig.linuxNodeConfig.nodeKernelModuleLoading.policy", on: `ENFORCE_SIGNED_MODULES`, off: `DO_NOT_ENFORCE_SIGNED_MODULES`, with: provisioning},
	{path: "nodePoolDefaults.nodeConfigDefaults.insecureKubeletReadonlyPortEnabled", on: `"FALSE"`, off: `"TRUE"`},
	{path: "privateClusterConfig.enablePrivateEndpoint", on: `true`, off: `false`, with: `{privateClusterConfig: {enablePrivateNodes: true}, masterAuthorizedNetworksConfig: {}}`},
	{path: "privateClusterConfig.enablePrivateNodes", on: `true`, off: `false`},
	{path: "rbacBindingConfig.enableInsecureBindingSystemUnauthenticated", on: `false`, off: `true`},
	{path: "securityPostureConfig.mode", on: `BASIC`, off: `DISABLED`},
	{path: "serviceExternalIpsConfig", on: turnedOff, off: turnedOn},
	{path: "userManagedKeysConfig.controlPlaneDiskEncryptionKey", on: kmsKey},
	{path: "workloadIdentityConfig", on: `{workloadPool: example-project.svc.id.goog}`, off: turnedOff},
}

// spec returns the protection's setting with the field at a value in YAML, or without it.
func (p protection) spec(t *testing.T, value string) fields.Doc {
	t.Helper()
	spec := rows.Parse(t, cmp.Or(p.with, "{}"))
	rows.Put(spec, p.path, rows.Parse(t, "value: "+value)["value"])
	return spec
}

func TestAProtectionStaysOnUntilItIsTurnedOff(t *testing.T) {
	for table, protections := range map[*fields.Table][]protection{fields.NodePool(): poolProtections, fields.Cluster(): clusterProtections} {
		for _, p := range protections {
			t.Run(table.Kind+"/"+p.path, func(t *testing.T) {
				t.Parallel()
				r := rows.NewWorld(t).Resource(t, table, "guarded")
				r.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
				on := r.Converge(t, p.spec(t, p.on)).Observed.Get(p.path)

				removed := r.Converge(t, p.spec(t, ""))
				if len(removed.Requests) > 0 {
					t.Fatalf("removing it caused %v", removed.Requests)
				}
				// A field that is reset on removal is one whose default is the safe value.
				named := slices.ContainsFunc(removed.Released, func(path string) bool { return manifest.Related(path, p.path) })
				if !named && table.Row(p.path).Removal != fields.Reset {
					t.Errorf("it is not among the released fields %v", removed.Released)
				}
				if p.off == "" {
					return
				}

				off := r.Converge(t, p.spec(t, p.off))
				if len(off.Requests) == 0 || gocmp.Equal(on, off.Observed.Get(p.path)) {
					t.Errorf("turning it off caused %s, and GKE has %v", rows.Describe(off.Requests), off.Observed.Get(p.path))
				}
			})
		}
	}
}

// Removing a switch turns it off only if it is in this list, so each new one must be judged:
// if turning it off opens anything, it is a protection.
func TestOnlyTheseSwitchesGoOffOnRemoval(t *testing.T) {
	common := `nodeConfig.advancedMachineFeatures.enableNestedVirtualization
		nodeConfig.containerdConfig.privateRegistryAccessConfig.enabled nodeConfig.containerdConfig.writableCgroups.enabled
		nodeConfig.fastSocket.enabled nodeConfig.flexStart nodeConfig.gcfsConfig.enabled nodeConfig.gvnic.enabled
		nodeConfig.kubeletConfig.singleProcessOomKill nodeConfig.linuxNodeConfig.accurateTimeConfig.enablePtpKvmTimeSync
		nodeConfig.linuxNodeConfig.kernelOverrides.lruGen.enabled nodeConfig.linuxNodeConfig.swapConfig.enabled
		nodeConfig.linuxNodeConfig.swapConfig.encryptionConfig.disabled nodeConfig.preemptible nodeConfig.spot `
	for table, want := range map[*fields.Table]string{
		fields.NodePool(): common + `autoscaling queuedProvisioning.enabled`,
		fields.Cluster(): common + `addonsConfig.lustreCsiDriverConfig.disableMultiNic addonsConfig.lustreCsiDriverConfig.enableLegacyLustrePort
			allowNetAdmin autopilotCompatibilityAuditingEnabled clusterAutoscaling.defaultComputeClassEnabled
			controlPlaneEndpointsConfig.dnsEndpointConfig.allowExternalTraffic controlPlaneEndpointsConfig.dnsEndpointConfig.enableK8SCertsViaDns
			controlPlaneEndpointsConfig.dnsEndpointConfig.enableK8STokensViaDns enableAutopilot enableKubernetesAlpha enableLegacyAbac enableMultiNetworking
			enableTpu identityServiceConfig.enabled
			nodePoolDefaults.nodeConfigDefaults.containerdConfig.privateRegistryAccessConfig.enabled
			nodePoolDefaults.nodeConfigDefaults.containerdConfig.writableCgroups.enabled nodePoolDefaults.nodeConfigDefaults.gcfsConfig.enabled
			notificationConfig.pubsub.enabled rbacBindingConfig.enableInsecureBindingSystemAuthenticated
			rbacBindingConfig.enableInsecureBindingSystemUnauthenticated resourceUsageExportConfig.enableNetworkEgressMetering
			secretManagerConfig.enabled secretManagerConfig.rotationConfig.enabled secretSyncConfig.enabled secretSyncConfig.rotationConfig.enabled`,
	} {
		var got []string
		for row := range table.Rows() {
			isSwitch := (row.Type == fields.Bool || row.Switch != "") && !strings.Contains(row.Path, "[]")
			if isSwitch && row.Removal != fields.Release && row.ResetTo != true {
				got = append(got, row.Path)
			}
		}
		if diff := gocmp.Diff(slices.Sorted(strings.FieldsSeq(want)), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s: -want +got:\n%s", table.Kind, diff)
		}
	}
}
