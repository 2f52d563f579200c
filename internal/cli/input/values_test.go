package input_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

func TestValuesAreThoseThatKubectlSends(t *testing.T) {
	for _, value := range []string{
		"y", "N", "yes", "No", "ON", "off", "oN", "True", "FALSE", `"yes"`, "'no'", "!!str on", "|\n    yes",
		"~", "null", "", "Null", `""`, "3", "-3", "+3", "010", "0o10", "08", "0x1F", "0b11", "1_000", "1,000", "12:30", "1:30:00",
		"1.30", "1.0", "1.", ".5", "1e3", "1E+30", "-0.0", "1.33.4", "9223372036854775807", "9223372036854775808", "123456789012345678901234",
		"2027-06-30", "2027-06-30T10:00:00Z", "2027-06-30 10:00:00", "!!binary aGk=", "!!float 3", "!Custom text", "=",
		"{1: a, 0x10: b, 1.5: c, on: d, no: e, 2027-06-30: f, '<<': g}", "[[], {}, [a: b], ~]",
		"{a: &a {x: 1, z: 1}, b: &b {x: 2, w: 2}, c: {<<: [*a, *b], z: 3}, d: {z: 3, <<: *a}, e: *a}", "{a: &k key, *k : 1}",
	} {
		text := head + "spec:\n  value: " + value + "\n"
		sent, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", value, err)
		}
		var want map[string]any
		if err := kubejson.Unmarshal(sent, &want); err != nil {
			t.Fatal(err)
		}
		for form, text := range map[string]string{"YAML": text, "JSON": string(sent)} {
			if diff := cmp.Diff(want, loadOne(t, text).Raw.Object); diff != "" {
				t.Errorf("%s in %s: -want +got:\n%s", value, form, diff)
			}
		}
	}
}
