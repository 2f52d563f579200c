//go:build linux

package publish

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const platform = "linux/" + runtime.GOARCH

var packages = []string{"provider-gke", "provider-gke-family"}

// A release is a tagged copy of the checkout, with a registry to push to and two key pairs, ours and other.
type release struct {
	source, keys folder
	host         string
}

func newRelease(t *testing.T) release {
	t.Helper()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	r := release{source: taggedCopy(t, "."), keys: folder(t.TempDir()), host: server.Listener.Addr().String()}
	for _, name := range []string{"ours", "other"} {
		r.keys.run(t, tool("cosign"), "generate-key-pair", "--output-key-prefix", name)
	}
	// Left to itself, Go would record the higher of a commit's tags.
	r.source.run(t, "git", "tag", "v1.9.0")
	return r
}

func (r release) repository(name string) string { return r.host + "/team/" + name }

func (r release) makeArgs(variables ...string) []string {
	return append([]string{
		"release", "VERSION=" + version, "REGISTRY=" + r.host + "/team/", "COSIGN_KEY=" + r.keys.path("ours.key"), "TRANSPARENCY_LOG=false",
		"PLATFORMS=" + platform, "PLUGIN_PLATFORMS=" + platform,
	}, variables...)
}

func (r release) crane(t *testing.T, args ...string) string {
	t.Helper()
	return r.keys.run(t, tool("crane"), args...)
}

// verifyArgs are for a cosign command that checks a package, in the format that Crossplane reads.
func (r release) verifyArgs(key string, args ...string) []string {
	return append(args, "--key", r.keys.path(key+".pub"), "--insecure-ignore-tlog", "--new-bundle-format=false")
}

// A release takes long to build, so each step goes on from the one before.
func TestRelease(t *testing.T) {
	requireTools(t)
	r := newRelease(t)
	if !t.Run("FailureLeavesNoVersion", r.failHalfway) {
		return
	}
	r.source.run(t, "make", r.makeArgs()...)
	for _, name := range packages {
		t.Run(name, func(t *testing.T) {
			r.checkSignature(t, name)
			r.checkAttestation(t, name)
			r.checkLabels(t, name)
		})
	}
	t.Run("ProviderVersion", r.checkProviderVersion)
	t.Run("Plugin", r.checkPlugin)
	t.Run("VersionIsNeverReplaced", r.releaseOtherContents)
}

// failHalfway has the last of all signatures fail.
func (r release) failHalfway(t *testing.T) {
	tools := folder(t.TempDir())
	for _, name := range []string{"crane", "syft"} {
		must(t, os.Symlink(tool(name), tools.path(name)))
	}
	tools.write(t, "cosign", fmt.Sprintf(`#!/bin/sh
case "$*" in attest*/provider-gke-family@*) echo "the signer is down" >&2; exit 1 ;; esac
exec '%s' "$@"
`, tool("cosign")))
	r.source.fails(t, "the signer is down", "make", r.makeArgs("RELEASE_TOOLS="+string(tools))...)
	for _, name := range packages {
		for tag := range strings.FieldsSeq(r.crane(t, "ls", r.repository(name))) {
			if !strings.HasPrefix(tag, "sha256") {
				t.Errorf("%s has the tag %s", name, tag)
			}
		}
	}
}

func (r release) checkSignature(t *testing.T, name string) {
	image := r.repository(name) + ":" + version
	prefix := strings.Replace(r.crane(t, "digest", image), ":", "-", 1)
	want := []string{prefix + ".att", prefix + ".sig", version}
	got := slices.Sorted(strings.FieldsSeq(r.crane(t, "ls", r.repository(name))))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("tags (-want +got):\n%s", diff)
	}
	r.keys.run(t, tool("cosign"), r.verifyArgs("ours", "verify", image)...)
	r.keys.fails(t, "no matching signatures", tool("cosign"), r.verifyArgs("other", "verify", image)...)

	// A changed image fails, even with the true image's signature beside it.
	changed := r.repository(name+"-changed") + ":" + version
	r.crane(t, "mutate", image, "--env", "CHANGED=true", "--tag", changed)
	r.keys.fails(t, "no signatures found", tool("cosign"), r.verifyArgs("ours", "verify", changed)...)
	signature := strings.Replace(r.crane(t, "digest", changed), ":", "-", 1) + ".sig"
	r.crane(t, "copy", r.repository(name)+":"+prefix+".sig", r.repository(name+"-changed")+":"+signature)
	r.keys.fails(t, "no matching signatures", tool("cosign"), r.verifyArgs("ours", "verify", changed)...)
}

