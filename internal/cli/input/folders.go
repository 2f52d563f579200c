package input

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// HasManifestExtension reports whether a file in a folder is read as a manifest.
func HasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// namedFolder reads the plain files below a folder, and builds its outermost kustomizations.
func (l *loader) namedFolder(dir string) {
	manifests, errs := l.manifests, len(l.errs)
	found := l.search(dir)
	l.manifests += len(found)
	used := map[*kustomization]bool{}
	for _, k := range found {
		l.markUsed(k, used, nil)
	}
	for _, k := range found {
		below, _ := filepath.Rel(dir, k.dir()) // Both are spelt as dir is, so this cannot fail.
		switch {
		case below == ".":
			l.kustomize(k)
		case used[k] || k.isComponent() || slices.Contains(l.options.Bases, below):
			l.set.Bases = append(l.set.Bases, below)
		default:
			l.kustomize(k)
		}
	}
	if l.manifests == manifests && len(l.errs) == errs && !l.options.AllowEmptyFolder {
		l.failAt(Place{File: dir}, "the folder has no .yaml, .yml or .json file; is the path right, and did the command that renders into it fail?")
	}
}

// search reads the plain files at and below dir, and returns the kustomizations. It
// leaves alone all that is beside or below one: a file that it does not list is not deployed.
func (l *loader) search(dir string) []*kustomization {
	if k := l.kustomizationIn(dir); k != nil {
		return []*kustomization{k}
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.unreadable(dir, err)
	}
	var found []*kustomization
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case l.stopped() || strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			found = append(found, l.search(path)...)
		case !HasManifestExtension(path) || isSpecial(path):
		case l.firstVisit(path):
			l.manifest(path, l.readFile(path))
		default:
			l.manifests++
		}
	}
	return found
}

// isSpecial is true for what is there and is no plain file. Opening a pipe would wait for ever.
func isSpecial(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular()
}

// markUsed notes all that k builds on. users are the kustomizations that led to k.
func (l *loader) markUsed(k *kustomization, used map[*kustomization]bool, users []*kustomization) {
	users = append(users, k)
	for _, entry := range k.inputs() {
		base := l.kustomizationIn(filepath.Join(k.dir(), entry))
		switch {
		case base == nil || base.refused:
		case slices.Contains(users, base):
			// Each in the circle counts as a base, so no build would report it.
			l.refuse(k, entry, "%s builds on this kustomization in turn", entry)
		case !used[base]:
			used[base] = true
			l.markUsed(base, used, users)
		}
	}
}
