package gkesim_test

import (
	"net/http"
	"strings"
	"testing"

	container "google.golang.org/api/container/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A change is a call on a cluster or pool, and what comes of it.
type change struct {
	settings gkesim.Settings
	create   string // What it is created with.
	setter   string // A custom verb; the default is PUT.
	update   string
	want     string // Values by path, afterwards.
	refusal  string // Words of the 400 that the last call gets.
}

func (c change) run(t *testing.T, ref gkesim.Ref, collection, wrapper string) {
	t.Helper()
	w := newWorld(t, gkesim.Options{})
	w.Configure(ref, c.settings)
	spec := doc{"initialNodeCount": 1}
	if c.create != "" {
		spec = parse(t, c.create)
	}
	spec["name"] = "new"
	_, err := w.send(http.MethodPost, collection, asJSON(t, doc{wrapper: spec}))
	if c.update != "" {
		w.must(err)
		verb := http.MethodPut
		if c.setter != "" {
			verb = http.MethodPost
		}
		_, err = w.send(verb, at(ref)+c.setter, c.update)
	}
	if c.refusal == "" {
		w.must(err)
		w.shows(ref, c.want)
		return
	}
	w.refusedWith(err, c.refusal)
	if _, exists := w.Get(ref); exists && c.update == "" {
		t.Error("a refused create left something behind")
	}
}

func TestPoolChanges(t *testing.T) {
	const (
		gpu   = `{"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}`
		taint = `{"key": "a", "effect": "NO_EXECUTE"}`
		quota = `{"config": {"kubeletConfig": {"cpuCfsQuota": false}}}`
	)
	cases := map[string]change{
		"ZerosAreOmitted":     {create: `{"initialNodeCount": 0, "config": {"spot": false, "labels": {}}}`, want: `{"initialNodeCount": null, "config.spot": null, "config.labels": null}`},
		"SomeFalseIsEchoed":   {create: quota, want: `{"config.kubeletConfig.cpuCfsQuota": false}`},
		"Spellings":           {create: `{"version": "1.32", "maxPodsConstraint": {"maxPodsPerNode": 32}, "config": {"imageType": "ubuntu_containerd", "maxRunDuration": "3.5s"}}`, want: `{"version": "1.32.10-gke.50", "maxPodsConstraint.maxPodsPerNode": "32", "podIpv4CidrSize": 26, "config.imageType": "UBUNTU_CONTAINERD", "config.maxRunDuration": "3.500s"}`},
		"LatestNeverLeads":    {create: `{"version": "latest"}`, want: `{"version": "` + gkesim.DefaultVersion + `"}`},
		"HalfOfManagement":    {create: `{"management": {"autoRepair": true}}`, want: `{"management": {"autoRepair": true}}`},
		"OwnPodRange":         {create: `{"networkConfig": {"createPodRange": true, "podIpv4CidrBlock": "/16"}}`, want: `{"networkConfig.createPodRange": null, "networkConfig.podIpv4CidrBlock": "10.116.0.0/16"}`},
		"Spot":                {create: `{"config": {"spot": true}, "autoscaling": {"enabled": true, "maxNodeCount": 1}}`, want: `{"autoscaling.locationPolicy": "ANY", "config.taints": null, "config.resourceLabels.goog-gke-node-pool-provisioning-model": "spot"}`},
		"TPU":                 {create: `{"config": {"machineType": "ct5lp-hightpu-4t"}}`, want: `{"config.taints.0.key": "google.com/tpu"}`},
		"Sandbox":             {create: `{"config": {"sandboxConfig": {"type": "GVISOR"}}}`, update: `{"labels": {}}`, want: `{"config.taints.0.value": "gvisor", "config.labels": {"sandbox.gke.io/runtime": "gvisor"}}`},
		"Arm":                 {create: `{"config": {"machineType": "c4a-standard-4"}}`, want: `{"config.taints.0.value": "arm64", "config.diskType": "hyperdisk-balanced"}`},
		"ArmTaintOff":         {create: `{"config": {"machineType": "t2a-standard-4"}}`, update: `{"taintConfig": {"architectureTaintBehavior": "NONE"}}`, want: `{"config.taints": null}`},
		"GPUTaintSurvives":    {create: `{"config": {"machineType": "g2-standard-4"}}`, update: `{"taints": {"taints": [` + taint + `]}}`, want: `{"config.taints": [` + taint + `,` + gpu + `]}`},
		"Clearing":            {create: `{"config": {"labels": {"a": "b"}, "tags": ["t"], "taints": [` + taint + `]}}`, update: `{"labels": {}, "tags": {}}`, want: `{"config.labels": null, "config.tags": null, "config.taints": [` + taint + `]}`},
		"SeveralAtOnce":       {update: `{"machineType": "n2-standard-2", "diskSizeGb": "50"}`, want: `{"config.machineType": "n2-standard-2", "config.diskSizeGb": 50, "config.bootDisk": {"diskType": "pd-balanced", "sizeGb": "50"}}`},
		"BlocksAreReplaced":   {create: quota, update: `{"kubeletConfig": {"podPidsLimit": "2048"}}`, want: `{"config.kubeletConfig.cpuCfsQuota": null}`},
		"AutoscalingOff":      {create: `{"autoscaling": {"enabled": true, "maxNodeCount": 2}}`, setter: ":setAutoscaling", update: `{"autoscaling": {}}`, want: `{"autoscaling": {}}`},
		"ManagementOff":       {setter: ":setManagement", update: `{"management": {"autoRepair": false}}`, want: `{"management": {}}`},
		"ResizeToZero":        {setter: ":setSize", update: `{}`, want: `{"initialNodeCount": null}`},
		"IgnoreFields":        {settings: gkesim.Settings{IgnoreFields: []string{"machineType"}}, update: `{"machineType": "n2-standard-2", "diskSizeGb": "50"}`, want: `{"config.machineType": "e2-medium", "config.diskSizeGb": 50}`},
		"IgnoreResize":        {settings: gkesim.Settings{IgnoreFields: []string{"nodeCount"}}, setter: ":setSize", update: `{"nodeCount": 4}`, want: `{"initialNodeCount": 1}`},
		"MergeBlocks":         {settings: gkesim.Settings{MergeBlocks: true}, create: quota, update: `{"kubeletConfig": {"podPidsLimit": "2048"}}`, want: `{"config.kubeletConfig.cpuCfsQuota": false}`},
		"EmptyBlocks":         {settings: gkesim.Settings{EmptyBlocks: true}, want: `{"nodeDrainConfig": {}}`},
		"ReorderLists":        {settings: gkesim.Settings{ReorderLists: true}, create: `{"config": {"tags": ["b", "a"]}}`, want: `{"config.tags": ["a", "b"]}`},
		"SpotTaint":           {settings: gkesim.Settings{SpotTaint: true}, create: `{"config": {"spot": true}}`, want: `{"config.taints.0.key": "cloud.google.com/gke-spot"}`},
		"RequireOwnedLabels":  {settings: gkesim.Settings{RequireOwnedLabels: true}, update: `{"resourceLabels": {}}`, refusal: "cannot be removed"},
		"RejectOwnedLabels":   {settings: gkesim.Settings{RejectOwnedLabels: true}, update: `{"resourceLabels": {"labels": {"goog-gke-x": "y"}}}`, refusal: "managed by GKE"},
		"ChannelManagement":   {settings: gkesim.Settings{ChannelNeedsManagement: true}, create: `{"management": {}}`, refusal: "release_channel REGULAR"},
		"UnknownField":        {create: `{"config": {"color": 1}}`, refusal: `Unknown name "color" at 'node_pool.config'`},
		"WrongType":           {create: `{"initialNodeCount": 1.5}`, refusal: "Invalid value at 'node_pool.initial_node_count'"},
		"UnknownEnum":         {create: `{"config": {"taints": [{"key": "a", "effect": "NoSchedule"}]}}`, refusal: "taints[0].effect"},
		"DurationInHours":     {update: `{"maxRunDuration": "1h"}`, refusal: "Duration"},
		"BrokenJSON":          {update: `{"labels":`, refusal: "Invalid JSON payload"},
		"EmptyUpdate":         {update: `{"name": "new", "locations": []}`, refusal: "At least one of ["},
		"ShortScope":          {create: `{"config": {"oauthScopes": ["monitoring"]}}`, refusal: "OAuth scope"},
		"UnknownMachine":      {update: `{"machineType": "e2-enormous"}`, refusal: "machine type"},
		"VersionWithV":        {create: `{"version": "v1.32.4-gke.100"}`, refusal: `Version "v1.32.4-gke.100" is invalid.`},
		"VersionLeads":        {update: `{"nodeVersion": "1.34"}`, refusal: "greater minor version than master"},
		"VersionTrails":       {create: `{"version": "1.30"}`, refusal: "within 2 minor"},
		"NoMaximum":           {create: `{"autoscaling": {"enabled": true}}`, refusal: "cannot be both set to zero"},
		"MixedLimits":         {create: `{"autoscaling": {"enabled": true, "maxNodeCount": 1, "totalMaxNodeCount": 1}}`, refusal: "both per-zone and total"},
		"MinimumAboveMaximum": {create: `{"autoscaling": {"enabled": true, "maxNodeCount": 1, "minNodeCount": 2}}`, refusal: "minimum"},
		"GPUTaintRepeated":    {create: `{"config": {"machineType": "g2-standard-4"}}`, update: `{"taints": {"taints": [` + gpu + `]}}`, refusal: "more than one taint with key nvidia.com/gpu"},
		"SandboxLabel":        {create: `{"config": {"labels": {"sandbox.gke.io/runtime": "gvisor"}}}`, refusal: "managed by GKE"},
		"ForeignZone":         {update: `{"locations": ["europe-north1-a"]}`, refusal: "not a zone of region"},
		"DiskCopiesDisagree":  {update: `{"diskSizeGb": "50", "bootDisk": {"sizeGb": "60"}}`, refusal: "boot_disk must match"},
		"SurgeWithBlueGreen":  {update: `{"upgradeSettings": {"strategy": "BLUE_GREEN", "maxSurge": 1}}`, refusal: "BLUE_GREEN"},
		"ClientWithoutCert":   {update: `{"containerdConfig": {"registryHosts": [{"hosts": [{"client": [{}]}]}]}}`, refusal: "cert field"},
		"UpperCaseLabel":      {update: `{"resourceLabels": {"labels": {"Team": "a"}}}`, refusal: "resource label"},
		"TooManyNodes":        {setter: ":setSize", update: `{"nodeCount": 1001}`, refusal: "node count"},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { c.run(t, zonal.WithPool("new"), at(zonal)+"/nodePools", "nodePool") })
	}
}

