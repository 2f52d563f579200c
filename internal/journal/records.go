package journal

import (
	"maps"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
)

// Records are all that an object remembers, by annotation. They are stored twice.
// Annotations survive a restore but are also copied, and status survives a replace.
type Records map[string]string

// RecordKeys are the annotations that Records hold.
var RecordKeys = []string{
	shared.AnnotationRecords, shared.AnnotationPool, shared.AnnotationCluster, shared.AnnotationOrigin,
	shared.AnnotationManagedFields, shared.AnnotationJournal, shared.AnnotationMemory, shared.AnnotationClaim,
}

// Recall returns the newer of the two sets that an object has. On a tie the
// annotations win, so that a person can still edit or remove one.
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

// serial counts the changes to an object's records. It is 0 for another's.
func (r Records) serial(uid string) int64 {
	count, own := strings.CutPrefix(r[shared.AnnotationRecords], uid+"/")
	if n, err := strconv.ParseInt(count, 10, 64); own && err == nil {
		return n
	}
	return 0
}

// Own also tells whether they were written for this very object. Those of an earlier release name no
// object, but its status is never copied, and shows whether the pin is its own.
func Own(uid string, annotations map[string]string, status shared.Status, observedID string) (_ Records, own bool) {
	r := Recall(uid, annotations, status)
	if r[shared.AnnotationRecords] != "" {
		return r, r.serial(uid) > 0
	}
	pin := r[shared.AnnotationPool] + r[shared.AnnotationCluster]
	return r, pin == "" || pin == observedID || status.Operation != nil
}

// With returns an object's records after some changes. An empty value removes one.
func (r Records) With(uid string, changes Records) Records {
	next := Records{}
	maps.Copy(next, r)
	maps.Copy(next, changes)
	maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	if serial := r.serial(uid); !maps.Equal(next, r) || (serial == 0 && len(next) > 0) {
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
