package input_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/cli/input"
)

// overlays is a repository with a base, an overlay on it, and a plain file.
var overlays = files{
	"gke/base/kustomization.yaml": "resources: [web.yaml]",
	"gke/base/web.yaml":           pool,
	"gke/base/db.yaml":            with("web", "db"),
	"gke/prod/kustomization.yaml": "namePrefix: prod-\nresources: [../base]\npatches: [{path: more.yaml}]",
	"gke/prod/more.yaml":          head + "metadata: {name: web}\nspec: {forProvider: {nodeCount: 9}}",
	"gke/plain.yaml":              with("web", "plain"),
}

func (f files) and(more files) files {
	all := maps.Clone(f)
	maps.Copy(all, more)
	return all
}

func namesOf(objects []input.Object) string {
	var names []string
	for _, o := range objects {
		names = append(names, o.Raw.GetName())
	}
	return strings.Join(names, " ")
}

func TestKustomizationsDecideWhatIsRead(t *testing.T) {
	const component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [db.yaml]"
	for name, tc := range map[string]struct {
		paths string
		more  files
		want  string
	}{
		"FileThatIsNotListed":   {"gke/base", nil, "web"},
		"FolderThatIsNotListed": {"gke/base", files{"gke/base/old/kustomization.yaml": "resources: [a.yaml]", "gke/base/old/a.yaml": with("web", "a")}, "web"},
		"Overlay":               {"gke/prod", nil, "prod-web"},
		"BaseAndOverlayBelow":   {"gke", nil, "plain prod-web"},
		"TwoOverlays":           {"gke", files{"gke/dev/Kustomization": "resources: [../base]"}, "plain web prod-web"},
		"OverlayOnAnOverlay":    {"gke", files{"gke/eu/kustomization.yml": "nameSuffix: -eu\nresources: [../prod]"}, "plain prod-web-eu"},
		"UnusedComponent":       {"gke", files{"gke/extra/kustomization.yaml": component, "gke/extra/db.yaml": with("web", "db")}, "plain prod-web"},
		"NamedByItsFile":        {"gke/prod/kustomization.yaml", nil, "prod-web"},
		"NamedByAShellPattern":  {"gke/base/db.yaml gke/base/kustomization.yaml gke/base/web.yaml", nil, "web"},
		"NamedTwice":            {"gke/prod ./gke/prod/", nil, "prod-web"},
		"FileNamedByItself":     {"gke/base/db.yaml", nil, "db"},
		"LastResourceRemoved":   {"gke/base", files{"gke/base/kustomization.yaml": "resources: []"}, ""},
		"DataThatIsNoYAML":      {"gke/base", files{"gke/base/kustomization.yaml": "resources: [web.yaml]\nconfigMapGenerator: [{name: a, files: [a.tpl]}]", "gke/base/a.tpl": "{{ ["}, "web"},
		"BuiltinTransformer": {"gke/base", files{
			"gke/base/kustomization.yaml": "resources: [web.yaml]\ntransformers: [prefix.yaml]",
			"gke/base/prefix.yaml":        "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: p}, prefix: x-, fieldSpecs: [{path: metadata/name}]}",
		}, "x-web"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, overlays.and(tc.more))
			set, err := input.Read(strings.Fields(tc.paths), input.Options{})
			if got := namesOf(set.Objects); err != nil || got != tc.want {
				t.Errorf("got %q and error %v, want %q", got, err, tc.want)
			}
		})
	}
}

