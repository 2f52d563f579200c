package fields

import (
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/machines"
)

// An Escalation gives some changes of a field a graver effect than its row has.
type Escalation struct {
	// To is EvictsPods or Replace.
	To Effect
	// Doc is one sentence for the field reference.
	Doc string
	// Why says what makes a change so grave, or returns "" for an ordinary change.
	// Of a map or a shared list, it is given only the entries that differ.
	Why func(wanted, live any, s Sides) string
}

// Escalated returns a copy of a row, for a change that has a graver effect than usual.
func (f *Field) Escalated(to Effect) *Field {
	row := *f
	row.Effect = to
	if to == Replace {
		row.Call = nil
	}
	if to == EvictsPods {
		row.Reason = ReasonNodeConfig
	}
	return &row
}

// evictingTaint is for taints. GKE puts a new taint on the running nodes at once,
// and Kubernetes then removes every pod that does not tolerate a NoExecute one.
// A new value counts too, as a toleration may name the old value.
var evictingTaint = &Escalation{
	To:  EvictsPods,
	Doc: "A new or changed NO_EXECUTE taint evicts pods from all nodes at once (reason NodeConfig).",
	Why: func(wanted, _ any, _ Sides) string {
		taints, _ := wanted.([]any)
		evicts := func(taint any) bool { return strings.EqualFold(AsDoc(taint).Text("effect"), "NO_EXECUTE") }
		if slices.ContainsFunc(taints, evicts) {
			return "a NO_EXECUTE taint evicts the pods that do not tolerate it from all nodes at once"
		}
		return ""
	},
}

// otherKindOfMachine is for the machine type.
var otherKindOfMachine = &Escalation{
	To:  Replace,
	Doc: "Going between x86 and Arm takes a new pool, and so does any change in a multi-host TPU slice.",
	Why: func(wanted, live any, s Sides) string {
		to, from := machines.Of(asText(wanted)), machines.Of(asText(live))
		switch {
		case to.Known && from.Known && to.Arm() != from.Arm():
			return "a pool cannot go between x86 and Arm"
		case from.SliceHosts(s.Live.Text("placementPolicy.tpuTopology")) > 0:
			return "a multi-host TPU slice keeps its machines"
		}
		return ""
	},
}

// strandedVolumes is for the machine type.
var strandedVolumes = Caveat{
	Doc: "Some machine families attach no Persistent Disk and others no Hyperdisk, so a pod with such a volume cannot start on the new nodes.",
	Applies: func(wanted, live any, _ Sides) bool {
		to, from := machines.Of(asText(wanted)), machines.Of(asText(live))
		return from.Known && !to.CanAttach(from.UsualDisk())
	},
}

// noForcedShrink is for the autoscaler's maximums.
var noForcedShrink = Caveat{
	Doc: "A lower maximum removes no node by force, so the pool can stay above it.",
	Applies: func(wanted, live any, _ Sides) bool {
		to, _ := AsNumber(wanted)
		from, _ := AsNumber(live)
		return to < from
	},
}
