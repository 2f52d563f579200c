package plan

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
)

const annotationPrefix = "provider-gke/"

// maxUnknownAnnotations keeps status small, however many such annotations an object has.
const maxUnknownAnnotations = 5

// usersAnnotations are those that a person may set.
var usersAnnotations = append([]string{shared.AnnotationAccept, shared.AnnotationCollect}, orders...)

// noteUnknownAnnotations reports the annotations that have our prefix and no meaning. Whoever
// misspells provider-gke/cancel during an incident must learn that the roll goes on.
func (p *Plan) noteUnknownAnnotations() {
	var unknown []string
	for key := range p.Input.Annotations {
		if strings.HasPrefix(key, annotationPrefix) && !slices.Contains(journal.RecordKeys, key) && !slices.Contains(usersAnnotations, key) {
			unknown = append(unknown, key)
		}
	}
	slices.Sort(unknown)
	for _, key := range unknown[:min(len(unknown), maxUnknownAnnotations)] {
		message := "The annotation " + key + " changes nothing: the provider knows only " + strings.Join(usersAnnotations, ", ")
		p.report(Finding{Severity: Note, Reason: AnnotationIgnored, Field: key, Message: message})
	}
}
