package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

const (
	secretMetadata = `metadata: {startup-script: s3cret, disable-legacy-endpoints: "true"}`
	secretHeader   = `containerdConfig: {registryHosts: [{server: r.example, hosts: [{host: m.example, header: [{key: Authorization, value: [s3cret]}]}]}]}`
)

func TestStatusRepeatsOnlyTheSecretsOfItsOwnSpec(t *testing.T) {
	for name, tc := range map[string]struct {
		spec, config string
		shown        bool
	}{
		"Metadata":               {spec: `{}`, config: secretMetadata},
		"MetadataInTheSpec":      {spec: `{for: {nodeConfig: {` + secretMetadata + `}}}`, config: secretMetadata, shown: true},
		"MetadataInInitProvider": {spec: `{init: {nodeConfig: {` + secretMetadata + `}}}`, config: secretMetadata, shown: true},
		"TheSpecGuessesTheKey":   {spec: `{for: {nodeConfig: {metadata: {startup-script: guess}}}}`, config: secretMetadata},
		"Header":                 {spec: `{}`, config: secretHeader},
		"HeaderInTheSpec":        {spec: `{for: {nodeConfig: {` + secretHeader + `}}}`, config: secretHeader, shown: true},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(t, tc.spec, `{config: {`+tc.config+`}}`, 1)
			in.Adopted = true
			p := decide(t, in)
			for part, text := range map[string]string{"atProvider": fmt.Sprint(p.AtProvider()), "lastObserved": p.Pool.Observed} {
				if strings.Contains(text, "s3cret") != tc.shown {
					t.Errorf("%s is %s; want the value shown: %t", part, text, tc.shown)
				}
				if tc.config == secretMetadata && !strings.Contains(text, "disable-legacy-endpoints") {
					t.Errorf("%s lacks the entry that GKE gives every pool: %s", part, text)
				}
			}
			if !strings.Contains(fmt.Sprint(p.Observed), "s3cret") || !strings.Contains(fmt.Sprint(p.Live), "s3cret") {
				t.Error("the plan itself has lost the value")
			}
		})
	}
}

func TestAClustersStatusRepeatsNoSecretsOfItsPools(t *testing.T) {
	const config = `{"machineType": "e2-small", "metadata": {"startup-script": "s3cret"}}`
	cluster, err := gke.DecodeCluster([]byte(`{"name": "c", "status": "RUNNING", "nodeConfig": ` + config + `, "nodePools": [{"name": "web", "config": ` + config + `}]}`))
	if err != nil {
		t.Fatal(err)
	}
	shown := fmt.Sprint(decide(t, clusterInput(t, `{}`, `{}`, cluster)).AtProvider())
	if strings.Contains(shown, "s3cret") || strings.Count(shown, "e2-small") != 2 {
		t.Errorf("atProvider is %s", shown)
	}
}

func TestAnAdoptedPoolIsNotRebuiltWithoutItsSecrets(t *testing.T) {
	for config, lacks := range map[string]string{
		secretMetadata: "nodeConfig.metadata[startup-script] were",
		secretHeader:   "header[].value were",
	} {
		seen := input(t, `{}`, `{config: {`+config+`}}`, 1)
		seen.Adopted = true
		was := decide(t, seen).Pool.Observed
		afterVanishing := func(spec string) *plan.Plan {
			in := input(t, spec, "")
			in.Adopted, in.Status.LastObserved = true, was
			return decide(t, in)
		}

		if p := afterVanishing(`{}`); next(p) != "" || !strings.Contains(p.Find(plan.NotFound).Message, lacks) {
			t.Errorf("got the call %q and the findings %v, want %q named", next(p), p.Findings, lacks)
		}
		if p := afterVanishing(`{for: {nodeConfig: {` + config + `}}}`); !strings.Contains(next(p), "s3cret") {
			t.Errorf("with the value in the spec, got the call %q and the findings %v", next(p), p.Findings)
		}
	}
}
