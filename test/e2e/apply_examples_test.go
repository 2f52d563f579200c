package e2e

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/providergke/provider-gke/apis/conversion"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/harness"
)

// An applied is a paused copy of an object, to be applied in one version.
type applied struct {
	*harness.Object
	e *harness.Env
	// stored is the copy's spec, under that key and in the stored version.
	stored        fields.Doc
	storedVersion string
	// table is nil for a provider configuration or a policy.
	table *fields.Table
	// labels is the path of a map, and block of a block that the object lacks, if it has blocks.
	labels, block string
}

// inEveryVersion returns a copy of u for each served version, and none if its kind is not ours.
func inEveryVersion(e *harness.Env, u *unstructured.Unstructured, prefix string) []*applied {
	var out []*applied
	for _, crd := range e.Stack.CRDs {
		if crd.Spec.Group != u.GroupVersionKind().Group || crd.Spec.Names.Kind != u.GetKind() {
			continue
		}
		for _, v := range crd.Spec.Versions {
			x := &applied{e: e, labels: "metadata.labels", storedVersion: crd.Spec.Versions[len(crd.Spec.Versions)-1].Name}
			switch u.GetKind() {
			case "NodePool":
				x.table, x.labels, x.block = fields.NodePool(), "spec.forProvider.nodeConfig.labels", "spec.forProvider.queuedProvisioning"
			case "Cluster":
				x.table, x.labels, x.block = fields.Cluster(), "spec.forProvider.resourceLabels", "spec.forProvider.costManagementConfig"
			}
			namespace := ""
			if crd.Spec.Scope == extv1.NamespaceScoped {
				namespace = e.ID
			}
			x.Object = e.Track(e.Object(crd.Spec.Group+"/"+v.Name, u.GetKind(), namespace, strings.Join([]string{e.ID, prefix, u.GetName(), v.Name}, "-")))
			stored := u.DeepCopy()
			if u.GroupVersionKind().Version != x.storedVersion {
				e.Must(conversion.ToObjects(x.table, u, stored))
			}
			x.stored = fields.Doc{"spec": stored.Object["spec"]}
			out = append(out, x)
		}
	}
	return out
}

// with returns content with more labels. The label "edited" brings a block too.
func (x *applied) with(content fields.Doc, labels ...string) fields.Doc {
	content = content.Clone()
	for _, label := range labels {
		content.Set(x.labels+"."+label, "yes")
		if label == "edited" && x.block != "" {
			content.Set(x.block+".enabled", true)
		}
	}
	return content
}

// manifest returns content, which is in the stored version, as a person would write it in x's.
func (x *applied) manifest(content fields.Doc) *unstructured.Unstructured {
	u := &unstructured.Unstructured{Object: content.Clone()}
	u.SetGroupVersionKind(x.Kind)
	u.SetNamespace(x.Namespace)
	u.SetName(x.Name)
	u.SetAnnotations(map[string]string{"crossplane.io/paused": "true"})
	if x.Kind.Version != x.storedVersion {
		x.e.Must(conversion.ToLists(x.table, u.DeepCopy(), u))
		for _, item := range fields.Doc(u.Object).Items("spec.forProvider.nodeConfig") {
			delete(fields.AsDoc(item), conversion.MergeKey)
		}
	}
	return u
}

// settled reads the stored object once the provider has nothing left to write to it.
func (x *applied) settled() harness.Snapshot {
	if x.table != nil {
		return x.As(x.storedVersion).WaitFor(harness.NotSynced.Because("ReconcilePaused"))
	}
	return x.Eventually(func(s harness.Snapshot) error {
		if x.Kind.Kind == "RolloutPolicy" {
			return s.Is("status.observedGeneration", s.String("metadata.generation"))
		}
		if !s.Has("metadata.finalizers") {
			return errors.New("there is no finalizer yet")
		}
		return nil
	})
}

