package xpkg

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/base64"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"sigs.k8s.io/yaml"
)

// program returns the headers of a Linux program with one segment.
func program(t *testing.T, machine elf.Machine, segment elf.ProgType) []byte {
	t.Helper()
	header, prog := elf.Header64{Machine: uint16(machine), Version: 1, Phnum: 1}, elf.Prog64{Type: uint32(segment)}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	header.Phoff, header.Phentsize = uint64(binary.Size(header)), uint16(binary.Size(prog))
	var out bytes.Buffer
	must(t, errors.Join(binary.Write(&out, binary.LittleEndian, header), binary.Write(&out, binary.LittleEndian, prog)))
	return out.Bytes()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func runtimeOf(t *testing.T, content []byte) (*Runtime, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "provider")
	must(t, os.WriteFile(path, content, 0o600))
	return NewRuntime(path)
}

func imageOf(t *testing.T, p Package) v1.Image {
	t.Helper()
	r, err := runtimeOf(t, program(t, elf.EM_AARCH64, elf.PT_LOAD))
	must(t, err)
	image, err := r.Image(p, Origin{Version: "v1.2.3", Source: "https://example.com/source", Revision: "0123abc"})
	must(t, err)
	return image
}

func TestBinariesThatCouldNotRunAreRefused(t *testing.T) {
	for name, tc := range map[string]struct {
		content []byte
		want    string
	}{
		"Script":  {[]byte("#!/bin/sh\n"), "GOOS=linux"},
		"Empty":   {nil, "GOOS=linux"},
		"Dynamic": {program(t, elf.EM_X86_64, elf.PT_INTERP), "CGO_ENABLED=0"},
		"RISCV":   {program(t, elf.EM_RISCV, elf.PT_LOAD), "amd64 or arm64"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := runtimeOf(t, tc.content); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error that says %q", err, tc.want)
			}
		})
	}
}

func TestImageConfig(t *testing.T) {
	for p, env := range map[Package][]string{Standalone: nil, Family: {"PROVIDER_GKE_FAMILY=true"}} {
		got, err := imageOf(t, p).ConfigFile()
		must(t, err)
		want := v1.Config{Entrypoint: []string{"/usr/local/bin/provider"}, User: "2000:2000", Env: env, Labels: map[string]string{
			"org.opencontainers.image.title":    p.Name,
			"org.opencontainers.image.version":  "v1.2.3",
			"org.opencontainers.image.source":   "https://example.com/source",
			"org.opencontainers.image.revision": "0123abc",
			"org.opencontainers.image.licenses": "Apache-2.0",
		}}
		if diff := cmp.Diff(want, got.Config); diff != "" {
			t.Errorf("%s (-want +got):\n%s", p.Name, diff)
		}
		if platform := got.Platform().String(); platform != "linux/arm64" {
			t.Errorf("%s is for %s, want the binary's linux/arm64", p.Name, platform)
		}
		if !got.Created.IsZero() {
			t.Errorf("%s holds the time of its build, %s", p.Name, got.Created)
		}
	}
}

func TestImageFiles(t *testing.T) {
	layers, err := imageOf(t, Standalone).Layers()
	must(t, err)
	layer, err := layers[0].Uncompressed()
	must(t, err)
	modes := map[string]int64{}
	for files := tar.NewReader(layer); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		modes[header.Name] = header.Mode
		if header.ModTime.Unix() != 0 || header.Uid != 0 {
			t.Errorf("%s tells of its build: time %s, owner %d", header.Name, header.ModTime, header.Uid)
		}
	}
	want := map[string]int64{
		"etc/": 0o755, "etc/ssl/": 0o755, "etc/ssl/certs/": 0o755, "etc/ssl/certs/ca-certificates.crt": 0o644,
		"usr/": 0o755, "usr/local/": 0o755, "usr/local/bin/": 0o755, "usr/local/bin/provider": 0o755,
	}
	if diff := cmp.Diff(want, modes); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGoogleIsTrusted(t *testing.T) {
	var names []string
	for block, rest := pem.Decode(roots()); block != nil; block, rest = pem.Decode(rest) {
		root, err := x509.ParseCertificate(block.Bytes)
		must(t, err)
		names = append(names, root.Subject.CommonName)
	}
	for _, name := range []string{"GTS Root R1", "GTS Root R4"} {
		if !slices.Contains(names, name) {
			t.Errorf("%s is not among the %d roots", name, len(names))
		}
	}
}

func TestEveryCRDIsPackaged(t *testing.T) {
	checkout := os.DirFS(filepath.Join("..", "..", ".."))
	crds, err := os.ReadDir(filepath.Join("..", "..", "..", "package", "crds"))
	must(t, err)
	for _, p := range []Package{Standalone, Family} {
		want := []string{"package_" + p.Name + ".yaml"}
		for _, crd := range crds {
			if !p.Family || !strings.Contains(crd.Name(), "providerconfig") {
				want = append(want, "package_crds_"+crd.Name())
			}
		}
		slices.Sort(want)
		contents, err := p.Read(checkout)
		must(t, err)
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(contents.Objects))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", p.Name, diff)
		}
	}
}

func TestPackagesCarryTheIcon(t *testing.T) {
	dir := filepath.Join("..", "..", "..", "package")
	icon, err := os.ReadFile(filepath.Join(dir, "icon.svg"))
	must(t, err)
	want := "data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(icon)
	for _, p := range []Package{Standalone, Family} {
		text, err := os.ReadFile(filepath.Join(dir, p.Name+".yaml"))
		must(t, err)
		var meta struct {
			Metadata struct{ Annotations map[string]string }
		}
		must(t, yaml.Unmarshal(text, &meta))
		if meta.Metadata.Annotations["meta.crossplane.io/iconURI"] != want {
			t.Errorf("%s has another icon than icon.svg. Set its iconURI to %s", p.Name, want)
		}
	}
}

func TestMissingExamplesAreAnError(t *testing.T) {
	checkout := fstest.MapFS{"package/provider-gke-family.yaml": {}, "package/crds/container.a.yaml": {}, "package/crds/fleet.a.yaml": {}}
	if _, err := Family.Read(checkout); err == nil || !strings.Contains(err.Error(), "examples/cluster-scoped") {
		t.Errorf("got %v, want an error that names the folder", err)
	}
}

func TestFailedBuildKeepsTheLastPackage(t *testing.T) {
	dir := t.TempDir()
	output := filepath.Join(dir, "p.xpkg")
	must(t, os.WriteFile(output, []byte("last"), 0o600))
	if err := Build(t.Context(), "false", Contents{}, imageOf(t, Standalone), output); err == nil {
		t.Error("the CLI failed, but Build did not")
	}
	left, err := os.ReadDir(dir)
	must(t, err)
	if content, _ := os.ReadFile(output); string(content) != "last" || len(left) != 1 {
		t.Errorf("left %v, with %q in the package", left, content)
	}
}
