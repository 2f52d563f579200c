package gke

import (
	"strings"
	"testing"
	"time"
)

var customMachines = map[string]Machine{
	"custom-4-5120":          {4, 5120},
	"n2-custom-8-32768":      {8, 32768},
	"n2d-custom-2-65536-ext": {2, 65536},
	"e2-custom-medium-6144":  {2, 6144},

	"e2-standard-4": {}, "custom-0-1024": {}, "custom-4": {}, "custom-4-": {}, "n2-custom-micro-1024": {},
	"custom-4-99999999999999999999": {}, "custom--4-1024": {}, "custom-4-1024\n": {},
}

func TestParseCustomMachine(t *testing.T) {
	for name, want := range customMachines {
		if got, ok := parseCustomMachine(name); got != want || ok != (want != Machine{}) {
			t.Errorf("%q: got %v, %t, want %v", name, got, ok, want)
		}
	}
}

func FuzzParseCustomMachine(f *testing.F) {
	for name := range customMachines {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if m, ok := parseCustomMachine(name); ok && (m.CPUs < 1 || m.MemoryMiB < 1 || m.CPUs > 1e4 || m.MemoryMiB > 1e9 || !strings.Contains(name, "custom-")) {
			t.Errorf("%q is read as %v", name, m)
		}
	})
}

func TestMachineIsAskedForOnce(t *testing.T) {
	scripted(t, func(t *testing.T, g *google, c *Client) {
		const get = "GET machineTypes/n1-highcpu-16"
		g.on(get, lacking("compute.machineTypes.get", "n1-highcpu-16"), ok(`{"guestCpus":16,"memoryMb":14746}`))
		for range 3 {
			_, err := c.Machine(t.Context(), "p", "us-central1-a", "n1-highcpu-16")
			if KindOf(err) != Denied || !strings.Contains(err.Error(), "compute.machineTypes.get") {
				t.Errorf("got %v, want a denial that names the permission", err)
			}
		}
		g.saw(get)
		for _, zone := range []string{"us-central1-a", "europe-north1-b"} {
			time.Sleep(100 * poll)
			for name, want := range map[string]Machine{"N1-highcpu-16": {16, 14746}, "custom-4-5120": {4, 5120}} {
				if got, err := c.Machine(t.Context(), "p", zone, name); got != want || err != nil {
					t.Errorf("%s: got %v, %v", name, got, err)
				}
			}
		}
		g.saw(get)
	})
}