// want checks that the object holds content and, but for defaults, nothing else.
func (x *applied) want(content fields.Doc) harness.Snapshot {
	got := x.settled()
	paths := []string{"spec.forProvider", "spec.disruption", x.labels}
	for name := range content.Object("spec") {
		paths = append(paths, "spec."+name)
	}
	for _, path := range paths {
		if want := harness.Doc(content).String(path); got.String(path) != want {
			x.e.Check(fmt.Errorf("%s: %s is %s, want %s", x, path, got.String(path), want))
		}
	}
	return got
}

// exampleCopies returns every object of our kinds under examples, in every version.
func exampleCopies(t *testing.T, e *harness.Env) []*applied {
	t.Helper()
	var all []*applied
	examples := os.DirFS(filepath.Join("..", "..", "examples"))
	e.Must(fs.WalkDir(examples, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		text, err := fs.ReadFile(examples, path)
		for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(string(text))); err == nil; {
			u := &unstructured.Unstructured{}
			if err = decoder.Decode(&u.Object); err == nil {
				all = append(all, inEveryVersion(e, u, fmt.Sprint(len(all)))...)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		return fmt.Errorf("%s: %w", path, err)
	}))
	if len(all) == 0 {
		t.Fatal("there are no examples")
	}
	return all
}

// largestOfEachKind returns, for each kind and version, the example with the longest spec.
func largestOfEachKind(examples []*applied) []*applied {
	size := func(x *applied) int { return len(harness.Doc(x.stored).JSON()) }
	largest := map[schema.GroupVersionKind]*applied{}
	for _, x := range examples {
		if other := largest[x.Kind]; other == nil || size(x) > size(other) {
			largest[x.Kind] = x
		}
	}
	return slices.Collect(maps.Values(largest))
}

// An applyStep is one kubectl command for many examples.
type applyStep struct {
	name, command string
	// send and want are the labels that are added to each example, in the manifest and in the result.
	send, want []string
	// partial sends nothing but the labels.
	partial bool
	// idle is for a step that must store nothing.
	idle bool
	// all is for a step that takes every example. How an edit merges is up to the schema,
	// so the other steps take one example of each kind and version.
	all bool
}

func TestExamplesAreAppliedRepeatedly(t *testing.T) {
	t.Parallel()
	const (
		serverSide = "apply --server-side"
		other      = serverSide + " --field-manager=other"
	)
	edit, kept, shared := []string{"edited", "kept"}, []string{"kept"}, []string{"other"}
	for name, steps := range map[string][]applyStep{
		"ClientSide": {
			{name: "create", command: "apply", all: true},
			{name: "again", command: "apply", idle: true, all: true},
			{name: "dry run", command: "apply --dry-run=server", send: edit, idle: true},
			{name: "edit", command: "apply", send: edit, want: edit},
			{name: "removal", command: "apply", send: kept, want: kept},
			{name: "replace", command: "replace"},
		},
		"ServerSide": {
			{name: "create", command: serverSide, all: true},
			{name: "again", command: serverSide, idle: true, all: true},
			{name: "dry run", command: serverSide + " --dry-run=server", send: edit, idle: true},
			{name: "edit", command: serverSide, send: edit, want: edit},
			{name: "second manager", command: other, partial: true, send: shared, want: []string{"edited", "kept", "other"}},
			{name: "removal", command: serverSide, want: shared},
			{name: "second manager's removal", command: other, partial: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t, harness.NoCluster)
			all, last := exampleCopies(t, e), map[*applied]string{}
			for _, step := range steps {
				examples := all
				if !step.all {
					examples = largestOfEachKind(all)
				}
				var manifests strings.Builder
				for _, x := range examples {
					base := x.stored
					if step.partial {
						base = nil
					}
					manifests.Write(harness.Doc(x.manifest(x.with(base, step.send...)).Object).JSON())
				}
				if _, err := e.TryKubectl(manifests.String(), append(strings.Fields(step.command), "--filename=-")...); err != nil {
					t.Fatalf("%s: %v", step.name, err)
				}
				for _, x := range examples {
					version := x.want(x.with(x.stored, step.want...)).String("metadata.resourceVersion")
					if step.idle && version != last[x] {
						t.Errorf("%s was written", x)
					}
					last[x] = version
				}
				if t.Failed() {
					t.Fatalf("stopped after the step %q", step.name)
				}
			}
		})
	}
}
