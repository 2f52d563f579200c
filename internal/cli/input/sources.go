package input

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A source is a document of one of the provider's kinds that kustomize read: an object or a patch.
type source struct {
	file   string
	kind   schema.GroupKind
	name   string
	fields *written
}

// sources are those of one build. Kustomize says only which file an object came
// from, so the place of a field is found by looking for its value in them.
type sources struct {
	kustomization string
	// all is in the order of reading, in which a patch follows what it overrides.
	all []source
	// origins are the files that objects came from. The others hold patches.
	origins map[string]bool
}

func (s *sources) add(document source) { s.all = append(s.all, document) }

func (s *sources) noteOrigin(file string) {
	if s.origins == nil {
		s.origins = map[string]bool{}
	}
	s.origins[file] = true
}

// A provenance is what one of kustomize's objects was made from.
type provenance struct {
	*sources

	origin source
	// name is the object's after any prefix and suffix.
	name string
}

// of finds an object's document in the file that it came from. Its name there may lack a prefix or a suffix.
func (s *sources) of(u *unstructured.Unstructured, file string) *provenance {
	p := &provenance{sources: s, origin: source{file: file, fields: &written{line: 1}}, name: u.GetName()}
	kind := u.GroupVersionKind().GroupKind()
	for _, document := range s.all {
		if document.file == file && document.kind == kind && strings.Contains(p.name, document.name) && len(document.name) > len(p.origin.name) {
			p.origin = document
		}
	}
	return p
}

// placeOf returns where the value was written that a field has in the built object.
func (p *provenance) placeOf(path string, built *written) Place {
	field, isSet := built.find(path)
	if !isSet || path == "" {
		nearest, _ := p.origin.fields.find(path)
		return Place{File: p.origin.file, Line: nearest.line}
	}
	for _, document := range p.candidates() {
		if at, ok := document.fields.find(path); ok && sameValue(at.text, field.text) {
			return Place{File: document.file, Line: at.line}
		}
	}
	// A transformer, a JSON patch or a patch within a kustomization has set it.
	return Place{File: p.kustomization, Line: 1}
}

// candidates returns the documents that may have set a field, the likeliest first. A patch
// with another name comes last: it applies only if its kustomization gives it a target.
func (p *provenance) candidates() []source {
	var named, others []source
	for _, document := range slices.Backward(p.all) {
		switch {
		case p.origins[document.file] || document.kind != p.origin.kind:
		case document.name == p.origin.name || document.name == p.name:
			named = append(named, document)
		default:
			others = append(others, document)
		}
	}
	return slices.Concat(named, []source{p.origin}, others)
}

// sameValue allows for kustomize's printing 1.30 as 1.3.
func sameValue(a, b string) bool {
	x, errA := strconv.ParseFloat(a, 64)
	y, errB := strconv.ParseFloat(b, 64)
	return a == b || (errA == nil && errB == nil && x == y)
}
