package input

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// oneBuild is held during a build, because kustomize keeps its schema in a global variable.
var oneBuild sync.Mutex

var errReported = errors.New("the file is refused")

// A build is one run of kustomize. It is also the disk as kustomize sees it, so that
// each file is checked before kustomize acts on it, and noted for the places of errors.
type build struct {
	filesys.FileSystem

	loader *loader
	root   *kustomization
	// dir is the root's folder as kustomize spells it: absolute, and with no links.
	dir string

	sources sources
	// syntax has what is wrong with files as YAML. That matters only if the build fails, as a file may be a generator's data.
	syntax           Errors
	marks, documents int
	// refused means that the cause of the build's failure has been reported.
	refused    bool
	ownsSchema bool
}

// kustomize builds a kustomization, and collects the objects that come out.
func (l *loader) kustomize(k *kustomization) {
	l.manifests++
	if k.refused || !l.firstVisit(k.dir()) {
		return
	}
	b := &build{FileSystem: filesys.MakeFsOnDisk(), loader: l, root: k, dir: realPath(k.dir())}
	b.sources.kustomization = k.file
	output, err := b.run()
	if err != nil {
		b.explain(err)
		return
	}
	l.build = b
	defer func() { l.build = nil }()
	for _, o := range output {
		b.sources.noteOrigin(o.origin)
		l.file = o.origin
		l.documents(o.text, l.collect)
	}
}

// An output is one object as kustomize build would print it, and the file that it came from.
type output struct {
	text   []byte
	origin string
}

func (b *build) run() (all []output, err error) {
	oneBuild.Lock()
	defer oneBuild.Unlock()
	defer func() {
		if b.ownsSchema {
			openapi.ResetOpenAPI() // Or the next build would merge lists by this one's schema.
		}
		// Kustomize panics on some malformed manifests.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// The defaults run no plugins, and read no file outside its kustomization's folder.
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(b, b.dir)
	if err != nil {
		return nil, err
	}
	for _, r := range built.Resources() {
		o, err := b.outputOf(r)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.origin, err)
		}
		all = append(all, o)
	}
	return all, nil
}

func (b *build) outputOf(r *resource.Resource) (output, error) {
	o := output{origin: b.root.file}
	if origin, err := r.GetOrigin(); err == nil && origin != nil && origin.Path != "" {
		o.origin = filepath.Join(b.root.dir(), origin.Path)
	}
	if !slices.Contains(b.root.spec.BuildMetadata, types.OriginAnnotations) {
		if err := r.SetOrigin(nil); err != nil {
			return o, err
		}
	}
	var err error
	o.text, err = r.AsYAML()
	return o, err
}

// ReadFile is how kustomize reads every file.
func (b *build) ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file", b.shown(path))
	}
	data := b.contents(path)
	b.marks += countMarks(data)
	b.loader.file = b.root.file
	switch {
	case b.marks > MaxBuildMarks:
		b.loader.stop(0, "its files have too many values, past the limit of %d of the characters %s for one kustomization; "+buildItYourself, MaxBuildMarks, marks)
	case b.documents > MaxBuildDocuments:
		b.loader.stop(0, "its files have more than the limit of %d documents for one kustomization; "+buildItYourself, MaxBuildDocuments)
	}
	if data == nil || b.loader.stopped() {
		b.refused = true
		return nil, errReported
	}
	return data, nil
}

// contents returns what kustomize is to see of a file, or nil after reporting why it must not.
func (b *build) contents(path string) []byte {
	l, name := b.loader, b.shown(path)
	if !isKustomization(path) {
		data := l.readFile(name)
		b.syntax = append(b.syntax, l.inspect(name, data, b.noteDocument)...)
		return data
	}
	b.documents++
	k := l.kustomizationAt(name)
	b.ownsSchema = b.ownsSchema || len(k.spec.OpenAPI) > 0
	switch {
	case k.refused:
		return nil
	case k != b.root:
		return k.data
	}
	// This has kustomize say which file each object came from.
	spec := k.spec
	spec.BuildMetadata = append(slices.Clone(spec.BuildMetadata), types.OriginAnnotations)
	data, err := json.Marshal(spec)
	if err != nil {
		l.refuse(k, "", "%v", err)
	}
	return data
}

func (b *build) noteDocument(l *loader, root *yaml.Node) {
	if items := listItems(root); items != nil {
		for _, item := range items.Content {
			b.noteDocument(l, item)
		}
		return
	}
	b.documents++
	if large := mapLargerThan(root, MaxBuildKeys); large != nil {
		l.stop(large.Line, "this map has more than the limit of %d keys for a kustomization's files; "+buildItYourself, MaxBuildKeys)
	}
	if !isOurs(root) {
		return
	}
	if _, fields := l.convert(root); fields != nil {
		_, metadata := member(root, "metadata")
		kind := schema.FromAPIVersionAndKind(textOf(root, "apiVersion"), textOf(root, "kind")).GroupKind()
		b.sources.add(source{file: l.file, kind: kind, name: textOf(metadata, "name"), fields: fields})
	}
}

// checkLimits holds text that kustomize will parse to the limits. Kustomize reports any other fault.
func (l *loader) checkLimits(name string, data []byte) {
	_ = l.inspect(name, data, func(*loader, *yaml.Node) {})
}

// inspect is checkLimits that also visits the documents, and returns the other faults without reporting them.
func (l *loader) inspect(name string, data []byte, visit func(*loader, *yaml.Node)) Errors {
	inspector := &loader{usage: l.usage, file: name}
	inspector.documents(data, func(root *yaml.Node) { visit(inspector, root) })
	return inspector.errs
}

// shown returns one of kustomize's absolute paths in the way that the user named the folder.
func (b *build) shown(path string) string {
	below, err := filepath.Rel(b.dir, path)
	if err != nil {
		return path
	}
	// Through a link, .. leads to another folder than it seems to.
	if short := filepath.Join(b.root.dir(), below); realPath(short) == realPath(path) {
		return short
	}
	return path
}

// explain reports a failed build at the place that is nearest to its cause.
func (b *build) explain(err error) {
	if b.refused {
		return
	}
	l, message := b.loader, strings.Join(strings.Fields(err.Error()), " ")
	for _, e := range b.syntax {
		if strings.Contains(message, filepath.Base(e.File)) {
			l.failAt(Place{File: e.File, Line: e.Line}, "%s", e.Message)
			return
		}
	}
	// The message retraces the way down through the bases. Its end is about the last of them.
	const descent = "recursed accumulation of path '"
	failed := b.root
	if at := strings.LastIndex(message, descent); at >= 0 {
		if dir, rest, ok := strings.Cut(message[at+len(descent):], "': "); ok {
			failed, message = cmp.Or(l.kustomizationIn(b.shown(dir)), failed), rest
		}
	}
	l.failAt(Place{File: failed.file}, "kustomize cannot build this: %.800s", message)
}
