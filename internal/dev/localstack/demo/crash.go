package demo

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
)

// This file is the part of the fleet's story that needs pods.

const (
	// webManifest takes a pool's name and its size. Each pod needs over half of an e2-medium, so each node gets one.
	webManifest = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: web-%[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: web-%[1]s}}
  template:
    metadata: {labels: {app: web-%[1]s}}
    spec:
      nodeSelector: {cloud.google.com/gke-nodepool: %[1]s}
      containers: [{name: web, image: shop.example/web, resources: {requests: {cpu: 600m}}}]`

	webNamespace = "default"
	timePerNode  = 5 * time.Second
)

func (s fleetStory) deployWeb() {
	s.step("The cluster has a real scheduler. Each pool runs a Deployment, with a pod on each node.")
	s.do(s.cluster.WaitSettled(s.ctx))
	for _, pool := range s.stack.Sim.Pools(FleetCluster) {
		s.do(s.cluster.Apply(s.ctx, fmt.Sprintf(webManifest, pool.Pool, s.stack.Sim.Nodes(pool))))
	}
	s.showWebReady()
}

func (s fleetStory) crashCanary() {
	canary, object := FleetCluster.WithPool("canary"), pools+"/canary"
	s.step("The next commit changes the image type, and pods crash on the new one. No plan can foresee that.")
	s.cluster.Inject(lab.Fault{Symptom: lab.CrashLoop, On: lab.Labelled("cloud.google.com/gke-os-distribution", "ubuntu")})
	s.stack.Sim.Configure(canary, gkesim.Settings{StepDuration: timePerNode})
	s.do(s.cluster.WaitReady(s.ctx, webNamespace))
	s.apply(badCommit)
	s.kubectl("wait", object, "--for=jsonpath={.status.roll.cause}=WorkloadRegression", timeout)
	s.showInCluster("get", "pods", "--selector=app=web-canary")

	s.step("Nobody steps in. The provider cancels the roll, rolls the canary back, and halts the change for prod.")
	s.awaitRollback(canary)
	s.awaitPolicy(".status.state", "Halted")
	s.status()
	why := s.kubectl("get", object, "-o", `jsonpath={.status.conditions[?(@.type=="Stalled")].message}`)
	s.expect("The canary names the workload", strings.Contains(why, "default/Deployment/web-canary"), true)
	s.showWebReady()
	s.expectConfig("imageType", goodImage, "canary", "prod-a", "prod-b")
}

// awaitRollback waits until a pool that a roll has stopped in has one kind of node again.
func (s fleetStory) awaitRollback(pool gkesim.Ref) {
	if s.err != nil {
		return
	}
	isOver := func(context.Context) (bool, error) { return !s.stack.Sim.Mixed(pool), nil }
	if err := wait.PollUntilContextTimeout(s.ctx, 100*time.Millisecond, 2*time.Minute, true, isOver); err != nil {
		s.err = fmt.Errorf("%s was not rolled back: %w", pool.Pool, err)
	}
	// The object takes up to a poll to say so.
	s.kubectl("wait", pools+"/"+pool.Pool, `--for=jsonpath={.status.conditions[?(@.type=="Stalled")].reason}=RollHalted`, timeout)
}

func (s fleetStory) revert() {
	s.step("Revert the commit. That ends the halt, and prod was never touched.")
	s.apply(goodCommit)
	s.awaitPools(`.status.conditions[?(@.type=="Drifted")].status`, "False")
	s.awaitPolicy(".status.state", "Idle")
	s.show("get", policy)
	var rolled []string
	for _, write := range s.stack.Sim.Writes(FleetCluster) {
		if write.Method == gkesim.PoolsUpdate {
			env, _, _ := strings.Cut(write.Pool, "-")
			rolled = append(rolled, env)
		}
	}
	s.expect("All rolls", rolled, []string{"canary", "prod", "prod", "canary"})
}

func (s fleetStory) showWebReady() {
	if s.err == nil {
		s.err = s.cluster.WaitReady(s.ctx, webNamespace)
	}
	s.showInCluster("get", "deployments")
}

// showInCluster is show for the GKE cluster's own API.
func (s fleetStory) showInCluster(args ...string) {
	if s.err != nil {
		return
	}
	out, err := s.cluster.Kubectl(s.ctx, "", args...)
	fmt.Fprintf(s.out, "$ kubectl --context=%s %s\n%s", FleetCluster.Cluster, strings.Join(args, " "), out)
	s.do(err)
}