func (r release) checkAttestation(t *testing.T, name string) {
	command := []string{"verify-attestation", "--type", "spdxjson", r.repository(name) + ":" + version}
	r.keys.fails(t, "no matching attestations", tool("cosign"), r.verifyArgs("other", command...)...)
	var envelope struct{ Payload []byte }
	must(t, json.NewDecoder(strings.NewReader(r.keys.run(t, tool("cosign"), r.verifyArgs("ours", command...)...))).Decode(&envelope))
	var statement struct{ Predicate json.RawMessage }
	must(t, json.Unmarshal(envelope.Payload, &statement))
	checkSBOM(t, statement.Predicate)
}

func checkSBOM(t *testing.T, document []byte) {
	t.Helper()
	var sbom struct {
		Packages []struct{ Name, VersionInfo string }
	}
	must(t, json.Unmarshal(document, &sbom))
	versions := map[string]string{}
	for _, p := range sbom.Packages {
		versions[p.Name] = p.VersionInfo
	}
	if versions[module] != version {
		t.Errorf("the SBOM has our module at %q, want %s", versions[module], version)
	}
	if versions["stdlib"] == "" || versions["k8s.io/client-go"] == "" {
		t.Errorf("the SBOM lacks Go's library or client-go: %v", versions)
	}
}

func (r release) checkLabels(t *testing.T, name string) {
	config, err := v1.ParseConfigFile(strings.NewReader(r.crane(t, "config", r.repository(name)+":"+version)))
	must(t, err)
	for label, want := range map[string]string{
		"title": name, "version": version, "source": "https://" + module, "revision": r.source.run(t, "git", "rev-parse", "HEAD"),
	} {
		if got := config.Config.Labels["org.opencontainers.image."+label]; got != want {
			t.Errorf("the label %s is %q, want %q", label, got, want)
		}
	}
}

func (r release) checkProviderVersion(t *testing.T) {
	dir := folder(t.TempDir())
	r.crane(t, "export", r.repository(packages[0])+":"+version, dir.path("image.tar"))
	dir.run(t, "tar", "-xf", "image.tar", "usr/local/bin/provider")
	if got := dir.run(t, dir.path("usr/local/bin/provider"), "--version"); got != "provider-gke "+version {
		t.Errorf("--version prints %q", got)
	}
}

func (r release) checkPlugin(t *testing.T) {
	files := folder(r.source.path("_output/release"))
	verify := func(key string) []string {
		return []string{"verify-blob", "--key", r.keys.path(key + ".pub"), "--insecure-ignore-tlog", "--bundle", "checksums.txt.sigstore.json", "checksums.txt"}
	}
	files.run(t, tool("cosign"), verify("ours")...)
	files.fails(t, "signature", tool("cosign"), verify("other")...)

	checked := files.run(t, "shasum", "-a", "256", "--check", "checksums.txt")
	entries, err := os.ReadDir(string(files))
	must(t, err)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), "checksums.txt") && !strings.Contains(checked, entry.Name()+": OK") {
			t.Errorf("checksums.txt does not cover %s", entry.Name())
		}
	}

	archive := "kubectl-gke_pools_" + version + "_linux_" + runtime.GOARCH + ".tar.gz"
	checkSBOM(t, []byte(files.read(t, archive+".spdx.json")))
	dir := folder(t.TempDir())
	dir.run(t, "tar", "-xzf", files.path(archive))
	if got := dir.run(t, dir.path("kubectl-gke_pools"), "--version"); !strings.HasSuffix(got, " "+version) {
		t.Errorf("--version prints %q", got)
	}

	files.write(t, archive, "changed")
	files.fails(t, archive+": FAILED", "shasum", "-a", "256", "--check", "checksums.txt")
	files.write(t, "checksums.txt", files.run(t, "shasum", "-a", "256", archive))
	files.fails(t, "signature", tool("cosign"), verify("ours")...)
}

func (r release) releaseOtherContents(t *testing.T) {
	image := r.repository(packages[0]) + ":" + version
	before := r.crane(t, "digest", image)
	r.source.commit(t)
	r.source.run(t, "git", "tag", "--force", version)
	r.source.fails(t, "already exists, with other contents", "make", r.makeArgs()...)
	if after := r.crane(t, "digest", image); after != before {
		t.Errorf("%s moved from %s to %s", image, before, after)
	}
}
