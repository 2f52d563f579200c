package validate_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/validate"
)

const pool = `apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata: {name: %s}
spec:
  forProvider:
    clusterRef: {name: c}
    autoscaling: {minNodeCount: 1, maxNodeCount: 3}
    nodeConfig: %s
`

func check(t testing.TB, path, stdin string) []validate.Problem {
	t.Helper()
	objects, err := input.Load([]string{path}, strings.NewReader(stdin))
	if err != nil || len(objects) == 0 {
		t.Fatalf("got %d objects and error %v", len(objects), err)
	}
	return validate.Check(objects)
}

func TestEachProblemIsFoundOnItsLine(t *testing.T) {
	const path = "testdata/cases.yaml"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	problems, comment := check(t, path, ""), regexp.MustCompile(` # (api|provider) (\S+): (.*)`)
	for i, line := range strings.Split(string(data), "\n") {
		want := comment.FindStringSubmatch(line)
		if want == nil {
			continue
		}
		at := slices.IndexFunc(problems, func(p validate.Problem) bool {
			return p.File == path && p.Line == i+1 && p.Admitted == (want[1] == "provider") && p.Field == want[2] && strings.Contains(p.Message, want[3])
		})
		if at < 0 {
			t.Errorf("line %d lacks%s", i+1, want[0])
			continue
		}
		problems = slices.Delete(problems, at, at+1)
	}
	for _, p := range problems {
		t.Errorf("unexpected, admitted=%t: %s", p.Admitted, p)
	}
}

func TestTheExamplesAreValid(t *testing.T) {
	for _, p := range check(t, "../../../examples", "") {
		t.Error(p)
	}
}

func TestProblemsShowNoHiddenValueAndNoEscape(t *testing.T) {
	for _, config := range []string{
		`{metadata: {token: [hunter2]}}`, `{metadata: hunter2}`, `{metadata: {token: {value: hunter2}}}`, `{metdata: {token: hunter2}}`,
		`{"\e[2J\n": 1}`, `{taint: [{key: a, effect: "\e[2J"}]}`,
	} {
		problems := check(t, "-", fmt.Sprintf(pool, "web", config))
		if text := fmt.Sprint(problems); len(problems) == 0 || strings.Contains(text, "hunter2") || strings.ContainsAny(text, "\x1b\n") {
			t.Errorf("%s: got %q", config, text)
		}
	}
}

func BenchmarkThousandPools(b *testing.B) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, pool+"---\n", fmt.Sprint("pool-", i), "{machineType: e2-standard-4, diskSizeGb: 100, labels: {team: a}}")
	}
	for b.Loop() {
		if problems := check(b, "-", text.String()); len(problems) > 0 {
			b.Fatal(problems[0])
		}
	}
}

func TestTheSearchForProblemsEndsAtTheLimit(t *testing.T) {
	var text strings.Builder
	for object := range 3 {
		fmt.Fprintf(&text, pool, fmt.Sprint("pool-", object), "{}")
		for i := range input.MaxProblems * 2 / 3 {
			fmt.Fprintf(&text, "    nodeCount%d: 1\n", i)
		}
		text.WriteString("---\n")
	}
	problems := check(t, "-", text.String())
	if last := problems[len(problems)-1]; len(problems) != input.MaxProblems+1 || !strings.Contains(last.Message, "stopped after") {
		t.Errorf("got %d problems, ending with %s", len(problems), last)
	}
}
