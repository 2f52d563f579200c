package importer

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// The simulator knows no field that is newer than our rows, but GKE will.
func TestSaysWhichSettingsHaveNoField(t *testing.T) {
	pool := func(live fields.Doc) *draft { return poolDraft(gke.PoolName{}, live, nil) }
	cluster := func(live fields.Doc) *draft { return clusterDraft(gke.ClusterName{}, live) }
	const authorized = `{enabled: true, cidrBlocks: [{cidrBlock: 203.0.113.0/24}]}`
	for name, tc := range map[string]struct {
		draft      func(fields.Doc) *draft
		live, want string
	}{
		"OfAPool":       {pool, `{config: {futureSetting: "on", consolidationDelay: 600s}}`, "config.futureSetting"},
		"InAListsItems": {pool, `{config: {taints: [{key: a, future: 1}, {key: b, future: 2}]}}`, "config.taints.future"},
		"OfACluster": {
			cluster, `{description: ours, addonsConfig: {futureConfig: {enabled: true}}, compliancePostureConfig: {mode: ENABLED}}`,
			"addonsConfig.futureConfig.enabled, compliancePostureConfig.mode",
		},
		"NotWhatIsOff":       {cluster, `{future: {enabled: false, mode: DISABLED, tier: TIER_UNSPECIFIED, options: {}}}`, ""},
		"NotOutputs":         {cluster, `{id: a1, status: RUNNING, currentNodeCount: 3, databaseEncryption: {currentState: CURRENT_STATE_DECRYPTED}}`, ""},
		"NotThoseOfItsPools": {cluster, `{nodePools: [{name: web, future: 1}], nodeConfig: {future: 1}}`, ""},
		"NotARepeat": {
			cluster, `{masterAuthorizedNetworksConfig: ` + authorized + `,
  controlPlaneEndpointsConfig: {ipEndpointsConfig: {enabled: true, authorizedNetworksConfig: ` + authorized + `}}}`, "",
		},
		"OnlyInItsOldPlace": {
			cluster, `{masterAuthorizedNetworksConfig: ` + authorized + `}`,
			"masterAuthorizedNetworksConfig.cidrBlocks.cidrBlock, masterAuthorizedNetworksConfig.enabled",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var live fields.Doc
			if err := yaml.Unmarshal([]byte(tc.live), &live); err != nil {
				t.Fatal(err)
			}
			notes := tc.draft(live).notes
			named := slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, "no field for "+tc.want+", which") })
			if tc.want == "" && len(notes) > 0 || tc.want != "" && !named {
				t.Errorf("got the notes %q, want them to name %q", notes, tc.want)
			}
		})
	}
}
