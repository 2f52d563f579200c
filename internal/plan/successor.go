package plan

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// immutableHash identifies what a spec asks of the fields that cannot change.
func immutableHash(wanted fields.Doc) string {
	values := map[string]any{}
	for row := range fields.NodePool().Rows() {
		v := wanted.Get(row.Path)
		if v == nil || row.Effect != fields.Replace || row.Type == fields.Block {
			continue
		}
		if row.Type == fields.Strings && row.Compare != nil {
			v = sortedSet(fields.AsStrings(v), nil)
		}
		values[row.Path] = v
	}
	return digest(encode(values))
}

// gkeSetsAtCreation are the parts of a live pool that a new one must not bring.
var gkeSetsAtCreation = []string{
	"status", "statusMessage", "conditions", "etag", "selfLink", "instanceGroupUrls", "podIpv4CidrSize",
	"updateInfo", "kubeletCertInfo", "config.effectiveCgroupMode", "networkConfig.networkTierConfig",
	"networkConfig.podIpv4RangeUtilization", "networkConfig.podIpv4CidrBlock",
	"maintenancePolicy.exclusionUntilEndOfSupport.startTime", "maintenancePolicy.exclusionUntilEndOfSupport.endTime",
	"management.upgradeOptions", "config.resourceLabels." + shared.LabelOwner,
}

// successor builds the next pool: the live one overlaid with the spec, with at
// least as many nodes.
func (r *replacer) successor(generation int) (gke.Request, error) {
	t, s, name := fields.NodePool(), r.sides, r.in.Name
	pool := overlay(t, s, r.Changes)
	for _, path := range gkeSetsAtCreation {
		pool.Delete(path)
	}
	for row := range t.Rows() {
		if row.Ignore == nil || row.APIPath == "" || strings.Contains(row.Path, "[]") {
			continue
		}
		if v := observeValue(row, pool); v != nil && row.Ignore(v, s) {
			pool.Delete(row.APIPath)
		}
	}
	dropStaleTwin(pool, s.Spec, "diskSizeGb", "bootDisk.sizeGb")
	dropStaleTwin(pool, s.Spec, "diskType", "bootDisk.diskType")
	for chosen, other := range map[string]string{"spot": "preemptible", "preemptible": "spot"} {
		// They exclude each other, and one that left the spec would otherwise stay.
		if s.Spec.Flag("nodeConfig."+chosen) && s.Spec.Get("nodeConfig."+other) == nil {
			pool.Delete("config." + other)
		}
	}
	if err := ownPodRange(pool, r.in.Spec.AtCreation().Object("networkConfig")); err != nil {
		return gke.Request{}, err
	}
	labels := pool.Ensure("config.resourceLabels")
	labels[shared.LabelLineage] = name.Pool
	labels[shared.LabelGeneration] = strconv.Itoa(generation)
	labels[shared.LabelSpecHash] = immutableHash(s.Spec)

	perZone := math.Ceil(float64(r.nodes.size.total()) / float64(max(len(pool.Items("locations")), 1)))
	return createPool(name.ClusterName.Pool(successorName(name.Pool, generation)), pool, perZone), nil
}

// dropStaleTwin keeps one of the two places in which GKE shows a disk setting,
// since the spec may just have changed only one of them.
func dropStaleTwin(pool, wanted fields.Doc, plain, nested string) {
	if wanted.Get("nodeConfig."+nested) != nil {
		pool.Delete("config." + plain)
		return
	}
	pool.Delete("config." + nested)
}

// ownPodRange gives the successor a pod range of its own where the spec asks for one.
func ownPodRange(pool, network fields.Doc) error {
	if !network.Flag("createPodRange") {
		return nil
	}
	block := network.Text("podIpv4CidrBlock")
	if network.Text("podRange") != "" || (block != "" && !strings.HasPrefix(block, "/")) {
		return errors.New("networkConfig.createPodRange names a fixed range, which two pools cannot share")
	}
	pool.Delete("networkConfig.podRange")
	pool.Set("networkConfig.createPodRange", true)
	if block != "" {
		pool.Set("networkConfig.podIpv4CidrBlock", block)
	}
	return nil
}
