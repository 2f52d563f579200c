package forecast

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// A protection is a setting whose loss a reviewer must not miss.
type protection struct {
	name, path string
	// isOn is given the observed value at path, which is nil where GKE shows none.
	isOn func(value any) bool
}

func isTrue(value any) bool { return value == true }

func isSet(value any) bool { return value != nil }

func isOneOf(values ...string) func(any) bool {
	return func(value any) bool {
		text, _ := value.(string)
		return slices.Contains(values, strings.ToUpper(text))
	}
}

// limitsAccess reports whether authorized networks are on, and keep anybody out. A block of half of
// all addresses counts as open, because two halves are a common way to write the whole internet.
func limitsAccess(config any) bool {
	isOpen := func(block any) bool {
		_, prefixLength, _ := strings.Cut(fields.AsDoc(block).Text("cidrBlock"), "/")
		return prefixLength == "0" || prefixLength == "1"
	}
	return config != nil && !slices.ContainsFunc(fields.AsDoc(config).Items("cidrBlocks"), isOpen)
}

// checksImages reports whether Binary Authorization is on, by either of its two settings.
func checksImages(value any) bool {
	block := fields.AsDoc(value)
	return block.Flag("enabled") || isOneOf("PROJECT_SINGLETON_POLICY_ENFORCE")(block["evaluationMode"])
}

// hasWindow reports whether a maintenance policy has any kind of maintenance window.
func hasWindow(policy any) bool {
	return slices.ContainsFunc([]string{"dailyMaintenanceWindow", "recurringWindow", "recurringMaintenanceWindow"}, func(name string) bool {
		return fields.AsDoc(policy)[name] != nil
	})
}

// hasExclusion reports whether the maintenance policy of a cluster or of a pool has an exclusion.
func hasExclusion(policy any) bool {
	block := fields.AsDoc(policy)
	return len(block.Items("maintenanceExclusion")) > 0 || block.Flag("exclusionUntilEndOfSupport.enabled")
}

// protections are the settings in GKE to watch. Each applies to the kinds that have a field at its path.
var protections = []protection{
	{"authorized networks", "masterAuthorizedNetworksConfig", limitsAccess},
	{"Workload Identity", "workloadIdentityConfig.workloadPool", isSet},
	{"Workload Identity", "nodeConfig.workloadMetadataConfig.mode", isOneOf("GKE_METADATA")},
	{"the private endpoint", "privateClusterConfig.enablePrivateEndpoint", isTrue},
	{"private nodes", "privateClusterConfig.enablePrivateNodes", isTrue},
	{"private nodes", "networkConfig.enablePrivateNodes", isTrue},
	{"Shielded Nodes", "enableShieldedNodes", isTrue},
	{"secure boot", "nodeConfig.shieldedInstanceConfig.enableSecureBoot", isTrue},
	{"integrity monitoring", "nodeConfig.shieldedInstanceConfig.enableIntegrityMonitoring", isTrue},
	{"confidential nodes", "nodeConfig.confidentialNodes.enabled", isTrue},
	{"the sandbox", "nodeConfig.sandboxConfig.type", isSet},
	{"network policy", "networkPolicy.enabled", isTrue},
	{"network policy by domain name", "enableFqdnNetworkPolicy", isTrue},
	{"cluster-wide network policy", "enableCiliumClusterwideNetworkPolicy", isTrue},
	{"signed kernel modules", "nodeConfig.linuxNodeConfig.nodeKernelModuleLoading.policy", isOneOf("ENFORCE_SIGNED_MODULES")},
	{"the maintenance window", "maintenancePolicy", hasWindow},
	{"maintenance exclusions", "maintenancePolicy", hasExclusion},
	{"Binary Authorization", "binaryAuthorization", checksImages},
	{"encryption of secrets", "databaseEncryption.state", isOneOf("ENCRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED")},
	{"authorization by RBAC alone", "enableLegacyAbac", func(value any) bool { return value != true }},
}

// protectionsOff names the protections that are on before the edit and off after it.
func (r *dryRun) protectionsOff() []string {
	return slices.Concat(r.protectionsOffInGKE(), r.protectionsOffInObject())
}

// protectionsOffInGKE compares the resource before and after the calls.
func (r *dryRun) protectionsOffInGKE() []string {
	if len(r.result.Calls) == 0 || !r.firstPlan.Exists() || !r.lastPlan.Exists() {
		return nil
	}
	var off []string
	for _, p := range protections {
		wasOn := p.isOn(r.firstPlan.Observed.Get(p.path))
		if wasOn && !p.isOn(r.lastPlan.Observed.Get(p.path)) {
			off = appendUnique(off, p.name)
		}
	}
	return off
}

// protectionsOffInObject compares the object with its base, for the protections that the provider enforces itself.
func (r *dryRun) protectionsOffInObject() []string {
	if r.before == nil {
		return nil
	}
	before, after := r.before.state, r.state
	var off []string
	if before.IsProtected() && !after.IsProtected() {
		off = append(off, "deletion protection")
	}
	if len(before.Disruption.Budgets) > 0 && len(after.Disruption.Budgets) == 0 {
		off = append(off, "disruption budgets")
	}
	return off
}
