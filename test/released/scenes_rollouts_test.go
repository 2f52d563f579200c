package released

import (
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/test/harness"
)

const (
	policyAPI = "fleet.provider-gke.dev/v1alpha1"
	// rollEditID is the change ID of rollEdit, spelled out as it would be in Git.
	rollEditID = "0a6ebc5f"
)

var rolloutBlocked = harness.Drifted.Because("RolloutBlocked")

// rolloutScenes each have a RolloutPolicy, named as the scene, in the middle of a roll-out.
var rolloutScenes = []scene{
	{
		// The canary holds the only slot. Prod has its approval, and waits.
		name: "staged",
		play: func(e *harness.Env) {
			applyPolicy(e, "staged", `budgets: [{rolls: "1"}], approved: [{stage: prod, change: `+rollEditID+`}],
				stages: [{name: canary, selector: {matchLabels: {env: canary}}}, {name: prod, approval: Always}]`)
			canary, prod := member(e, "staged", "canary", fixedSize), member(e, "staged", "prod", fixedSize)
			startRoll(e, canary)
			prod.PatchSpec(rollEdit)
			waitStaged(e)
		},
		found: waitStaged,
		goOn: func(e *harness.Env) {
			waitRolled(pool(e, "staged-prod"))
			policy(e, "staged").WaitValue("status.state", "Idle")
		},
		remaining: []gkesim.Method{gkesim.PoolsUpdate},
	},
	{
		// The canary's roll has failed, which halts the change for prod.
		name: "halted", namespaced: true,
		play: func(e *harness.Env) {
			applyPolicy(e, "halted", `namespaces: ["${namespace}"], stages: [{name: canary, selector: {matchLabels: {env: canary}}}, {name: prod}]`)
			canary, prod := member(e, "halted", "canary", fixedSize+", "+oneAttempt), member(e, "halted", "prod", fixedSize)
			startRoll(e, canary)
			prod.PatchSpec(rollEdit)
			failRoll(e)
			waitChangeHalted(e)
		},
		meanwhile: failRoll,
		found:     waitChangeHalted,
		goOn:      waitChangeHalted,
	},
	{
		// A pause keeps values of many types waiting, so that the policy lists an ID for each.
		name: "changes",
		play: func(e *harness.Env) {
			applyPolicy(e, "changes", `paused: true`)
			member(e, "changes", "rolled", `forProvider: {nodeCount: 3, version: `+olderVersion+`, management: {autoUpgrade: false}}`).
				PatchSpec(`{forProvider: {version: "` + gkesim.DefaultVersion + `", nodeConfig: {imageType: UBUNTU_CONTAINERD, diskSizeGb: 200,
					gvnic: {enabled: true}, linuxNodeConfig: {sysctls: {net.core.somaxconn: "4096"}}}}}`)
			member(e, "changes", "shrunk", fixedSize).PatchSpec(`{forProvider: {nodeCount: 1}}`)
			member(e, "changes", "moved", fixedSize).PatchSpec(`{forProvider: {nodeLocations: [us-central1-c, us-central1-b]}}`)
			member(e, "changes", "replaced", fixedSize+`, disruption: {replacePolicy: CreateBeforeDelete}`).PatchSpec(replaceEdit)
			waitChangesListed(e)
		},
		found: waitChangesListed,
		goOn:  waitChangesListed,
	},
}

func policy(e *harness.Env, name string) *harness.Object {
	return e.Track(e.Object(policyAPI, "RolloutPolicy", "", e.ID+"-"+name))
}

func applyPolicy(e *harness.Env, name, spec string) {
	e.Apply(`{apiVersion: `+policyAPI+`, kind: RolloutPolicy, metadata: {name: "${id}-`+name+`"},
		spec: {selector: {matchLabels: {fleet: `+name+`}}, `+spec+`}}`).WaitValue("status.observedGeneration", "1")
}

// member adds a pool to a policy. It is named POLICY-ENV.
func member(e *harness.Env, policy, env, spec string) *harness.Object {
	return settled(e, policy+"-"+env, `{metadata: {labels: {fleet: `+policy+`, env: `+env+`}}, `+spec+`}`)
}

func waitStaged(e *harness.Env) {
	waitFollowing(e, pool(e, "staged-canary"))
	pool(e, "staged-prod").WaitFor(rolloutBlocked)
	policy(e, "staged").WaitValue("status.slots[0].state", "Running")
	policy(e, "staged").WaitValue("status.waiting", "1")
}

func waitChangeHalted(e *harness.Env) {
	pool(e, "halted-canary").WaitFor(rollHalted)
	pool(e, "halted-prod").WaitFor(rolloutBlocked.Saying("halted"), stalled)
	policy(e, "halted").WaitValue("status.changes[0].state", "Halted")
}

func waitChangesListed(e *harness.Env) {
	const want = 8
	policy(e, "changes").Eventually(func(s harness.Snapshot) error {
		if len(changeIDs(s.Doc)) != want {
			return fmt.Errorf("want %d changes, got %s", want, s.String("status.changes"))
		}
		return nil
	})
}

// changeIDs returns each change in a policy's status as "PATH ID", sorted.
func changeIDs(policy harness.Doc) []string {
	var ids []string
	for i := 0; policy.Has(fmt.Sprintf("status.changes[%d]", i)); i++ {
		change := fmt.Sprintf("status.changes[%d]", i)
		ids = append(ids, policy.String(change+".path")+" "+policy.String(change+".id"))
	}
	slices.Sort(ids)
	return ids
}
