package input

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/types"
	sigsyaml "sigs.k8s.io/yaml"
)

const buildItYourself = "pipe the output of kustomize build to -f - instead"

// A kustomization is one such file, which has been checked for what must not be built.
type kustomization struct {
	file string
	data []byte
	root *yaml.Node
	spec types.Kustomization
	// refused means that an error has been reported, and that kustomize must not see the file.
	refused bool
}

func (k *kustomization) dir() string { return filepath.Dir(k.file) }

func (k *kustomization) isComponent() bool { return k.spec.Kind == types.ComponentKind }

// inputs returns the entries that may be other kustomizations.
func (k *kustomization) inputs() []string {
	return slices.Concat(k.spec.Resources, k.spec.Bases, k.spec.Components) //nolint:staticcheck // Kustomize still builds deprecated fields.
}

func isKustomization(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// kustomizationIn returns a folder's kustomization, or nil if it has none.
func (l *loader) kustomizationIn(dir string) *kustomization {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			return l.kustomizationAt(path)
		}
	}
	return nil
}

// kustomizationAt reads and checks a file once, however many overlays use it.
func (l *loader) kustomizationAt(path string) *kustomization {
	// Its entries are relative to its folder, even if the file itself is a link.
	key := filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
	if k := l.kustomizations[key]; k != nil {
		return k
	}
	k, errs := &kustomization{file: path}, len(l.errs)
	l.kustomizations[key] = k
	k.data = l.readFile(path)
	l.documents(k.data, func(root *yaml.Node) { k.root = root })
	if len(l.errs) > errs || l.stopped() {
		k.refused = true
		return k
	}
	if err := k.spec.Unmarshal(k.data); err != nil {
		l.refuse(k, "", "%v", err)
		return k
	}
	l.checkKustomization(k)
	return k
}

// refuse reports the line of a kustomization on which entry stands.
func (l *loader) refuse(k *kustomization, entry, format string, args ...any) {
	k.refused = true
	l.failAt(Place{File: k.file, Line: lineOfText(k.root, entry)}, format, args...)
}

// checkKustomization refuses what would use the network or run a program. Kustomize has no
// switch for the network: it fetches any path that is a URL, and runs git for a repository.
//
//nolint:staticcheck // Kustomize still builds deprecated fields.
func (l *loader) checkKustomization(k *kustomization) {
	spec := &k.spec
	if spec.CheckEmpty() != nil {
		l.refuse(k, "", "the kustomization is empty, which kustomize refuses; to say that there are no objects, write resources: []")
	}
	if len(spec.HelmCharts)+len(spec.HelmChartInflationGenerator) > 0 {
		l.refuse(k, "helmCharts", "Helm charts are not rendered here; "+buildItYourself)
	}
	for _, entry := range k.inputs() {
		if _, err := os.Stat(filepath.Join(k.dir(), entry)); os.IsNotExist(err) && !isRemote(entry) && !filepath.IsAbs(entry) {
			l.refuse(k, entry, "%.200s does not exist; restore it, or remove this line", entry)
		}
	}

	plugins := slices.Concat(spec.Generators, spec.Transformers, spec.Validators)
	paths := slices.Concat(k.inputs(), plugins, spec.Crds, spec.Configurations, []string{spec.OpenAPI["path"]})
	for _, patch := range slices.Concat(spec.Patches, spec.PatchesJson6902) {
		paths = append(paths, patch.Path)
		l.checkLimits(k.file, []byte(patch.Patch))
	}
	for _, patch := range spec.PatchesStrategicMerge {
		paths = append(paths, string(patch))
		l.checkLimits(k.file, []byte(patch))
	}
	for _, replacement := range spec.Replacements {
		paths = append(paths, replacement.Path)
	}
	for _, generator := range spec.ConfigMapGenerator {
		paths = append(paths, sourcePaths(generator.KvPairSources)...)
	}
	for _, generator := range spec.SecretGenerator {
		paths = append(paths, sourcePaths(generator.KvPairSources)...)
	}
	for _, path := range paths {
		l.refuseRemote(k, path, path)
	}
	for _, entry := range plugins {
		l.checkPlugins(k, entry)
	}
}

func (l *loader) refuseRemote(k *kustomization, entry, path string) {
	if isRemote(path) {
		// A URL may hold a password, so the line must do to name it.
		l.refuse(k, entry, "this names a remote base or file, and nothing is fetched here; copy it into your repository, or "+buildItYourself)
	}
}

// sourcePaths returns the files of a generator, which may be written as KEY=PATH.
func sourcePaths(sources types.KvPairSources) []string {
	paths := slices.Concat(sources.FileSources, sources.EnvSources, []string{sources.EnvSource})
	for _, source := range sources.FileSources {
		_, path, _ := strings.Cut(source, "=")
		paths = append(paths, path)
	}
	return paths
}

// builtinConfig has every field by which one of kustomize's own plugins names a file.
type builtinConfig struct {
	types.KvPairSources

	Path           string   `json:"path"`
	Paths          []string `json:"paths"`
	TargetFilePath string   `json:"targetFilePath"`
	Replacements   []struct {
		Path string `json:"path"`
	} `json:"replacements"`
}

// checkPlugins checks an entry of generators, transformers or validators, which is a path or the configuration itself.
func (l *loader) checkPlugins(k *kustomization, entry string) {
	data, path := []byte(entry), entry
	if !filepath.IsAbs(path) {
		path = filepath.Join(k.dir(), entry)
	}
	if isSpecial(path) {
		// A folder is built first, so what its configurations name cannot be known beforehand.
		l.refuse(k, entry, "a folder of generators or transformers is not built here; list its files, or "+buildItYourself)
		return
	}
	if _, err := os.Stat(path); err == nil {
		data = l.readFile(path)
	}
	l.checkLimits(k.file, data)
	if l.stopped() {
		return
	}
	configs, err := provider.NewDefaultDepProvider().GetResourceFactory().SliceFromBytes(data)
	if err != nil {
		return // Kustomize cannot read it either, and will say so.
	}
	for _, config := range configs {
		var builtin builtinConfig
		text, err := config.AsYAML()
		if err == nil {
			err = sigsyaml.Unmarshal(text, &builtin)
		}
		switch {
		case config.GetApiVersion() != konfig.BuiltinPluginApiVersion || config.GetKind() == "HelmChartInflationGenerator":
			l.refuse(k, entry, "%.80s needs a plugin or another program, and none is run here; "+buildItYourself, config.GetKind())
		case err != nil:
			l.refuse(k, entry, "cannot read the configuration of %.80s: %v", config.GetKind(), err)
		}
		paths := slices.Concat(sourcePaths(builtin.KvPairSources), builtin.Paths, []string{builtin.Path, builtin.TargetFilePath})
		for _, replacement := range builtin.Replacements {
			paths = append(paths, replacement.Path)
		}
		for _, path := range paths {
			l.refuseRemote(k, entry, path)
		}
	}
}

// isRemote is true for all that kustomize takes for a URL or a Git repository.
func isRemote(path string) bool {
	path = strings.ToLower(path)
	prefixes := []string{"http:", "https:", "ssh:", "file:", "git::", "github.com/", "github.com:"}
	if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
		return true
	}
	// USER@HOST:REPOSITORY, or USER@HOST/REPOSITORY.
	end := strings.IndexAny(path, ":/")
	return end > 0 && strings.Contains(path[:end], "@")
}
