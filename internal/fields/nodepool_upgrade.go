package fields

import (
	"errors"
	"strings"
	"time"
)

const (
	strategySurge      = "SURGE"
	strategyBlueGreen  = "BLUE_GREEN"
	strategyShortLived = "SHORT_LIVED"

	defaultDrainWait = "259200s"
	maxDrainWait     = 7 * 24 * time.Hour
)

// MaxSoak is how long the soaks of a blue-green upgrade may last together. Once it is
// reached, GKE deletes the old nodes, drained or not.
const MaxSoak = 7 * 24 * time.Hour

func poolUpgradeSettingsRow() *Field {
	row := upgradeSettingsRow().updatedBy(InPlace, poolUpdate("upgradeSettings", "upgradeSettings", "upgradeSettings"))
	row.Doc = "How GKE replaces the nodes when a change rolls them; unused in a flex-start or queued pool, whose nodes are left to expire."
	// GKE gives a flex-start or queued pool this strategy, and then accepts any other settings to no effect.
	row.Ignore = func(_ any, s Sides) bool { return s.Live.Text("upgradeSettings.strategy") == strategyShortLived }
	return row
}

// soakRow is a soak, which GKE would cut short if it were longer than MaxSoak.
func soakRow(name, doc string) *Field {
	row := secondsRow(name, doc)
	row.Check = durationWithin(0, MaxSoak)
	return row
}

// upgradeSettingsRow has no Effect or Call: each table that uses it adds its own.
func upgradeSettingsRow() *Field {
	return &Field{
		Name: "upgradeSettings", Type: Block, Complete: keepOneStrategy, Doc: "How GKE replaces the nodes when a change rolls them.",
		Fields: []*Field{
			{
				Name: "strategy", Type: String, Ignore: isUnspecified, Compare: orOmitted(strategySurge),
				Enum: []string{"NODE_POOL_UPDATE_STRATEGY_UNSPECIFIED", strategySurge, strategyBlueGreen, strategyShortLived},
				Doc:  "The way of replacing nodes; by default, the one that the other settings given belong to.",
			},
			{Name: "maxSurge", Type: Int, Sibling: 1.0, Ignore: underStrategy(strategyBlueGreen), Doc: "How many extra nodes a surge upgrade may add at once; unused with BLUE_GREEN."},
			{Name: "maxUnavailable", Type: Int, Ignore: underStrategy(strategyBlueGreen), Doc: "How many nodes a surge upgrade may take away at once; unused with BLUE_GREEN."},
			{
				Name: "blueGreenSettings", Type: Block, Ignore: underStrategy(strategySurge), Doc: "The pace of a blue-green upgrade; unused with SURGE.",
				Check: func(wanted any) error {
					if s := AsDoc(wanted); s["standardRolloutPolicy"] != nil && s["autoscaledRolloutPolicy"] != nil {
						return errors.New("set standardRolloutPolicy or autoscaledRolloutPolicy, not both")
					}
					return nil
				},
				Fields: []*Field{
					soakRow("nodePoolSoakDuration", "How long the old nodes are kept after all have been drained; at most 168h, with the soaks of all batches."),
					standardRolloutPolicyRow(),
					autoscaledRolloutPolicyRow(),
				},
			},
		},
	}
}

func standardRolloutPolicyRow() *Field {
	return &Field{
		Name: "standardRolloutPolicy", Type: Block, Doc: "Drains the old nodes in batches.",
		Complete: keepOneOf("batchNodeCount", "batchPercentage"),
		Check: func(wanted any) error {
			policy := AsDoc(wanted)
			if policy.Number("batchNodeCount") > 0 && policy.Number("batchPercentage") > 0 {
				return errors.New("set batchNodeCount or batchPercentage, not both")
			}
			return nil
		},
		Fields: []*Field{
			{Name: "batchNodeCount", Type: Int, Ignore: isZero, Doc: "The number of nodes in a batch; by default, 1."},
			{Name: "batchPercentage", Type: Float, Ignore: isZero, Compare: sameFraction, Check: atMost(1), Doc: "The share of the nodes in a batch, as a fraction up to 1."},
			soakRow("batchSoakDuration", "How long to wait after each batch."),
		},
	}
}

func autoscaledRolloutPolicyRow() *Field {
	wait := secondsRow("waitForDrainDuration", "How long the old nodes stay cordoned before they are drained; 72h by default, and at most 168h.")
	wait.Check = durationWithin(0, maxDrainWait)
	// An empty block selects the policy, so it needs a value that can differ.
	wait.Implied = defaultDrainWait
	wait.Compare = &Comparison{Doc: sameDuration.Doc, Canonical: sameDuration.Canonical, Equal: func(wanted, live any, s Sides) bool {
		const policy = "upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy"
		if live == "" && (s.Live.Get(policy) != nil || s.Live.Get("autoscaling.autoprovisioningNodePoolDefaults."+policy) != nil) {
			live = defaultDrainWait
		}
		return live != "" && sameDuration.Equal(wanted, live, s)
	}}
	return &Field{
		Name: "autoscaledRolloutPolicy", Type: Block, Fields: []*Field{wait},
		Doc: "Starts with no new nodes and lets the autoscaler add them as pods move; such an upgrade needs autoscaling and a control plane at 1.34.0-gke.2201000 or later, and cannot be rolled back.",
	}
}

// wantedStrategy is the strategy that a manifest's upgradeSettings name or imply.
func wantedStrategy(settings Doc) string {
	named := strings.ToUpper(settings.Text("strategy"))
	switch {
	case named != "" && !isUnspecified(named, Sides{}):
		return named
	case len(settings.Object("blueGreenSettings")) > 0:
		return strategyBlueGreen
	case settings.Number("maxSurge") > 0 || settings.Number("maxUnavailable") > 0:
		return strategySurge
	}
	return ""
}

// underStrategy ignores the settings of the strategy not in use. Late
// initialization leaves them in manifests, and GKE refuses a mixture.
func underStrategy(strategy string) func(any, Sides) bool {
	return func(_ any, s Sides) bool {
		settings := s.Spec.Object("upgradeSettings")
		if settings == nil {
			settings = s.Spec.Object("clusterAutoscaling.autoProvisioningDefaults.upgradeSettings")
		}
		return wantedStrategy(settings) == strategy
	}
}

func keepOneStrategy(api, wanted Doc) {
	if strategy := wantedStrategy(wanted); strategy != "" {
		api["strategy"] = strategy
	}
	switch api.Text("strategy") {
	case strategyBlueGreen:
		deleteKeys(api, "maxSurge", "maxUnavailable")
		keepOneOf("standardRolloutPolicy", "autoscaledRolloutPolicy")(api.Object("blueGreenSettings"), wanted.Object("blueGreenSettings"))
	case strategySurge:
		delete(api, "blueGreenSettings")
		completeSurge(api, wanted)
	}
}

// completeSurge sends both numbers, since GKE zeroes one that is left out.
func completeSurge(api, wanted Doc) {
	// GKE omits a zero maxSurge only beside a maxUnavailable; with neither, no
	// node could be replaced, so its default applies.
	if wanted["maxSurge"] == nil && api.Number("maxSurge")+api.Number("maxUnavailable") == 0 {
		api["maxSurge"] = 1.0
	}
	api["maxSurge"], api["maxUnavailable"] = api.Number("maxSurge"), api.Number("maxUnavailable")
}
