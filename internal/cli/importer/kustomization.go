package importer

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/cli/input"
)

// kustomizationIn returns the path of a folder's kustomization, or "".
func kustomizationIn(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		candidate := filepath.Join(folder, name)
		if _, err := os.Lstat(candidate); err == nil {
			return candidate
		}
	}
	return ""
}

// newKustomization lists the named files of a folder. It refuses a folder with other manifests:
// Flux and Argo CD would stop deploying those, and might prune their objects.
func newKustomization(folder string, names []string) (file, error) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return file{}, err
	}
	for _, entry := range entries {
		name := entry.Name()
		mayBeDeployed := !strings.HasPrefix(name, ".") && (entry.IsDir() || input.HasManifestExtension(name))
		if mayBeDeployed && !slices.Contains(names, name) {
			return file{}, fmt.Errorf("a new kustomization would leave out %s; write one yourself, or choose another folder", filepath.Join(folder, name))
		}
	}
	text, err := yaml.Marshal(types.Kustomization{
		TypeMeta:  types.TypeMeta{APIVersion: types.KustomizationVersion, Kind: types.KustomizationKind},
		Resources: slices.Sorted(slices.Values(names)),
	})
	return file{filepath.Join(folder, konfig.DefaultKustomizationFileName()), text}, err
}

// notesOnUnlisted says which of the named files a kustomization lacks. It is the user's, so it is never edited.
func notesOnUnlisted(kustomization string, names []string) []string {
	var listed types.Kustomization
	text, err := os.ReadFile(kustomization)
	if err == nil {
		err = yaml.Unmarshal(text, &listed)
	}
	if err != nil {
		return []string{fmt.Sprintf("cannot tell whether %s lists the imported files: %v", kustomization, err)}
	}
	var notes []string
	for _, name := range names {
		if !slices.ContainsFunc(listed.Resources, func(resource string) bool { return path.Clean(resource) == name }) {
			notes = append(notes, fmt.Sprintf("to deploy %s, add it to the resources of %s", name, kustomization))
		}
	}
	return notes
}
