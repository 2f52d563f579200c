package machines_test

import (
	"testing"

	"github.com/providergke/provider-gke/internal/machines"
)

func TestBootDisks(t *testing.T) {
	cases := map[string]struct {
		machine, disk string
		want          bool
	}{
		"HyperdiskOnly":           {"n4-standard-4", "pd-balanced", false},
		"Hyperdisk":               {"c4-standard-4", "hyperdisk-balanced", true},
		"NoHyperdisk":             {"e2-medium", "hyperdisk-balanced", false},
		"NoHardDisk":              {"c3-standard-4", "pd-standard", false},
		"AnyLetterCase":           {"N4-Standard-4", "PD-SSD", false},
		"CustomType":              {"n4-custom-4-8192", "pd-ssd", false},
		"CustomTypeWithoutFamily": {"custom-4-8192", "hyperdisk-balanced", false},
		"PartOfAFamily":           {"a3-ultragpu-8g", "pd-ssd", false},
		"RestOfThatFamily":        {"a3-highgpu-8g", "pd-ssd", true},
		"DataDisk":                {"c4-standard-4", "hyperdisk-throughput", false},
		"UnknownFamily":           {"n9-standard-4", "pd-standard", true},
		"UnknownDisk":             {"n4-standard-4", "hyperdisk-next", true},
		"NoDiskNamed":             {"n4-standard-4", "", true},
		"NoMachineNamed":          {"", "hyperdisk-balanced", true},
	}
	for name, tc := range cases {
		if got := machines.Of(tc.machine).CanBootFrom(tc.disk); got != tc.want {
			t.Errorf("%s: %q can boot from %q: %t, want %t", name, tc.machine, tc.disk, got, tc.want)
		}
	}
}

func TestAMachineMayAttachADiskThatItCannotBootFrom(t *testing.T) {
	if g2 := machines.Of("g2-standard-4"); g2.CanBootFrom("pd-standard") || !g2.CanAttach("pd-standard") {
		t.Error("g2 should attach pd-standard, and not boot from it")
	}
	if machines.Of("n4-standard-4").CanAttach("pd-ssd") {
		t.Error("n4 should attach no Persistent Disk")
	}
}

func TestGPUModels(t *testing.T) {
	cases := map[string]struct {
		machine, model string
		want           bool
	}{
		"Attached":       {"n1-standard-4", "nvidia-tesla-t4", true},
		"BuiltIn":        {"g2-standard-4", "nvidia-l4", true},
		"FamilyWithNone": {"n2-standard-4", "nvidia-l4", false},
		"OfOtherFamily":  {"n1-standard-4", "nvidia-l4", false},
		"OfOtherPart":    {"a2-ultragpu-1g", "nvidia-tesla-a100", false},
		"UnknownModel":   {"n1-standard-4", "nvidia-next", true},
		"UnknownFamily":  {"g9-standard-4", "nvidia-l4", true},
	}
	for name, tc := range cases {
		if got := machines.Of(tc.machine).CanHaveGPU(tc.model); got != tc.want {
			t.Errorf("%s: %q can have %q: %t, want %t", name, tc.machine, tc.model, got, tc.want)
		}
	}
}

func TestWhatAMachineTypeComesWith(t *testing.T) {
	type hardware struct {
		arm  bool
		gpus int64
		ssds machines.LocalSSDs
	}
	for machine, want := range map[string]hardware{
		"e2-medium":           {},
		"n2-standard-4":       {ssds: machines.Attachable},
		"c4-standard-8":       {},
		"c4a-standard-8-lssd": {arm: true, ssds: machines.Bundled},
		"g2-standard-32":      {gpus: 1, ssds: machines.Attachable},
		"g2-standard-48":      {gpus: 4, ssds: machines.Attachable},
		"a2-ultragpu-2g":      {gpus: 2, ssds: machines.Bundled},
		"a4x-maxgpu-4g-metal": {arm: true, gpus: 4, ssds: machines.Bundled},
		"n9a-standard-4":      {arm: true, ssds: machines.Attachable},
	} {
		m := machines.Of(machine)
		if got := (hardware{m.Arm(), m.BuiltInGPUs(), m.LocalSSDs()}); got != want {
			t.Errorf("%s: got %+v, want %+v", machine, got, want)
		}
	}
}

func TestSliceHosts(t *testing.T) {
	cases := map[string]struct {
		machine, topology string
		want              int64
	}{
		"ThreeSides":   {"ct5p-hightpu-4t", "2x2x4", 4},
		"TwoSides":     {"ct5lp-hightpu-4t", "16x16", 64},
		"SingleHost":   {"ct5lp-hightpu-8t", "2x4", 0},
		"NoTopology":   {"ct6e-standard-4t", "", 0},
		"NoTPU":        {"a2-highgpu-2g", "2x4", 0},
		"NotATopology": {"ct6e-standard-4t", "99999999999x2", 0},
	}
	for name, tc := range cases {
		if got := machines.Of(tc.machine).SliceHosts(tc.topology); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}
