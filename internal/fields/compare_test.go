package fields_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/fields"
)

func decode(t *testing.T, text string) any {
	t.Helper()
	var v any
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

// sides reads a spec and a live pool. A live pool of null is one not yet created.
func sides(t *testing.T, spec, live string) fields.Sides {
	t.Helper()
	return fields.Sides{Spec: fields.AsDoc(decode(t, spec)), Live: fields.AsDoc(decode(t, live))}
}

func TestComparisons(t *testing.T) {
	const (
		subnet = "projects/p/regions/r/subnetworks/s"
		scopes = `["https://www.googleapis.com/auth/logging.write", "https://www.googleapis.com/auth/monitoring"]`
		batch  = "upgradeSettings.blueGreenSettings.standardRolloutPolicy.batchPercentage"
	)
	cases := map[string]struct {
		path, wanted, live string
		want               bool
	}{
		"ImageCase":         {"nodeConfig.imageType", `"cos_containerd"`, `"COS_CONTAINERD"`, true},
		"OtherImage":        {"nodeConfig.imageType", `"ubuntu_containerd"`, `"COS_CONTAINERD"`, false},
		"ZoneOrder":         {"nodeLocations", `["c", "a", "a"]`, `["a", "c"]`, true},
		"ZoneAdded":         {"nodeLocations", `["a", "c"]`, `["a"]`, false},
		"ZoneDropped":       {"nodeLocations", `["a"]`, `["a", "c"]`, false},
		"ScopeAliases":      {"nodeConfig.oauthScopes", `["monitoring", "logging-write"]`, scopes, true},
		"ScopeAddedByGKE":   {"nodeConfig.oauthScopes", `["logging-write"]`, scopes, true},
		"ScopeDropped":      {"nodeConfig.oauthScopes", `["monitoring"]`, `["monitoring", "storage-ro"]`, false},
		"ScopeLookalike":    {"nodeConfig.oauthScopes", `["monitoring-write", "logging-write"]`, scopes, false},
		"DurationUnits":     {"nodeConfig.maxRunDuration", `"1h"`, `"3600s"`, true},
		"DurationFraction":  {"nodeConfig.maxRunDuration", `"1.5s"`, `"1.500s"`, true},
		"DurationZero":      {"nodeConfig.maxRunDuration", `"0s"`, `""`, true},
		"DurationDiffers":   {"nodeConfig.maxRunDuration", `"1m"`, `"1s"`, false},
		"DurationMissing":   {"nodeConfig.maxRunDuration", `"1m"`, `""`, false},
		"ShortName":         {"networkConfig.subnetwork", `"s"`, `"` + subnet + `"`, true},
		"URL":               {"networkConfig.subnetwork", `"https://www.googleapis.com/compute/beta/` + subnet + `"`, `"` + subnet + `"`, true},
		"PathAgainstName":   {"networkConfig.subnetwork", `"` + subnet + `"`, `"s"`, true},
		"EndOfName":         {"networkConfig.subnetwork", `"net"`, `"projects/p/regions/r/subnetworks/subnet"`, false},
		"OtherProject":      {"networkConfig.subnetwork", `"projects/q/regions/r/subnetworks/s"`, `"` + subnet + `"`, false},
		"NoResource":        {"networkConfig.subnetwork", `"s"`, `""`, false},
		"RangeSize":         {"networkConfig.podIpv4CidrBlock", `"/14"`, `"10.96.0.0/14"`, true},
		"OtherRangeSize":    {"networkConfig.podIpv4CidrBlock", `"/4"`, `"10.96.0.0/14"`, false},
		"EndOfRange":        {"networkConfig.podIpv4CidrBlock", `"0.96.0.0/14"`, `"10.96.0.0/14"`, false},
		"DefaultOmitted":    {"nodeConfig.kubeletConfig.cpuManagerPolicy", `"None"`, `""`, true},
		"OtherValueOmitted": {"nodeConfig.kubeletConfig.cpuManagerPolicy", `"static"`, `""`, false},
		"ThirtyTwoBits":     {batch, `0.3333333333`, `0.33333334`, true},
		"OtherFraction":     {batch, `0.3333`, `0.33333334`, false},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got := fields.NodePool().Row(tc.path).Compare.Equal(decode(t, tc.wanted), decode(t, tc.live), fields.Sides{})
			if got != tc.want {
				t.Errorf("%s: wanted %s equals live %s = %t", tc.path, tc.wanted, tc.live, got)
			}
		})
	}
}

