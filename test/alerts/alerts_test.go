package alerts

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const (
	rulesFile = "../../examples/monitoring/alerts.yaml"
	testsFile = "testdata/tests.yaml"
	weekFile  = "testdata/week.yaml"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEachAlertHasARunbookAndATest(t *testing.T) {
	var rules struct {
		Groups []struct {
			Rules []struct {
				Alert       string
				Annotations map[string]string
			}
		}
	}
	if err := yaml.Unmarshal([]byte(read(t, rulesFile)), &rules); err != nil {
		t.Fatal(err)
	}
	runbook, tests := read(t, "../../docs/runbook.md"), read(t, testsFile)+read(t, weekFile)
	for _, rule := range rules.Groups[0].Rules {
		if !strings.HasSuffix(rule.Annotations["runbook_url"], "/docs/runbook.md#"+strings.ToLower(rule.Alert)) || !strings.Contains(runbook, "## "+rule.Alert+"\n") {
			t.Errorf("%s does not link to its section of the runbook", rule.Alert)
		}
		if !strings.Contains(tests, `"`+rule.Alert+`"`) {
			t.Errorf("%s has no test", rule.Alert)
		}
	}
}

func TestAlertsFire(t *testing.T) {
	promtool := os.Getenv("PROMTOOL")
	if promtool == "" {
		t.Skip("set PROMTOOL to Prometheus's promtool; make test installs it on Debian and Ubuntu")
	}
	for _, args := range [][]string{{"check", "rules", rulesFile}, {"test", "rules", testsFile, weekFile}} {
		if out, err := exec.CommandContext(t.Context(), promtool, args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}
