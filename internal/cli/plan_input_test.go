package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/cli"
)

// folder returns a new folder with texts by their paths.
func (w *planWorld) folder(files map[string]string) string {
	dir := w.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		w.must(os.MkdirAll(filepath.Dir(path), 0o755))
		w.must(os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func TestPlanOfFolders(t *testing.T) {
	type files = map[string]string
	web, api := planPool("web", "", ""), planPool("api", "", "")
	listing := func(resources string) files {
		return files{"kustomization.yaml": "resources: " + resources, "web.yaml": web, "api.yaml": api}
	}
	overlay := func(resources string) files {
		return files{"prod/kustomization.yaml": "resources: " + resources, "api/kustomization.yaml": "resources: [api.yaml]", "api/api.yaml": api}
	}
	rendered := func(forProvider string) files {
		metadata := `"", generateName: shop-, annotations: {crossplane.io/external-name: web}, ` +
			`ownerReferences: [{apiVersion: example.org/v1, kind: Platform, name: shop, uid: "", controller: true}]`
		return files{"out.yaml": planPool(metadata, forProvider, "")}
	}
	for name, tc := range map[string]struct {
		before, after files
		status        int
		want          string
	}{
		"FileDroppedFromAKustomization": {listing("[web.yaml, api.yaml]"), listing("[web.yaml]"), 3, "Deletes: NodePool api"},
		"BaseDroppedFromAnOverlay":      {overlay("[../api]"), overlay("[]"), 3, "Deletes: NodePool api"},
		"LastManifestRemoved":           {files{"api.yaml": api}, nil, 3, "Deletes: NodePool api"},
		"FirstManifestAdded":            {nil, files{"new.yaml": planPool("new", "", "")}, 0, "1 to create"},
		"NothingOnEitherSide":           {nil, nil, 1, "the folder has no .yaml"},
		"OutputOfCrossplaneRender":      {rendered(""), rendered(planBigger), 0, "1 to update"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newPlanWorld(t)
			var out strings.Builder
			args := []string{"plan", "-f", w.folder(tc.after), "--base", w.folder(tc.before), "--fail-on=delete"}
			if status := cli.Run(t.Context(), args, cli.Streams{Out: &out, Err: &out}, func(name string) string { return w.env[name] }); status != tc.status {
				t.Errorf("got status %d, want %d:\n%s", status, tc.status, &out)
			}
			w.wantIn(out.String(), tc.want)
		})
	}
}