func TestConversions(t *testing.T) {
	cases := map[string]struct{ path, wanted, api string }{
		"Scopes": {
			"nodeConfig.oauthScopes", `["storage-ro", "https://example.com/s", "https://www.googleapis.com/auth/devstorage.read_only"]`,
			`["https://www.googleapis.com/auth/devstorage.read_only", "https://example.com/s"]`,
		},
		"Hours":     {"nodeConfig.maxRunDuration", `"1h30m"`, `"5400s"`},
		"Fraction":  {"nodeConfig.maxRunDuration", `"3.5s"`, `"3.5s"`},
		"True":      {"nodeConfig.kubeletConfig.insecureKubeletReadonlyPortEnabled", `"TRUE"`, `true`},
		"False":     {"nodeConfig.kubeletConfig.insecureKubeletReadonlyPortEnabled", `"FALSE"`, `false`},
		"LowerCase": {"nodeConfig.kubeletConfig.topologyManager.policy", `"BEST-EFFORT"`, `"best-effort"`},
		"TitleCase": {"nodeConfig.kubeletConfig.memoryManager.policy", `"STATIC"`, `"Static"`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			row, wanted := fields.NodePool().Row(tc.path), decode(t, tc.wanted)
			api := row.ToAPI(wanted)
			if diff := cmp.Diff(decode(t, tc.api), api); diff != "" {
				t.Errorf("ToAPI: -want +got:\n%s", diff)
			}
			if row.FromAPI != nil {
				api = row.FromAPI(api)
			}
			if !row.Compare.Equal(wanted, api, fields.Sides{}) {
				t.Errorf("%v differs from its own echo %v", wanted, api)
			}
		})
	}
}

func TestVersionSatisfies(t *testing.T) {
	const live = "1.32.10-gke.50"
	cases := map[string]struct{ exact, floor bool }{
		live:                {true, true},
		"1.32":              {true, true},
		"1.32.":             {true, true},
		"1.32.10":           {true, true},
		live + "+preview":   {true, true},
		"latest":            {true, true},
		"-":                 {true, true},
		"1.3":               {false, true},
		"1.32.1":            {false, true},
		"1.32.4-gke.100":    {false, true},
		"1.32.10-gke.5":     {false, true},
		"1.32.10-gke.100":   {false, false},
		"1.33":              {false, false},
		"1.100":             {false, false},
		"v1.32":             {false, false},
		"1.32.x":            {false, false},
		"1.999999999999999": {false, false},
	}
	for wanted, want := range cases {
		if got := fields.VersionSatisfies(wanted, live, false); got != want.exact {
			t.Errorf("%s matches %s = %t", wanted, live, got)
		}
		if got := fields.VersionSatisfies(wanted, live, true); got != want.floor {
			t.Errorf("%s is a floor of %s = %t", wanted, live, got)
		}
	}
}

func TestVersionIsAFloorUnderAutoUpgrade(t *testing.T) {
	const on, off = `{"management": {"autoUpgrade": true}}`, `{"management": {"autoUpgrade": false}}`
	for _, tc := range []struct {
		spec, live string
		want       bool
	}{{`{}`, on, true}, {on, off, true}, {off, on, true}, {off, off, false}, {`{}`, `{}`, false}} {
		if got := fields.NodePool().Row("version").Compare.Equal("1.32", "1.33.1-gke.1", sides(t, tc.spec, tc.live)); got != tc.want {
			t.Errorf("spec %s, live %s: a newer version matches = %t", tc.spec, tc.live, got)
		}
	}
}

func TestAVersionThatLostItsZeroIsRefused(t *testing.T) {
	for _, row := range []*fields.Field{fields.NodePool().Row("version"), fields.Cluster().Row("minMasterVersion"), fields.Cluster().Row("desiredEmulatedVersion")} {
		for version, advice := range map[string]string{"1.3": `write "1.30"`, "1.4": `write "1.40"`, "1.30": "", "1.33": ""} {
			err := row.Check(version)
			if (err == nil) != (advice == "") || (err != nil && !strings.Contains(err.Error(), advice)) {
				t.Errorf("%s %s: got %v, want %q", row.Name, version, err, advice)
			}
		}
	}
}

