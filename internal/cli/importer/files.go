package importer

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Join returns the manifests as one YAML stream.
func Join(manifests []Manifest) []byte {
	var text []byte
	for _, m := range manifests {
		text = append(append(text, "---\n"...), m.YAML...)
	}
	return text
}

// A Layout says where the manifests' files go.
type Layout struct {
	Dir string
	// PerCluster puts them in Dir/PROJECT/LOCATION/CLUSTER.
	PerCluster bool
	// Kustomize adds a kustomization to each folder that has none.
	Kustomize bool
}

// Written is what WriteFiles has to tell.
type Written struct {
	// Unchanged counts the manifests that were there already, with the same text.
	Unchanged int
	// Notes name the manifests that a kustomization which was there already leaves out.
	Notes []string
}

type file struct {
	path string
	text []byte
}

// WriteFiles gives each manifest a file. It writes nothing if any file is there with another text.
func WriteFiles(layout Layout, manifests []Manifest) (Written, error) {
	var (
		missing   []file
		conflicts []error
		byFolder  = contents{}
	)
	for _, m := range manifests {
		folder, name := layout.folderOf(m), m.Name+".yaml"
		byFolder.add(layout, folder, name)
		path := filepath.Join(folder, name)
		switch old, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, file{path, m.YAML})
		case err != nil:
			return Written{}, fmt.Errorf("cannot write to %s: %w", layout.Dir, err)
		case !bytes.Equal(old, m.YAML):
			conflicts = append(conflicts, fmt.Errorf("%s exists and differs", path))
		}
	}
	if len(conflicts) > 0 {
		return Written{}, fmt.Errorf("nothing was written; move these files away, or choose another folder:\n%w", errors.Join(conflicts...))
	}

	written := Written{Unchanged: len(manifests) - len(missing)}
	for _, folder := range slices.Sorted(maps.Keys(byFolder)) {
		if existing := kustomizationIn(folder); existing != "" {
			written.Notes = append(written.Notes, notesOnUnlisted(existing, byFolder[folder])...)
		} else if layout.Kustomize {
			kustomization, err := newKustomization(folder, byFolder[folder])
			if err != nil {
				return Written{}, fmt.Errorf("nothing was written: %w", err)
			}
			missing = append(missing, kustomization)
		}
	}

	for _, f := range missing {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
			return Written{}, fmt.Errorf("cannot write to %s: %w", layout.Dir, err)
		}
		if err := create(f.path, f.text); err != nil {
			return Written{}, err
		}
	}
	return written, nil
}

// contents has, for each folder, the names in it that are to be deployed.
type contents map[string][]string

// add enters a file. With kustomizations, each folder on the way to it is entered in its parent, so that the top one deploys all.
func (c contents) add(layout Layout, folder, name string) {
	if !slices.Contains(c[folder], name) {
		c[folder] = append(c[folder], name)
	}
	if layout.Kustomize && filepath.Clean(folder) != filepath.Clean(layout.Dir) {
		c.add(layout, filepath.Dir(folder), filepath.Base(folder))
	}
}

func (l Layout) folderOf(m Manifest) string {
	if !l.PerCluster {
		return l.Dir
	}
	cluster := m.Resource.InCluster()
	// Windows allows no colon, which a project in a domain has. No project has an underscore.
	return filepath.Join(l.Dir, strings.ReplaceAll(cluster.Project, ":", "_"), cluster.Location, cluster.Cluster)
}

// create fails on a file or link that is there after all.
func create(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		// Half a manifest may still be a valid one.
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
