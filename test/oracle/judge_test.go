package oracle

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

// An aspect is a way in which the two providers can differ.
type aspect string

const (
	unknown     aspect = "unknown"     // Terraform has no such field.
	invalid     aspect = "invalid"     // Terraform cannot apply the sample, so it is not tried.
	uneditable  aspect = "uneditable"  // Terraform cannot apply the second value, so the first stays.
	request     aspect = "request"     // The create requests differ.
	result      aspect = "result"      // The resources differ after the edit.
	replacement aspect = "replacement" // Only one provider needs a new resource for the edit.
	planned     aspect = "planned"     // OpenTofu sees a difference right after its own apply.
)

// falseIsNotUnset are the booleans that GKE defaults when they are left out.
var falseIsNotUnset = []string{"cpuCfsQuota", "insecureKubeletReadonlyPortEnabled", "enablePrivateNodes"}

// An exception is an intended difference.
type exception struct {
	In []aspect `json:"in"`
	// Samples are row paths, and At paths in GKE's resource. Empty means any.
	Samples []string `json:"samples"`
	At      []string `json:"at"`
	// OnlyTheirs limits the exception to values that OpenTofu has and we have not.
	OnlyTheirs bool   `json:"onlyTheirs"`
	Reason     string `json:"reason"`

	used bool
}

// A judge fails the test for each difference without an exception, and for
// each exception that excuses nothing.
type judge struct {
	t          *testing.T
	exceptions []*exception
	// unexcused holds the samples that show each difference.
	unexcused map[string][]string
}

func newJudge(t *testing.T, kind string) *judge {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", kind+"-exceptions.yaml"))
	must(t, err)
	j := &judge{t: t, unexcused: map[string][]string{}}
	must(t, yaml.UnmarshalStrict(text, &j.exceptions))
	return j
}

// A difference is one thing to excuse.
type difference struct {
	in     aspect
	sample rows.Sample
	at     string
	// ours is our value at that path.
	ours any
}

func (j *judge) excuses(d difference) bool {
	for _, e := range j.exceptions {
		if slices.Contains(e.In, d.in) && matches(d.sample.Row.Path, e.Samples) && matches(d.at, e.At) && (!e.OnlyTheirs || d.ours == nil) {
			e.used = true
			return true
		}
	}
	return false
}

// names reports whether some exception is about this very sample.
func (j *judge) names(s rows.Sample) bool {
	return slices.ContainsFunc(j.exceptions, func(e *exception) bool { return len(e.Samples) > 0 && matches(s.Row.Path, e.Samples) })
}

func matches(path string, roots []string) bool {
	return len(roots) == 0 || slices.ContainsFunc(roots, func(root string) bool { return rows.Under(path, root) })
}

func (j *judge) differs(d difference, what string) {
	if !j.excuses(d) {
		what = fmt.Sprintf("%s: %s", d.in, what)
		j.unexcused[what] = append(j.unexcused[what], d.sample.Row.Path)
	}
}

func (j *judge) compare(in aspect, sample rows.Sample, ours, theirs fields.Doc) {
	a, b := meaning(ours), meaning(theirs)
	for _, at := range rows.Differing(a, b) {
		j.differs(difference{in, sample, at, a[at]}, fmt.Sprintf("%s is %v for us and %v for OpenTofu", at, a[at], b[at]))
	}
}

func (j *judge) finish() {
	const shown = 3
	for _, what := range slices.Sorted(maps.Keys(j.unexcused)) {
		samples := j.unexcused[what]
		j.t.Errorf("%s (%d times; %s)", what, len(samples), strings.Join(samples[:min(len(samples), shown)], ", "))
	}
	for _, e := range j.exceptions {
		if !e.used || e.Reason == "" {
			j.t.Errorf("the exception %+v excuses nothing, or gives no reason", *e)
		}
	}
}

// meaning returns the leaves of a document without what makes no difference to
// GKE: zeros, the order of strings, and whether a number is quoted.
func meaning(doc fields.Doc) map[string]any {
	leaves := rows.Leaves(doc)
	for path, value := range leaves {
		if n, ok := fields.AsNumber(value); ok {
			value = n
		}
		if _, ok := value.([]any); ok {
			value = slices.Sorted(slices.Values(fields.AsStrings(value)))
		}
		leaves[path] = value
		if rows.IsZero(value) && !slices.Contains(falseIsNotUnset, path[strings.LastIndexByte(path, '.')+1:]) {
			delete(leaves, path)
		}
	}
	return leaves
}