func FuzzVersion(f *testing.F) {
	f.Add("1.32", "1.32.10-gke.50")
	f.Add("1.33.0-gke.1+preview", "1.32.")
	f.Add("v1", "99999999999999999999")
	f.Add("-", "\x00")
	accepted := func(v string) bool {
		return fields.NodePool().Row("version").Check(v) == nil && !fields.IsVersionAlias(v)
	}
	f.Fuzz(func(t *testing.T, a, b string) {
		exact, floor := fields.VersionSatisfies(a, b, false), fields.VersionSatisfies(a, b, true)
		if exact && !floor {
			t.Errorf("%q matches %q but is not its floor", a, b)
		}
		if accepted(a) && accepted(b) && !floor && !fields.VersionSatisfies(b, a, true) {
			t.Errorf("neither of %q and %q is a floor of the other", a, b)
		}
		if exact && a != b && !fields.IsVersionAlias(a) && (!accepted(a) || !accepted(b)) {
			t.Errorf("%q matches %q, though one is no version", a, b)
		}
	})
}

func TestChecks(t *testing.T) {
	entries := func(n, valueLength int) string {
		pairs := make([]string, n)
		for i := range pairs {
			pairs[i] = fmt.Sprintf(`"k%03d": %q`, i, strings.Repeat("x", valueLength))
		}
		return "{" + strings.Join(pairs, ",") + "}"
	}
	const rollout = "upgradeSettings.blueGreenSettings.standardRolloutPolicy"
	// An empty complaint means that the value is accepted.
	cases := map[string]struct{ path, wanted, complaint string }{
		"VersionWithV":       {"version", `"v1.33"`, `write "1.33"`},
		"VersionInWords":     {"version", `"newest"`, "must look like"},
		"DurationInDays":     {"nodeConfig.maxRunDuration", `"1d"`, "must be a duration"},
		"NegativeDuration":   {"nodeConfig.maxRunDuration", `"-1s"`, "must be a duration"},
		"MinAboveMax":        {"autoscaling", `{"minNodeCount": 3, "maxNodeCount": 2}`, "minNodeCount must not be above"},
		"TotalMinAboveMax":   {"autoscaling", `{"totalMinNodeCount": 3, "totalMaxNodeCount": 2}`, "totalMinNodeCount must not be above"},
		"BothPairs":          {"autoscaling", `{"maxNodeCount": 3, "totalMaxNodeCount": 9}`, "not both pairs"},
		"ZerosInUnusedPair":  {"autoscaling", `{"minNodeCount": 0, "maxNodeCount": 0, "totalMaxNodeCount": 9}`, ""},
		"TwoBatchSizes":      {rollout, `{"batchNodeCount": 1, "batchPercentage": 0.5}`, "not both"},
		"PercentNotFraction": {rollout + ".batchPercentage", `50`, "at most 1"},
		"TwoDiskSizes":       {"nodeConfig", `{"diskSizeGb": 50, "bootDisk": {"sizeGb": 100}}`, "one setting"},
		"TwoDiskTypes":       {"nodeConfig", `{"diskType": "pd-ssd", "bootDisk": {"diskType": "pd-balanced"}}`, "one setting"},
		"EqualDiskCopies":    {"nodeConfig", `{"diskSizeGb": 50, "bootDisk": {"sizeGb": 50, "diskType": "pd-ssd"}}`, ""},
		"PrefixedLabel":      {"nodeConfig.labels", `{"example.com/Team": "A_1", "empty": ""}`, ""},
		"LabelKeyWithSpace":  {"nodeConfig.labels", `{"a b": "c"}`, `key "a b"`},
		"LongLabelValue":     {"nodeConfig.labels", entries(1, 64), `the value of "k000"`},
		"LabelsAtLimit":      {"nodeConfig.labels", entries(16, 60), ""},
		"LabelsPastLimit":    {"nodeConfig.labels", entries(16, 61), "at most 1024"},
		"UnicodeLabel":       {"nodeConfig.resourceLabels", `{"größe": "日本"}`, ""},
		"CapitalInLabel":     {"nodeConfig.resourceLabels", `{"team": "ML"}`, "lower-case"},
		"ManyLabels":         {"nodeConfig.resourceLabels", entries(65, 1), "at most 64"},
		"TagWithUnderscore":  {"nodeConfig.tags", `["web", "a_b"]`, `tag "a_b"`},
		"TaintTwice":         {"nodeConfig.taint", `[{"key": "a", "effect": "NO_EXECUTE"}, {"key": "a", "value": "b", "effect": "no_execute"}]`, "twice"},
		"TaintInTwoEffects":  {"nodeConfig.taint", `[{"key": "a", "effect": "NO_EXECUTE"}, {"key": "a", "effect": "NO_SCHEDULE"}]`, ""},
		"TaintWithoutEffect": {"nodeConfig.taint", `[{"key": "a"}]`, "needs an effect"},
		"MetadataKey":        {"nodeConfig.metadata", `{"a/b": "c"}`, `key "a/b"`},
		"LongMetadataValue":  {"nodeConfig.metadata", entries(1, 32769), "at most 32768 bytes"},
		"MuchMetadata":       {"nodeConfig.metadata", entries(16, 32768), "at most 524288 bytes"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			err := fields.NodePool().Row(tc.path).Check(decode(t, tc.wanted))
			if (err == nil) != (tc.complaint == "") || err != nil && !strings.Contains(err.Error(), tc.complaint) {
				t.Errorf("got %v, want the complaint %q", err, tc.complaint)
			}
		})
	}
}

