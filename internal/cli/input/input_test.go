package input_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/internal/cli/input"
)

const (
	head = "apiVersion: container.gcp.upbound.io/v1beta2\nkind: NodePool\n"
	// The field spec.forProvider.nodeCount is on line 7.
	pool     = head + "metadata:\n  name: web\nspec:\n  forProvider:\n    nodeCount: 3\n    nodeConfig: {spot: true}\n"
	poolJSON = `{"apiVersion": "container.gcp.upbound.io/v1beta2", "kind": "NodePool", "metadata": {"name": "web"},` + "\n\t" +
		`"spec": {"forProvider": {"nodeCount": 3, "nodeConfig": {"spot": true}}}}`
	other = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"
	bom   = "\ufeff"
)

func load(text string) ([]input.Object, error) {
	return input.Load([]string{"-"}, strings.NewReader(text))
}

func loadOne(t *testing.T, text string) input.Object {
	t.Helper()
	objects, err := load(text)
	if err != nil || len(objects) != 1 {
		t.Fatalf("got %d objects and error %v, want one object", len(objects), err)
	}
	return objects[0]
}

func with(old, replacement string) string { return strings.Replace(pool, old, replacement, 1) }

func asItem(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ") + "\n"
}

func TestEveryFormGivesTheSameObject(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(pool)
	if err != nil {
		t.Fatal(err)
	}
	want := loadOne(t, pool).Raw
	for name, tc := range map[string]struct {
		text string
		line int
	}{
		"Clean":            {pool, 7},
		"NoFinalNewline":   {strings.TrimSpace(pool), 7},
		"BOM":              {bom + pool, 7},
		"BOMAndSeparator":  {bom + "---\n" + pool, 8},
		"JoinedWithBOMs":   {bom + other + "---\n" + bom + pool, 11},
		"UTF16":            {utf16, 7},
		"CRLF":             {strings.ReplaceAll(other+"---\n"+pool, "\n", "\r\n"), 11},
		"Comments":         {"# {{ not a template }}\n" + with("3", "3 # three"), 8},
		"EmptyDocuments":   {"---\n---\n---\n# nothing\n--- # here\n" + pool + "---\n\n---\n", 12},
		"EndMarker":        {pool + "...\n", 7},
		"Helm":             {"---\n# Source: a.yaml\n" + other + "data: {t: '{{ .Alert }}'}\n---\n# Source: empty.yaml\n---\n# Source: b.yaml\n" + pool, 17},
		"List":             {"apiVersion: v1\nkind: List\nitems:\n" + asItem(other) + asItem(pool), 13},
		"TypedList":        {strings.Replace(head, "NodePool", "NodePoolList", 1) + "items:\n" + asItem(strings.TrimPrefix(pool, head)), 8},
		"JSON":             {poolJSON, 2},
		"JSONWithBOM":      {bom + "\r\n" + poolJSON + "\r\n", 3},
		"JSONStream":       {`{"kind": "Secret", "data": "\ud83d\ude00 \/ \\/ \\\/ \\ud83d"}` + "\n\n" + poolJSON, 4},
		"JSONList":         {`{"apiVersion": "v1", "kind": "List", "items": [` + "\n" + poolJSON + "]}", 3},
		"JSONAsDocuments":  {"{}\n---\n" + poolJSON, 4},
		"Anchors":          {"kind: List\nbase: &base\n  nodeCount: 3\n  nodeConfig: {}\nitems:\n" + asItem(with("nodeCount: 3", "<<: *base")), 3},
		"YesAsInKubectl":   {with("true", "yes"), 7},
		"BesideOtherFiles": {"replicas: 3\n---\n- op: add\n---\ntext\n---\napiVersion: container.gcp.upbound.io/v1beta1\nkind: Registry\n---\n" + pool, 16},
	} {
		t.Run(name, func(t *testing.T) {
			got := loadOne(t, tc.text)
			if diff := cmp.Diff(want, got.Raw); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
			if line := got.PlaceOf("spec.forProvider.nodeCount").Line; line != tc.line {
				t.Errorf("got line %d, want %d", line, tc.line)
			}
		})
	}
}

func TestInputWithNothingOfOurs(t *testing.T) {
	for _, text := range []string{
		"# comment", "---", "null", "[]", other, "kind: List\nitems: []",
		"apiVersion: karpenter.sh/v1\nkind: NodePool\nspec: {}", "apiVersion: aws.upbound.io/v1beta1\nkind: ProviderConfig",
	} {
		if objects, err := load(text); len(objects) > 0 || err != nil {
			t.Errorf("%q: got %v and error %v", text, objects, err)
		}
	}
}

