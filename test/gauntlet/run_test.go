package gauntlet

import (
	"cmp"
	"context"
	"fmt"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

// A scenario is an edit, and the world that it meets. The zero value moves the app web to
// another image type, by surge, on a canary of four nodes and a prod of two.
type scenario struct {
	name string
	// inMakeTest is for the few that are run without -all.
	inMakeTest bool

	canaryNodes int
	// pool is merged into both pools' forProvider, disruption into their spec.disruption, and checks into its workloads.
	pool, disruption, checks string
	soak                     int
	// apps are Ready before the faults come.
	apps   []app
	faults []lab.Fault
	// before is done to the canary before the edit, and midRoll once the edit has reached one of its Nodes.
	before, midRoll func(*site)

	// edit is merged into forProvider: the Clusters' if ofCluster is set, or else the pools'.
	edit      string
	ofCluster bool
	// sparesProd makes the edit in the canary alone. It is for an edit that no policy governs.
	sparesProd bool
	// stage is merged into the policy's first stage.
	stage string
}

const (
	toUbuntu = `{nodeConfig: {imageType: UBUNTU_CONTAINERD}}`
	osLabel  = "cloud.google.com/gke-os-distribution"

	blueGreen  = `{upgradeSettings: {strategy: BLUE_GREEN, blueGreenSettings: {standardRolloutPolicy: {batchNodeCount: 1}}}}`
	noSurge    = `{upgradeSettings: {maxSurge: 0, maxUnavailable: 1}}`
	autoscaled = `{autoscaling: {minNodeCount: 1, maxNodeCount: 5}}`
	spot       = `{nodeConfig: {spot: true}}`
)

var onUbuntu = lab.Labelled(osLabel, "ubuntu")

func (sc scenario) withDefaults() scenario {
	sc.canaryNodes, sc.soak, sc.edit = cmp.Or(sc.canaryNodes, 4), cmp.Or(sc.soak, defaultSoak), cmp.Or(sc.edit, toUbuntu)
	if sc.apps == nil {
		sc.apps = []app{web}
	}
	return sc
}

// A mode is a value of spec.disruption.workloads.checks.
type mode string

const (
	checksOn  mode = "IfReachable"
	checksOff mode = "Never"
)

// A run is one scenario in one mode.
type run struct {
	*harness.Env
	scenario

	t            *testing.T
	mode         mode
	policy       *harness.Object
	canary, prod *site
	meter        *meter
}

// prepare sets a scenario up as far as its edit.
func prepare(t *testing.T, e *harness.Env, sc scenario, m mode) *run {
	t.Helper()
	r := &run{Env: e, scenario: sc.withDefaults(), t: t, mode: m}
	canaryStage := fmt.Sprintf(`{name: canary, selector: {matchLabels: {stage: canary}}, soak: %s}`, polls(r.soak))
	r.policy = r.Apply(fmt.Sprintf(`
		apiVersion: fleet.provider-gke.dev/v1alpha1
		kind: RolloutPolicy
		metadata: {name: "${id}"}
		spec:
		  selector: {matchLabels: {fleet: "${id}"}}
		  stages: [%s, {name: prod}]`, r.merge(canaryStage, r.stage)))
	r.canary, r.prod = r.addSite("canary", r.canaryNodes), r.addSite("prod", 2)
	for _, s := range r.sites() {
		s.member.WaitSettled()
		s.member.WaitValue("status.rollout.policies[0]", r.policy.Name)
		if m == checksOn {
			s.member.WaitValue("status.workloads.access", "Ok")
		}
		s.waitAllReady()
		for _, f := range r.faults {
			t.Cleanup(s.inject(f))
		}
	}
	if r.before != nil {
		r.before(r.canary)
	}
	r.Sim.Configure(r.Scope(), gkesim.Settings{StepDuration: polls(pollsPerNode)})
	return r
}

func (r *run) sites() []*site { return []*site{r.canary, r.prod} }

func (r *run) editedSites() []*site {
	if r.sparesProd {
		return []*site{r.canary}
	}
	return r.sites()
}

func (r *run) addSite(stage string, size int) *site {
	s := &site{Env: r.Env, ctx: r.t.Context(), name: r.ID + "-" + stage, size: size}
	var err error
	s.cluster, err = shared.lab.Attach(r.Sim, r.AddCluster(s.name, r.Location))
	r.Must(err)
	r.t.Cleanup(func() {
		r.Check(shared.lab.Empty(context.Background(), s.name))
		r.Check(s.cluster.Detach(context.Background()))
	})
	s.cluster.ShowOnly(siteLabel, s.name)
	s.allow(lab.ToRead, lab.ToDrain)

	workloads := fmt.Sprintf(`{workloads: %s}`, r.merge(fmt.Sprintf(`{checks: %s}`, r.mode), r.checks))
	checks := fmt.Sprintf(`{disruption: %s}`, r.merge(workloads, r.disruption))
	membership := fmt.Sprintf(`{metadata: {labels: {fleet: "${id}", stage: %s}}}`, stage)
	pool := fmt.Sprintf(`{forProvider: %s}`, r.merge(fmt.Sprintf(`
		cluster: %[1]s
		initialNodeCount: %[2]d
		nodeConfig: {machineType: e2-standard-4, imageType: COS_CONTAINERD, labels: {%[3]s: %[1]s}}`, s.name, size, siteLabel), r.pool))
	if r.ofCluster {
		r.NodePool(stage, r.merge(pool, checks)).WaitSettled()
		s.member = r.Cluster(stage, r.merge(checks, membership))
	} else {
		s.member = r.NodePool(stage, r.merge(pool, checks, membership))
	}

	s.addNamespace(s.name)
	r.WaitUntil(s.name+" has its Nodes", func() bool { return len(s.nodes()) == size })
	for _, a := range r.apps {
		s.deploy(a)
	}
	return s
}

// merge merges YAML documents, of which the last wins.
func (r *run) merge(documents ...string) string {
	merged := []byte("{}")
	for _, document := range documents {
		var err error
		merged, err = jsonpatch.MergePatch(merged, r.Doc(document).JSON())
		r.Must(err)
	}
	return string(merged)
}

// start makes the edit, in both stages at once as one commit would.
func (r *run) start() {
	for _, s := range r.sites() {
		s.markStart()
	}
	r.meter = startMeter(r.t.Context(), r.sites()...)
	for _, s := range r.editedSites() {
		s.member.PatchSpec(`{forProvider: ` + r.edit + `}`)
	}
	if r.midRoll != nil {
		r.canary.waitFirstNode()
		r.midRoll(r.canary)
	}
}

// wantProdToWait gives prod the time in which it would start, had the canary proven the change.
func (r *run) wantProdToWait() {
	r.t.Helper()
	r.WaitPolls(defaultGrace + r.soak + 2)
	if writes := r.prod.writes(); len(writes) > 0 {
		r.t.Errorf("prod has started:\n%s", writes)
	}
}
