package demo

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// FleetCluster is the GKE cluster of the fleet's pools. RunFleet adds it.
var FleetCluster = gkesim.Ref{Project: localstack.Project, Location: "europe-north1-a", Cluster: "fleet"}

//go:embed fleet.yaml
var fleetManifests string

const (
	policy, pools, inFleet = "rolloutpolicy/web", "nodepools.container.gcp.upbound.io", "--selector=demo=fleet"

	firstMachine, goodMachine = "e2-medium", "e2-standard-4"
	goodImage, badImage       = "COS_CONTAINERD", "UBUNTU_CONTAINERD"
)

// A fleetStory takes two commits to three pools under one RolloutPolicy.
type fleetStory struct {
	*story

	// cluster is nil without the lab's programs. The pools then have no Nodes and no pods.
	cluster *lab.Cluster
}

// RunFleet is Run for the story of a fleet. Its bad commit needs the lab, and is left out without its programs.
func RunFleet(ctx context.Context, stack *localstack.Stack, out io.Writer) (err error) {
	s := fleetStory{story: &story{ctx: ctx, stack: stack, out: out, err: stack.Sim.AddCluster(FleetCluster, nil)}}
	l, err := lab.Start(ctx, lab.Lean)
	if errors.Is(err, lab.ErrUnavailable) {
		leaveOut := func() {
			s.step("The next commit makes pods crash.")
			fmt.Fprintf(out, "This part is left out, because %v.\n", lab.ErrUnavailable)
		}
		return s.tell(s.create, s.rollOut, leaveOut)
	}
	if err != nil {
		return fmt.Errorf("cannot start the fleet's cluster: %w", err)
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	if s.cluster, err = l.Attach(stack.Sim, FleetCluster); err != nil {
		return err
	}
	s.do(s.cluster.InstallRights(ctx))
	return s.tell(s.create, s.deployWeb, s.rollOut, s.crashCanary, s.revert)
}

func (s fleetStory) create() {
	s.step("A canary and two prod pools. The policy takes the canary first, and one pool in a cluster at a time.")
	s.apply(firstCommit)
	s.kubectl("wait", pools, inFleet, "--for=condition=Ready", timeout)
	s.awaitPools(".status.rollout.policies[0]", "web")
	s.awaitPolicy(".status.members", "3")
	s.status()
}

func (s fleetStory) rollOut() {
	canary, prodA, prodB := FleetCluster.WithPool("canary"), FleetCluster.WithPool("prod-a"), FleetCluster.WithPool("prod-b")
	s.step("One commit changes the machine type of all three. Plan it first.")
	source, manifests := goodCommit.render()
	report := s.plugin(source, manifests, "plan", "-f", "-", "--control-plane", inFleet)

	s.step("Apply it. The canary rolls, and prod waits.")
	// GKE takes minutes over a roll. Holding it leaves time to look.
	s.stack.Sim.Hold(canary)
	s.stack.Sim.Hold(prodA)
	s.stack.Sim.Hold(prodB)
	s.apply(goodCommit)
	s.awaitPolicy(".status.changes[0].rolling", "1")
	s.awaitProdHeld()
	s.status()
	id := s.kubectl("get", policy, "-o", "jsonpath={.status.changes[0].id}")
	s.expect("The plan had the change's ID", strings.Contains(report, "Change "+id+":"), true)

	s.step("The canary finishes and soaks. Then prod follows, one pool at a time.")
	s.stack.Sim.Release(canary)
	s.awaitPolicy(".status.progress", "nodeConfig.machineType 1/3 in prod")
	s.awaitPolicy(".status.changes[0].rolling", "1")
	s.show("get", policy)
	s.expect("Pools with a slot", s.kubectl("get", policy, "-o", "jsonpath={.status.rolling}"), 1)
	s.stack.Sim.Release(prodA)
	s.stack.Sim.Release(prodB)
	s.awaitPolicy(".status.changes[0].state", "Complete")
	s.status()
	s.expectConfig("machineType", goodMachine, "canary", "prod-a", "prod-b")
}

// A commit is the fleet's manifests after some edits.
type commit []struct{ from, to string }

var (
	firstCommit = commit{}
	goodCommit  = commit{{firstMachine, goodMachine}}
	badCommit   = commit{{firstMachine, goodMachine}, {goodImage, badImage}}
)

// render returns the manifests, and the start of a pipe that makes them.
func (c commit) render() (source, manifests string) {
	if len(c) == 0 {
		return "cat fleet.yaml | ", fleetManifests
	}
	source, manifests = "sed", fleetManifests
	for _, edit := range c {
		source += fmt.Sprintf(" -e s/%s/%s/", edit.from, edit.to)
		manifests = strings.ReplaceAll(manifests, edit.from, edit.to)
	}
	return source + " fleet.yaml | ", manifests
}

func (s fleetStory) apply(c commit) {
	if s.err != nil {
		return
	}
	source, manifests := c.render()
	out, err := s.stack.Kubectl(s.ctx, manifests, "apply", "-f", "-")
	fmt.Fprintf(s.out, "$ %skubectl apply -f -\n%s", source, out)
	s.do(err)
}

func (s fleetStory) status() { s.plugin("", "", "status", inFleet) }

func (s fleetStory) awaitPolicy(path, want string) {
	s.kubectl("wait", policy, "--for=jsonpath={"+path+"}="+want, timeout)
}

func (s fleetStory) awaitPools(path, want string) {
	s.kubectl("wait", pools, inFleet, "--for=jsonpath={"+path+"}="+want, timeout)
}

func (s fleetStory) awaitProdHeld() {
	s.kubectl("wait", pools, inFleet+",env=prod", `--for=jsonpath={.status.conditions[?(@.type=="Drifted")].reason}=RolloutBlocked`, timeout)
}

// expectConfig checks one field of some pools' config in GKE.
func (s fleetStory) expectConfig(field, want string, names ...string) {
	for _, name := range names {
		s.pool = FleetCluster.WithPool(name)
		s.expect(field+" of "+name+" in GKE", s.live("config", field), want)
	}
}