func TestTaintsThatGKEOwns(t *testing.T) {
	const (
		gpu = `{"key": "nvidia.com/gpu", "value": "present", "effect": "NO_SCHEDULE"}`
		arm = `{"key": "kubernetes.io/arch", "value": "arm64", "effect": "NO_SCHEDULE"}`
		l4  = `{"nodeConfig": {"guestAccelerator": [{"type": "nvidia-l4", "count": 1}]}}`
	)
	cases := map[string]struct {
		taint, spec, live string
		want              bool
	}{
		"NewGPUPool":        {gpu, l4, `null`, true},
		"BuiltInGPU":        {gpu, `{"nodeConfig": {"machineType": "a3-highgpu-8g"}}`, `null`, true},
		"LiveGPUPool":       {gpu, `{}`, `{"config": {"accelerators": [{"acceleratorCount": "1"}], "taints": [` + gpu + `]}}`, true},
		"GKEAddedNone":      {gpu, l4, `{"config": {"accelerators": [{"acceleratorCount": "1"}]}}`, false},
		"PoolWithoutGPU":    {gpu, `{}`, `{"config": {"machineType": "e2-medium", "taints": [` + gpu + `]}}`, false},
		"ZeroGPUs":          {gpu, `{"nodeConfig": {"guestAccelerator": [{"count": 0}]}}`, `null`, false},
		"UsersOwnValue":     {strings.Replace(gpu, "present", "true", 1), l4, `null`, false},
		"Arm":               {arm, `{"nodeConfig": {"machineType": "c4a-standard-4"}}`, `null`, true},
		"AMD":               {arm, `{"nodeConfig": {"machineType": "c4d-standard-4"}}`, `null`, false},
		"ArmTaintTurnedOff": {arm, `{"nodeConfig": {"machineType": "t2a-standard-4", "taintConfig": {"architectureTaintBehavior": "none"}}}`, `null`, false},
		"TPU":               {`{"key": "google.com/tpu", "value": "present", "effect": "NO_SCHEDULE"}`, `{"nodeConfig": {"machineType": "ct5lp-hightpu-4t"}}`, `null`, true},
		"Queued":            {`{"key": "cloud.google.com/gke-queued", "value": "true", "effect": "NO_SCHEDULE"}`, `{"queuedProvisioning": {"enabled": true}}`, `null`, true},
		"Sandbox":           {`{"key": "sandbox.gke.io/runtime", "value": "gvisor", "effect": "no_schedule"}`, `{"nodeConfig": {"sandboxConfig": {"type": "GVISOR"}}}`, `null`, true},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if got := fields.NodePool().Row("nodeConfig.taint").Owned(decode(t, tc.taint), sides(t, tc.spec, tc.live)); got != tc.want {
				t.Errorf("Owned = %t", got)
			}
		})
	}
}
