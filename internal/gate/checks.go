package gate

import (
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
)

// checkPolicy keeps a step within what the object's policies allow. Without it, an object that
// only observes could change what it watches.
func checkPolicy(step Step, facts Facts) *Hold {
	if !facts.Policy.known || !facts.Deleting.known {
		return missing("the object's policies, or whether it is deleted")
	}
	if !step.Purpose.covers(step.Request.Method) || !step.keepsToMethod() {
		// Otherwise a deletion that was labelled as an update would need only the Update policy.
		return &Hold{Law: ByPolicy, Message: "held, as the method does not suit the step's purpose"}
	}

	var suitsObject bool
	switch {
	case step.Purpose.in(RestoreAutoscaler, ReleaseNodes):
		// A pool that stays gets its autoscaler and its Nodes back, whether or not its object is deleted.
		suitsObject = true
	case facts.Deleting.value:
		suitsObject = step.Purpose.isForDeletedObject()
	default:
		suitsObject = !step.Purpose.isForDeletedObject()
	}
	if !suitsObject || !facts.Policy.value.Allows(step.Purpose) {
		return &Hold{Law: ByPolicy, Message: "held by managementPolicies, deletionPolicy or a pause"}
	}
	return nil
}

// checkAutoscaler refuses to resize an autoscaled pool. Without it, the provider would drain
// the nodes that the autoscaler has added.
func checkAutoscaler(step Step, facts Facts) *Hold {
	if step.Request.Method != fields.SetNodePoolSize {
		return nil
	}
	if !facts.Autoscaled.known {
		return missing("whether the pool is autoscaled")
	}
	if facts.Autoscaled.value {
		return &Hold{Law: ByAutoscaler, Message: "held, as the autoscaler owns the size"}
	}
	return nil
}

// checkOwnership refuses every write by a stranger, and the deletion or drain of any pool or cluster that is not
// known to be the object's. Without it, a resource that only shares a name could be changed or deleted.
func checkOwnership(step Step, facts Facts) *Hold {
	if !facts.Stranger.known || !facts.Own.known {
		return missing("whose the resource is")
	}
	harmsAnother := (step.deletes() || step.drains()) && !slices.Contains(facts.Own.value, step.Request.Target)
	if facts.Stranger.value || harmsAnother {
		return &Hold{Law: ByOwnership, Message: "held, as nothing shows that the resource is this object's"}
	}
	return nil
}

// checkProtection keeps a protected resource when its object is deleted. Protection does not
// hold a replacement, since the successor takes the old pool's place.
func checkProtection(step Step, facts Facts) *Hold {
	if !step.Purpose.isForDeletedObject() {
		return nil
	}
	if !facts.Protected.known {
		return missing("whether the resource is protected")
	}
	if facts.Protected.value {
		return &Hold{Law: ByProtection, Message: "held by deletionProtection"}
	}
	return nil
}

// checkHalt keeps the values of a stopped roll from more nodes. Without it, the provider would
// undo a person's cancel at the next pass.
func checkHalt(step Step, facts Facts) *Hold {
	if !step.Purpose.appliesSpecValues() {
		return nil
	}
	if !facts.Halt.known {
		return missing("whether a roll is halted")
	}
	halt := facts.Halt.value
	spreadsValues := step.Rolls || step.Replaces != "" || step.drains()
	if (halt.AllRolls && spreadsValues) || overlap(slices.Concat(step.Brings, step.Fields), halt.Fields) {
		return &Hold{Law: ByHalt, Message: "held, as a roll has stopped"}
	}
	return nil
}

// checkAcceptance keeps back a change that is right only if someone meant it, such as a downgrade,
// until a person has given its token. A successor must not bring such a change either.
func checkAcceptance(step Step, facts Facts) *Hold {
	if !step.Purpose.appliesSpecValues() {
		return nil
	}
	if !facts.Unaccepted.known {
		return missing("which changes wait to be accepted")
	}
	if overlap(slices.Concat(step.Fields, step.Brings), facts.Unaccepted.value) {
		return &Hold{Law: ByAcceptance, Message: "held until a person accepts the change"}
	}
	return nil
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(path string) bool { return slices.Contains(b, path) })
}
