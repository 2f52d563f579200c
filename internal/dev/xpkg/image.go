package xpkg

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

const (
	binaryPath = "usr/local/bin/provider"
	rootsPath  = "etc/ssl/certs/ca-certificates.crt"
	// user is who Crossplane runs a provider as. Kubernetes can only tell that a number is not root.
	user = "2000:2000"
)

var architectures = map[elf.Machine]string{elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64"}

// A Runtime is the part of a package that runs: the provider and the
// certificates it trusts. Both packages share it, layer for layer.
type Runtime struct {
	// Architecture is the binary's, as Go and OCI name it.
	Architecture string

	layer v1.Layer
}

// NewRuntime packs a statically linked Linux binary.
func NewRuntime(binary string) (*Runtime, error) {
	program, err := os.ReadFile(binary)
	if err != nil {
		return nil, fmt.Errorf("cannot read the provider: %w", err)
	}
	r := &Runtime{}
	if r.Architecture, err = architectureOf(program); err != nil {
		return nil, fmt.Errorf("cannot package %s: %w", binary, err)
	}
	files, err := archive(program)
	if err == nil {
		open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }
		r.layer, err = tarball.LayerFromOpener(open, tarball.WithCompressedCaching)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the provider's layer: %w", err)
	}
	return r, nil
}

// An Origin says what a package was built from.
type Origin struct {
	Version string
	// Source is the repository's URL.
	Source string
	// Revision is the commit. It is empty for a build outside git.
	Revision string
}

// Image returns the runtime image of a package.
func (r *Runtime) Image(p Package, origin Origin) (v1.Image, error) {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: r.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/" + binaryPath}, User: user, Env: p.env(),
			Labels: map[string]string{
				"org.opencontainers.image.title":    p.Name,
				"org.opencontainers.image.version":  origin.Version,
				"org.opencontainers.image.source":   origin.Source,
				"org.opencontainers.image.revision": origin.Revision,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	})
	if err == nil {
		image, err = mutate.AppendLayers(image, r.layer)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make the image of %s: %w", p.Name, err)
	}
	return image, nil
}

func architectureOf(program []byte) (string, error) {
	f, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return "", errors.New("it is not a Linux program; build it with GOOS=linux")
	}
	if slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return "", errors.New("it is dynamically linked, and the image has no libraries; build it with CGO_ENABLED=0")
	}
	architecture, ok := architectures[f.Machine]
	if !ok {
		return "", fmt.Errorf("it is for %s; build it for amd64 or arm64", f.Machine)
	}
	return architecture, nil
}

// archive leaves every time and owner zero, so that equal input gives equal
// bytes. Anyone may read the files, as a runtime config can choose the user.
func archive(program []byte) ([]byte, error) {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, file := range []struct {
		path    string
		mode    int64
		content []byte
	}{{rootsPath, 0o644, roots()}, {binaryPath, 0o755, program}} {
		folders := strings.SplitAfter(file.path, "/")
		for depth := 1; depth < len(folders); depth++ {
			if err := w.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: strings.Join(folders[:depth], ""), Mode: 0o755}); err != nil {
				return nil, err
			}
		}
		if err := w.WriteHeader(&tar.Header{Name: file.path, Mode: file.mode, Size: int64(len(file.content))}); err != nil {
			return nil, err
		}
		if _, err := w.Write(file.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// roots returns Mozilla's root certificates, at the version that go.mod pins.
func roots() []byte {
	var out []byte
	for root := range bundle.Roots() {
		// A PEM file cannot say that a root is trusted only up to a date.
		if root.Constraint == nil {
			out = append(out, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return out
}
