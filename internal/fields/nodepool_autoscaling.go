package fields

import (
	"errors"
	"fmt"
)

// limits names one pair of autoscaling limits. A pool has one pair or the other.
type limits struct{ low, high string }

var (
	zoneLimits  = limits{"minNodeCount", "maxNodeCount"}
	totalLimits = limits{"totalMinNodeCount", "totalMaxNodeCount"}
)

const mixedLimits = "set minNodeCount and maxNodeCount, or totalMinNodeCount and totalMaxNodeCount, not both pairs"

func autoscalingRow() *Field {
	return &Field{
		Name: "autoscaling", Type: Block, Doc: "Hands the size of the pool to the cluster autoscaler, within these limits.",
		Effect: InPlace, Removal: Clear, Switch: "enabled", Complete: keepOnePair, Check: checkLimits,
		Call: &Call{
			Name: "autoscaling", Method: SetNodePoolAutoscaling, Sends: []Send{{From: "autoscaling", To: "autoscaling"}},
			Finish: func(body, _, desired Doc) {
				if !desired.Flag("autoscaling.enabled") {
					body.Set("autoscaling", Doc{"enabled": false})
				}
			},
		},
		Rules: []Rule{
			zoneLimits.orderRule(),
			totalLimits.orderRule(),
			{CEL: fmt.Sprintf("!(%s && %s)", zoneLimits.usedCEL(), totalLimits.usedCEL()), Message: mixedLimits},
		},
		// The maximums are released because GKE refuses autoscaling without one.
		Fields: []*Field{
			{Name: zoneLimits.low, Type: Int, Doc: "The fewest nodes in each zone."},
			{Name: zoneLimits.high, Type: Int, Removal: Release, Caveats: []Caveat{noForcedShrink}, Doc: "The most nodes in each zone."},
			{Name: totalLimits.low, Type: Int, Doc: "The fewest nodes in all zones together."},
			{Name: totalLimits.high, Type: Int, Removal: Release, Caveats: []Caveat{noForcedShrink}, Doc: "The most nodes in all zones together."},
			{
				Name: "locationPolicy", Type: String, Removal: Release,
				Enum: []string{"LOCATION_POLICY_UNSPECIFIED", "BALANCED", "ANY"}, Ignore: isUnspecified,
				Doc: "Whether new nodes keep the zones even (BALANCED) or go where there is capacity (ANY).",
			},
		},
	}
}

// keepOnePair drops the live limits of the other kind, which GKE would refuse.
func keepOnePair(api, wanted Doc) {
	switch {
	case totalLimits.used(wanted):
		deleteKeys(api, zoneLimits.low, zoneLimits.high)
	case zoneLimits.used(wanted):
		deleteKeys(api, totalLimits.low, totalLimits.high)
	}
}

// checkLimits repeats the CEL rules, which see neither initProvider nor objects stored earlier.
func checkLimits(wanted any) error {
	block := AsDoc(wanted)
	for _, l := range []limits{zoneLimits, totalLimits} {
		if block[l.high] != nil && block.Number(l.low) > block.Number(l.high) {
			return errors.New(l.orderRule().Message)
		}
	}
	if zoneLimits.used(block) && totalLimits.used(block) {
		return errors.New(mixedLimits)
	}
	return nil
}

func (l limits) used(block Doc) bool { return block.Number(l.low) > 0 || block.Number(l.high) > 0 }

func (l limits) usedCEL() string {
	return fmt.Sprintf("(has(self.%[1]s) && self.%[1]s > 0 || has(self.%[2]s) && self.%[2]s > 0)", l.low, l.high)
}

func (l limits) orderRule() Rule {
	return Rule{
		CEL:     fmt.Sprintf("!has(self.%[1]s) || !has(self.%[2]s) || self.%[1]s <= self.%[2]s", l.low, l.high),
		Message: l.low + " must not be above " + l.high,
	}
}
