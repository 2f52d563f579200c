package importer_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/test/rows"
)

var (
	staging = gkesim.Ref{Project: rows.Project, Location: "europe-north1", Cluster: "staging"}
	web     = prod.WithPool("web")
)

func newFleet(t *testing.T) *world {
	t.Helper()
	w := newWorld(t)
	for _, ref := range []gkesim.Ref{prod, web, prod.WithPool("batch"), staging, staging.WithPool("web")} {
		w.add(ref, `{}`)
	}
	return w
}

func wantEqual[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestScopes(t *testing.T) {
	w := newFleet(t)
	for path, want := range map[string]string{
		project:     "staging staging/web prod prod/web prod/batch",
		prod.Path(): "prod prod/web prod/batch",
		web.Path():  "prod/web",

		" /" + strings.ToUpper(web.Path()) + "/\r\n": "prod/web",
		w.get(web).Text("selfLink"):                  "prod/web",
		"projects/an-empty-one":                      "",
	} {
		wantEqual(t, want, strings.Join(w.imported(path).resources(t), " "))
	}
	w.imported(project).want(t, 0, "Imported 2 Clusters and 3 NodePools.")
}

func TestTheWholeManifest(t *testing.T) {
	w := newWorld(t)
	w.add(prod, `{}`)
	w.add(web, `{initialNodeCount: 3, config: {machineType: n2-standard-4}}`)
	const manifest = `---
apiVersion: container.gcp.upbound.io/v1beta2
kind: NodePool
metadata:
  annotations:
    crossplane.io/external-name: web
  name: prod-web-2c7627
spec:
  forProvider:
    cluster: prod
    location: us-central1-a
    nodeConfig:
      machineType: n2-standard-4
    nodeCount: 3
    project: example-project
  managementPolicies:
  - Observe
`
	wantEqual(t, manifest, w.imported(web.Path()).out)
	namespaced := strings.NewReplacer("gcp.upbound.io/v1beta2", "gcp.m.upbound.io/v1beta1", "spec:\n", "  namespace: team-a\nspec:\n").Replace(manifest)
	wantEqual(t, namespaced, w.imported(web.Path(), "--namespace", "team-a").out)
	w.proved(w.imported(project, "-n", "team-a"))
}

func TestOnlyWhatSomeoneChose(t *testing.T) {
	const (
		identity = `{workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}}`
		private  = `{networkConfig: {defaultEnablePrivateNodes: true}}`
	)
	for name, tc := range map[string]struct{ cluster, pool, want string }{
		"Defaults":   {identity, `{}`, `nodeCount: 0`},
		"Autoscaled": {`{}`, `{initialNodeCount: 4, autoscaling: {enabled: true, maxNodeCount: 9}}`, `autoscaling: {maxNodeCount: 9}`},
		"Spot": {`{}`, `{config: {spot: true}, autoscaling: {enabled: true, totalMaxNodeCount: 9}}`,
			`nodeConfig: {spot: true}, autoscaling: {totalMaxNodeCount: 9}`},
		"OwnTaintsAndLabels": {
			`{}`, `{config: {machineType: t2a-standard-4, imageType: COS_CONTAINERD, sandboxConfig: {type: GVISOR}, labels: {team: a},
				taints: [{key: team, value: a, effect: NO_SCHEDULE}], resourceLabels: {cost: a, provider-gke-owner: abc}}}`,
			`nodeCount: 0, nodeConfig: {machineType: t2a-standard-4, sandboxConfig: {type: GVISOR}, labels: {team: a},
				taint: [{key: team, value: a, effect: NO_SCHEDULE}], resourceLabels: {cost: a}}`,
		},
		"PinnedVersion": {`{}`, `{version: "1.33.VERSION", management: {autoRepair: true}}`, `nodeCount: 0, version: "1.33.VERSION", management: {autoUpgrade: false}`},
		"NoSurge":       {`{}`, `{upgradeSettings: {maxUnavailable: 2}}`, `nodeCount: 0, upgradeSettings: {maxSurge: 0, maxUnavailable: 2}`},
		"Private":       {private, `{}`, `nodeCount: 0`},
		"Public":        {private, `{networkConfig: {enablePrivateNodes: false}}`, `nodeCount: 0, networkConfig: {enablePrivateNodes: false}`},
		"NodeIdentity": {identity, `{config: {workloadMetadataConfig: {mode: GCE_METADATA}}}`,
			`nodeCount: 0, nodeConfig: {workloadMetadataConfig: {mode: GCE_METADATA}}`},
		"AgainstTheClustersDefaults": {
			`{nodePoolDefaults: {nodeConfigDefaults: {gcfsConfig: {enabled: true}, nodeKubeletConfig: {insecureKubeletReadonlyPortEnabled: true},
				loggingConfig: {variantConfig: {variant: MAX_THROUGHPUT}}}}}`,
			`{config: {gcfsConfig: {}, loggingConfig: {variantConfig: {variant: DEFAULT}}}}`,
			`nodeCount: 0, nodeConfig: {gcfsConfig: {enabled: false}, loggingVariant: DEFAULT, kubeletConfig: {insecureKubeletReadonlyPortEnabled: "FALSE"}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.add(prod, tc.cluster)
			version := strings.NewReplacer("1.33.VERSION", w.get(prod).Text("currentMasterVersion"))
			w.add(web, version.Replace(tc.pool))
			wantEqual(t, rows.Parse(t, "forProvider: {"+version.Replace(tc.want)+"}"), settings(w.imported(web.Path()).objects(t)[0]))
		})
	}
}

func TestClustersHaveOnlyWhatSomeoneChose(t *testing.T) {
	const pods = `ipAllocationPolicy: {clusterIpv4CidrBlock: 10.8.0.0/14}`
	for name, tc := range map[string]struct{ cluster, want string }{
		"NoDefaultPool": {``, `{forProvider: {` + pods + `}, initProvider: {removeDefaultNodePool: true}}`},
		"DefaultPool":   {`initialNodeCount: 1`, `{forProvider: {` + pods + `}}`},
		"SpotPool":      {`initialNodeCount: 1, nodeConfig: {spot: true}`, `{forProvider: {` + pods + `}, initProvider: {nodeConfig: {spot: true}}}`},
		"MadeSubnetwork": {
			`privateClusterConfig: {enablePrivateNodes: true, masterIpv4CidrBlock: 172.16.0.0/28, privateEndpointSubnetwork: gke-prod-0a1b2c3d-pe-subnet}`,
			`{forProvider: {privateClusterConfig: {enablePrivateNodes: true, masterIpv4CidrBlock: 172.16.0.0/28}, ` + pods + `}, initProvider: {removeDefaultNodePool: true}}`,
		},
		"Autopilot": {`autopilot: {enabled: true}, resourceLabels: {goog-composer: a}`, `{forProvider: {enableAutopilot: true, ` + pods + `}}`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.add(prod, "{"+pods+", "+tc.cluster+"}")
			wantEqual(t, rows.Parse(t, tc.want), settings(w.imported(prod.Path()).objects(t)[0]))
		})
	}
}

func TestAPinnedPoolGetsAControlPlaneThatCanRunIt(t *testing.T) {
	const version = "1.34.3-gke.1300"
	w := newWorld(t)
	w.add(prod, `{}`)
	w.add(web, `{management: {autoRepair: true}}`)
	must(t, w.Sim.AutoUpgrade(web, version))
	out := w.imported(project)
	wantEqual(t, "1.34", out.objects(t)[0].Text("spec.initProvider.minMasterVersion"))
	wantEqual(t, version, w.proved(out).get(web).Text("version"))
}

// What GKE shows of an older resource cannot be compared, but a new one must not lose it.
func TestOlderResourcesKeepTheirProtections(t *testing.T) {
	w := newWorld(t)
	w.add(prod, `{}`)
	w.add(web, `{}`)
	must(t, w.Sim.Patch(prod, rows.Parse(t, `{privateClusterConfig: {enablePrivateNodes: true}, workloadIdentityConfig: {workloadPool: example-project.svc.id.goog}}`)))
	again := w.proved(w.imported(project))
	wantEqual(t, true, again.get(web).Flag("networkConfig.enablePrivateNodes"))
	wantEqual(t, "GCE_METADATA", again.get(web).Text("config.workloadMetadataConfig.mode"))
}

func TestSize(t *testing.T) {
	pool := staging.WithPool("web")
	for name, tc := range map[string]struct {
		arrange    func(*world) error
		want, note string
	}{
		"ResizedInCompute": {func(w *world) error { return w.Sim.Autoscale(pool, 5) }, `nodeCount: 5`, ""},
		"Uneven":           {func(w *world) error { return w.Sim.Autoscale(pool, 1, 2, 4) }, `initialNodeCount: 3`, "its zones differ in size"},
		"ComputeDenied": {func(w *world) error {
			_, err := w.Sim.Inject(gkesim.Fault{Match: gkesim.Match{Method: "instanceGroupManagers.*"}, Kind: gkesim.FaultDenied})
			return err
		}, `initialNodeCount: 2`, "compute.instanceGroupManagers"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.add(staging, `{}`)
			w.add(pool, `{initialNodeCount: 2}`)
			must(t, tc.arrange(w))
			out := w.imported(pool.Path()).want(t, 0, tc.note)
			wantEqual(t, rows.Parse(t, "forProvider: {"+tc.want+"}"), settings(out.objects(t)[0]))
		})
	}
}

// successor is the name that the provider gives the first replacement of web.
const successor = "web-4b5e5-1"

const lineage = `{config: {resourceLabels: {provider-gke-lineage: web, provider-gke-generation: "1", provider-gke-spec: abc}}}`

func TestASuccessorHasTheNameOfItsLineage(t *testing.T) {
	w := newWorld(t)
	w.add(prod, `{}`)
	w.add(prod.WithPool(successor), lineage)
	w.add(prod.WithPool("clone"), lineage)
	wantEqual(t, []string{"prod", "prod/web", "prod/clone"}, w.imported(project).resources(t))
	for _, ref := range []gkesim.Ref{web, prod.WithPool(successor)} {
		object := w.imported(ref.Path()).objects(t)[0]
		wantEqual(t, web, refOf(object))
		wantEqual(t, rows.Parse(t, `forProvider: {nodeCount: 0}`), settings(object))
	}
}

func TestSaysWhatItSkipped(t *testing.T) {
	w := newFleet(t)
	auto := gkesim.Ref{Project: rows.Project, Location: "us-central1", Cluster: "auto"}
	w.add(auto, `{autopilot: {enabled: true}}`)
	w.add(prod.WithPool(successor), lineage)
	w.add(prod.WithPool("nap-1"), `{autoscaling: {enabled: true, maxNodeCount: 1000, autoprovisioned: true}}`)
	must(t, w.Sim.Patch(staging, gkesim.Doc{"status": "STOPPING"}))
	out := w.imported(project).want(t, 0,
		"skipped: "+auto.Path()+"/nodePools/*: GKE manages the pools of an Autopilot cluster",
		"skipped: "+prod.Path()+"/nodePools/nap-1: it is auto-provisioned",
		"skipped: "+web.Path()+": a replacement is under way",
		"skipped: "+staging.Path()+": the cluster is being deleted",
		"Imported 2 Clusters and 1 NodePool; skipped 4.")
	wantEqual(t, []string{"prod", "prod/batch", "auto"}, out.resources(t))

	// Asked for by name, they are failures.
	for _, ref := range []gkesim.Ref{prod.WithPool("nap-1"), auto.WithPool("any"), web, staging} {
		wantEqual(t, "", w.run("", "import", ref.Path()).want(t, 1, "error: "+ref.Path()).out)
	}
}

func TestSaysWhatAManifestLacks(t *testing.T) {
	w := newWorld(t)
	w.add(prod, `{}`)
	w.add(web, `{config: {metadata: {token: hunter2},
		containerdConfig: {registryHosts: [{server: docker.io, hosts: [{host: mirror.example.com, header: [{key: Authorization, value: [hunter2]}]}]}]}}}`)
	notes := []string{"nodeConfig.metadata is left out", "hosts[].header is left out"}
	out := w.imported(project).want(t, 0, notes...)
	if strings.Contains(out.out+out.err, "hunter2") {
		t.Errorf("a hidden value is shown:\n%s%s", out.err, out.out)
	}
	for _, text := range append(notes, "mirror.example.com") {
		if !strings.Contains(out.out, text) {
			t.Errorf("the manifest lacks %q:\n%s", text, out.out)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const description = "a\n---\nkind: Secret # {{ b }} \x1b[2J\u009b ${c} é"
	w := newWorld(t)
	must(t, w.Sim.AddCluster(prod, gkesim.Doc{"description": description, "resourceLabels": gkesim.Doc{"on": "no", "n": "010"}}))
	out := w.imported(project)
	if strings.ContainsAny(out.out+out.err, "\x1b\u009b") {
		t.Errorf("the output has a terminal escape: %q", out.out)
	}
	again := w.proved(out).get(prod)
	wantEqual(t, description, again.Text("description"))
	wantEqual(t, fields.Doc{"on": "no", "n": "010"}, again.Object("resourceLabels"))
}

func TestNamesAreValidAndUniqueAcrossImports(t *testing.T) {
	w := newWorld(t)
	long := strings.Repeat("a", 38)
	var names []string
	for _, ref := range []gkesim.Ref{
		{Project: "one", Location: "us-central1-a", Cluster: "a-b", Pool: "c"},
		{Project: "one", Location: "us-central1-a", Cluster: "a", Pool: "b-c"},
		{Project: "one", Location: "us-central1-b", Cluster: "a", Pool: "b-c"},
		{Project: "two", Location: "us-central1-a", Cluster: "a", Pool: "b-c"},
		{Project: "two", Location: "us-central1-a", Cluster: long + "a", Pool: long + "a"},
		{Project: "two", Location: "us-central1-a", Cluster: long + "b", Pool: long[:15] + "-a"},
	} {
		w.add(ref.WithPool(""), `{}`)
		w.add(ref, `{}`)
		for _, object := range w.imported(ref.WithPool("").Path()).objects(t) {
			name := object.Text("metadata.name")
			if problems := validation.IsDNS1123Label(name); len(problems) > 0 || slices.Contains(names, name) {
				t.Errorf("%s is taken or not valid: %v", name, problems)
			}
			names = append(names, name)
		}
		wantEqual(t, names[len(names)-1], w.imported(ref.Path()).objects(t)[0].Text("metadata.name"))
	}
}

func TestAProjectNumberGivesTheSameManifests(t *testing.T) {
	w := newFleet(t)
	want := w.imported(prod.Path()).out
	w.serve(prod, w.get(prod))
	wantEqual(t, want, w.imported(strings.Replace(prod.Path(), rows.Project, gkesim.ProjectNumber(rows.Project), 1)).out)
}

func TestOneUnreadableClusterHidesNoOther(t *testing.T) {
	for _, method := range []gkesim.Method{gkesim.ClustersGet, "nodePools.*"} {
		w := newFleet(t)
		_, err := w.Sim.Inject(gkesim.Fault{Match: gkesim.Match{Ref: staging, Method: method}, Kind: gkesim.FaultDenied})
		must(t, err)
		got := w.run("", "import", project).want(t, 1, "error: "+staging.Path(), "container.clusters.get", "1 error.").resources(t)
		wantEqual(t, []string{"prod", "prod/web", "prod/batch"}, slices.DeleteFunc(got, func(name string) bool { return name == "staging" && method != gkesim.ClustersGet }))
	}
}

func TestAMissingZoneHidesNoCluster(t *testing.T) {
	w := newWorld(t)
	w.add(prod, `{}`)
	w.serve(prod, w.get(prod), "asia-east1-a")
	out := w.run("", "import", project).want(t, 1, "error: "+project+"/zones/asia-east1-a: GKE could not reach this zone")
	wantEqual(t, []string{"prod"}, out.resources(t))
}

func TestFailsUnlessThePlanIsEmpty(t *testing.T) {
	w := newFleet(t)
	must(t, w.Sim.Patch(web, rows.Parse(t, `config: {machineType: e2-standard-4}`)))
	// Someone edits the pool between the import's read and its check.
	var once sync.Once
	w.Sim.Hook(gkesim.Match{Ref: prod, Method: "nodePools.*"}, func(gkesim.Phase, gkesim.Request) {
		once.Do(func() {
			if err := w.Sim.Patch(web, gkesim.Doc{"config": gkesim.Doc{"machineType": "e2-standard-8"}}); err != nil {
				t.Error(err)
			}
		})
	})
	out := w.run("", "import", prod.Path()).want(t, 1, "error: "+web.Path(), "is not empty", "nodeConfig.machineType")
	wantEqual(t, []string{"prod", "prod/batch"}, out.resources(t))
}

func TestFailsUnlessTheManifestIsValid(t *testing.T) {
	w := newFleet(t)
	must(t, w.Sim.Patch(web, rows.Parse(t, `config: {localSsdEncryptionMode: FROM_THE_FUTURE}`)))
	out := w.run("", "import", prod.Path()).want(t, 1, "error: "+web.Path(), "localSsdEncryptionMode")
	wantEqual(t, []string{"prod", "prod/batch"}, out.resources(t))
}

func TestABrokenPoolIsImported(t *testing.T) {
	w := newFleet(t)
	must(t, w.Sim.Patch(web, gkesim.Doc{"status": "ERROR", "statusMessage": "out of stock"}))
	wantEqual(t, []string{"prod/web"}, w.imported(web.Path()).resources(t))
}

func TestOut(t *testing.T) {
	w := newFleet(t)
	dir := filepath.Join(t.TempDir(), "new", "fleet")
	read := func() (texts []string) {
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, file := range files {
			text, err := os.ReadFile(file)
			must(t, err)
			texts = append(texts, string(text))
		}
		return slices.Sorted(slices.Values(texts))
	}
	wantEqual(t, "", w.imported(prod.Path(), "--out", dir).out)
	wantEqual(t, slices.Sorted(slices.Values(strings.Split(w.imported(prod.Path()).out, "---\n")[1:])), read())
	w.imported(prod.Path(), "--out", dir).want(t, 0, "(3 there already)")

	edited := filepath.Join(dir, w.imported(web.Path()).objects(t)[0].Text("metadata.name")+".yaml")
	must(t, os.WriteFile(edited, []byte("# edited\n"), 0o600))
	before := read()
	w.run("", "import", project, "--out", dir).want(t, 1, "nothing was written", edited+" exists and differs")
	wantEqual(t, before, read())
	w.run("", "import", project, "--out", edited).want(t, 1, "cannot write to "+edited)
}

func TestBadInputReachesNobody(t *testing.T) {
	w := newFleet(t)
	for message, args := range map[string][]string{
		"name at least one project":      {},
		`"data" is not a project`:        {project, "data"},
		`"env" is not KEY=VALUE`:         {project, "--label", "env"},
		`"a b=c" is not a label`:         {project, "--label", "a b=c"},
		`"a=b,c=d" is not a label`:       {project, "--label", "a=b,c=d"},
		`env is given as both`:           {project, "--label", "env=a", "--label", "env=b"},
		`"Update" is not a combination`:  {project, "--management-policies", "Update"},
		`"observe" is not a combination`: {project, "--management-policies", "observe"},
		"--management-policies is empty": {project, "--management-policies="},
		"--per-cluster and --kustomize":  {project, "--per-cluster"},
		"--kustomize need --out":         {project, "--kustomize"},
		`"acme" is not a project`:        {"acme"},
		`"" is not a project`:            {""},
		"use projects/PROJECT[":          {project + "/locations/us-central1"},
		"not a valid project":            {"projects/a?b=c"},
		"not a valid location":           {project + "/locations/-/clusters/prod"},
		"not a valid cluster name":       {project + "/locations/us-central1/clusters/.."},
		"not a valid node pool name":     {prod.Path() + "/nodePools/a%2fb"},
		`"Team A" is not a namespace`:    {project, "-n", "Team A"},
		"--namespace is empty":           {project, "-n", ""},
		"--out is empty":                 {project, "--out="},
		"--unmanaged needs the control":  {project, "--unmanaged"},
	} {
		wantEqual(t, "", w.run("", append([]string{"import"}, args...)...).want(t, 1, message).out)
	}
	wantEqual(t, 0, w.Sim.Count(gkesim.Match{}))
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	w := newFleet(t)
	w.run("", "import", prod.WithPool("wbe").Path()).want(t, 1, "no such node pool; the cluster has web, batch")
	w.run("", "import", project+"/locations/us-central1-b/clusters/prod").want(t, 1, "cannot read the cluster", "us-central1-b")

	_, err := w.Sim.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.ClustersList}, Kind: gkesim.FaultDenied})
	must(t, err)
	w.run("", "import", project).want(t, 1, "container.clusters.list")

	notGoogle := httptest.NewServer(http.NotFoundHandler())
	defer notGoogle.Close()
	w.env["GCE_METADATA_HOST"] = notGoogle.Listener.Addr().String()
	w.run("", "import", project).want(t, 1, "gcloud auth application-default login")
}
