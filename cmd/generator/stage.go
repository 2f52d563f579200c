package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// copyInput copies to stage the hand-written files that the tools compile.
func copyInput(root, stage string) error {
	files, err := listFiles(root, "go.mod", "go.sum", header, "apis", "internal/fields", "internal/machines")
	if err != nil {
		return err
	}
	return copyFiles(root, stage, slices.DeleteFunc(files, isGenerated))
}

// publish makes the generated files under root equal those under stage.
func publish(stage, root string) error {
	fresh, err := listGenerated(stage)
	if err != nil {
		return err
	}
	old, err := listGenerated(root)
	if err != nil {
		return err
	}
	for _, file := range old {
		if slices.Contains(fresh, file) {
			continue
		}
		if err := os.Remove(filepath.Join(root, file)); err != nil {
			return fmt.Errorf("cannot remove a stale file: %w", err)
		}
	}
	// The reference shares its directory, so nothing is removed from it.
	pages, err := listFiles(stage, referenceDir)
	if err != nil {
		return err
	}
	return copyFiles(stage, root, append(fresh, pages...))
}

func listGenerated(dir string) ([]string, error) {
	files, err := listFiles(dir, "apis", "internal/controller", crdDir, schemaDir, handBackFields, integerFields)
	return slices.DeleteFunc(files, func(file string) bool { return !isGenerated(file) }), err
}

func isGenerated(file string) bool {
	return strings.HasPrefix(path.Base(file), "zz_") || path.Dir(file) == crdDir || strings.HasPrefix(file, schemaDir+"/")
}

// listFiles returns the files at or below those of the paths in dir that exist.
func listFiles(dir string, paths ...string) ([]string, error) {
	var files []string
	for _, start := range paths {
		err := fs.WalkDir(os.DirFS(dir), start, func(file string, entry fs.DirEntry, err error) error {
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			if err == nil && !entry.IsDir() {
				files = append(files, file)
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("cannot list %s: %w", start, err)
		}
	}
	return files, nil
}

// copyFiles copies the files that differ, and leaves the others untouched.
func copyFiles(from, to string, files []string) error {
	for _, file := range files {
		data, err := fs.ReadFile(os.DirFS(from), file)
		if err != nil {
			return fmt.Errorf("cannot copy from %s: %w", from, err)
		}
		if old, err := fs.ReadFile(os.DirFS(to), file); err == nil && bytes.Equal(old, data) {
			continue
		}
		if err := writeFile(filepath.Join(to, file), data); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return fmt.Errorf("cannot create a directory: %w", err)
	}
	if err := os.WriteFile(file, data, 0o644); err != nil {
		return fmt.Errorf("cannot write a file: %w", err)
	}
	return nil
}
