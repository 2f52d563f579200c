package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/test/harness"
)

func TestARollMovesTheShopToNewNodes(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	cluster := e.Lab()
	pool := e.NodePool("shop", `{forProvider: {nodeCount: 3, nodeConfig: {machineType: e2-standard-4}}}`)
	pool.WaitSettled()
	e.Must(cluster.StartShop(t.Context()))

	pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-8}}}`)
	e.WaitLive(pool.Ref(), "config.machineType", "e2-standard-8")
	e.Must(cluster.WaitReady(t.Context(), lab.ShopNamespace))
	var nodes corev1.NodeList
	e.Must(cluster.Client.List(t.Context(), &nodes))
	old := slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return node.Labels[lab.MachineTypeLabel] != "e2-standard-8" })
	if old || len(nodes.Items) != 3 {
		t.Errorf("there are %d Nodes after the roll, old ones among them: %t; want 3 new ones", len(nodes.Items), old)
	}
}
