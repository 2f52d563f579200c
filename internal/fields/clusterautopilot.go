package fields

import (
	"maps"
	"reflect"
	"slices"
)

const (
	autopilotEnabled     = "autopilot.enabled"
	provisioningDefaults = "autoprovisioningNodePoolDefaults"
)

// autopilotDecides marks a row, and those below it, as out of the user's hands
// in an Autopilot cluster.
func autopilotDecides(f *Field) *Field {
	f.Excuse = func(_ any, s Sides) string {
		if !s.Live.Flag(autopilotEnabled) {
			return ""
		}
		return "has no effect, as Autopilot decides it"
	}
	for _, child := range f.Fields {
		autopilotDecides(child)
	}
	return f
}

// settleAutopilot fits a create request to Autopilot, and takes out what Autopilot decides.
func settleAutopilot(cluster Doc) {
	if !cluster.Flag(autopilotEnabled) {
		return
	}
	// Autopilot ignores nodeConfig, and would run the nodes as the project's default account,
	// which often has far more rights than the one that was asked for.
	for _, name := range []string{"serviceAccount", "oauthScopes"} {
		if value := cluster.Get("nodeConfig." + name); value != nil {
			setUnlessSet(cluster, "autoscaling."+provisioningDefaults+"."+name, CloneValue(value))
		}
	}
	deleteKeys(cluster.Object("autoscaling"), "autoscalingProfile", "resourceLimits")
	deleteKeys(cluster.Object("autoscaling."+provisioningDefaults), "diskSizeGb", "diskType", "imageType")
	if cluster.Text("networkConfig.dnsConfig.clusterDns") == "PLATFORM_DEFAULT" {
		cluster.Delete("networkConfig.dnsConfig.clusterDns")
	}
}

// withoutAutopilotScaling leaves Autopilot's own values out of an update of
// autoscaling. GKE shows them, and refuses to be sent them.
func withoutAutopilotScaling(body, live, desired Doc) {
	if !live.Flag(autopilotEnabled) {
		return
	}
	scaling := body.Object("update.desiredClusterAutoscaling")
	deleteKeys(scaling, "autoscalingProfile", "resourceLimits")
	was, is := live.Object("autoscaling."+provisioningDefaults), desired.Object("autoscaling."+provisioningDefaults)
	if reflect.DeepEqual(was, is) {
		scaling.Delete(provisioningDefaults)
	}
	users := []string{"serviceAccount", "oauthScopes", "bootDiskKmsKey"}
	maps.DeleteFunc(scaling.Object(provisioningDefaults), func(key string, _ any) bool {
		return !slices.Contains(users, key) && reflect.DeepEqual(was[key], is[key])
	})
}
