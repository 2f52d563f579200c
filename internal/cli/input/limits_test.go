package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/cli/input"
)

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	_, err := input.Load([]string{"-"}, endless{})
	wantError(t, err, "<stdin>: larger than the limit of 32 MiB")
}

func TestInputPastALimitIsRefusedWhole(t *testing.T) {
	numbered := func(count int, format string) string {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, format, i)
		}
		return text.String()
	}
	const policy = `{"apiVersion": "fleet.provider-gke.dev/v1alpha1", "kind": "RolloutPolicy", "metadata": {"name": "p%d"}`
	for name, tc := range map[string]struct{ text, want string }{
		"DenseDocument":    {"[" + strings.Repeat("a,", input.MaxDocumentMarks) + "]", "<stdin>:10: this document has too many values"},
		"DenseInput":       {strings.Repeat("-\n", input.MaxTotalMarks), "<stdin>: with this file the input has too many values"},
		"LargeObject":      {with("web", "big") + numbered(input.MaxObjectValues, "    field%d: 1\n"), "<stdin>:10: this object has more than the limit of 10000 values"},
		"ManyObjects":      {numbered(input.MaxObjects, policy+"}\n"), "more than the limit of 20000 objects"},
		"ManyBadDocuments": {strings.Repeat("a: b: c\n---\n", 2*input.MaxProblems), "<stdin>:2008: stopped after 1000 problems"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := load(pool + "---\n" + tc.text)
			if wantError(t, err, tc.want); len(objects) > 0 {
				t.Errorf("got %d objects, want none", len(objects))
			}
		})
	}
}

func TestStatusDoesNotCountAgainstTheLimitOfAnObject(t *testing.T) {
	loadOne(t, pool+"status: ["+strings.Repeat("a,", input.MaxObjectValues)+"]")
}