func TestPoolIdentity(t *testing.T) {
	w := newWorld(t, gkesim.Options{})
	_, err := w.create(pool)
	w.refused(err, http.StatusConflict, "alreadyExists", "Already exists: projects/p/zones/us-central1-a/clusters/c/nodePools/a.")
	_, err = w.create(zonal.WithPool("Not/Valid"))
	w.refused(err, http.StatusBadRequest, "badRequest", "Node_pool.name")

	etag := w.pool(pool).Etag
	update := &container.UpdateNodePoolRequest{Etag: etag, Tags: &container.NetworkTags{Tags: []string{"a"}}}
	w.must(w.Autoscale(pool, 5))
	w.started(w.pools.Update(pool.Path(), update).Do())
	_, err = w.pools.Update(pool.Path(), update).Do()
	w.refused(err, http.StatusConflict, "aborted", "etag")

	w.started(w.pools.Delete(pool.Path()).Do())
	_, err = w.pools.Get(pool.Path()).Do()
	w.refused(err, http.StatusNotFound, "notFound", `node pool "a" not found`)
	w.equal("empty list", doc{}, w.call(http.MethodGet, at(zonal)+"/nodePools", ""))
}

func TestDrivers(t *testing.T) {
	w, wide := newWorld(t, gkesim.Options{}), regional.WithPool("wide")
	w.must(w.AddPool(wide, doc{"version": "1.32.4", "autoscaling": doc{"enabled": true, "maxNodeCount": 9}}))
	w.must(w.Autoscale(wide, 3, 2, 1))
	w.equal("sizes", map[string]int64{"us-central1-c": 3, "us-central1-a": 2, "us-central1-b": 1}, w.Sizes(wide))
	w.shows(wide, `{"initialNodeCount": null}`)
	if w.Autoscale(wide, 1, 2) == nil || w.Autoscale(wide, -1) == nil || w.SetStatus(wide, "FINE", "") == nil {
		t.Error("a driver took bad input")
	}
	w.Configure(wide, gkesim.Settings{AutoscalerRewritesCount: true})
	w.must(w.Autoscale(wide, 4))
	w.shows(wide, `{"initialNodeCount": 4}`)

	w.must(w.AutoUpgrade(wide, "1.34"))
	w.shows(regional, `{"currentMasterVersion": "1.34.3-gke.1300", "nodePools.0.version": "1.34.3-gke.1300"}`)
	w.must(w.Patch(wide, doc{"locations": []string{"us-central1-a"}, "management": nil, "config": doc{"diskSizeGb": 30}}))
	w.shows(wide, `{"management": null, "config.bootDisk.sizeGb": "30", "instanceGroupUrls.1": null}`)
	w.must(w.SetStatus(wide, "ERROR", "broken"))
	w.shows(wide, `{"status": "ERROR", "conditions": [{"message": "broken"}]}`)
	w.equal("facts of drivers", gkesim.Facts{}, w.Facts(wide))

	w.started(w.resize(wide, 1))
	w.call(http.MethodPut, at(wide), `{"tags": {}}`)
	w.call(http.MethodPut, at(wide), `{"machineType": "e2-small"}`)
	w.started(w.pools.Delete(wide.Path()).Do())
	w.started(w.create(wide))
	w.started(w.resize(wide, 2))
	w.equal("facts", gkesim.Facts{Created: 1, Deleted: 1, Updated: 2, Rolled: 1, Resized: 2, ResizedWhileAutoscaled: 1}, w.Facts(regional))

	w.Hold(wide)
	op := w.started(w.resize(wide, 3))
	w.must(w.Delete(regional))
	w.equal("operation of a deleted cluster", "DONE", w.poll(op).Status)
	w.equal("pools left", []gkesim.Ref{pool}, w.Pools(gkesim.Ref{}))
}

