package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	handBackPaused  = "metadata.annotations[crossplane.io/paused]"
	handBackUpgrade = "1.34.3-gke.1300"
	// handBackMachine keeps a pool from being refused for having no nodeConfig.
	handBackMachine = `nodeConfig: {machineType: e2-medium}`
)

// A handBackCase is an object, and what happened to it in GKE.
type handBackCase struct {
	cluster, namespaced bool
	spec                string
	// inGKE is merged into GKE's resource, and seen is a path of atProvider that then appears.
	inGKE, seen string
	upgraded    bool
	// says are parts of the refusal. A case without any is safe.
	says []string
	// lacks lists the fields that it is said to use and the other provider to lack.
	lacks string
	// after are values of the spec, by path, once the suggested edit is made.
	after map[string]string
}

var handBackCases = map[string]handBackCase{
	"safe": {spec: `{forProvider: {nodeCount: 1, nodeConfig: {labels: {team: a}, tags: [web], spot: true}}}`},
	"seeded": {
		namespaced: true,
		spec:       `{initProvider: {nodeCount: 1}, forProvider: {autoscaling: {maxNodeCount: 9}, ` + handBackMachine + `}}`,
	},
	"size-ignored": {spec: `{forProvider: {nodeCount: 1, ignoreNodeCountChanges: true, autoscaling: {maxNodeCount: 9}, ` + handBackMachine + `}}`},
	"no-updates":   {spec: `{managementPolicies: [Observe, Create], forProvider: {nodeCount: 1, autoscaling: {maxNodeCount: 9}}}`},
	"gpu":          {spec: `{forProvider: {nodeCount: 1, nodeConfig: {machineType: g2-standard-4}}}`},
	"windows":      {spec: `{forProvider: {nodeCount: 1, nodeConfig: {imageType: WINDOWS_LTSC_CONTAINERD}}}`},
	"safe-cluster": {cluster: true, spec: `{forProvider: {initialNodeCount: 1, minMasterVersion: "1.33"}}`},

	"new-fields": {
		spec: `{initProvider: {nodeConfig: {consolidationDelay: 600s}}, forProvider: {nodeCount: 1, maintenancePolicy: {exclusionUntilEndOfSupport: {enabled: true}},
			networkConfig: {additionalPodNetworkConfigs: [{networkAttachment: a}]}, ` + handBackMachine + `}}`,
		lacks: "maintenancePolicy, networkConfig.additionalPodNetworkConfigs[].networkAttachment, nodeConfig.consolidationDelay",
	},
	"autoscaled": {
		spec:  `{forProvider: {nodeCount: 1, autoscaling: {minNodeCount: 1, maxNodeCount: 9}, ` + handBackMachine + `}}`,
		says:  []string{"nodeCount would undo the autoscaler"},
		after: map[string]string{"forProvider.nodeCount": "null", "initProvider.nodeCount": "1"},
	},
	"upgraded": {
		namespaced: true, upgraded: true,
		spec:  `{forProvider: {nodeCount: 1, version: "1.33", ` + handBackMachine + `}}`,
		says:  []string{"version would rebuild the nodes, which run " + handBackUpgrade},
		after: map[string]string{"forProvider.version": "null"},
	},
	"by-hand": {
		namespaced: true,
		spec:       `{forProvider: {nodeCount: 1, nodeConfig: {labels: {team: a}, tags: [web], kubeletConfig: {cpuManagerPolicy: static}}}}`,
		inGKE: `{autoscaling: {enabled: true, maxNodeCount: 4}, config: {labels: {example.com/added: ""}, resourceLabels: {cost: x}, tags: [web, ssh],
			taints: [{key: added, value: "it's $HOME", effect: NO_SCHEDULE}], gvnic: {enabled: true}, kubeletConfig: {podPidsLimit: "2048"}}}`,
		seen: "nodeConfig.taint",
		says: []string{`labels would lose ["example.com/added"]`, `resourceLabels would lose ["cost"]`, `tags would lose ["ssh"]`, "taint would lose",
			"gvnic.enabled is true", "podPidsLimit is 2048", "autoscaling.maxNodeCount is 4", "nodeCount would undo"},
		after: map[string]string{
			"forProvider.nodeConfig.labels": `{team: a, example.com/added: ""}`, "forProvider.nodeConfig.resourceLabels": "{cost: x}",
			"forProvider.nodeConfig.tags": "[web, ssh]", "forProvider.nodeConfig.taint[0].value": `"it's $HOME"`,
		},
	},
	// The nodeConfig that the edit adds must then be complete.
	"bare": {
		spec: `{forProvider: {nodeCount: 1}}`, inGKE: `{config: {spot: true, tags: [ssh]}}`, seen: "nodeConfig.tags",
		says:  []string{"windowsNodeConfig"},
		after: map[string]string{"forProvider.nodeConfig": "{machineType: e2-medium, spot: true, tags: [ssh]}"},
	},
	"late-initialized": {
		spec:  `{forProvider: {nodeCount: 1, nodeConfig: {machineType: e2-medium, windowsNodeConfig: {}, nodeImageConfig: [{image: gke-old, imageProject: gke-node-images}]}}}`,
		says:  []string{"the empty nodeConfig.windowsNodeConfig", "the image gke-old"},
		after: map[string]string{"forProvider.nodeConfig": "{machineType: e2-medium}"},
	},
	"held": {
		spec:  `{disruption: {budgets: [{nodes: "0"}]}, forProvider: {nodeCount: 1, ` + handBackMachine + `}}`,
		inGKE: `{config: {machineType: e2-standard-8}}`,
		says:  []string{"nodeConfig.machineType differs from GKE"},
		after: map[string]string{"forProvider.nodeConfig.machineType": "e2-standard-8"},
	},
	"cluster-by-hand": {
		cluster: true,
		spec:    `{forProvider: {initialNodeCount: 1, resourceLabels: {team: a}}}`,
		inGKE: `{resourceLabels: {added: x, goog-tool: z}, legacyAbac: {enabled: true}, shieldedNodes: {enabled: false}, maintenancePolicy: {window: {
			maintenanceExclusions: {freeze: {startTime: "2027-01-01T00:00:00Z", endTime: "2027-01-05T00:00:00Z"}}}}}`,
		seen: "maintenancePolicy.maintenanceExclusion",
		says: []string{`resourceLabels would lose ["added"]`, `maintenanceExclusion would lose ["freeze"]`, "enableLegacyAbac is true", "enableShieldedNodes is false"},
		after: map[string]string{
			"forProvider.resourceLabels": "{team: a, added: x}", "forProvider.maintenancePolicy.maintenanceExclusion[0].exclusionName": "freeze",
		},
	},
	"switched-off": {
		cluster: true,
		spec: `{forProvider: {initialNodeCount: 1, masterAuthorizedNetworksConfig: {enabled: false}, maintenancePolicy: {maintenanceExclusion: [
			{exclusionName: over, enabled: false}, {exclusionName: freeze, startTime: "2027-01-01T00:00:00Z", endTime: "2027-01-05T00:00:00Z"}]}}}`,
		says:  []string{"masterAuthorizedNetworksConfig would be turned on", `maintenanceExclusion would gain ["over"]`},
		lacks: "maintenancePolicy.maintenanceExclusion[].enabled, masterAuthorizedNetworksConfig.enabled",
		after: map[string]string{
			"forProvider.masterAuthorizedNetworksConfig": "null", "forProvider.maintenancePolicy.maintenanceExclusion[0].exclusionName": "freeze",
		},
	},
	"cluster-upgraded": {
		cluster: true, namespaced: true, upgraded: true,
		spec:  `{forProvider: {initialNodeCount: 1, nodeVersion: "1.33"}}`,
		says:  []string{"nodeVersion would rebuild the nodes"},
		after: map[string]string{"forProvider.nodeVersion": "null"},
	},
}

