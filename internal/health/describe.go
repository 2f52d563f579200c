package health

import (
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/workload"
)

// wordings has what each symptom makes one pod or node do, and what it makes several do.
var wordings = map[string]struct{ one, several string }{
	string(workload.CrashLoop):      {"pod crashes", "pods crash"},
	string(workload.ImagePullFails): {"pod cannot pull its image", "pods cannot pull their image"},
	string(workload.NotReady):       {"pod is not Ready", "pods are not Ready"},
	string(workload.Unschedulable):  {"pod cannot be scheduled", "pods cannot be scheduled"},
	NodeNotReady:                    {"new Node is not Ready", "new Nodes are not Ready"},
	NoAccelerators:                  {"new Node offers no GPU or TPU", "new Nodes offer no GPU or TPU"},
	NeverJoined:                     {"new machine has not joined the cluster", "new machines have not joined the cluster"},
}

// Describe says which workloads have regressed, on which nodes, and with what symptom.
func Describe(regressions []shared.Regression) string {
	parts := make([]string, len(regressions))
	for i, r := range regressions {
		parts[i] = describe(r)
	}
	return strings.Join(parts, "; ")
}

func describe(r shared.Regression) string {
	what := wordings[r.Symptom].several
	if r.Count == 1 {
		what = wordings[r.Symptom].one
	}
	text, nodes := fmt.Sprintf("%d %s", r.Count, what), strings.Join(r.Nodes, ", ")
	if r.Reason != "" {
		text += " (" + r.Reason + ")"
	}
	switch {
	case r.Workload == "" && nodes == "":
		return text
	case r.Workload == "":
		return text + " (" + nodes + ")"
	case nodes == "":
		return "in " + r.Workload + ", " + text
	}
	return "in " + r.Workload + ", " + text + " on " + nodes
}