func TestStockOut(t *testing.T) {
	for _, status := range []string{"ERROR", "RUNNING_WITH_ERROR"} {
		t.Run(status, func(t *testing.T) {
			w, waits, moves := newWorld(t, gkesim.Options{}), regional.WithPool("waits"), regional.WithPool("moves")
			w.StockOut(regional, "us-central1-a", status)
			op := w.poll(w.started(w.create(waits)))
			if op.Status != "DONE" || op.Error == nil || op.StatusMessage != op.Error.Message {
				t.Fatalf("the create should fail: %+v", op)
			}
			w.shows(waits, `{"status": "`+status+`", "conditions.0.code": "GCE_STOCKOUT"}`)
			w.equal("groups keep their target", int64(3), w.Nodes(waits))

			w.started(w.create(moves))
			w.call(http.MethodPut, at(moves), `{"locations": ["us-central1-b"]}`)
			w.shows(moves, `{"status": "RUNNING"}`)
			w.started(w.resize(pool, 9))
			w.shows(pool, `{"status": "RUNNING"}`)

			w.Restock(regional)
			w.shows(waits, `{"status": "RUNNING", "conditions": null}`)
		})
	}
}

func TestAStockOutFailsARollThatNeedsANode(t *testing.T) {
	cases := map[string]struct {
		upgrade, zone string
		fails         bool
	}{
		"Surge":       {`{"maxSurge": 1}`, "us-central1-b", true},
		"BlueGreen":   {`{"strategy": "BLUE_GREEN"}`, "us-central1-b", true},
		"NoSurgeNode": {`{"maxUnavailable": 1}`, "us-central1-b", true},
		"OtherZone":   {`{"maxSurge": 1}`, "us-central1-c", false},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			w, ref := newWorld(t, gkesim.Options{}), regional.WithPool("rolls")
			w.must(w.AddPool(ref, parse(t, `{"initialNodeCount": 1, "locations": ["us-central1-a", "us-central1-b"], "upgradeSettings": `+tc.upgrade+`}`)))
			roll := func() *container.Operation {
				return w.poll(w.started(w.pools.Update(ref.Path(), &container.UpdateNodePoolRequest{MachineType: "e2-standard-4"}).Do()))
			}
			w.StockOut(regional, tc.zone, "")
			w.equal("names the stock-out", tc.fails, strings.Contains(roll().StatusMessage, "GCE_STOCKOUT"))
			w.equal("mixed", tc.fails, w.Mixed(ref))

			w.Restock(regional)
			w.equal("failure after a restock", "", roll().StatusMessage)
			w.shows(ref, `{"status": "RUNNING", "config.machineType": "e2-standard-4"}`)
		})
	}
}

