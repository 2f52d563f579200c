//go:build linux

package install

import (
	"errors"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/dev/xpkg"
	"github.com/providergke/provider-gke/test/harness"
)

// fleet has nothing that would keep an ordinary deletion from reaching GKE, but for one protected Cluster.
// One pool is written as v1beta1, which cannot be converted while no provider runs.
const fleet = `
{apiVersion: container.gcp.upbound.io/v1beta1, kind: NodePool, metadata: {name: legacy},
  spec: {providerConfigRef: {name: "${id}-key"}, forProvider: {cluster: "${cluster}", location: "${location}", nodeCount: 3}}}
---
{apiVersion: container.gcp.m.upbound.io/v1beta1, kind: NodePool, metadata: {name: modern, namespace: "${id}"},
  spec: {providerConfigRef: {kind: ProviderConfig, name: "${id}-key"}, forProvider: {cluster: "${cluster}", location: "${location}", nodeCount: 2}}}
---
{apiVersion: container.gcp.upbound.io/v1beta2, kind: Cluster, metadata: {name: protected},
  spec: {providerConfigRef: {name: "${id}-key"}, forProvider: {location: "${location}", initialNodeCount: 1}}}
---
{apiVersion: container.gcp.m.upbound.io/v1beta1, kind: Cluster, metadata: {name: unprotected, namespace: "${id}"},
  spec: {forProvider: {project: "${project}", location: "${location}", initialNodeCount: 1, deletionProtection: false}}}
`

// TestUninstallingLeavesGKEAlone removes the objects in each way that takes their CRD away.
func TestUninstallingLeavesGKEAlone(t *testing.T) {
	w := newWorld(t)

	w.step("Install, and create pools and clusters")
	w.activate("default", "*")
	ref := w.push(built(xpkg.Standalone), "gke/provider-gke:v0.1.0")
	revision := w.install(ref)
	w.addConfigs()
	objects := w.applyFleet()
	writes, nodes := w.Writes().Methods(), w.Sim.Nodes(w.Scope())
	wantGKEUntouched := func() {
		t.Helper()
		w.WantWrites(writes...)
		for _, cluster := range objects[2:] {
			w.WantLive(cluster.Ref(), "status", "RUNNING")
		}
		if left := w.Sim.Nodes(w.Scope()); left != nodes {
			t.Errorf("GKE has %d nodes, and had %d", left, nodes)
		}
	}

	w.step("Delete both NodePool CRDs while the provider runs, and apply the pools again")
	w.Kubectl("delete", "crd", legacyPools, modernPools, "--timeout=3m")
	w.waitCRDsUsable()
	for _, pool := range objects[:2] {
		pool.WaitGone()
	}
	w.applyFleet()
	wantGKEUntouched()

	w.step("Delete the Provider")
	w.provider(standalone).DeleteAndWait()
	w.waitTornDown(revision)
	wantGKEUntouched()

	w.step("Install it again, and apply everything again")
	revision = w.install(ref)
	for _, o := range objects {
		o.WaitGone()
	}
	w.addConfigs()
	w.applyFleet()
	wantGKEUntouched()

	w.step("Delete the Provider for good, in the foreground as Argo CD does")
	w.Kubectl("delete", "providers.pkg.crossplane.io", standalone, "--cascade=foreground", "--wait=false")
	w.waitTornDown(revision)
	t.Log(run(t, w.env(), filepath.Join("cluster", "finish-uninstall.sh")))
	w.provider(standalone).WaitGone()
	for _, crd := range w.Stack.CRDs {
		w.crd(crd.Name).WaitGone()
	}
	wantGKEUntouched()
}

// install installs provider-gke, and returns its revision once all its kinds can be used.
func (w *world) install(ref string) string {
	w.t.Helper()
	w.crossplane("xpkg", "install", "provider", ref, standalone)
	revision := w.waitInstalled(standalone, ref)
	w.waitCRDsUsable()
	return revision
}

// waitCRDsUsable waits until every CRD of the package is served, and none is being deleted.
func (w *world) waitCRDsUsable() {
	w.t.Helper()
	for _, crd := range w.Stack.CRDs {
		w.crd(crd.Name).WaitValue("metadata.deletionTimestamp", "null")
		w.waitServed(crd.Name)
	}
	w.waitConverting()
}

func (w *world) applyFleet() []*harness.Object {
	w.t.Helper()
	objects := w.ApplyAll(fleet)
	objects[0] = objects[0].As("v1beta2")
	for _, o := range objects {
		o.WaitSettled()
	}
	w.waitPolls()
	return objects
}

// waitTornDown waits until the pod and its role are gone, and each CRD is gone or being deleted.
func (w *world) waitTornDown(revision string) {
	w.t.Helper()
	w.Object("apps/v1", "Deployment", localstack.Namespace, revision).WaitGone()
	w.systemRole(revision).WaitGone()
	for _, crd := range w.Stack.CRDs {
		w.Eventually(func() error {
			s, err := w.crd(crd.Name).TryGet()
			if err == nil && !s.Has("metadata.deletionTimestamp") {
				return errors.New(crd.Name + " is not being deleted")
			}
			return client.IgnoreNotFound(err)
		})
	}
	w.t.Log("\n" + w.Kubectl("get", "crd", "--output=custom-columns=NAME:metadata.name,DELETED:metadata.deletionTimestamp"))
}
