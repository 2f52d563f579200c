//go:build linux

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

// These test make uptest and its setup script. The program testdata/uptest stands in for uptest itself.

const zonalExample = "examples/cluster-scoped/cluster-zonal.yaml"

func standIn(t *testing.T) string {
	t.Helper()
	return filepath.Join(checkout(t), "test", "install", "testdata", "uptest")
}

// eachUptest runs a test with the stand-in, and with the real uptest too if UPTEST names one.
// The test must give --render-only, with which neither needs a cluster.
func eachUptest(t *testing.T, test func(t *testing.T, uptest string, env []string)) {
	t.Helper()
	harness.RequireControlPlane(t)
	assets, err := localstack.Assets()
	must(t, err)
	for name, uptest := range map[string]string{"StandIn": standIn(t), "Real": os.Getenv("UPTEST")} {
		t.Run(name, func(t *testing.T) {
			if uptest == "" {
				t.Skip("set UPTEST to compare the stand-in with uptest itself")
			}
			test(t, uptest, []string{"UPTEST=" + uptest, "CHAINSAW=false", "KUBECTL=" + filepath.Join(assets, "kubectl"), "UPTEST_TEST_DIR=" + t.TempDir()})
		})
	}
}

func TestUptestTakesOurCommandLine(t *testing.T) {
	absolute := filepath.Join(checkout(t), zonalExample)
	eachUptest(t, func(t *testing.T, _ string, env []string) {
		for _, examples := range []string{zonalExample, absolute, absolute + "," + zonalExample + "," + absolute} {
			run(t, env, filepath.Join("hack", "uptest.sh"), examples, "--render-only", "--skip-import", "--default-timeout", "90s")
		}
	})
}

func TestUptestRefuses(t *testing.T) {
	cases := map[string]struct {
		args []string
		want string
	}{
		"UnknownFlag":    {[]string{zonalExample, "--skip-everything"}, "unknown long flag '--skip-everything'"},
		"ShortFlag":      {[]string{zonalExample, "-x"}, "unknown short flag '-x'"},
		"RepeatedFlag":   {[]string{zonalExample, "--default-conditions=Test", "--default-conditions=Ready"}, "flag 'default-conditions' cannot be repeated"},
		"MissingValue":   {[]string{zonalExample, "--setup-script"}, "expected argument for flag '--setup-script'"},
		"ValueOfASwitch": {[]string{zonalExample, "--skip-import=true"}, "unexpected true"},
		"BareSeconds":    {[]string{zonalExample, "--default-timeout=90"}, `missing unit in duration "90"`},
		"SecondList":     {[]string{zonalExample, zonalExample}, "unexpected " + zonalExample},
		"NoManifest":     {[]string{","}, "No manifest to test provided"},
		"MissingFile":    {[]string{"examples/none.yaml"}, "cannot read"},
		"AbsolutePath":   {[]string{filepath.Join(checkout(t), zonalExample)}, "cannot read"},
		"NoDataSource":   {[]string{zonalExample, "--data-source=none.yaml"}, "cannot read data source file"},
		"NotAManifest":   {[]string{"cluster/test/setup.sh"}, "cannot decode manifest"},
		"TimeoutInHours": {[]string{"test/install/testdata/timeout-in-hours.yaml"}, "timeout value is not valid"},
	}
	eachUptest(t, func(t *testing.T, uptest string, env []string) {
		for name, tc := range cases {
			out, err := command(t, env, uptest, append([]string{"e2e", "--render-only"}, tc.args...)...).CombinedOutput()
			if err == nil || !strings.Contains(string(out), tc.want) {
				t.Errorf("%s: want a failure that says %q, got %v:\n%s", name, tc.want, err, out)
			}
		}
	})
}

// uptest's main branch has this flag, and the release that we pin does not.
func TestUptestStandInIsThePinnedRelease(t *testing.T) {
	out, err := command(t, nil, standIn(t), "e2e", zonalExample, "--render-only", "--skip-webhook-check").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "unknown long flag '--skip-webhook-check'") {
		t.Errorf("got %v:\n%s", err, out)
	}
}

func uptestEnv(t *testing.T, key, project string) []string {
	t.Helper()
	return []string{
		"UPTEST=" + standIn(t), "CHAINSAW=false",
		"UPTEST_CLOUD_CREDENTIALS=" + key, "UPTEST_GCP_PROJECT=" + project,
	}
}

func TestUptestUsesTheSimulatorByDefault(t *testing.T) {
	requirePackages(t)
	out := run(t, uptestEnv(t, "", ""), "make", "uptest",
		"EXAMPLES=examples/cluster-scoped/nodepool-autoscaled.yaml examples/namespaced/cluster-zonal.yaml")
	for _, want := range []string{"on the GKE simulator", "autoscaled-nodes condition met", "ns-zonal condition met", "the pool still has 2 nodes"} {
		if !strings.Contains(out, want) {
			t.Errorf("the output lacks %q:\n%s", want, out)
		}
	}
}

// A second simulator, named in the environment, plays real GKE.
func TestUptestUsesTheCredentialsGiven(t *testing.T) {
	requirePackages(t)
	google, err := gkesim.Start("", gkesim.Options{})
	must(t, err)
	t.Cleanup(func() { google.Close() })
	key, err := google.Key("tester@own-project.iam.gserviceaccount.com")
	must(t, err)

	out := run(t, append(google.Env(), uptestEnv(t, string(key), "own-project")...), "make", "uptest", "EXAMPLES="+zonalExample)
	for _, method := range []gkesim.Method{gkesim.ClustersCreate, gkesim.ClustersDelete} {
		if n := google.Count(gkesim.Match{Ref: gkesim.Ref{Project: "own-project"}, Method: method}); n != 1 {
			t.Errorf("got %d calls of %s, want 1:\n%s", n, method, out)
		}
	}
	if strings.Contains(out, "PRIVATE KEY") {
		t.Error("the key was printed")
	}
}

func TestUptestRefusesAProjectWithoutAKey(t *testing.T) {
	requirePackages(t)
	out, err := command(t, uptestEnv(t, "", "own-project"), "make", "uptest").CombinedOutput()
	if err == nil || !strings.Contains(string(out), "set both UPTEST_CLOUD_CREDENTIALS and UPTEST_GCP_PROJECT") {
		t.Errorf("got %v:\n%s", err, out)
	}
}
