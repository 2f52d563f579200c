package importer_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/cli/importer"
	"github.com/providergke/provider-gke/internal/cli/input"
)

func TestWhatTheControlPlaneHasIsLeftOut(t *testing.T) {
	const here = "location: us-central1-a, project: example-project"
	w := newWorld(t)
	w.add(prod, `{initialNodeCount: 1}`)
	w.add(web, `{}`)
	google, err := cloud.Connect(t.Context(), func(name string) string { return w.env[name] })
	must(t, err)
	for name, tc := range map[string]struct{ kind, metadata, spec, skipped string }{
		"ByName":         {"NodePool", "name: web", "cluster: prod, " + here, "/nodePools/web: NodePool web"},
		"ByExternalName": {"NodePool", "name: x, annotations: {crossplane.io/external-name: web}", "cluster: " + prod.Path(), "/nodePools/web: NodePool x"},
		"ByPin":          {"NodePool", "name: web, annotations: {provider-gke/pool: " + web.Path() + "}", "clusterRef: {name: prod}", "/nodePools/web: NodePool web"},
		"NoProject":      {"NodePool", "name: web", "cluster: prod, location: us-central1-a", "/nodePools/web: NodePool web"},
		"OtherProject":   {"NodePool", "name: web", "cluster: prod, location: us-central1-a, project: other", ""},
		"OtherCluster":   {"NodePool", "name: web", "cluster: staging, " + here, ""},
		"Cluster":        {"Cluster", "name: prod", here, ": Cluster prod"},
		"DefaultPool": {"Cluster", "name: prod", here + ", nodeConfig: {diskSizeGb: 100}",
			": Cluster prod/nodePools/default-pool: the default pool of Cluster prod"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := input.Load([]string{"-"}, strings.NewReader("apiVersion: container.gcp.upbound.io/v1beta2\nkind: "+tc.kind+
				"\nmetadata: {"+tc.metadata+"}\nspec: {forProvider: {"+tc.spec+"}}"))
			must(t, err)
			mg, err := objects[0].Managed()
			must(t, err)
			if name == "ByPin" {
				mg.SetUID("a")
				mg.GetAnnotations()[shared.AnnotationRecords] = "a/1"
			}
			result, err := importer.Import(t.Context(), google, importer.Options{Scopes: []importer.Scope{{Project: prod.Project}}, Existing: []shared.Managed{mg}})
			must(t, err)
			skipped := ""
			for _, o := range result.Skipped {
				skipped += strings.TrimPrefix(o.What, prod.Path()) + ": " + strings.TrimPrefix(o.Why, "the control plane has it, as ")
			}
			wantEqual(t, tc.skipped, skipped)
			wantEqual(t, 3-len(result.Skipped), len(result.Manifests))
		})
	}
}
