package importer_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
)

// addNamesake gives another project a cluster and a pool that are named like prod and web.
func (w *world) addNamesake(project string) gkesim.Ref {
	ref := gkesim.Ref{Project: project, Location: prod.Location, Cluster: prod.Cluster}
	w.add(ref, `{}`)
	w.add(ref.WithPool("web"), `{}`)
	return ref
}

// filesIn lists the files below a folder, without the hashes in their names.
func filesIn(t *testing.T, dir string) (paths []string) {
	t.Helper()
	hash := regexp.MustCompile(`-[0-9a-f]{6}\.yaml$`)
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, hash.ReplaceAllString(path, ""))
		}
		return err
	}))
	return paths
}

func TestOverlappingScopesGiveEachResourceOnce(t *testing.T) {
	w := newFleet(t)
	w.addNamesake("other")
	w.add(prod.WithPool("nap-1"), `{autoscaling: {enabled: true, maxNodeCount: 9, autoprovisioned: true}}`)
	out := w.imported(web.Path(), prod.Path(), "projects/other", project).want(t, 0, "Imported 3 Clusters and 4 NodePools; skipped 1.")
	wantEqual(t, "prod/web prod prod/batch prod prod/web staging staging/web", strings.Join(out.resources(t), " "))
}

func TestOneUnreadableProjectHidesNoOther(t *testing.T) {
	w := newWorld(t)
	w.add(prod, `{}`)
	w.addNamesake("closed")
	_, err := w.Sim.Inject(gkesim.Fault{Match: gkesim.Match{Ref: gkesim.Ref{Project: "closed"}}, Kind: gkesim.FaultDenied})
	must(t, err)
	out := w.run("", "import", "projects/closed", "projects/empty", project).
		want(t, 1, "error: projects/closed: cannot list its clusters", "projects/empty: it has no clusters", "1 error.")
	wantEqual(t, []string{"prod"}, out.resources(t))
}

func TestTwoResourcesNeverShareAnObjectName(t *testing.T) {
	w := newWorld(t)
	// The paths of these two clusters have the same short hash.
	first, second := w.addNamesake("team-1433"), w.addNamesake("team-3340")
	out := w.run("", "import", first.Path(), second.Path()).want(t, 1, "error: "+second.Path()+": its object would be named", "like that of "+first.Path())
	wantEqual(t, []string{"prod", "prod/web", "prod/web"}, out.resources(t))
}

func TestLabelsAndPolicies(t *testing.T) {
	w := newWorld(t)
	w.addNamesake(prod.Project)
	for policies, want := range map[string][]any{"Observe, Update,Update": {"Observe", "Update"}, "*": {"*"}} {
		out := w.imported(project, "--label", "example.com/on=true", "--label", "tier=", "--management-policies", policies)
		wantEqual(t, policies == "*", strings.Contains(out.err, "deleting an object deletes its resource"))
		wantEqual(t, []string{"prod", "prod/web"}, out.resources(t))
		for _, object := range out.objects(t) {
			wantEqual(t, fields.Doc{"example.com/on": "true", "tier": ""}, object.Object("metadata.labels"))
			wantEqual(t, want, object.Items("spec.managementPolicies"))
		}
	}
}

func TestAFolderForEachCluster(t *testing.T) {
	w, dir := newWorld(t), t.TempDir()
	w.addNamesake(prod.Project)
	w.addNamesake("other")
	args := []string{project, "projects/other", "--out", dir, "--per-cluster", "--kustomize"}
	wantDeployed := func(want int) {
		t.Helper()
		objects, err := input.Load([]string{dir}, nil)
		must(t, err)
		wantEqual(t, want, len(objects))
	}
	w.imported(args...)
	wantEqual(t, []string{
		"example-project/kustomization.yaml", "example-project/us-central1-a/kustomization.yaml",
		"example-project/us-central1-a/prod/kustomization.yaml", "example-project/us-central1-a/prod/prod", "example-project/us-central1-a/prod/prod-web",
		"kustomization.yaml", "other/kustomization.yaml", "other/us-central1-a/kustomization.yaml",
		"other/us-central1-a/prod/kustomization.yaml", "other/us-central1-a/prod/prod", "other/us-central1-a/prod/prod-web",
	}, filesIn(t, dir))
	wantDeployed(4)

	// A later import adds the new pool's file, and leaves the kustomization to its owner.
	w.add(prod.WithPool("late"), `{}`)
	out := w.imported(args...).want(t, 0, "(4 there already)", "note: to deploy prod-late-", filepath.Join(dir, "example-project/us-central1-a/prod/kustomization.yaml"))
	wantEqual(t, 1, strings.Count(out.err, "note:"))
	wantEqual(t, 12, len(filesIn(t, dir)))
	wantDeployed(4)
}

func TestANewKustomizationHidesNoManifest(t *testing.T) {
	w, dir := newFleet(t), t.TempDir()
	w.imported(web.Path(), "--out", dir)
	w.run("", "import", staging.Path(), "--out", dir, "--kustomize").want(t, 1, "nothing was written", "would leave out "+filepath.Join(dir, "prod-web-"))
	wantEqual(t, []string{"prod-web"}, filesIn(t, dir))
}