func TestBadInputNamesThePlaceAndTheCause(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 30 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	const template = ": this is a template that has not been rendered"
	for name, tc := range map[string]struct{ text, want string }{
		"Duplicate":            {pool + "---\n" + pool, ":10: NodePool web is already defined at <stdin>:1"},
		"DuplicateVersions":    {pool + "---\n" + with("v1beta2", "v1beta1"), ":10: NodePool web is already defined"},
		"IgnoredNamespace":     {pool + "---\n" + with("name: web", "name: web\n  namespace: a"), ":10: NodePool a/web is already defined"},
		"RepeatedKey":          {pool + "    nodeCount: 4\n", ":9: nodeCount is already set on line 7"},
		"ListWithoutSeparator": {"kind: List\nitems: []\n" + pool, ":4: kind is already set on line 1; is a line with --- missing?"},
		"HelmKind":             {with("NodePool", "{{ .Values.kind }}"), ":2" + template},
		"Infinity":             {with("3", ".inf"), ":7: JSON has no form for this value"},
		"DeepJSON":             {strings.Repeat(`{"a":`, 20000), "exceeded max depth"},
		"NoSeparator":          {pool + other, ":9: apiVersion is already set on line 1; is a line with --- missing?"},
		"HelmValue":            {other + "---\n" + with("3", "{{ .Values.count }}"), ":11" + template},
		"HelmCondition":        {"{{- if .Values.on }}\n" + pool + "{{- end }}\n", ":1" + template},
		"HelmInText":           {with("web", "web-{{ .Release.Name }}"), ":4" + template},
		"HelmQuoted":           {with("3", `"{{ .Values.count }}"`), ":7" + template},
		"Envsubst":             {with("3", "${COUNT:=3}"), ":7" + template},
		"Syntax":               {other + "---\n" + with("nodeCount: 3", "nodeCount: a: b"), ":11: not valid YAML or JSON: mapping values"},
		"Tab":                  {with("  name", "\tname"), ":4: not valid YAML or JSON: found character that cannot start any token; indent with spaces"},
		"Binary":               {"\x00\x01\xff", ":1: not valid YAML or JSON: control characters are not allowed; save the file as UTF-8"},
		"CutJSON":              {poolJSON + "\n" + poolJSON[:40], "not valid YAML or JSON"},
		"BareList":             {"[" + poolJSON + "]", ":1: kubectl takes no bare list"},
		"AfterSeparator":       {pool + "--- x\n", ": only a comment may follow ---"},
		"UnknownAnchor":        {with("3", "*count"), "unknown anchor 'count'"},
		"AliasLoop":            {"a: &a [*a]", ":1: the alias *a is inside its own anchor"},
		"ManyAliases":          {laughs, ":6: aliases stand for more than the limit of 8 MiB"},
		"LargeAliases":         {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 9) + "]", ":2: aliases stand for more"},
		"Deep":                 {strings.Repeat("[", 20000), "exceeded max depth"},
		"Version":              {with("v1beta2", "v1"), `:1: apiVersion: "container.gcp.upbound.io/v1" is not served; use container.gcp.upbound.io/v1beta1 or`},
		"Group":                {with("upbound", "upbond"), `did you mean "container.gcp.upbound.io/v1beta2"?`},
		"PolicyDomain":         {"apiVersion: fleet.provider-gke.io/v1alpha1\nkind: RolloutPolicy\nspec: {}\n", `did you mean "fleet.provider-gke.dev/v1alpha1"?`},
		"Kind":                 {with("NodePool", "Nodepool"), `:2: kind: "Nodepool" is not served; did you mean "NodePool"?`},
		"WideKind":             {with("NodePool", "ＮｏｄｅＰｏｏｌ"), `is not the name of a kind; use Cluster or NodePool`},
		"WideGroup":            {with("container", "ｃｏｎｔａｉｎｅｒ"), `does not name an API group; use container.gcp`},
		"NoKind":               {with("kind: NodePool\n", ""), ":1: kind: is missing"},
		"NoAPIVersion":         {with("apiVersion", "apiversion"), ":1: apiVersion: is missing"},
		"TerminalEscape":       {pool + strings.Repeat(`"\e[2J": 1`+"\n", 2), `:10: \x1b[2J is already set`},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := load(tc.text); err == nil || !strings.HasPrefix(err.Error(), input.Stdin) || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want an error with %q", err, tc.want)
			}
		})
	}
}

func TestScriptsAndAnnotationsAreNoTemplates(t *testing.T) {
	loadOne(t, with("{spot: true}", `{metadata: {startup-script: "echo ${HOME} {{x}}"}}`))
	loadOne(t, with("name: web", `{name: web, annotations: {note: "{{ .Alert }}"}}`))
}

