package machines

// The facts in this file are from these sources, as of October 2026:
//
//   - docs.cloud.google.com/compute/docs/general-purpose-machines
//   - docs.cloud.google.com/kubernetes-engine/docs/concepts/arm-on-gke
//   - docs.cloud.google.com/kubernetes-engine/docs/concepts/tpus
//   - docs.cloud.google.com/kubernetes-engine/docs/how-to/node-pools
//   - the machine tables of GKE's autoscaler, in github.com/GoogleCloudPlatform/cluster-autoscaler
//
// A disk type that a family takes only in some cases, such as in confidential
// mode, is listed. Leaving it out would refuse a pool that works.

// The disk types that the table covers. Any other is let through.
const (
	pdStandard        = "pd-standard"
	pdBalanced        = "pd-balanced"
	pdSSD             = "pd-ssd"
	hyperdiskBalanced = "hyperdisk-balanced"
)

var (
	persistentDisks = []string{pdBalanced, pdSSD, pdStandard}
	solidStateDisks = []string{pdBalanced, pdSSD, hyperdiskBalanced}
	hyperdiskOnly   = []string{hyperdiskBalanced}
	everyDisk       = []string{pdBalanced, pdSSD, pdStandard, hyperdiskBalanced}
)

// dataOnlyDisks are the disk types that no machine boots from.
var dataOnlyDisks = []string{"hyperdisk-extreme", "hyperdisk-throughput"}

// A family is what the machine types with one prefix, such as n2, have in common.
type family struct {
	arm bool
	// bootDisks are the disk types that a node can boot from.
	bootDisks []string
	// dataDisks are those that it can attach, if that is more than bootDisks.
	dataDisks []string
	// gpus are the models that it can have.
	gpus      []string
	localSSDs LocalSSDs
}

// families has a row for each family, and for each part of one that differs from the rest.
var families = map[string]family{
	// General purpose.
	"e2":  {bootDisks: persistentDisks},
	"n1":  {bootDisks: persistentDisks, localSSDs: Attachable, gpus: []string{"nvidia-tesla-t4", "nvidia-tesla-p4", "nvidia-tesla-p100", "nvidia-tesla-v100", "nvidia-tesla-k80"}},
	"n2":  {bootDisks: persistentDisks, localSSDs: Attachable},
	"n2d": {bootDisks: everyDisk, localSSDs: Attachable},
	"n4":  {bootDisks: hyperdiskOnly},
	"n4d": {bootDisks: hyperdiskOnly},
	"t2d": {bootDisks: persistentDisks},
	"c3":  {bootDisks: solidStateDisks, localSSDs: inSomeTypes},
	"c3d": {bootDisks: solidStateDisks, localSSDs: inSomeTypes},
	"c4":  {bootDisks: hyperdiskOnly, localSSDs: inSomeTypes},
	"c4d": {bootDisks: hyperdiskOnly, localSSDs: inSomeTypes},

	// General purpose, on Arm.
	"t2a": {arm: true, bootDisks: persistentDisks},
	"n4a": {arm: true, bootDisks: hyperdiskOnly},
	"c4a": {arm: true, bootDisks: hyperdiskOnly, localSSDs: inSomeTypes},

	// Optimized for compute, memory or storage.
	"c2":  {bootDisks: persistentDisks, localSSDs: Attachable},
	"c2d": {bootDisks: persistentDisks, localSSDs: Attachable},
	"h3":  {bootDisks: []string{pdBalanced, hyperdiskBalanced}},
	"h4d": {bootDisks: hyperdiskOnly, localSSDs: inSomeTypes},
	"m1":  {bootDisks: everyDisk, localSSDs: Attachable},
	"m2":  {bootDisks: everyDisk},
	"m3":  {bootDisks: everyDisk, localSSDs: Attachable},
	"m4":  {bootDisks: hyperdiskOnly},
	"z3":  {bootDisks: solidStateDisks, localSSDs: Bundled},

	// With GPUs built in.
	"g2":          {bootDisks: []string{pdBalanced, pdSSD}, dataDisks: persistentDisks, localSSDs: Attachable, gpus: []string{"nvidia-l4"}},
	"g4":          {bootDisks: hyperdiskOnly, localSSDs: Attachable, gpus: []string{"nvidia-rtx-pro-6000"}},
	"a2":          {bootDisks: everyDisk, localSSDs: Attachable, gpus: []string{"nvidia-tesla-a100"}},
	"a2-ultragpu": {bootDisks: everyDisk, localSSDs: Bundled, gpus: []string{"nvidia-a100-80gb"}},
	"a3":          {bootDisks: solidStateDisks, localSSDs: Bundled, gpus: []string{"nvidia-h100-80gb"}},
	"a3-megagpu":  {bootDisks: solidStateDisks, localSSDs: Bundled, gpus: []string{"nvidia-h100-mega-80gb"}},
	"a3-ultragpu": {bootDisks: hyperdiskOnly, localSSDs: Bundled, gpus: []string{"nvidia-h200-141gb"}},
	"a4":          {bootDisks: hyperdiskOnly, localSSDs: Bundled, gpus: []string{"nvidia-b200"}},
	"a4x":         {arm: true, bootDisks: hyperdiskOnly, localSSDs: Bundled, gpus: []string{"nvidia-gb200", "nvidia-gb300"}},

	// With TPUs built in.
	"ct3":   {bootDisks: persistentDisks},
	"ct3p":  {bootDisks: persistentDisks},
	"ct4p":  {bootDisks: everyDisk},
	"ct5l":  {bootDisks: solidStateDisks},
	"ct5lp": {bootDisks: solidStateDisks},
	"ct5p":  {bootDisks: solidStateDisks},
	"ct6e":  {bootDisks: hyperdiskOnly},
	"tpu7x": {bootDisks: hyperdiskOnly},
}
