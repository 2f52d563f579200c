// Package demo takes examples/demo.yaml through its life, and a fleet through two commits,
// with the real kubectl. It checks each step against what the simulator saw.
package demo

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// Cluster is the GKE cluster that the manifest names. It must exist before Run.
var Cluster = gkesim.Ref{Project: localstack.Project, Location: "europe-north1-a", Cluster: "demo"}

const (
	manifest = "examples/demo.yaml"
	// objectKind is in the manifest's version, so all of this goes through the conversion webhook.
	objectKind = "nodepools.v1beta1.container.gcp.upbound.io"
	timeout    = "--timeout=2m"
)

// A story is one run. After its first error it does nothing more.
type story struct {
	ctx   context.Context
	stack *localstack.Stack
	pool  gkesim.Ref
	// object is the pool's NodePool, as kubectl names it.
	object string
	root   string
	out    io.Writer
	steps  int
	err    error
}

// Run tells the story on a stack with a provider, and returns the first thing that went wrong.
func Run(ctx context.Context, stack *localstack.Stack, out io.Writer) error {
	return newStory(ctx, stack, out).tellLife()
}

func newStory(ctx context.Context, stack *localstack.Stack, out io.Writer) *story {
	root, err := localstack.Root()
	return &story{ctx: ctx, stack: stack, pool: Cluster.WithPool("nodepool"), object: objectKind + "/nodepool", root: root, out: out, err: err}
}

func (s *story) tellLife() error {
	return s.tell(s.create, s.autoscale, s.plan, s.editMaximum, s.drift, s.badEdit, s.rename, s.remove)
}

func (s *story) tell(steps ...func()) error {
	for _, step := range steps {
		if s.err == nil {
			step()
		}
	}
	if s.err != nil {
		return fmt.Errorf("step %d failed: %w", s.steps, s.err)
	}
	return nil
}

func (s *story) create() {
	s.step("Apply the manifest. The pool starts with 1 node, and may grow to 12.")
	s.show("apply", "-f", filepath.Join(s.root, manifest))
	s.show("wait", s.object, "--for=condition=Ready", timeout)
	s.await(".status.capacity.nodes", "1")
	s.show("get", s.object)
	s.expect("Nodes in GKE", s.stack.Sim.Nodes(s.pool), 1)
}

func (s *story) autoscale() {
	s.step("GKE's autoscaler grows the pool to 5 nodes. Status follows, and it is not drift.")
	s.do(s.stack.Sim.Autoscale(s.pool, 5))
	s.await(".status.capacity.nodes", "5")
	s.show("get", s.object)
	s.expect("Drifted", s.read(`.status.conditions[?(@.type=="Drifted")].status`), "False")
}

func (s *story) editMaximum() {
	s.step("Lower the maximum to 10. That reaches GKE, and the size is left alone.")
	s.show("patch", s.object, "--type=json", "-p", `[{"op":"replace","path":"/spec/forProvider/autoscaling/0/maxNodeCount","value":10}]`)
	s.await(".status.atProvider.autoscaling[0].maxNodeCount", "10")
	s.awaitInSync()
	s.show("get", s.object)
	s.expect("Maximum in GKE", s.live("autoscaling", "maxNodeCount"), 10)
	s.expectSizeKept()
	s.show("get", s.object, "-o", `jsonpath={.spec.forProvider}{"\n"}`)
	for _, count := range []string{"nodeCount", "initialNodeCount"} {
		s.expect(count+" is in spec.forProvider", s.read(".spec.forProvider."+count) != "", false)
	}
}

func (s *story) drift() {
	s.step("Someone changes the machine type in GKE. That is reported as drift...")
	// GKE takes minutes over the correction. Holding it leaves time to look.
	s.stack.Sim.Hold(s.pool)
	s.do(s.stack.Sim.Patch(s.pool, gkesim.Doc{"config": gkesim.Doc{"machineType": "e2-standard-4"}}))
	s.show("wait", s.object, "--for=condition=Drifted", timeout)
	s.show("get", s.object)
	s.show("get", s.object, "-o", `jsonpath={.status.drift}{"\n"}`)
	s.expect("Drifted field", s.read(".status.drift.fields[*].path"), "nodeConfig.machineType")

	s.step("...and corrected, at the size that the autoscaler chose.")
	s.stack.Sim.Release(s.pool)
	s.awaitInSync()
	s.show("get", s.object)
	s.expect("Machine type in GKE", s.live("config", "machineType"), "e2-medium")
	s.expectSizeKept()
}

