package importer_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/rows"
)

// TestEverySampleIsBuiltAgain creates both values of every sample, imports the result,
// and builds it in an empty simulator. GKE's JSON of the two must agree.
func TestEverySampleIsBuiltAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("left to make test, as it goes through every sample")
	}
	for _, table := range fields.Tables() {
		samples := slices.DeleteFunc(rows.Samples(t, table), func(s rows.Sample) bool { return s.Call == rows.Refused })
		for _, bundle := range rows.Pack(samples, rows.Alike) {
			for i, spec := range []fields.Doc{bundle.First, bundle.Second} {
				t.Run(fmt.Sprintf("%s/%s/%d", table.Kind, bundle.Samples[0].Row.Path, i+1), func(t *testing.T) {
					t.Parallel()
					w := newWorld(t)
					made := w.Resource(t, table, "sample")
					made.Converge(t, spec)
					cluster := made.Ref.WithPool("")
					out := w.imported(cluster.Path())
					if strings.Contains(out.err, "has no field for") {
						t.Errorf("a sample is said to have no field: %s", out.err)
					}
					again := w.proved(out)
					pools := w.Sim.Pools(cluster)
					if got := again.Sim.Pools(cluster); len(got) != len(pools) {
						t.Fatalf("got the pools %v, want %v", got, pools)
					}
					for _, ref := range append(pools, cluster) {
						was, got := w.get(ref), again.get(ref)
						free := slices.Concat(chosenByGKE, hiddenIn(out.err))
						if was.Flag("autoscaling.enabled") {
							free = append(free, "initialNodeCount")
						} else if a, b := again.Sim.Nodes(ref), w.Sim.Nodes(ref); a != b && ref.Pool != "" {
							t.Errorf("%s has %d nodes, want %d", ref.Path(), a, b)
						}
						if ref.Pool == "" {
							// The pools are compared by themselves.
							free = append(free, "nodePools", "nodeConfig", "initialNodeCount", "currentNodeCount")
						} else if was.Flag("management.autoUpgrade") {
							free = append(free, "version", "config.nodeImageConfig.image")
						}
						wantSame(t, ref, was, got, free, out)
					}
				})
			}
		}
	}
}

// chosenByGKE differ between any two creations, or follow automatic upgrades.
var chosenByGKE = strings.Fields(`id etag createTime labelFingerprint instanceGroupUrls kubeletCertInfo maintenancePolicy.resourceVersion
	maintenancePolicy.exclusionUntilEndOfSupport.startTime endpoint privateClusterConfig.publicEndpoint controlPlaneEndpointsConfig.ipEndpointsConfig.publicEndpoint
	controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint initialClusterVersion currentMasterVersion currentNodeVersion`)

// hiddenIn returns, as a manifest and as GKE name them, the hidden fields that an import has owned up to.
func hiddenIn(messages string) (paths []string) {
	for row := range fields.NodePool().Rows() {
		if manifest.Hidden(row) && strings.Contains(messages, strings.TrimPrefix(row.Path, "nodeConfig")+" is left out") {
			path := strings.TrimPrefix(row.Path, "nodeConfig")
			paths = append(paths, row.Path, "config"+path, "nodePoolDefaults.nodeConfigDefaults"+path)
		}
	}
	return paths
}

// proved has the plugin's other commands judge an import with full policies, and builds it in a new world.
func (w *world) proved(out output) *world {
	t := w.t
	t.Helper()
	w.run(out.out, "validate", "-f", "-").want(t, 0)
	managed := strings.ReplaceAll(out.out, "  - Observe\n", "  - '*'\n")
	if managed == out.out {
		t.Fatalf("nothing observes:\n%s", out.out)
	}
	w.run(managed, "plan", "-f", "-", "--detailed-exitcode").want(t, 0)

	again := newWorld(t)
	for i, object := range out.objects(t) {
		table := fields.NodePool()
		if object["kind"] == "Cluster" {
			table = fields.Cluster()
		}
		r := again.Resource(t, table, fmt.Sprint("unused-", i))
		r.Ref, r.Init = refOf(object), object.Object("spec.initProvider")
		r.Converge(t, object.Object("spec.forProvider"))
	}
	return again
}

func wantSame(t *testing.T, ref gkesim.Ref, was, got fields.Doc, free []string, out output) {
	t.Helper()
	a, b := meaningful(was, free), meaningful(got, free)
	differing := rows.Differing(a, b)
	for _, path := range differing {
		t.Errorf("%s: %s was %v, and is built as %v", ref.Path(), path, a[path], b[path])
	}
	if len(differing) > 0 {
		t.Log(out.err, out.out)
	}
}

// sameAsUnset are values that GKE echoes if they are given, and that mean what no value does.
var sameAsUnset = map[string]any{
	"variantConfig.variant": "DEFAULT", "loggingVariant": "DEFAULT", "insecureKubeletReadonlyPortEnabled": "FALSE",
	"cpuCfsQuota": true, "cpuManagerPolicy": "none", "memoryManager.policy": "None", "topologyManager.scope": "container",
	"inTransitEncryptionConfig": "IN_TRANSIT_ENCRYPTION_DISABLED", "gatewayApiConfig.channel": "CHANNEL_DISABLED",
	"].status": "ACTIVE", "cloudRunConfig.disabled": true, "hpaProfile": "HPA_PROFILE_UNSPECIFIED",
	"managedOpentelemetryConfig.scope": "NONE", "loadBalancerType": "LOAD_BALANCER_TYPE_EXTERNAL", "clusterDnsDomain": "cluster.local",

	"autoprovisioningNodePoolDefaults.upgradeSettings.strategy":                         "SURGE",
	"autoprovisioningNodePoolDefaults.upgradeSettings.maxSurge":                         1.0,
	"autoprovisioningNodePoolDefaults.shieldedInstanceConfig.enableIntegrityMonitoring": true,
}

func meaningful(resource fields.Doc, free []string) map[string]any {
	leaves := rows.Leaves(resource)
	maps.DeleteFunc(leaves, func(path string, value any) bool {
		for suffix, standard := range sameAsUnset {
			if value == standard && strings.HasSuffix(path, suffix) {
				return true
			}
		}
		return rows.IsZero(value) || slices.ContainsFunc(free, func(f string) bool { return isUnder(path, f) })
	})
	for path, value := range leaves {
		if list := fields.AsStrings(value); len(list) > 0 {
			leaves[path] = slices.Sorted(slices.Values(list))
		}
		if text, ok := value.(string); ok && madeRange.MatchString(text) {
			leaves[path] = "a range that GKE named"
		}
	}
	return leaves
}

// isUnder is rows.Under, which is too slow for every pair of paths. Most already differ in their first name.
func isUnder(leaf, path string) bool {
	first := path
	if end := strings.IndexAny(path, ".["); end >= 0 {
		first = path[:end]
	}
	return strings.HasPrefix(leaf, first) && rows.Under(leaf, path)
}

var madeRange = regexp.MustCompile(`^gke-.+-(pods|services)-[0-9a-f]{8}$`)
