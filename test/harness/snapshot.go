package harness

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// A Doc is a JSON document that is read by path, such as
// spec.forProvider.nodeConfig.taint[0].key or metadata.annotations[provider-gke/pool].
type Doc map[string]any

// JSON returns the document as JSON.
func (d Doc) JSON() []byte {
	encoded, _ := json.Marshal(d) // It holds only what JSON can.
	return encoded
}

// Value returns what is at a path, or nil.
func (d Doc) Value(path string) any {
	if _, err := fieldpath.Parse(path); err != nil {
		panic(fmt.Sprintf("%q is not a path: %v", path, err))
	}
	v, _ := fieldpath.Pave(d).GetValue(path) // Any other error means that nothing is there.
	return v
}

// Has tells whether there is anything at a path.
func (d Doc) Has(path string) bool { return d.Value(path) != nil }

// String returns a string as it is, anything else as JSON, and nothing as "".
func (d Doc) String(path string) string {
	switch v := d.Value(path).(type) {
	case nil:
		return ""
	case string:
		return v
	default:
		encoded, _ := json.Marshal(v) // It was decoded from JSON.
		return string(encoded)
	}
}

// Int returns the number at a path, or -1 if there is none.
func (d Doc) Int(path string) int64 {
	var n int64
	if _, err := fmt.Sscan(d.String(path), &n); err != nil {
		return -1
	}
	return n
}

// Is returns an error unless the value at a path equals want, which is YAML:
// `5`, `"5"`, `e2-medium`, `{a: b}`, `[x, y]`, or `null` for absent.
func (d Doc) Is(path, want string) error {
	var wanted, got any
	if err := yaml.Unmarshal([]byte(want), &wanted); err != nil {
		panic(fmt.Sprintf("%q is not YAML: %v", want, err))
	}
	encoded, _ := json.Marshal(d.Value(path)) // It was decoded from JSON.
	if err := json.Unmarshal(encoded, &got); err != nil || !cmp.Equal(wanted, got) {
		return fmt.Errorf("%s is %s, want %s", path, encoded, want)
	}
	return nil
}

// A Snapshot is an object as it was when read.
type Snapshot struct{ Doc }

// Unstructured returns the same data with Kubernetes' accessors.
func (s Snapshot) Unstructured() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: s.Doc}
}

// A Cond is a condition. As a wish, its empty fields match anything, and each
// of Says must be somewhere in the message.
type Cond struct {
	Type, Status, Reason string
	Says                 []string
}

// The conditions that tests most often wait for.
var (
	Ready     = Cond{Type: "Ready", Status: "True"}
	NotReady  = Cond{Type: "Ready", Status: "False"}
	Synced    = Cond{Type: "Synced", Status: "True"}
	NotSynced = Cond{Type: "Synced", Status: "False"}
	Drifted   = Cond{Type: "Drifted", Status: "True"}
	InSync    = Cond{Type: "Drifted", Status: "False"}
)

// Because also asks for a reason.
func (c Cond) Because(reason string) Cond {
	c.Reason = reason
	return c
}

// Saying also asks for parts of the message.
func (c Cond) Saying(parts ...string) Cond {
	c.Says = parts
	return c
}

// Condition returns the condition of a type, with paths such as "reason" and
// "message". It is empty if there is none.
func (s Snapshot) Condition(conditionType string) Doc {
	conditions, _ := s.Value("status.conditions").([]any)
	for _, c := range conditions {
		if c, ok := c.(map[string]any); ok && c["type"] == conditionType {
			return c
		}
	}
	return Doc{}
}

// Meets returns an error unless the status has all the conditions, and was
// written for the current generation.
func (s Snapshot) Meets(wanted ...Cond) error {
	// Synced is set on every pass, so it dates the whole status.
	if seen, now := s.Condition("Synced").Int("observedGeneration"), s.Int("metadata.generation"); seen >= 0 && seen != now {
		return fmt.Errorf("the status is of generation %d, not %d", seen, now)
	}
	for _, want := range wanted {
		got := s.Condition(want.Type)
		ok := len(got) > 0 && (want.Status == "" || want.Status == got.String("status")) && (want.Reason == "" || want.Reason == got.String("reason"))
		for _, part := range want.Says {
			ok = ok && strings.Contains(got.String("message"), part)
		}
		if !ok {
			return fmt.Errorf("condition %s is %q, reason %q, message %q; want %+v",
				want.Type, got.String("status"), got.String("reason"), got.String("message"), want)
		}
	}
	return nil
}