// handBackShell runs a command as a user would, with the real kubectl.
func handBackShell(t *testing.T, e *harness.Env, command string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", command)
	cmd.Dir = "../.."
	cmd.Env = []string{
		"PATH=" + e.Stack.Assets + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"KUBECONFIG=" + e.Stack.Kubeconfig, "HOME=" + e.Stack.Dir,
	}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func handBackMust(t *testing.T, e *harness.Env, command string) string {
	t.Helper()
	out, err := handBackShell(t, e, command)
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return out
}

// handBackObjects makes each case's object, and waits until it shows what happened in GKE.
func handBackObjects(e *harness.Env) map[string]*harness.Object {
	objects := map[string]*harness.Object{}
	for name, c := range handBackCases {
		e.Namespaced = c.namespaced
		if c.cluster {
			objects[name] = e.Cluster(name, c.spec)
		} else {
			objects[name] = e.NodePool(name, c.spec)
		}
	}
	for name, c := range handBackCases {
		o := objects[name]
		o.WaitSettled()
		if c.inGKE != "" {
			e.ChangeInGKE(o.Ref(), c.inGKE)
		}
	}
	for name, c := range handBackCases {
		o := objects[name]
		switch {
		case c.upgraded && c.cluster:
			e.Must(e.Sim.AutoUpgrade(o.Ref().WithPool("default-pool"), handBackUpgrade))
			o.WaitValue("status.atProvider.nodeVersion", handBackUpgrade)
			o.WaitSettled()
		case c.upgraded:
			e.Must(e.Sim.AutoUpgrade(o.Ref(), handBackUpgrade))
			o.WaitValue("status.atProvider.version", handBackUpgrade)
			o.WaitSettled()
		case c.seen != "":
			e.WaitUntil(o.Name+" shows "+c.seen, func() bool { return o.Get().Has("status.atProvider." + c.seen) })
		case c.inGKE != "":
			o.WaitFor(harness.Drifted)
		}
	}
	return objects
}

func TestHandBack(t *testing.T) {
	t.Parallel()
	const prepare, finish = "cluster/hand-back.sh prepare", "cluster/hand-back.sh finish"
	e := harness.Private(t, localstack.Options{})
	e.Provider().Start()
	replaced := e.NodePool("replaced", `{forProvider: {nodeCount: 1, maxPodsPerNode: 32, `+handBackMachine+`}, disruption: {replacePolicy: CreateBeforeDelete}}`)
	objects := handBackObjects(e)
	replaced.WaitSettled()
	e.Sim.Hold(e.ClusterRef())
	replaced.PatchSpec(`{forProvider: {maxPodsPerNode: 64}}`)
	replaced.WaitValue("status.replacement.step", "WaitingForSuccessor")

	// It refuses, names each harm, and changes nothing.
	before := map[string]harness.Snapshot{}
	for name, o := range objects {
		before[name] = o.Get()
	}
	refusal, err := handBackShell(t, e, prepare)
	if err == nil || !strings.Contains(refusal, replaced.Name+" is being changed") {
		t.Fatalf("prepare did not refuse the replacement: %v\n%s", err, refusal)
	}
	var edits []string
	for name, c := range handBackCases {
		o := objects[name]
		_, paragraph, refused := strings.Cut(refusal, o.Name+" is not safe")
		paragraph, _, _ = strings.Cut(paragraph, "\n\n")
		if refused != (c.says != nil) || slices.ContainsFunc(c.says, func(part string) bool { return !strings.Contains(paragraph, part) }) {
			t.Errorf("%s: want a refusal that says %q, got %q", name, c.says, paragraph)
		}
		_, uses, _ := strings.Cut(refusal, o.Name+" uses ")
		if uses, _, _ = strings.Cut(uses, ", which provider-gcp-container lacks"); uses != c.lacks {
			t.Errorf("%s is said to use %q, want %q", name, uses, c.lacks)
		}
		if _, edit, found := strings.Cut(paragraph, "\n  kubectl "); found {
			edits = append(edits, "kubectl "+edit+" --warnings-as-errors")
		}
		o.Want(handBackPaused, "null")
		e.Check(o.Get().Is("spec", before[name].String("spec")))
	}

	// Its edits, as printed, change nothing in GKE and make it pass.
	e.Sim.Release(e.ClusterRef())
	successor := replaced.WaitSettled().String("status.poolName")
	writes := len(e.Writes())
	handBackMust(t, e, strings.Join(edits, "\n"))
	for name, c := range handBackCases {
		s := objects[name].WaitSettled()
		for path, want := range c.after {
			e.Check(s.Is("spec."+path, want))
		}
	}
	objects["safe"].Annotate("crossplane.io/paused", "true")
	handBackMust(t, e, prepare)
	for _, o := range objects {
		o.Want(handBackPaused, `"true"`)
	}
	replaced.Want("metadata.annotations[crossplane.io/external-name]", successor)
	replaced.Want("spec.forProvider.nodeConfig.resourceLabels[provider-gke-lineage]", replaced.Name)
	e.WaitPolls(2)
	if extra := e.Writes()[writes:]; len(extra) > 0 {
		t.Errorf("the edits caused GKE writes:\n%s", extra)
	}

	// With the provider gone, finish removes what only it would have updated.
	e.Provider().Stop()
	var conditions []string
	for _, name := range []string{"Reconciling", "Ready", "Drifted", "Stalled", "Synced", "LastAsyncOperation", "Test"} {
		conditions = append(conditions, fmt.Sprintf(`{type: %s, status: "True", reason: Set, lastTransitionTime: "2027-01-01T00:00:00Z"}`, name))
	}
	objects["by-hand"].PatchStatus(`{conditions: [` + strings.Join(conditions, ", ") + `]}`)
	handBackMust(t, e, finish)
	for name, o := range objects {
		s := o.Get()
		left := s.String("metadata.annotations")
		e.Check(s.Is("status.observedGeneration", "null"))
		if s.Condition("Drifted").Has("type") || !s.Condition("Ready").Has("type") || strings.Contains(left, "provider-gke/") || s.Has(handBackPaused) != (name == "safe") {
			t.Errorf("%s was left with %s and %s", name, left, s.String("status.conditions"))
		}
	}
	kept := e.Kubectl("get", objects["by-hand"].String(), "--namespace", e.ID, "--output", "jsonpath={.status.conditions[*].type}")
	if want := "Ready Synced LastAsyncOperation Test"; kept != want {
		t.Errorf("the conditions are %q, want %q", kept, want)
	}
}
