//go:build linux

// Package publish tests make release with the real cosign, syft and crane, a
// key of its own and a registry on loopback. make test-release runs it.
package publish

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	module  = "github.com/providergke/provider-gke"
	version = "v1.2.3-rc.1"
	root    = "../.."
)

// requireTools also refuses a network beyond loopback, so that no tool can reach a public service.
func requireTools(t *testing.T) {
	t.Helper()
	if os.Getenv("PROVIDER_GKE_TEST_RELEASE") == "" {
		t.Skip("this needs cosign, syft, crane and Crossplane: run make test-release")
	}
	interfaces, err := net.Interfaces()
	must(t, err)
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			t.Fatalf("interface %s is up: run this under hack/loopback-only.sh, as make test-release does", i.Name)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tool(name string) string { return filepath.Join(os.Getenv("RELEASE_TOOLS"), name) }

// A folder is where programs run.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// try runs a program without the caller's make variables, logins and git settings.
func (f folder) try(t *testing.T, program string, args ...string) (stdout, stderr string, err error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = string(f)
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "ACTIONS_ID_TOKEN_REQUEST_URL=", "COSIGN_PASSWORD=test", "DOCKER_CONFIG="+t.TempDir(),
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GOPROXY=off")
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err = cmd.Run()
	return strings.TrimSpace(out.String()), errOut.String(), err
}

// run returns the output of a program that must succeed.
func (f folder) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, stderr, err := f.try(t, program, args...)
	if err != nil {
		t.Fatalf("%s %q failed: %v\n%s\n%s", program, args, err, stdout, stderr)
	}
	return stdout
}

// fails runs a program that must fail, and say why.
func (f folder) fails(t *testing.T, why, program string, args ...string) {
	t.Helper()
	stdout, stderr, err := f.try(t, program, args...)
	if err == nil || !strings.Contains(stdout+stderr, why) {
		t.Fatalf("%s %q ended with %v, want a failure that says %q:\n%s\n%s", program, args, err, why, stdout, stderr)
	}
}

func (f folder) write(t *testing.T, name, content string) {
	t.Helper()
	must(t, os.WriteFile(f.path(name), []byte(content), 0o700))
}

func (f folder) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(f.path(name))
	must(t, err)
	return string(content)
}

func (f folder) commit(t *testing.T) {
	t.Helper()
	f.run(t, "git", "add", "--all")
	f.run(t, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--allow-empty", "--message", "Test")
}

// taggedCopy returns a repository with these paths of the checkout, as they are now, tagged with the version.
func taggedCopy(t *testing.T, paths ...string) folder {
	t.Helper()
	repository := folder(t.TempDir())
	list := folder(root).run(t, "git", append([]string{"ls-files", "--cached", "--others", "--exclude-standard", "--"}, paths...)...)
	for name := range strings.SplitSeq(list, "\n") {
		if info, err := os.Lstat(folder(root).path(name)); err == nil && info.Mode().IsRegular() {
			must(t, os.MkdirAll(filepath.Dir(repository.path(name)), 0o700))
			repository.write(t, name, folder(root).read(t, name))
		}
	}
	repository.run(t, "git", "init", "--quiet")
	repository.commit(t)
	repository.run(t, "git", "tag", version)
	return repository
}
