package history

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/apis/shared"
)

// revisionKeys are the annotations and labels in which an object may carry its Git revision. The second is Config Sync's.
var revisionKeys = []string{"org.opencontainers.image.revision", "configmanagement.gke.io/token"}

// Revision returns the Git revision that an object carries, or "".
func Revision(annotations, labels map[string]string) string {
	for _, key := range revisionKeys {
		if revision := cmp.Or(annotations[key], labels[key]); revision != "" {
			return revision
		}
	}
	return ""
}

// A Place is a part of an object, as the keys that lead to it.
type Place []string

// InSpec returns the place of a dotted path under spec.
func InSpec(path string) Place { return append(Place{"spec"}, strings.Split(path, ".")...) }

// InAnnotation returns the place of an annotation.
func InAnnotation(key string) Place { return Place{"metadata", "annotations", key} }

// A fieldSet is the format FieldsV1. A key with nothing under it stands for the whole of its value.
type fieldSet map[string]fieldSet

func (s fieldSet) has(place Place) bool {
	for _, key := range place {
		under, isThere := s["f:"+key]
		if !isThere || len(under) == 0 {
			return isThere
		}
		s = under
	}
	return true
}

// Manager returns the field manager of some places. Of several, that is the one that wrote last. It returns "" if there is none.
func Manager(managers []metav1.ManagedFieldsEntry, places ...Place) string {
	var last metav1.ManagedFieldsEntry
	for _, m := range managers {
		var owned fieldSet
		if m.FieldsV1 == nil || json.Unmarshal(m.FieldsV1.GetRawBytes(), &owned) != nil || !slices.ContainsFunc(places, owned.has) {
			continue
		}
		// The provider fills in references and the location, and so sets parts of the spec that nobody has edited.
		if isProvider := owned.has(InAnnotation(shared.AnnotationRecords)); isProvider {
			continue
		}
		if last.Manager == "" || last.Time.Before(m.Time) {
			last = m
		}
	}
	return last.Manager
}
