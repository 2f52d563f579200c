package forecast_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

func TestAnEditThatTurnsOffAProtectionNamesIt(t *testing.T) {
	pool, cluster := fields.NodePool(), fields.Cluster()
	for _, tc := range []struct {
		table *fields.Table
		// spec has a ? where it has first one value and then the other.
		spec, from, to, want string
	}{
		{cluster, `masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: ?}]}`, "10.0.0.0/8", "0.0.0.0/0", "authorized networks"},
		{cluster, `masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: ?}]}`, "10.0.0.0/8", "10.0.0.0/16", ""},
		{cluster, `masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: ?}]}`, "10.0.0.0/8", "0.0.0.0/1}, {cidrBlock: 128.0.0.0/1", "authorized networks"},
		{cluster, `?`, "workloadIdentityConfig: {workloadPool: " + rows.Project + ".svc.id.goog}", "workloadIdentityConfig: {enabled: false}", "Workload Identity"},
		{cluster, `masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}, privateClusterConfig: {enablePrivateNodes: true, enablePrivateEndpoint: ?}`, "true", "false", "the private endpoint"},
		{cluster, `privateClusterConfig: {enablePrivateNodes: ?}`, "true", "false", "private nodes"},
		{cluster, `enableShieldedNodes: ?`, "true", "false", "Shielded Nodes"},
		{cluster, `addonsConfig: {networkPolicyConfig: {disabled: false}}, networkPolicy: {enabled: ?}`, "true", "false", "network policy"},
		{cluster, `binaryAuthorization: {enabled: ?}`, "true", "false", "Binary Authorization"},
		{cluster, `binaryAuthorization: {evaluationMode: ?}`, "PROJECT_SINGLETON_POLICY_ENFORCE", "DISABLED", "Binary Authorization"},
		{cluster, `binaryAuthorization: {?}`, "enabled: true", "evaluationMode: PROJECT_SINGLETON_POLICY_ENFORCE", ""},
		{cluster, `databaseEncryption: {?}`, "state: ENCRYPTED, keyName: projects/p/locations/l/keyRings/r/cryptoKeys/k", "state: DECRYPTED", "encryption of secrets"},
		{cluster, `enableLegacyAbac: ?`, "false", "true", "authorization by RBAC alone"},
		{cluster, `enableLegacyAbac: ?`, "true", "false", ""},
		{cluster, `datapathProvider: ADVANCED_DATAPATH, enableFqdnNetworkPolicy: ?`, "true", "false", "network policy by domain name"},
		{cluster, `datapathProvider: ADVANCED_DATAPATH, enableCiliumClusterwideNetworkPolicy: ?`, "true", "false", "cluster-wide network policy"},
		{cluster, `maintenancePolicy: {dailyMaintenanceWindow: {startTime: "03:00", enabled: ?}}`, "true", "false", "the maintenance window"},
		{pool, `maintenancePolicy: {exclusionUntilEndOfSupport: {enabled: ?}}`, "true", "false", "maintenance exclusions"},
		{pool, `nodeConfig: {linuxNodeConfig: {nodeKernelModuleLoading: {policy: ?}}}`, "ENFORCE_SIGNED_MODULES", "DO_NOT_ENFORCE_SIGNED_MODULES", "signed kernel modules"},
		{pool, `networkConfig: {enablePrivateNodes: ?}`, "true", "false", "private nodes"},
		{pool, `nodeConfig: {shieldedInstanceConfig: {enableSecureBoot: ?}}`, "true", "false", "secure boot"},
		{pool, `nodeConfig: {shieldedInstanceConfig: {enableIntegrityMonitoring: ?}}`, "true", "false", "integrity monitoring"},
		{pool, `nodeConfig: {machineType: n2d-standard-2, confidentialNodes: {enabled: ?}}`, "true", "false", "confidential nodes"},
		{pool, `nodeConfig: {sandboxConfig: {type: ?}}`, "GVISOR", "MICROVM", ""},
		{pool, `nodeConfig: {sandboxConfig: {type: GVISOR, enabled: ?}}`, "true", "false", "the sandbox"},
	} {
		t.Run(tc.table.Kind+"/"+tc.spec+"/"+tc.to, func(t *testing.T) {
			t.Parallel()
			w := newTwin(t, tc.table)
			if tc.table == pool {
				w.Disruption.ReplacePolicy = shared.ReplaceCreateBeforeDelete
			}
			spec := func(value string) fields.Doc {
				return rows.Parse(t, `{initialNodeCount: 1, `+strings.Replace(tc.spec, "?", value, 1)+`}`)
			}
			w.edit(t, "creation", spec(tc.from))
			o := w.edit(t, "the edit", spec(tc.to))
			if got := strings.Join(o.ProtectionsOff, ", "); got != tc.want || len(o.Calls) == 0 {
				t.Errorf("%d calls turn off %q, want %q", len(o.Calls), got, tc.want)
			}
		})
	}
}

func TestDroppingTheLastBudgetTurnsOffAProtection(t *testing.T) {
	w, spec := newTwin(t, fields.NodePool()), rows.Parse(t, `{nodeCount: 1}`)
	w.Disruption.Budgets = []shared.Budget{{Nodes: "1"}}
	w.edit(t, "creation", spec)
	w.Disruption.Budgets = nil
	o := w.edit(t, "the edit", spec)
	if got := strings.Join(o.ProtectionsOff, ", "); got != "disruption budgets" {
		t.Errorf("it turns off %q", got)
	}
}
