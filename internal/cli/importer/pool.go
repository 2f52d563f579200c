package importer

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// madeRange matches the pod ranges that GKE makes and deletes with a pool.
var madeRange = regexp.MustCompile(`^gke-.+-pods-[0-9a-f]{8}$`)

// poolDraft describes a pool without its size.
func poolDraft(name gke.PoolName, live, cluster fields.Doc) *draft {
	d := newDraft(fields.NodePool(), name, live, poolDefaults(live, cluster))
	spec := d.spec.For
	spec["cluster"] = name.Cluster
	// GKE shows the boot disk's size and type twice.
	drop(spec, "nodeConfig.bootDisk.sizeGb", "nodeConfig.bootDisk.diskType")
	if !pinsVersion(live) {
		drop(spec, "version")
	}
	podRange := spec.Text("networkConfig.podRange")
	if madeRange.MatchString(podRange) && !slices.Contains(fields.AsStrings(cluster.Get("ipAllocationPolicy.additionalPodRangesConfig.podRangeNames")), podRange) {
		spec.Set("networkConfig.createPodRange", true)
		drop(spec, "networkConfig.podRange")
	} else {
		drop(spec, "networkConfig.podIpv4CidrBlock")
	}
	overrideClusterDefaults(spec, live, cluster)
	if hasWorkloadIdentity(cluster) && live.Get("config.workloadMetadataConfig.mode") == nil {
		// The pool is older than the cluster's Workload Identity. In forProvider, this would roll it.
		d.spec.Init.Set("nodeConfig.workloadMetadataConfig.mode", "GCE_METADATA")
	}
	if lost := settingsWithoutField(d.table, live, notPoolSettings); len(lost) > 0 {
		d.notef("a NodePool has no field for %s, which a pool built from this manifest would lack", strings.Join(lost, ", "))
	}
	return d
}

func pinsVersion(pool fields.Doc) bool { return !pool.Flag("management.autoUpgrade") }

// overrideClusterDefaults spells out where a pool keeps GKE's default though its cluster has another.
func overrideClusterDefaults(spec, pool, cluster fields.Doc) {
	const port = "insecureKubeletReadonlyPortEnabled"
	inherited := cluster.Object("nodePoolDefaults.nodeConfigDefaults")
	config := pool.Object("config")
	if inherited.Flag("gcfsConfig.enabled") && config["gcfsConfig"] != nil {
		spec.Set("nodeConfig.gcfsConfig.enabled", config.Flag("gcfsConfig.enabled"))
	}
	if inherited.Flag("nodeKubeletConfig."+port) && config.Get("kubeletConfig."+port) == false {
		spec.Set("nodeConfig.kubeletConfig."+port, "FALSE")
	}
	if variant := "loggingConfig.variantConfig.variant"; inherited.Text(variant) == "MAX_THROUGHPUT" && config.Text(variant) == "DEFAULT" {
		spec.Set("nodeConfig.loggingVariant", "DEFAULT")
	}
}

// setSize gives a pool without autoscaling its size. nodeCount is enforced, so it
// is written only where it is sure to change nothing.
func (d *draft) setSize(pool *gke.Pool, live fields.Doc, sizes map[gke.GroupName]gke.GroupSize, sizeErr error) {
	zones, total := map[string]int64{}, int64(0)
	for _, group := range pool.Groups {
		zones[group.Zone] += sizes[group].Target
		total += sizes[group].Target
	}
	count, why := live.Number("initialNodeCount"), ""
	switch {
	case sizeErr != nil:
		why = "its size cannot be read (" + sizeErr.Error() + ")"
	case len(zones) == 0 || len(sizes) < len(pool.Groups):
		why = "its instance groups were not found"
	case pool.IsBusy() || len(pool.BlueGroups) > 0:
		why = "GKE is adding or removing nodes"
	default:
		count = math.Ceil(float64(total) / float64(len(zones)))
		if slices.ContainsFunc(pool.Groups, func(g gke.GroupName) bool { return zones[g.Zone] != int64(count) }) {
			why = "its zones differ in size"
		}
	}
	if why == "" {
		d.spec.For["nodeCount"] = count
		return
	}
	d.spec.For["initialNodeCount"] = count
	d.notef("it has initialNodeCount in place of nodeCount, as %s", why)
}
