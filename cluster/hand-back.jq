# What provider-gcp-container would do to the objects of a list, for hand-back.sh.
#
# provider-gke leaves alone what a spec does not name. provider-gcp-container
# makes GKE match the spec whole. Each check below compares the spec with
# status.atProvider, and yields findings: {why, patch}, where patch is the part
# of a spec that makes the two agree.

include "zz_fields";

def at($path): try getpath($path | split(".")) catch null;
def wanted($path): .spec.forProvider | at($path);
def initial($path): .spec.initProvider | at($path);
def live($path): .status.atProvider | at($path);
def named($path): wanted($path) != null or initial($path) != null;
def edit($path; $value): {forProvider: ({} | setpath($path | split("."); $value))};
def zero: IN(null, false, 0, "", [], {}) or (type == "string" and endswith("_UNSPECIFIED"));
def allows($action): any((.spec.managementPolicies // ["*"])[]; IN("*", $action));
def is_pool: .kind == "NodePool";
def under($block): "\($block).\(.)";
def upjet_lacks($path): any(not_in_upjet[.kind][]; . as $root | "\($path)." | startswith("\($root)."));

# Without a nodeConfig a Cluster's is left alone, and a NodePool's is late-initialized.
def needs_node_config: is_pool and wanted("nodeConfig") == null and allows("LateInitialize") and live("nodeConfig") != null;
def compares_node_config: wanted("nodeConfig") != null or needs_node_config;
def compared($path): compares_node_config or ($path | startswith("nodeConfig.") | not);

# An edit that provider-gke holds, or has given up on.
def pending:
  .status.drift.fields[]?.path as $path
  | if ($path | test("^[\\w.]+$") and (startswith("nodeConfig.metadata") | not)) and live($path) != null then
      select(wanted($path) != live($path))
      | {why: "\($path) differs from GKE, and would be sent whatever a budget says", patch: edit($path; live($path))}
    else
      {why: "\($path) differs from GKE, and would be sent whatever a budget says. Revert it to the value in status.drift"}
    end;

# Every other check trusts status.atProvider. A paused object stays paused, so nothing acts on it.
def stale:
  select(live("id") != null and .metadata.annotations["crossplane.io/paused"] != "true")
  | .status.conditions[]? | select(.type == "Synced" and .status != "True")
  | {why: "it is not synced, so its status may not show what GKE has. Repair it, or pause it"};

# GKE may show the new values while some nodes still have the old ones.
def stopped_roll:
  select(.status.roll != null)
  | {why: "its roll has stopped part-way, and would be forgotten or sent again. Finish or undo it"};

# provider-gcp-container lacks these blocks' enabled, and takes a block that is there for one that is on.
def switched_blocks:
  "authenticatorGroupsConfig", "masterAuthorizedNetworksConfig", "workloadIdentityConfig", "nodeConfig.sandboxConfig",
  "maintenancePolicy.dailyMaintenanceWindow", "maintenancePolicy.recurringWindow";

def switched_off:
  ( switched_blocks as $path
  | select(wanted("\($path).enabled") == false)
  | {why: "\($path) would be turned on, as its enabled: false would be dropped", patch: edit($path; null)}
  ),
  ( "maintenancePolicy.maintenanceExclusion" as $path
  | wanted($path) // []
  | select(any(.enabled == false))
  | {
      why: "\($path) would gain \(map(select(.enabled == false).exclusionName) | tojson), as their enabled: false would be dropped",
      patch: edit($path; map(select(.enabled != false)))
    }
  );

def size:
  select(is_pool and wanted("nodeCount") != null and wanted("ignoreNodeCountChanges") != true)
  | select((wanted("autoscaling") // live("autoscaling")) != null)
  | {
      why: "nodeCount would undo the autoscaler, and hold the pool at \(wanted("nodeCount")) in each zone",
      patch: (edit("nodeCount"; null) + {initProvider: {nodeCount: wanted("nodeCount")}})
    };

# A newer version, a prefix and an alias all count as a difference there.
def version:
  (if is_pool then "version" else "nodeVersion" end) as $path
  | (live($path) // .status.atProvider.nodePool[0].version) as $live
  | select((wanted($path) | zero | not) and $live != null and wanted($path) != $live)
  | {
      why: "\($path) would rebuild the nodes, which run \($live), at \(wanted($path))",
      patch: edit($path; if live("management.autoUpgrade") == false then $live else null end)
    };

def stock_image:
  (wanted("nodeConfig.nodeImageConfig") // [])[0].image as $image
  | select($image != null and live("nodeConfig") != null and $image != (live("nodeConfig.nodeImageConfig") // [])[0].image)
  | {why: "nodeConfig.nodeImageConfig would put the nodes back on the image \($image)", patch: edit("nodeConfig.nodeImageConfig"; null)};

# GKE shows an empty windowsNodeConfig on every pool. In a spec, it is sent as an update.
def windows:
  if needs_node_config then
    {
      why: "without a nodeConfig, GKE's empty windowsNodeConfig would be copied into the spec and sent as an update",
      patch: edit("nodeConfig.machineType"; live("nodeConfig.machineType"))
    }
  elif wanted("nodeConfig.windowsNodeConfig") == {} and live("nodeConfig.windowsNodeConfig.osversion") == null then
    {why: "the empty nodeConfig.windowsNodeConfig would be sent as an update", patch: edit("nodeConfig.windowsNodeConfig"; null)}
  else empty end;

def default_pool:
  select(wanted("removeDefaultNodePool") == true and any(.status.atProvider.nodePool[]?; .name == "default-pool"))
  | {why: "removeDefaultNodePool would delete the pool default-pool", patch: edit("removeDefaultNodePool"; null)};

# Each map, with the keys that are not the user's to list.
def maps: {
  "nodeConfig.labels": "^sandbox\\.gke\\.io/",
  "nodeConfig.resourceLabels": "^(goog-gke|provider-gke-)",
  "nodeConfig.resourceManagerTags": "^$",
  "nodeConfig.linuxNodeConfig.sysctls": "^$",
  "resourceLabels": "^goog-",
  "nodePoolAutoConfig.resourceManagerTags": "^$"
};

def unlisted_keys($path):
  ((wanted($path) // {}) + (initial($path) // {})) as $listed
  | live($path) // {} | with_entries(select(.key | in($listed) | not));

def added_keys:
  (maps | to_entries[]) as {key: $path, value: $theirs}
  | select(compared($path))
  | unlisted_keys($path) | with_entries(select(.key | test($theirs) | not))
  | select(length > 0)
  | {why: "\($path) would lose \(keys | tojson)", patch: edit($path; .)};

def lists:
  "nodeConfig.tags", "nodeConfig.taint", "nodePoolAutoConfig.networkTags.tags", "maintenancePolicy.maintenanceExclusion",
  "enableK8SBetaApis.enabledApis", "ipAllocationPolicy.additionalPodRangesConfig.podRangeNames";

def item_name: if type == "object" then .exclusionName // "\(.key):\(.effect | ascii_upcase)" else . end;

def gke_taint: IN(
  "nvidia.com/gpu:NO_SCHEDULE", "kubernetes.io/arch:NO_SCHEDULE", "google.com/tpu:NO_SCHEDULE",
  "cloud.google.com/gke-queued:NO_SCHEDULE", "sandbox.gke.io/runtime:NO_SCHEDULE", "node.kubernetes.io/os:NO_SCHEDULE");

def added_items:
  lists as $path
  | select(compared($path))
  | (wanted($path) // initial($path) // [] | map(select(at("enabled") != false))) as $listed
  | [live($path)[]? | select(item_name | gke_taint or IN($listed[] | item_name) | not)]
  | select(length > 0)
  # GKE fills in an exclusion's end, which a spec may not have beside endTimeBehavior.
  | map(if at("exclusionOptions.endTimeBehavior") | zero then . else del(.endTime) end)
  | {why: "\($path) would lose \(map(item_name) | tojson)", patch: edit($path; $listed + .)};

# Settings that are reset if the spec lacks them. For some that takes a new
# pool, and the object would then never sync again.
def always_reset:
  ( "advancedMachineFeatures", "bootDiskKmsKey", "enableConfidentialStorage", "ephemeralStorageLocalSsdConfig", "fastSocket",
    "flexStart", "gvnic", "localNvmeSsdBlockConfig", "localSsdEncryptionMode", "maxRunDuration", "nodeGroup", "preemptible",
    "reservationAffinity", "sandboxConfig", "secondaryBootDisks", "soleTenantConfig", "spot", "storagePools"
  | under("nodeConfig")),
  "autoscaling",
  "allowNetAdmin", "binaryAuthorization", "disableL4LbFirewallReconciliation", "dnsConfig", "enableAutopilot",
  "enableCiliumClusterwideNetworkPolicy", "enableLegacyAbac", "enableMultiNetworking", "enableShieldedNodes", "fleet.project",
  "fleet.membershipType", "inTransitEncryptionConfig", "maintenancePolicy", "networkPerformanceConfig", "networkPolicy",
  "resourceUsageExportConfig", "secretManagerConfig", "secretSyncConfig", "userManagedKeysConfig";

# Settings that are reset only if the spec has their block.
def reset_in_block:
  ( "allowedUnsafeSysctls", "containerLogMaxFiles", "containerLogMaxSize", "cpuCfsQuotaPeriod", "cpuManagerPolicy",
    "evictionMaxPodGracePeriodSeconds", "imageGcHighThresholdPercent", "imageGcLowThresholdPercent", "imageMaximumGcAge",
    "imageMinimumGcAge", "podPidsLimit", "singleProcessOomKill"
  | under("nodeConfig.kubeletConfig")),
  ("enableIntegrityMonitoring", "enableSecureBoot" | under("nodeConfig.shieldedInstanceConfig")),
  ("autoRepair", "autoUpgrade" | under("management")),
  "nodeConfig.linuxNodeConfig.transparentHugepageDefrag", "upgradeSettings.strategy",
  ("autoscalingProfile", "defaultComputeClassEnabled" | under("clusterAutoscaling")),
  ("allowExternalTraffic", "enableK8SCertsViaDns", "enableK8STokensViaDns" | under("controlPlaneEndpointsConfig.dnsEndpointConfig")),
  ("enablePrivateEndpoint", "enablePrivateNodes" | under("privateClusterConfig")),
  "ipAllocationPolicy.stackType";

# What a setting is reset to, where that is not a zero value.
def reset_to: {
  "nodeConfig.shieldedInstanceConfig.enableIntegrityMonitoring": true,
  "management.autoRepair": true,
  "management.autoUpgrade": true,
  "upgradeSettings.strategy": "SURGE",
  "binaryAuthorization.evaluationMode": "DISABLED",
  "clusterAutoscaling.autoscalingProfile": "BALANCED",
  "enableShieldedNodes": true,
  "inTransitEncryptionConfig": "IN_TRANSIT_ENCRYPTION_DISABLED",
  "resourceUsageExportConfig.enableResourceConsumptionMetering": true,
  "ipAllocationPolicy.stackType": "IPV4"
};

# Parts of those settings that GKE fills in, or that added_items covers.
def not_a_setting: test("\\.(locationPolicy|dailyMaintenanceWindow\\.duration|last\\w*DisruptionTime|\\w+KeyVersions|maintenanceExclusion)$");

def leaves($path): if live($path) | type == "object" then (live($path) | keys[]) as $key | leaves($key | under($path)) else $path end;

def unnamed_settings:
  (always_reset, (reset_in_block as $path | select(wanted($path | sub("\\.\\w+$"; "")) != null) | $path)) as $setting
  | select(compared($setting))
  | leaves($setting) as $path
  | select((named($path) or ($path | not_a_setting) or upjet_lacks($path)) | not)
  | live($path)
  | select(. != null and . != reset_to[$path] and (reset_to[$path] == true or (zero | not)))
  | {why: "\($path) is \(tojson) in GKE, and would be reset", patch: edit($path; .)};

def findings: stale, stopped_roll, pending, switched_off, size, version, stock_image, windows, default_pool, added_keys, added_items, unnamed_settings;

def writers: .items[] | select(allows("Update") and .metadata.deletionTimestamp == null);
def resource: "\(.kind | ascii_downcase)s";
def group: .apiVersion | split("/")[0];
def title: "\(resource).\(group) \([.metadata.namespace, .metadata.name | values] | join("/"))";
def patch_command($spec):
  [ "kubectl patch", "\(resource).\(.apiVersion | split("/")[1]).\(group)",
    (.metadata.namespace | values | "--namespace", .), .metadata.name, "--type merge --patch", ({spec: $spec} | tojson | @sh)
  ] | join(" ");

# The entry points.

# A paragraph for each object that would be harmed. One that is being changed is refused for that alone.
def harm:
  writers | select(.status.operation == null and .status.replacement == null)
  | [findings] as $found | select($found != [])
  | (reduce ($found[].patch | values) as $patch ({}; . * $patch)) as $spec
  | "\(title) is not safe to hand back:", "  - \($found[].why).", (select($spec != {}) | "  " + patch_command($spec)), "";

def values_at($path): reduce ($path | split("[]."))[] as $part ([.]; [.[] | at($part) | if type == "array" then .[] else values end]);

# No edit is offered: while provider-gke runs, removing such a field may clear it in GKE and roll the nodes.
def unknown_fields:
  .items[]
  | [not_in_upjet[.kind][] as $path | select(any(.spec.forProvider, .spec.initProvider; values_at($path) != [])) | $path] as $used
  | select($used != [])
  | "\(title) uses \($used | join(", ")), which provider-gcp-container lacks. Once it is paused, remove that from its manifest.";

def unread: writers | select(live("id") == null) | "\(title) has not been read from GKE, so only its spec was checked.";

# NAMESPACE|NAME|PATCH for each object whose nodes would be rolled to remove provider-gke's own labels.
def own_labels:
  writers | select(wanted("nodeConfig") != null)
  | (unlisted_keys("nodeConfig.resourceLabels") | with_entries(select(.key | startswith("provider-gke-")))) as $labels
  | select($labels != {})
  | "\(.metadata.namespace // "")|\(.metadata.name)|\({spec: edit("nodeConfig.resourceLabels"; $labels)} | tojson)";
