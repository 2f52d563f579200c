package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/dev/localstack"
)

const shopManifest = "internal/dev/localstack/demo/shop.yaml"

// shopCluster is the cluster that the shop's manifest names.
var shopCluster = gkesim.Ref{Project: localstack.Project, Location: "europe-north1-a", Cluster: "prod"}

// A shopStory changes a pool under the shop's pods.
type shopStory struct {
	*story

	cluster *lab.Cluster
}

// RunWithShop is Run, then an edit that would strand a workload, and then a replacement.
// Those need the lab, and are left out without its programs.
func RunWithShop(ctx context.Context, stack *localstack.Stack, out io.Writer) (err error) {
	s := newStory(ctx, stack, out)
	if err := s.tellLife(); err != nil {
		return err
	}
	s.step("Another cluster has a real scheduler, and runs a shop. Its checkout pods need 3 CPUs each.")
	if err := stack.Sim.AddCluster(shopCluster, nil); err != nil {
		return fmt.Errorf("cannot add the shop's cluster: %w", err)
	}
	shop, err := lab.StartWithShop(ctx, stack.Sim, shopCluster)
	if errors.Is(err, lab.ErrUnavailable) {
		fmt.Fprintf(out, "This part is left out, because %v.\n", err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot start the shop: %w", err)
	}
	defer func() { err = errors.Join(err, shop.Stop()) }()
	s.pool, s.object = shopCluster.WithPool(lab.ShopPoolName), "nodepools.container.gcp.upbound.io/shop"
	return s.tell(s.adoptShop, s.strandCheckout, shopStory{s, shop}.replacePool)
}

func (s *story) adoptShop() {
	s.show("apply", "-f", filepath.Join(s.root, shopManifest))
	s.await(".status.workloads.access", "Ok")
	s.awaitInSync()
	s.expect("The pool could be rolled today", strings.Contains(s.plugin("", "", "check", "shop"), "Can be rolled"), true)
}

func (s *story) strandCheckout() {
	const from, to = "e2-standard-4", "e2-standard-2"
	s.step("Someone proposes smaller machines. The plan names the workload that would have nowhere to run.")
	text, err := os.ReadFile(filepath.Join(s.root, shopManifest))
	s.do(err)
	report := s.plugin(fmt.Sprintf("sed s/%s/%s/ %s | ", from, to, shopManifest), strings.ReplaceAll(string(text), from, to), "plan", "-f", "-", "--control-plane")
	s.expect("The plan names checkout", strings.Contains(report, "Stranded shop/Deployment/checkout"), true)

	s.step("The edit is merged all the same. The provider holds it, and no node is touched.")
	s.show("patch", s.object, "--type=merge", "-p", fmt.Sprintf(`{"spec":{"forProvider":{"nodeConfig":{"machineType":%q}}}}`, to))
	s.await(`.status.conditions[?(@.type=="Drifted")].reason`, "WorkloadsAtRisk")
	s.show("get", s.object, "-o", `jsonpath={.status.impact}{"\n"}`)
	token := s.read(`.status.findings[?(@.reason=="WorkloadsAtRisk")].accept`)
	s.expect("It asks for the token that the plan showed", token != "" && strings.Contains(report, token), true)
	s.expect("Machine type in GKE", s.live("config", "machineType"), from)
}
