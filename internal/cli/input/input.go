// Package input reads manifests as people save them, and as kubectl and kustomize would read them.
package input

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Stdin is the File of what was read from standard input.
const Stdin = "<stdin>"

// Options say how the paths of one side of a change are read.
type Options struct {
	Stdin io.Reader
	// Apart lets several kustomizations define the same object, as overlays for different control planes do.
	Apart bool
	// AllowEmptyFolder takes a folder with no manifests to mean that there are no objects.
	AllowEmptyFolder bool
	// Bases are those of the Set before the change. They are not built by themselves even
	// if no overlay uses them any more, since that would hide the deletion of their objects.
	Bases []string
}

// A Set is what some paths hold.
type Set struct {
	Objects []Object
	// Bases are the kustomizations that others build on, as paths below the folder that was named.
	Bases []string
	// Empty means that there was no manifest, of any kind.
	Empty bool
}

type loader struct {
	options Options
	set     Set
	errs    Errors
	// usage is shared with the loaders that look at files for kustomize.
	usage *usage
	// file is the one being read, and build the kustomization whose output that is, if any.
	file  string
	build *build
	// manifests counts the files and kustomizations that were found.
	manifests int
	// objects counts the documents that name a kind, of any provider, and strays the others.
	objects, strays int

	read           map[string]bool
	seen           map[identity]Place
	kustomizations map[string]*kustomization
	// repeats counts the objects for which a stand-in name was already taken.
	repeats map[identity]int
}

// Load returns the objects of manifests that are each checked by themselves. Its error is as Read's.
func Load(paths []string, stdin io.Reader) ([]Object, error) {
	set, err := Read(paths, Options{Stdin: stdin, Apart: true})
	return set.Objects, err
}

// Read returns the objects of the provider's kinds in files, in folders, and for
// "-" on standard input. Its error is an Errors, and comes with the objects that
// could be read, unless the input is past a limit.
func Read(paths []string, o Options) (Set, error) {
	l := &loader{
		options: o, usage: &usage{},
		read: map[string]bool{}, seen: map[identity]Place{}, kustomizations: map[string]*kustomization{},
		repeats: map[identity]int{},
	}
	for _, path := range withoutKustomized(paths) {
		l.named(path)
	}
	if l.usage.refusal != nil {
		return Set{}, append(l.errs, l.usage.refusal)
	}
	l.set.Empty = l.manifests == 0
	if len(paths) == 1 && paths[0] == "-" && l.strays > 0 && l.objects == 0 && len(l.errs) == 0 {
		l.fail(0, "the input has no Kubernetes object; did the command that renders it print an error?")
	}
	if len(l.errs) > 0 {
		return l.set, l.errs
	}
	return l.set, nil
}

// withoutKustomized leaves out the files beside a kustomization that is named too,
// as a shell does for *.yaml. The kustomization decides which of them count.
func withoutKustomized(paths []string) []string {
	built := map[string]bool{}
	for _, path := range paths {
		if isKustomization(path) {
			built[filepath.Dir(path)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		return built[filepath.Dir(path)] && HasManifestExtension(path) && !isKustomization(path)
	})
}

// named reads a path from the command line.
func (l *loader) named(path string) {
	info, err := os.Stat(path)
	switch {
	case path == "-":
		l.namedFile(Stdin, l.readAll(Stdin, l.options.Stdin))
	case path == "":
		l.unreadable(`""`, errors.New("the path is empty"))
	case err != nil:
		l.unreadable(path, err)
	case path == os.DevNull && l.options.AllowEmptyFolder:
		// Nothing can have failed to render into it.
	case info.IsDir():
		l.namedFolder(path)
	case isKustomization(path):
		l.kustomize(l.kustomizationAt(path))
	case l.firstVisit(path):
		l.namedFile(path, l.readFile(path))
	}
}

// namedFile refuses an empty file. A tool that fails to render prints nothing, and
// a plan of that would delete every object or, as its base, hide every deletion.
func (l *loader) namedFile(name string, data []byte) {
	if data != nil && len(bytes.TrimSpace(data)) == 0 {
		l.fail(0, "the input is empty; did the command that renders it fail? To say that there are no objects, write a comment in it")
	}
	l.manifest(name, data)
}

func (l *loader) manifest(name string, data []byte) {
	l.manifests++
	l.file = name
	l.documents(data, l.collect)
}

// firstVisit is false for a file that is named both by itself and through its folder.
func (l *loader) firstVisit(path string) bool {
	path = realPath(path)
	first := !l.read[path]
	l.read[path] = true
	return first
}

// readFile returns a file's text. If it cannot, it reports why and returns nil.
func (l *loader) readFile(path string) []byte {
	f, err := os.Open(path)
	if err != nil {
		l.unreadable(path, err)
		return nil
	}
	defer f.Close() //nolint:errcheck // It was only read.
	return l.readAll(path, f)
}

func (l *loader) readAll(name string, r io.Reader) []byte {
	if l.stopped() {
		return nil
	}
	l.file = name
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxFileSize+1))
	if err != nil {
		l.unreadable(name, err)
		return nil
	}
	if !l.fileFits(data) {
		return nil
	}
	return data
}

// realPath returns the absolute path with no links in it, as far as that can be learned.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}
