//go:build linux

// Package install tests the built packages as their users meet them: pushed to
// a registry, installed by real Crossplane, and run from their own image.
// make test-install builds what they need and runs them.
//
// That target builds Crossplane and function-go-templating from source, unless CROSSPLANE_CORE and
// CROSSPLANE_FUNCTION name programs to use. It needs Linux, unshare and ip, root or user namespaces, and
// kube-controller-manager beside kube-apiserver, which make installs if there is micromamba.
//
// Crossplane, its RBAC manager, the garbage collector and the function are real. The test plays the kubelet:
// the image's binary runs confined to the image's files, with the role that Crossplane made. GKE is the
// simulator, and provider-upjet-gcp's packages are stand-ins that own CRDs and run nothing. So is uptest,
// unless UPTEST names the real program.
package install

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/dev/xpkg"
	"github.com/providergke/provider-gke/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// requirePackages also refuses a network beyond loopback, where Crossplane's ports would be open to others.
func requirePackages(t *testing.T) {
	t.Helper()
	if os.Getenv("PROVIDER_GKE_XPKG") == "" {
		t.Skip("this needs the built packages and Crossplane: run make test-install")
	}
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("interface %s is up: run this under hack/loopback-only.sh, as make test-install does", i.Name)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func built(p xpkg.Package) string {
	return filepath.Join(os.Getenv("PROVIDER_GKE_XPKG"), p.File(runtime.GOARCH))
}

func checkout(t *testing.T) string {
	t.Helper()
	root, err := localstack.Root()
	must(t, err)
	return root
}

// command returns a program to run in the checkout, with env added to ours.
func command(t *testing.T, env []string, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = checkout(t), append(os.Environ(), env...)
	return cmd
}

// run runs a command that must succeed, and returns all it printed.
func run(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	out, err := command(t, env, program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q failed: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func cli() string { return os.Getenv("CROSSPLANE_CLI") }

// makePackages runs a target that builds the packages, for this machine only, and returns their folder.
func makePackages(t *testing.T, target string, variables ...string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, []string{"DOCKER_CONFIG=" + dir}, "make", append(variables, target, "XPKG_DIR="+dir, "PLATFORMS=linux/"+runtime.GOARCH)...)
	return dir
}