func TestABuiltObjectHasOnlyWhatKustomizeBuildPrints(t *testing.T) {
	inFolder(t, overlays)
	objects, err := input.Load([]string{"gke/prod"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := loadOne(t, strings.NewReplacer("web", "prod-web", "3", "9").Replace(pool))
	if diff := cmp.Diff(want.Raw, objects[0].Raw); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestABaseThatLosesItsLastOverlayIsNotBuiltByItself(t *testing.T) {
	inFolder(t, overlays)
	before, err := input.Read([]string{"gke"}, input.Options{})
	wantError(t, err, "")
	inFolder(t, overlays.and(files{"gke/prod/kustomization.yaml": "resources: []"}))
	after, err := input.Read([]string{"./gke/"}, input.Options{Bases: before.Bases})
	if got := namesOf(after.Objects); err != nil || got != "plain" {
		t.Errorf("got %q and error %v, want only the plain file's pool", got, err)
	}
}

func TestOverlaysWithTheSameObjectsAreCheckedButNotPlannedTogether(t *testing.T) {
	inFolder(t, overlays.and(files{"gke/dev/kustomization.yaml": "resources: [../base]", "gke/prod/kustomization.yaml": "resources: [../base]"}))
	_, err := input.Load([]string{"gke"}, nil)
	wantError(t, err, "")
	_, err = input.Read([]string{"gke"}, input.Options{})
	wantError(t, err, "gke/prod/kustomization.yaml: NodePool web is already defined at gke/dev/kustomization.yaml:1; if these are for different control planes")
}

func TestAFieldIsPlacedWhereItsValueWasWritten(t *testing.T) {
	inFolder(t, overlays.and(files{"gke/base/web.yaml": with("web", "we") + "---\n" + pool + "    version: 1.30\n"}))
	objects, err := input.Load([]string{"gke/prod"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"":                                 "gke/base/web.yaml:10",
		"spec.forProvider.nodeConfig.spot": "gke/base/web.yaml:17",
		"spec.forProvider.version":         "gke/base/web.yaml:18",
		"spec.forProvider.location":        "gke/base/web.yaml:15",
		"spec.forProvider.nodeCount":       "gke/prod/more.yaml:4",
		"metadata.name":                    "gke/prod/kustomization.yaml:1",
	} {
		at := objects[1].PlaceOf(path)
		if got := fmt.Sprintf("%s:%d", filepath.ToSlash(at.File), at.Line); got != want {
			t.Errorf("%q: got %s, want %s", path, got, want)
		}
	}
}

func TestABrokenKustomizationNamesThePlaceAndTheCause(t *testing.T) {
	const base, web = "gke/base/kustomization.yaml", "gke/base/web.yaml"
	for name, tc := range map[string]struct {
		more files
		want string
	}{
		"MissingFile":      {files{base: "resources:\n- web.yaml\n- gone.yaml"}, base + ":3: gone.yaml does not exist"},
		"UnknownField":     {files{base: "resourcs: []"}, base + `: invalid Kustomization: json: unknown field "resourcs"`},
		"Empty":            {files{base: "resources:\n"}, base + ": the kustomization is empty"},
		"Syntax":           {files{base: "resources: []\na: b: c"}, base + ":2: not valid YAML"},
		"SyntaxOfAFile":    {files{web: other + "---\n" + with("3", "a: b")}, web + ":11: not valid YAML"},
		"RepeatedKey":      {files{web: pool + "    nodeCount: 4\n"}, web + ":9: nodeCount is already set on line 7"},
		"MisspeltKind":     {files{base: "resources: [web.yaml, db.yaml]", "gke/base/db.yaml": with("NodePool", "Nodepool")}, `gke/base/db.yaml: kind: "Nodepool" is not served`},
		"Placeholder":      {files{web: with("true", `"${SPOT}"`)}, web + ":8: this is a template"},
		"PatchWithNoMatch": {files{base: "resources: [db.yaml]"}, "gke/prod/kustomization.yaml: kustomize cannot build this: no resource matches"},
		"FailureInABase":   {files{base: "resources: [web.yaml]\npatches: [{path: db.yaml}]"}, base + ": kustomize cannot build this: no resource matches"},
		"FileOutside":      {files{base: "resources: [../plain.yaml]"}, "is not in or below"},
		"Circle":           {files{base: "resources: [../prod]"}, "builds on this kustomization in turn"},
		"Aliases":          {files{web: pool + "a: &a [*a]"}, web + ":9: the alias *a is inside its own anchor"},
		"ManyDocuments":    {files{web: strings.Repeat(other+"---\n", input.MaxBuildDocuments)}, "more than the limit of 1500 documents for one kustomization"},
		"ManyValues":       {files{web: "#" + strings.Repeat(",", input.MaxBuildMarks)}, "gke/prod/kustomization.yaml: its files have too many values"},
		"ManyKeys":         {files{web: other + "data: {" + strings.Repeat("a,", input.MaxBuildKeys+1) + "}"}, web + ":4: this map has more than the limit of 5000 keys"},
		"HelmChart":        {files{base: "resources: [web.yaml]\nhelmCharts: [{name: a}]"}, base + ":2: Helm charts are not rendered here"},
		"Plugin":           {files{base: "generators: [a.yaml]", "gke/base/a.yaml": "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: a}}"}, base + ":1: ksops needs a plugin"},
		"FolderOfPlugins":  {files{base: "transformers: [..]"}, base + ":1: a folder of generators or transformers"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, overlays.and(tc.more))
			_, err := input.Load([]string{"gke"}, nil)
			if wantError(t, err, tc.want); err != nil && strings.Contains(err.Error(), "\n") {
				t.Errorf("got several errors, want one:\n%v", err)
			}
		})
	}
}

func TestNothingIsFetched(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer server.Close()
	// With no git to run, a check that failed could reach no repository.
	t.Setenv("PATH", "")
	const builtin = `transformers: ["{apiVersion: builtin, metadata: {name: a}, kind: `
	for _, text := range []string{
		"resources: [URL]", "bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"generators: [URL]", "transformers: [URL]", "validators: [URL]", "patches: [{path: URL}]", "patchesJson6902: [{path: URL}]",
		"patchesStrategicMerge: [URL]", "replacements: [{path: URL}]", "configMapGenerator: [{name: a, files: [key=URL]}]",
		"secretGenerator: [{name: a, envs: [URL]}]", "secretGenerator: [{name: a, env: URL}]",
		builtin + `PatchTransformer, path: 'URL'}"]`, builtin + `PatchStrategicMergeTransformer, paths: ['URL']}"]`,
		builtin + `ReplacementTransformer, replacements: [{path: 'URL'}]}"]`, builtin + `ValueAddTransformer, targetFilePath: 'URL'}"]`,
		"resources: [github.com/example/fleet//base]", "resources: ['git@127.0.0.1:example/fleet.git']", "resources: ['ssh://127.0.0.1/example/fleet']",
	} {
		t.Run(text, func(t *testing.T) {
			inFolder(t, overlays.and(files{"gke/base/kustomization.yaml": "namePrefix: a\n" + strings.ReplaceAll(text, "URL", server.URL+"/example/a.yaml")}))
			_, err := input.Load([]string{"gke/prod"}, nil)
			wantError(t, err, "gke/base/kustomization.yaml:2: this names a remote base or file")
		})
	}
}
