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

// An Author is who asked for something. Either part is "" if it is not known.
type Author struct{ Manager, Revision string }

// Sign returns an entry with this author.
func (a Author) Sign(e Entry) Entry {
	e.Manager, e.Revision = a.Manager, a.Revision
	return e
}

// AuthorOf returns who last set one of some places in an object, given its field managers and the revision that it carries.
// A manager that has not set the revision made its edit outside Git, so the revision is then left out.
func AuthorOf(managers []metav1.ManagedFieldsEntry, revision string, places ...Place) Author {
	manager := lastManager(managers, places)
	setsRevision := slices.ContainsFunc(managers, func(m metav1.ManagedFieldsEntry) bool {
		return m.Manager == manager && slices.ContainsFunc(revisionKeys, func(key string) bool {
			owned := ownedBy(m)
			return owned.names("annotations", key) || owned.names("labels", key)
		})
	})
	if manager != "" && !setsRevision {
		revision = ""
	}
	return Author{Manager: manager, Revision: revision}
}

// names reports whether the set has one key of a map in metadata.
func (s fieldSet) names(mapName, key string) bool {
	_, isThere := s["f:metadata"]["f:"+mapName]["f:"+key]
	return isThere
}

// ownedBy returns an empty set for an entry that cannot be read.
func ownedBy(m metav1.ManagedFieldsEntry) (owned fieldSet) {
	if m.FieldsV1 == nil || json.Unmarshal(m.FieldsV1.GetRawBytes(), &owned) != nil {
		return nil
	}
	return owned
}

func lastManager(managers []metav1.ManagedFieldsEntry, places []Place) string {
	var last metav1.ManagedFieldsEntry
	for _, m := range managers {
		owned := ownedBy(m)
		if !slices.ContainsFunc(places, owned.has) {
			continue
		}
		// The provider fills in references and the location, and so sets parts of the spec that nobody has edited.
		if isProvider := owned.names("annotations", shared.AnnotationRecords); isProvider {
			continue
		}
		if last.Manager == "" || last.Time.Before(m.Time) {
			last = m
		}
	}
	return last.Manager
}