func TestANewValueRollsAHalfUpgradedPool(t *testing.T) {
	w, ref := newWorld(t, gkesim.Options{}), regional.WithPool("rolls")
	w.must(w.AddPool(ref, parse(t, `{"initialNodeCount": 1, "locations": ["us-central1-a", "us-central1-b"], "upgradeSettings": {"maxSurge": 1}}`)))
	roll := func(update *container.UpdateNodePoolRequest) {
		w.poll(w.started(w.pools.Update(ref.Path(), update).Do()))
	}
	old := w.pool(ref).Config.MachineType
	w.StockOut(regional, "us-central1-b", "")
	roll(&container.UpdateNodePoolRequest{MachineType: "e2-standard-4"})
	w.Restock(regional)
	roll(&container.UpdateNodePoolRequest{MachineType: old})
	w.equal("mixed after the old value", true, w.Mixed(ref))
	roll(&container.UpdateNodePoolRequest{DiskSizeGb: 200})
	w.equal("mixed after a new value of another field", false, w.Mixed(ref))
}

func TestABestEffortCreationMakesDo(t *testing.T) {
	for least, status := range map[int64]string{2: "RUNNING", 3: "ERROR"} {
		w, ref := newWorld(t, gkesim.Options{}), regional.WithPool("some")
		w.StockOut(regional, "us-central1-a", "")
		w.poll(w.started(w.pools.Create(regional.Path(), &container.CreateNodePoolRequest{NodePool: &container.NodePool{
			Name: ref.Pool, InitialNodeCount: 1, BestEffortProvisioning: &container.BestEffortProvisioning{Enabled: true, MinProvisionNodes: least},
		}}).Do()))
		w.shows(ref, `{"status": "`+status+`"}`)
		w.Restock(regional)
		w.equal("machines", int64(3), w.Running(ref))
	}
}
