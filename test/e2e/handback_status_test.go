package e2e

import (
	"os/exec"
	"strings"
	"testing"
)

// These states take long to reach, and the checks read nothing but the object.
func TestHandBackRefusesAnObjectThatItCannotVouchFor(t *testing.T) {
	t.Parallel()
	const notSynced = `"conditions": [{"type": "Synced", "status": "False"}]`
	for name, tc := range map[string]struct{ annotations, status, says string }{
		"InSync":      {status: `"conditions": [{"type": "Synced", "status": "True"}]`},
		"NotSynced":   {status: notSynced, says: "it is not synced"},
		"Paused":      {annotations: `"crossplane.io/paused": "true"`, status: notSynced},
		"StoppedRoll": {status: `"roll": {"state": "Cancelled"}`, says: "its roll has stopped part-way"},
	} {
		t.Run(name, func(t *testing.T) {
			jq := exec.CommandContext(t.Context(), "jq", "--raw-output", "-L", "../../cluster", `include "hand-back"; harm`)
			jq.Stdin = strings.NewReader(`{"items": [{"apiVersion": "container.gcp.upbound.io/v1beta2", "kind": "NodePool",
				"metadata": {"name": "web", "annotations": {` + tc.annotations + `}}, "spec": {"forProvider": {}},
				"status": {"atProvider": {"id": "web"}, ` + tc.status + `}}]}`)
			out, err := jq.CombinedOutput()
			if err != nil || (len(out) == 0) != (tc.says == "") || !strings.Contains(string(out), tc.says) {
				t.Errorf("got %q and the error %v, want a refusal that says %q", out, err, tc.says)
			}
		})
	}
}
