package journal

import (
	"maps"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
)

// Records are all that an object remembers, by the name of the annotation. They are stored twice,
// in the annotations and in status.records. A restore from a backup keeps only the annotations,
// and `kubectl replace` keeps only the status.
type Records map[string]string

// RecordKeys are the annotations that Records hold.
var RecordKeys = []string{
	shared.AnnotationRecords, shared.AnnotationPool, shared.AnnotationCluster, shared.AnnotationOrigin,
	shared.AnnotationManagedFields, shared.AnnotationJournal, shared.AnnotationMemory, shared.AnnotationClaim, shared.AnnotationHistory,
}

// Recall returns the newer of an object's two sets of records. On a tie the annotations win,
// so that a person can still edit or remove an annotation.
func Recall(uid string, annotations map[string]string, status shared.Status) Records {
	from := Records(annotations)
	if mirror := Records(status.Records); mirror.serial(uid) > from.serial(uid) {
		from = mirror
	}
	r := Records{}
	for _, key := range RecordKeys {
		if from[key] != "" {
			r[key] = from[key]
		}
	}
	return r
}

// serial returns how often the records have changed, or 0 if they were written for another object.
// The records annotation holds the object's UID, a slash and that count.
func (r Records) serial(uid string) int64 {
	count, own := strings.CutPrefix(r[shared.AnnotationRecords], uid+"/")
	if n, err := strconv.ParseInt(count, 10, 64); own && err == nil {
		return n
	}
	return 0
}

// Own is Recall, and also reports whether the records were written for this very object.
// They were not if the object is a copy of another, or has been restored from a backup.
func Own(uid string, annotations map[string]string, status shared.Status, observedID string) (_ Records, own bool) {
	r := Recall(uid, annotations, status)
	if r[shared.AnnotationRecords] == "" {
		return r, ownsUnsigned(r, status, observedID)
	}
	return r, r.serial(uid) > 0
}

// With returns an object's records after some changes. An empty value removes one.
func (r Records) With(uid string, changes Records) Records {
	next := Records{}
	maps.Copy(next, r)
	maps.Copy(next, changes)
	maps.DeleteFunc(next, func(_, value string) bool { return value == "" })

	serial := r.serial(uid)
	lacksOurUID := serial == 0 && len(next) > 0
	if !maps.Equal(next, r) || lacksOurUID {
		next[shared.AnnotationRecords] = uid + "/" + strconv.FormatInt(serial+1, 10)
	}
	return next
}

// Annotate makes annotations hold exactly these records.
func (r Records) Annotate(annotations map[string]string) {
	for _, key := range RecordKeys {
		delete(annotations, key)
	}
	maps.Copy(annotations, r)
}