func TestOneNameInSeveralNamespaces(t *testing.T) {
	in := func(namespace string) string {
		return strings.NewReplacer("gcp.upbound.io/v1beta2", "gcp.m.upbound.io/v1beta1", "name: web", "{name: web, namespace: "+namespace+"}").Replace(pool) + "---\n"
	}
	if objects, err := load(in("a") + in("b") + pool); len(objects) != 3 || err != nil {
		t.Errorf("got %v and error %v", objects, err)
	}
}

func TestEmptyInput(t *testing.T) {
	const empty, noFiles = "the input is empty; did the command that renders it fail?", "the folder has no .yaml"
	inFolder(t, files{"failed.yaml": "", "none/README.md": "x", "placeholder/empty.yaml": ""})
	for name, tc := range map[string]struct {
		path, stdin string
		allowFolder bool
		want        string
	}{
		"Stdin":                  {path: "-", want: empty},
		"StdinWithWhiteSpace":    {path: "-", stdin: bom + " \r\n", want: empty},
		"StdinAsBase":            {path: "-", allowFolder: true, want: empty},
		"NamedFile":              {path: "failed.yaml", allowFolder: true, want: empty},
		"Folder":                 {path: "none", want: noFiles},
		"FolderInAChange":        {path: "none", allowFolder: true},
		"NullDeviceInAChange":    {path: os.DevNull, allowFolder: true},
		"EmptyFileWithinAFolder": {path: "placeholder"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := input.Read([]string{tc.path}, input.Options{Stdin: strings.NewReader(tc.stdin), AllowEmptyFolder: tc.allowFolder})
			wantError(t, err, tc.want)
		})
	}
}

// files are texts by their paths.
type files map[string]string

// inFolder makes a folder with the files the working directory.
func inFolder(t *testing.T, all files) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range all {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

// wantError checks that an error has this text in it, or for "" that there is none.
func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || (err != nil && !strings.Contains(filepath.ToSlash(err.Error()), want)) {
		t.Errorf("got error %.500v, want %q", err, want)
	}
}

func TestFoldersAndFiles(t *testing.T) {
	inFolder(t, files{
		"in/a.yaml": with("web", "a"), "in/deep/er/B.YML": with("web", "b"), "in/c.json": poolJSON, "in/empty.yaml": "",
		"in/broken.yaml": "a: [", "in/README.md": "{{", "in/.git/x.yaml": "{{", "named.txt": with("web", "d"),
	})
	objects, err := input.Load([]string{"in", "./in/a.yaml", "missing.yaml", "named.txt"}, io.MultiReader())
	var got []string
	for _, o := range objects {
		got = append(got, filepath.ToSlash(o.File)+" "+o.Raw.GetName())
	}
	errs, _ := errors.AsType[input.Errors](err)
	for _, e := range errs {
		got = append(got, filepath.ToSlash(e.File)+" failed")
	}
	want := []string{"in/a.yaml a", "in/c.json web", "in/deep/er/B.YML b", "named.txt d", "in/broken.yaml failed", "missing.yaml failed"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestManagedIsTheStoredVersionWithDefaults(t *testing.T) {
	old := loadOne(t, strings.NewReplacer("v1beta2", "v1beta1", "{spot: true}", "[{spot: true}]").Replace(pool)+"status: {poolName: x}\n")
	written := old.Raw.DeepCopy()
	got, err := old.Managed()
	want, wantErr := loadOne(t, pool).Managed()
	if err := errors.Join(err, wantErr); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got) + cmp.Diff(written, old.Raw); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if spec := got.(*clusterscoped.NodePool).Spec; spec.ProviderConfigReference.Name != "default" || !*spec.ForProvider.NodeConfig.Spot {
		t.Errorf("got %+v", spec)
	}
	if mg, err := loadOne(t, "apiVersion: gcp.upbound.io/v1beta1\nkind: ProviderConfig").Managed(); mg != nil || err != nil {
		t.Errorf("a ProviderConfig gave %v and error %v", mg, err)
	}
}

func FuzzLoad(f *testing.F) {
	for _, seed := range []string{pool, poolJSON, "kind: List\nitems:\n" + asItem(pool), head + "spec: &a {<<: [{a: b}], c: &c d, e: *c}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		objects, err := load(text)
		if err != nil && strings.ContainsAny(err.Error(), "\x1b\r") {
			t.Errorf("the error has a control character: %q", err)
		}
		for _, o := range objects {
			if mg, err := o.Managed(); o.PlaceOf("spec.forProvider.nodeConfig.taint[0].key").Line < 1 || (mg != nil) == (err != nil) && o.Table() != nil {
				t.Errorf("%s has no line, or gave %v and error %v", o, mg, err)
			}
		}
	})
}
