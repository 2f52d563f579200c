package importer_test

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/cli"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

const project = "projects/" + rows.Project

var prod = gkesim.Ref{Project: rows.Project, Location: rows.Location, Cluster: "prod"}

// A world is a simulator, and the environment that sends the plugin to it, to sign in too.
type world struct {
	*rows.World
	t   *testing.T
	env map[string]string
}

func newWorld(t *testing.T) *world {
	t.Helper()
	w := &world{World: rows.NewWorld(t), t: t, env: map[string]string{"HOME": t.TempDir()}}
	w.env["KUBECONFIG"] = w.env["HOME"] + "/kubeconfig"
	for _, variable := range w.Sim.Env() {
		name, value, _ := strings.Cut(variable, "=")
		w.env[name] = value
	}
	return w
}

// add puts a cluster or pool in the simulator, from GKE's JSON written as YAML.
func (w *world) add(ref gkesim.Ref, text string) {
	w.t.Helper()
	if ref.Pool == "" {
		must(w.t, w.Sim.AddCluster(ref, rows.Parse(w.t, text)))
		return
	}
	must(w.t, w.Sim.AddPool(ref, rows.Parse(w.t, text)))
}

type output struct {
	status   int
	out, err string
}

// run runs the plugin, which must never write.
func (w *world) run(stdin string, args ...string) output {
	w.t.Helper()
	var out, errs bytes.Buffer
	before := w.Sim.Count(gkesim.Match{Writes: true})
	status := cli.Run(w.t.Context(), args, cli.Streams{In: strings.NewReader(stdin), Out: &out, Err: &errs}, func(name string) string { return w.env[name] })
	if sent := w.Sim.Count(gkesim.Match{Writes: true}) - before; sent > 0 {
		w.t.Errorf("%v sent %d writes", args, sent)
	}
	return output{status, out.String(), errs.String()}
}

// imported is an import that must succeed.
func (w *world) imported(args ...string) output {
	w.t.Helper()
	return w.run("", append([]string{"import"}, args...)...).want(w.t, 0)
}

func (o output) want(t *testing.T, status int, messages ...string) output {
	t.Helper()
	if o.status != status {
		t.Fatalf("the exit status is %d, want %d\n%s%s", o.status, status, o.err, o.out)
	}
	for _, message := range messages {
		if !strings.Contains(o.err, message) {
			t.Errorf("standard error lacks %q:\n%s", message, o.err)
		}
	}
	return o
}

func (o output) objects(t *testing.T) []fields.Doc {
	t.Helper()
	var objects []fields.Doc
	for _, text := range strings.Split("\n"+o.out, "\n---\n")[1:] {
		var object fields.Doc
		must(t, yaml.UnmarshalStrict([]byte(text), &object))
		objects = append(objects, object)
	}
	return objects
}

// resources lists the output as cluster or cluster/pool.
func (o output) resources(t *testing.T) (names []string) {
	t.Helper()
	for _, object := range o.objects(t) {
		ref := refOf(object)
		names = append(names, strings.TrimSuffix(ref.Cluster+"/"+ref.Pool, "/"))
	}
	return names
}

func refOf(object fields.Doc) gkesim.Ref {
	spec, name := object.Object("spec.forProvider"), fmt.Sprint(object.Object("metadata.annotations")["crossplane.io/external-name"])
	ref := gkesim.Ref{Project: spec.Text("project"), Location: spec.Text("location"), Cluster: name}
	if object["kind"] == "NodePool" {
		ref.Cluster, ref.Pool = spec.Text("cluster"), name
	}
	return ref
}

// settings is an object's spec without what every import has.
func settings(object fields.Doc) fields.Doc {
	spec := object.Object("spec").Clone()
	delete(spec, "managementPolicies")
	maps.DeleteFunc(spec.Object("forProvider"), func(name string, _ any) bool { return name == "project" || name == "location" || name == "cluster" })
	return spec
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) get(ref gkesim.Ref) fields.Doc {
	w.t.Helper()
	resource, found := w.Sim.Get(ref)
	if !found {
		w.t.Fatalf("%s does not exist", ref.Path())
	}
	return resource
}
