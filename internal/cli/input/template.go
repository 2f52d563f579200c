package input

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
)

const unrendered = "this is a template that has not been rendered; pipe the output of helm template, flux envsubst or envsubst to -f -"

var (
	// rendered are the parts of an object in which a placeholder must have been filled in.
	rendered = []string{"metadata.name", "metadata.namespace", "metadata.labels", "metadata.annotations[" + meta.AnnotationKeyExternalName + "]", "spec"}
	// freeText are the keys in a spec whose values may be scripts or prose.
	freeText = []string{"metadata", "description"}
	// placeholders are the brackets of Go's templates, and of the variables of envsubst, Flux and kustomize.
	placeholders = [][2]string{{"{{", "}}"}, {"${", "}"}, {"$(", ")"}}
)

// templateLine returns the first line with a Go or Jinja action outside a comment, or 0.
func templateLine(data []byte) int {
	number := 0
	for line := range bytes.Lines(data) {
		number++
		code, _, _ := bytes.Cut(line, []byte("#"))
		if bytes.Contains(code, []byte("{{")) || bytes.Contains(code, []byte("{%")) {
			return number
		}
	}
	return 0
}

// placeholderPath returns the first field of an object that is valid YAML and
// still has a template's placeholder for a name or a setting, or "".
func placeholderPath(object *written) string {
	for _, path := range rendered {
		part, complete := object.find(path)
		if !complete {
			continue
		}
		if below, found := firstPlaceholder(part); found {
			return path + below
		}
	}
	return ""
}

func firstPlaceholder(w *written) (path string, found bool) {
	if isPlaceholder(w.name) || isPlaceholder(w.text) {
		return "", true
	}
	for i := range w.children {
		child := &w.children[i]
		if slices.Contains(freeText, child.name) {
			continue
		}
		below, found := firstPlaceholder(child)
		switch {
		case found && w.isList:
			return fmt.Sprintf("[%d]%s", i, below), true
		case found:
			return "." + child.name + below, true
		}
	}
	return "", false
}

func isPlaceholder(text string) bool {
	return slices.ContainsFunc(placeholders, func(brackets [2]string) bool {
		_, rest, opened := strings.Cut(text, brackets[0])
		return opened && strings.Contains(rest, brackets[1])
	})
}
