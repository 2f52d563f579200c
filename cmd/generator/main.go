// Command generator writes everything that follows from the field tables and
// the API types: Go types, controller setup, CRDs, JSON schemas and the field reference.
// It also writes the GKE client's table of integers, from GKE's discovery document.
//
// It works on a copy of its input and then updates only the files that differ.
// So old output cannot affect new, and a failed run leaves the tree as it was.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kingpin/v2"

	"github.com/providergke/provider-gke/config"
	"github.com/providergke/provider-gke/internal/fields"
)

const (
	header         = "hack/boilerplate.go.txt"
	crdDir         = "package/crds"
	schemaDir      = "schemas"
	referenceDir   = "docs/reference"
	handBackFields = "cluster/zz_fields.jq"
	integerFields  = "internal/gke/client/zz_integers.go"
)

func main() {
	root := kingpin.Arg("root", "The repository's root directory.").Required().ExistingDir()
	kingpin.Parse()
	kingpin.FatalIfError(run(context.Background(), *root), "cannot generate")
}

func run(ctx context.Context, root string) error {
	stage, err := os.MkdirTemp("", "provider-gke-generate-")
	if err != nil {
		return fmt.Errorf("cannot create a staging directory: %w", err)
	}
	defer os.RemoveAll(stage) //nolint:errcheck // At worst a temporary directory stays.

	if err := copyInput(root, stage); err != nil {
		return err
	}
	steps := []func(context.Context, string) error{
		runUpjet, runTools, completeCRDs, writeSchemas, writeReferences, writeHandBackFields, writeIntegerFields,
	}
	for _, step := range steps {
		if err := step(ctx, stage); err != nil {
			return err
		}
	}
	return publish(stage, root)
}

// runTools adds deep copies, CRDs and Crossplane's method sets.
func runTools(ctx context.Context, stage string) error {
	if _, err := goTool(ctx, stage, "controller-gen", "paths=./apis/...",
		"object:headerFile="+header, "crd:allowDangerousTypes=true", "output:crd:dir="+crdDir); err != nil {
		return err
	}
	// References are resolved from the field tables. angryjet cannot be told to
	// skip its resolvers, so they get a name that is not published.
	_, err := goTool(ctx, stage, "angryjet", "generate-methodsets",
		"--header-file="+header, "--filename-resolvers=unused.go", "./apis/...")
	return err
}

func writeReferences(_ context.Context, stage string) error {
	for _, t := range fields.Tables() {
		page, err := config.Reference(t)
		if err != nil {
			return err
		}
		if err := writeFile(filepath.Join(stage, referenceDir, strings.ToLower(t.Kind)+".md"), []byte(page)); err != nil {
			return err
		}
	}
	return nil
}

func writeHandBackFields(_ context.Context, stage string) error {
	return writeFile(filepath.Join(stage, handBackFields), config.HandBackFields())
}

// writeIntegerFields reads the discovery document that ships with Google's Go client,
// at the version that go.mod pins.
func writeIntegerFields(ctx context.Context, stage string) error {
	dir, err := runGo(ctx, stage, "list", "-f", "{{.Dir}}", "google.golang.org/api/container/v1")
	if err != nil {
		return err
	}
	discovery, err := os.ReadFile(filepath.Join(dir, "container-api.json"))
	if err != nil {
		return fmt.Errorf("cannot read GKE's discovery document: %w", err)
	}
	source, err := config.IntegerFields(discovery)
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(stage, integerFields), source)
}

// goTool runs a tool that go.mod pins, and returns what it printed.
func goTool(ctx context.Context, dir string, args ...string) (string, error) {
	return runGo(ctx, dir, append([]string{"tool"}, args...)...)
}

// runGo runs the go command, and returns what it printed.
func runGo(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...) // The arguments are ours.
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	// The tools keep what they load, so collecting garbage mostly wastes time.
	cmd.Env = append(os.Environ(), "GOGC=400", "GOMEMLIMIT=2GiB")
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("cannot run go %s: %w", strings.Join(args, " "), err)
	}
	return strings.TrimSpace(string(out)), nil
}
