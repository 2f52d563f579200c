// Package tofu runs OpenTofu with terraform-provider-google against the GKE simulator.
package tofu

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
)

// ProviderSource is the address of terraform-provider-google.
const ProviderSource = "registry.terraform.io/hashicorp/google"

// A Dir is a working directory whose provider can reach nothing but one simulator.
type Dir struct {
	tb                        testing.TB
	prefix, dir, project, key string
	env                       []string
	cpu                       time.Duration
}

// New returns an initialized directory without resources. It skips the test
// unless PROVIDER_GKE_TOFU names a folder with bin/tofu and plugins/.
func New(tb testing.TB, sim *gkesim.Sim, project string) *Dir {
	tb.Helper()
	prefix := os.Getenv("PROVIDER_GKE_TOFU")
	if prefix == "" {
		tb.Skip("run `make test-oracle`, or set PROVIDER_GKE_TOFU to a folder with bin/tofu and plugins/")
	}
	d := &Dir{tb: tb, prefix: prefix, dir: tb.TempDir(), project: project}
	// The provider has Google's user info URL built in, so the simulator is its proxy too.
	proxy, err := sim.ProxyEnv(d.dir)
	d.must(err)
	key, err := sim.Key("tofu@" + project + ".iam.gserviceaccount.com")
	d.must(err)
	d.key = string(key)
	// Nothing is inherited, so no real credential is within reach.
	d.env = slices.Concat(sim.Env(), proxy, []string{"HOME=" + d.dir, "TF_IN_AUTOMATION=1"})
	d.Configure(nil)
	d.Run("init", "-no-color", "-plugin-dir="+filepath.Join(prefix, "plugins"))
	return d
}

// Setenv sets a variable for later runs.
func (d *Dir) Setenv(name, value string) { d.env = append(d.env, name+"="+value) }

// Configure replaces the resources, which are keyed by type and then by name.
func (d *Dir) Configure(resources fields.Doc) {
	d.tb.Helper()
	config := fields.Doc{
		"terraform": fields.Doc{"required_providers": fields.Doc{"google": fields.Doc{"source": ProviderSource}}},
		"provider": fields.Doc{"google": fields.Doc{
			"project": d.project, "credentials": d.key, "poll_interval": "50ms", "add_terraform_attribution_label": false,
		}},
	}
	if resources != nil {
		config["resource"] = resources
	}
	text, err := json.MarshalIndent(config, "", " ")
	d.must(err)
	d.must(os.WriteFile(filepath.Join(d.dir, "main.tf.json"), text, 0o600))
}

// Run runs tofu, which must succeed, and returns its standard output.
func (d *Dir) Run(args ...string) []byte {
	d.tb.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(d.tb.Context(), filepath.Join(d.prefix, "bin", "tofu"), args...)
	cmd.Dir, cmd.Env, cmd.Stderr = d.dir, d.env, &stderr
	out, err := cmd.Output()
	if err != nil {
		const tail = 2000 // With -json, the errors are at the end of the output.
		d.tb.Fatalf("tofu %s: %v\n%s\n%s", args[0], err, &stderr, out[max(0, len(out)-tail):])
	}
	d.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	return out
}

// CPU is the user and system time of the last run, its provider's included.
func (d *Dir) CPU() time.Duration { return d.cpu }

// Apply applies the configuration without refreshing first.
func (d *Dir) Apply(flags ...string) {
	d.tb.Helper()
	d.Run(append([]string{"apply", "-no-color", "-auto-approve", "-refresh=false", "-parallelism=64"}, flags...)...)
}

// Pending refreshes, and returns the names of the resources that a plan would change.
func (d *Dir) Pending() []string {
	d.tb.Helper()
	var names []string
	for line := range bytes.Lines(d.Run("plan", "-json", "-parallelism=64")) {
		var message fields.Doc
		d.must(json.Unmarshal(line, &message))
		if message.Text("type") == "planned_change" {
			names = append(names, message.Text("change.resource.resource_name"))
		}
	}
	return names
}

func (d *Dir) must(err error) {
	d.tb.Helper()
	if err != nil {
		d.tb.Fatal(err)
	}
}
