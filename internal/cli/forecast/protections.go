package forecast

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// A protection is a setting whose loss a reviewer must not miss.
type protection struct {
	name, path string
	// on is given the observed value, which is nil where GKE shows none.
	on func(value any) bool
}

func isTrue(value any) bool { return value == true }

func isSet(value any) bool { return value != nil }

func isOneOf(values ...string) func(any) bool {
	return func(value any) bool {
		text, _ := value.(string)
		return slices.Contains(values, strings.ToUpper(text))
	}
}

// limitsAccess is false for a list of authorized networks that takes in every address, or a half of them:
// two halves are a common way to write all.
func limitsAccess(value any) bool {
	return value != nil && !slices.ContainsFunc(fields.AsDoc(value).Items("cidrBlocks"), func(block any) bool {
		_, bits, _ := strings.Cut(fields.AsDoc(block).Text("cidrBlock"), "/")
		return bits == "0" || bits == "1"
	})
}

// checksImages takes either way to turn on Binary Authorization.
func checksImages(value any) bool {
	block := fields.AsDoc(value)
	return block.Flag("enabled") || isOneOf("PROJECT_SINGLETON_POLICY_ENFORCE")(block["evaluationMode"])
}

// hasWindow takes any of the ways to limit when GKE maintains a cluster.
func hasWindow(policy any) bool {
	return slices.ContainsFunc([]string{"dailyMaintenanceWindow", "recurringWindow", "recurringMaintenanceWindow"}, func(name string) bool {
		return fields.AsDoc(policy)[name] != nil
	})
}

// hasExclusion takes a cluster's exclusions, and a pool's.
func hasExclusion(policy any) bool {
	block := fields.AsDoc(policy)
	return len(block.Items("maintenanceExclusion")) > 0 || block.Flag("exclusionUntilEndOfSupport.enabled")
}

// Each applies to the kinds that have its row.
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

func (r *run) protectionsOff() (off []string) {
	if first, last := r.first, r.last; len(r.Calls) > 0 && first.Exists() && last.Exists() {
		for _, p := range protections {
			if p.on(first.Observed.Get(p.path)) && !p.on(last.Observed.Get(p.path)) {
				off = appendNew(off, p.name)
			}
		}
	}
	if r.before == nil {
		return off
	}
	if r.before.object.IsProtected() && !r.object.IsProtected() {
		off = append(off, "deletion protection")
	}
	if len(r.before.object.Disruption.Budgets) > 0 && len(r.object.Disruption.Budgets) == 0 {
		off = append(off, "disruption budgets")
	}
	return off
}