func (s *story) badEdit() {
	const machineType = `[{"op":"replace","path":"/spec/forProvider/nodeConfig/0/machineType","value":%q}]`
	s.step("A bad edit starts to roll the nodes...")
	s.stack.Sim.Hold(s.pool)
	s.show("patch", s.object, "--type=json", "-p", fmt.Sprintf(machineType, "e2-micro"))
	s.await(".status.roll.state", "Running")
	s.stack.Sim.Advance(s.pool, 2)
	s.await(".status.roll.nodesDone", "2")
	s.show("get", s.object, "-o", `jsonpath={.status.roll}{"\n"}`)

	s.step("...and is reverted after 2 of 5. The roll is cancelled, and only those 2 go back.")
	// GKE goes on once it has been asked to stop.
	defer s.stack.Sim.Hook(gkesim.Match{Ref: s.pool, Method: gkesim.OperationsCancel}, func(phase gkesim.Phase, _ gkesim.Request) {
		if phase == gkesim.After {
			s.stack.Sim.Release(s.pool)
		}
	})()
	s.show("patch", s.object, "--type=json", "-p", fmt.Sprintf(machineType, "e2-medium"))
	s.awaitInSync()
	s.show("get", s.object)
	s.expect("Machine type in GKE", s.live("config", "machineType"), "e2-medium")
	s.expect("Nodes of two kinds", s.stack.Sim.Mixed(s.pool), false)
	s.expectSizeKept()
}

func (s *story) remove() {
	s.step("Delete the object. The pool goes with it, once GKE has been told to respect PodDisruptionBudgets.")
	s.show("delete", s.object, timeout)
	s.expect("Pools in GKE", len(s.stack.Sim.Pools(Cluster)), 0)
	var writes []gkesim.Method
	for _, write := range s.stack.Sim.Writes(Cluster) {
		writes = append(writes, write.Method)
	}
	s.expect("All writes to GKE", writes, []gkesim.Method{
		gkesim.PoolsCreate, gkesim.PoolsSetAutoscaling, gkesim.PoolsUpdate, gkesim.PoolsUpdate, gkesim.OperationsCancel, gkesim.PoolsRollback,
		gkesim.PoolsUpdate, gkesim.PoolsDelete,
	})
}

func (s *story) expectSizeKept() {
	s.expect("Nodes in GKE", s.stack.Sim.Nodes(s.pool), 5)
	s.expect("Nodes in status", s.read(".status.capacity.nodes"), 5)
	s.expect("setSize calls", s.stack.Sim.Count(gkesim.Match{Ref: Cluster, Method: gkesim.PoolsSetSize}), 0)
}

func (s *story) awaitInSync() {
	s.await(`.status.conditions[?(@.type=="Drifted")].status`, "False")
}

func (s *story) live(block, field string) any {
	pool, _ := s.stack.Sim.Get(s.pool)
	values, _ := pool[block].(gkesim.Doc)
	return values[field]
}

func (s *story) step(title string) {
	if s.err == nil {
		s.steps++
		fmt.Fprintf(s.out, "\n== %d. %s\n\n", s.steps, title)
	}
}

func (s *story) do(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *story) kubectl(args ...string) (out string) {
	if s.err == nil {
		out, s.err = s.stack.Kubectl(s.ctx, "", args...)
	}
	return out
}

// show runs kubectl, and prints the command as it would be typed and then its output.
func (s *story) show(args ...string) {
	if s.err != nil {
		return
	}
	fmt.Fprint(s.out, "$ kubectl")
	for _, arg := range args {
		arg = strings.TrimPrefix(arg, s.root+string(filepath.Separator))
		if strings.ContainsAny(arg, `{"`) {
			arg = "'" + arg + "'"
		}
		fmt.Fprint(s.out, " ", arg)
	}
	fmt.Fprintln(s.out)
	fmt.Fprint(s.out, s.kubectl(args...))
}

func (s *story) read(path string) string {
	return s.kubectl("get", s.object, "-o", "jsonpath={"+path+"}")
}

func (s *story) await(path, want string) {
	s.kubectl("wait", s.object, "--for=jsonpath={"+path+"}="+want, timeout)
}

// expect compares two values as they print.
func (s *story) expect(what string, got, want any) {
	switch {
	case s.err != nil:
	case fmt.Sprint(got) != fmt.Sprint(want):
		s.err = fmt.Errorf("%s: got %v, want %v", what, got, want)
	default:
		fmt.Fprintf(s.out, "ok: %s: %v\n", what, got)
	}
}
