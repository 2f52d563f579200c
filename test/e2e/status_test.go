package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/metrics"
	"github.com/providergke/provider-gke/test/harness"
)

// statusTable splits what kubectl get prints into rows, by the header's columns.
func statusTable(out string) []map[string]string {
	lines := strings.Split(strings.TrimRight(out, "\n"), "\n")
	columns := regexp.MustCompile(`\S+`).FindAllStringIndex(lines[0], -1)
	var rows []map[string]string
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, c := range columns {
			end := len(line)
			if i+1 < len(columns) {
				end = min(end, columns[i+1][0])
			}
			row[lines[0][c[0]:c[1]]] = strings.TrimSpace(line[min(c[0], end):end])
		}
		rows = append(rows, row)
	}
	return rows
}

// statusWantColumns checks kubectl get against lines of "HEADER=cell", in order.
func statusWantColumns(t *testing.T, e *harness.Env, o *harness.Object, output string, want ...string) {
	t.Helper()
	out := e.Kubectl("get", o.String(), "--namespace", e.ID, "--output="+output)
	header, _, _ := strings.Cut(out, "\n")
	row := statusTable(out)[0]
	row["AGE"] = ""
	var got []string
	for column := range strings.FieldsSeq(header) {
		got = append(got, column+"="+row[column])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("kubectl get %s: -want +got:\n%s", o, diff)
	}
}

func statusLabels(o *harness.Object) []string {
	return []string{"kind=" + o.Kind.Kind, "object_namespace=" + o.Namespace, "object_name=" + o.Name}
}

func TestKubectlGetInEachVersion(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		web := e.NodePool("web", `{disruption: {budgets: [{nodes: "50%"}]},
			forProvider: {autoscaling: {minNodeCount: 1, maxNodeCount: 8}, nodeConfig: {machineType: e2-standard-4}}}`)
		e.AddPool("${id}-batch", `{initialNodeCount: 2, locations: [us-central1-a], config: {machineType: n1-standard-4}}`)
		batch := e.NodePool("batch", `{managementPolicies: [Observe], forProvider: {nodeCount: 2, nodeConfig: {machineType: n1-standard-8}}}`)
		cluster := e.Cluster("k", `{forProvider: {initialNodeCount: 1}}`)
		web.WaitSettled()
		e.Must(e.Sim.Autoscale(web.Ref(), 3, 2, 1))
		web.WaitValue("status.capacity.nodes", "6")
		batch.WaitFor(harness.Ready, harness.Drifted)
		cluster.WaitSettled()

		versions := []string{"v1beta1", "v1beta2"}
		if e.Namespaced {
			versions = versions[:1]
		}
		for _, version := range versions {
			columns := []string{
				"NAME=" + web.Name, "SYNCED=True", "READY=True", "DRIFTED=False",
				"NODES=6 / 24 (25%)", "CPU=24 / 96 (25%)", "MEMORY=96Gi / 384Gi (25%)", "EXTERNAL-NAME=" + web.Name, "AGE=",
			}
			statusWantColumns(t, e, web.As(version), "", columns...)
			statusWantColumns(t, e, web.As(version), "wide", append(columns,
				"MACHINE-TYPE=e2-standard-4", "VERSION="+gkesim.DefaultVersion, "SIZE-OWNER=Autoscaler", "DRIFTED-NODES=0", "ALLOWED=3", "CURRENT=0", "CLUSTER=c")...)
			statusWantColumns(t, e, batch.As(version), "wide",
				"NAME="+batch.Name, "SYNCED=True", "READY=True", "DRIFTED=True", "NODES=2", "CPU=8", "MEMORY=30Gi", "EXTERNAL-NAME="+batch.Name, "AGE=",
				"MACHINE-TYPE=n1-standard-4", "VERSION="+gkesim.DefaultVersion, "SIZE-OWNER=Spec", "DRIFTED-NODES=2", "ALLOWED=", "CURRENT=0", "CLUSTER=c")
			statusWantColumns(t, e, cluster.As(version), "",
				"NAME="+cluster.Name, "SYNCED=True", "READY=True", "DRIFTED=False", "EXTERNAL-NAME="+cluster.Name, "AGE=", "VERSION="+gkesim.DefaultVersion)
		}
		for path, want := range map[string]string{"minNodes": "3", "maxNodes": "24", "cpu": `"24"`, "maxCpu": `"96"`, "memory": "96Gi", "maxMemory": "384Gi"} {
			web.Want("status.capacity."+path, want)
		}
		for _, zone := range []int{0, 1, 2} {
			s := web.Get()
			name := s.String(fmt.Sprintf("status.capacity.zones[%d].zone", zone))
			web.Want(fmt.Sprintf("status.capacity.zones[%d].nodes", zone), fmt.Sprint(e.Sim.Sizes(web.Ref())[name]))
		}
		if n := web.CountEvents("Drift"); n > 0 {
			t.Errorf("the autoscaler's work caused %d drift events", n)
		}
	}, harness.Location("us-central1"))
}

func TestCapacityWithTotalLimitsAndACustomMachine(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Location("us-central1"))
	pool := e.NodePool("web", `{forProvider: {autoscaling: {totalMinNodeCount: 0, totalMaxNodeCount: 10}, nodeConfig: {machineType: n2-custom-2-6400}}}`)
	pool.WaitValue("status.capacity.display", `{nodes: "0 / 10 (0%)", cpu: "0 / 20 (0%)", memory: "0 / 62.5Gi (0%)"}`)
	e.Must(e.Sim.Autoscale(pool.Ref(), 3, 0, 0))
	pool.WaitValue("status.capacity.display", `{nodes: "3 / 10 (30%)", cpu: "6 / 20 (30%)", memory: "18.8Gi / 62.5Gi (30%)"}`)
	if reads := e.Reads().Of(gkesim.MachineTypesGet); len(reads) > 0 {
		t.Errorf("a custom type was looked up:\n%s", reads)
	}
}

func TestCapacityWithoutComputePermission(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	grant := e.Inject(gkesim.Fault{Match: gkesim.Match{Method: "instanceGroupManagers.*"}, Kind: gkesim.FaultDenied})
	pool := e.NodePool("web", `{forProvider: {autoscaling: {minNodeCount: 2, maxNodeCount: 4}, nodeConfig: {machineType: e2-standard-2}}}`)
	s := pool.WaitSettled()
	pool.Want("status.capacity.nodes", "null")
	pool.Want("status.capacity.display", `{nodes: unknown / 4, cpu: unknown / 8, memory: unknown / 32Gi}`)
	// Either permission gives the size, and the message names the one that was refused last.
	permission := regexp.MustCompile(`the permission compute\.instanceGroupManagers\.(get|list) in project ` + e.Project)
	if message := s.String("status.capacity.message"); !permission.MatchString(message) {
		t.Errorf("the message %q does not name the permission", message)
	}
	e.WaitMetric(4, "provider_gke_node_pool_max_nodes", statusLabels(pool)...)
	if n, found := e.Metrics().Sum("provider_gke_node_pool_nodes", statusLabels(pool)...); found {
		t.Errorf("an unknown size is exported as %v", n)
	}
	pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {still: reconciled}}}}`)
	pool.WaitSettled()
	e.WantLive(pool.Ref(), "config.labels.still", "reconciled")

	grant()
	pool.WaitValue("status.capacity.display.nodes", "2 / 4 (50%)")
	pool.Want("status.capacity.message", "null")
}

func TestImportShowsTheChangesFirst(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	old := e.AddPool("old", `{initialNodeCount: 2, autoscaling: {enabled: true, minNodeCount: 1, maxNodeCount: 5},
		config: {machineType: e2-standard-2, labels: {team: a}, taints: [{key: k, value: v, effect: NO_SCHEDULE}]}}`)
	before := e.Live(old)
	const spec = `{metadata: {annotations: {crossplane.io/external-name: %s}}, managementPolicies: [Observe],
		forProvider: {cluster: "${clusterPath}", nodeConfig: {machineType: e2-standard-4}}}`
	pool, missing := e.NodePool("import", fmt.Sprintf(spec, "old")), e.NodePool("missing", fmt.Sprintf(spec, "missing"))

	pool.WaitFor(harness.Ready, harness.Synced, harness.Drifted.Because("UpdatesNotAllowed").Saying("nodeConfig.machineType"))
	pool.Want("status.drift", `{nodes: 2, fields: [{path: nodeConfig.machineType, wanted: e2-standard-4, live: e2-standard-2, effect: RollsNodes, reason: MachineType}]}`)
	pool.Want("status.atProvider.nodeConfig.labels", `{team: a}`)
	pool.Want("status.atProvider.autoscaling.maxNodeCount", "5")
	missing.WaitFor(harness.NotSynced.Saying("does not exist"))

	pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-2}}}`)
	pool.WaitSettled()
	pool.PatchSpec(`{managementPolicies: ["*"]}`)
	pool.WaitSettled()
	pool.Quiet()
	e.WantWrites()
	if diff := cmp.Diff(before, e.Live(old)); diff != "" {
		t.Errorf("the pool changed:\n%s", diff)
	}
}

// TestEveryManagementPolicy has the Drifted condition of each other combination.
func TestDriftShowsWhetherOrNotUpdatesAreAllowed(t *testing.T) {
	t.Parallel()
	for _, policies := range []string{`"*"`, "Observe", "Observe, Create, Delete, LateInitialize", "Observe, Update"} {
		t.Run(policies, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			e.Namespaced = strings.Contains(policies, ",")
			updates := policies == `"*"` || strings.Contains(policies, "Update")
			reason := map[bool]string{true: "Updating", false: "UpdatesNotAllowed"}[updates]
			e.AddPool("${id}-web", `{initialNodeCount: 3, config: {diskSizeGb: 50}}`)
			e.ChangeInGKE(e.AddCluster("${id}-k", e.Location), `{verticalPodAutoscaling: {enabled: false}}`)
			e.Sim.Hold(e.Scope())

			pool := e.NodePool("web", `{managementPolicies: [`+policies+`], forProvider: {}}`)
			pool.WaitSettled()
			pool.PatchSpec(`{forProvider: {nodeConfig: {diskSizeGb: 80}}}`)
			cluster := e.Cluster("k", `{managementPolicies: [`+policies+`], forProvider: {verticalPodAutoscaling: {enabled: true}}}`)
			pool.WaitFor(harness.Synced, harness.Drifted.Because(reason).Saying("nodeConfig.diskSizeGb"))
			pool.Want("status.drift", `{nodes: 3, fields: [{path: nodeConfig.diskSizeGb, wanted: "80", live: "50", effect: RollsNodes, reason: Disk, origin: Manifest}]}`)
			cluster.WaitFor(harness.Synced, harness.Drifted.Because(reason))
			cluster.Want("status.drift", `{fields: [{path: verticalPodAutoscaling.enabled, wanted: "true", live: "false", effect: InPlace}]}`)

			e.Sim.Release(e.Scope())
			if updates {
				pool.WaitSettled()
				cluster.WaitSettled()
				pool.Want("status.drift", `{nodes: 0}`)
				return
			}
			pool.QuietFor(2)
			e.WantWrites()
		})
	}
}

func TestDriftIsBoundedAndHidesMetadata(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	e.AddPool("${id}-web", `{initialNodeCount: 1, config: {metadata: {token: live-secret}}}`)
	var tags []string
	for i := range 30 {
		tags = append(tags, fmt.Sprint("a-rather-long-tag-", i))
	}
	pool := e.NodePool("web", `{managementPolicies: [Observe], forProvider: {nodeConfig: {metadata: {token: wanted-secret}, tags: [`+strings.Join(tags, ", ")+`]}}}`)
	s := pool.WaitFor(harness.Drifted.Saying("nodeConfig.metadata", "nodeConfig.tags"))
	pool.Want("status.drift.fields[0]", `{path: nodeConfig.metadata, wanted: (hidden), live: (hidden), effect: Replace, reason: Replacement}`)
	if wanted := s.String("status.drift.fields[1].wanted"); len(wanted) > 200 || !strings.HasSuffix(wanted, "(cut)") {
		t.Errorf("a long value is shown as %q", wanted)
	}

	// Being blocked, the field is now named in Synced and in a warning too.
	pool.PatchSpec(`{managementPolicies: ["*"], forProvider: {nodeConfig: {tags: null}}}`)
	s = pool.WaitFor(harness.NotSynced.Saying("nodeConfig.metadata"), harness.Drifted.Because("ReplacementRequired"))
	pool.WaitEvent("nodeConfig.metadata")
	if shown := s.String("status.drift") + s.String("status.conditions") + s.String("metadata.annotations") + fmt.Sprint(pool.Events()); strings.Contains(shown, "-secret") {
		t.Errorf("a metadata value is shown: %s", shown)
	}

	pool.PatchSpec(`{managementPolicies: [Observe], forProvider: {maxPodsPerNode: 32, nodeCount: 4,
		management: {autoRepair: false, autoUpgrade: false}, upgradeSettings: {maxSurge: 3, maxUnavailable: 2},
		nodeConfig: {machineType: n2-standard-4, diskSizeGb: 60, diskType: pd-ssd, imageType: UBUNTU_CONTAINERD, spot: true, localSsdCount: 1,
		minCpuPlatform: Intel Ice Lake, serviceAccount: a@p.iam.gserviceaccount.com, labels: {a: b}, resourceLabels: {a: b}, tags: [a],
		gvnic: {enabled: true}, gcfsConfig: {enabled: true}, shieldedInstanceConfig: {enableSecureBoot: true, enableIntegrityMonitoring: false}}}}`)
	s = pool.WaitFor(harness.Drifted.Saying("2 more fields are not shown"))
	if fields, _ := s.Value("status.drift.fields").([]any); len(fields) != 20 || s.Int("status.drift.omittedFields") != 2 {
		t.Errorf("22 differences are shown as %s", s.String("status.drift"))
	}
	e.WaitMetric(22, "provider_gke_drifted_fields", statusLabels(pool)...)
}

func TestDriftEventsTellAnEditFromAChangeInGKE(t *testing.T) {
	t.Parallel()
	for kind, tc := range map[string]struct{ spec, edit, change string }{
		"NodePool": {`{forProvider: {nodeCount: 1, nodeConfig: {labels: {team: a}}}}`, `{forProvider: {nodeConfig: {labels: {team: b}}}}`, `{config: {labels: {team: c}}}`},
		"Cluster":  {`{forProvider: {initialNodeCount: 1, resourceLabels: {team: a}}}`, `{forProvider: {resourceLabels: {team: b}}}`, `{resourceLabels: {team: c}}`},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			e := harness.New(t)
			o := e.Apply(e.Manifest(kind, "x", tc.spec))
			o.WaitSettled()
			for i, step := range []struct {
				cause        func()
				origin, says string
			}{
				{func() { o.PatchSpec(tc.edit) }, "Manifest", "Edited in the manifest"},
				{func() { e.ChangeInGKE(o.Ref(), tc.change) }, "GKE", "Changed in GKE"},
			} {
				e.Sim.Hold(e.Scope())
				step.cause()
				o.WaitFor(harness.Drifted.Because("Updating").Saying(step.says))
				o.WaitPolls(4)
				o.Want("status.drift.fields[0].origin", step.origin)
				e.Sim.Release(e.Scope())
				o.WaitSettled()
				e.WaitUntil("the end of the drift has its event", func() bool { return o.CountEvents("DriftCleared") > i })
				if n := o.CountEvents("DriftDetected", step.says); n != 1 {
					t.Errorf("%d events say %q, want 1", n, step.says)
				}
			}
			all := o.CountEvents()
			o.Quiet()
			if got := []int{o.CountEvents("DriftDetected"), o.CountEvents("DriftCleared"), o.CountEvents()}; !cmp.Equal(got, []int{2, 2, all}) {
				t.Errorf("events on appearing, on clearing and in all: %v, want 2, 2 and %d", got, all)
			}
		})
	}
}

func TestDriftedNodesFallDuringARoll(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {nodeCount: 3, nodeConfig: {machineType: e2-standard-2}}}`)
	pool.WaitSettled()
	e.Sim.Hold(e.Scope())
	pool.PatchSpec(`{forProvider: {nodeConfig: {machineType: e2-standard-4}}}`)
	pool.WaitValue("status.operation.progress", "0 / 3 nodes")
	pool.Want("status.operation.type", "UPGRADE_NODES")
	running := e.Sim.Operations(pool.Ref())
	if name := pool.Get().String("status.operation.name"); !strings.Contains(fmt.Sprint(running), name) {
		t.Errorf("status names operation %q, and GKE has %v", name, running)
	}
	pool.Want("status.drift.nodes", "3")
	pool.Want("status.disruption.current", "1")

	for done := 1; done <= 2; done++ {
		e.Sim.Advance(e.Scope(), 1)
		s := pool.WaitValue("status.drift.nodes", fmt.Sprint(3-done))
		e.Must(s.Meets(harness.Ready, harness.Synced, harness.Drifted.Because("Updating")))
		e.Must(s.Is("status.operation.progress", fmt.Sprint(done, " / 3 nodes")))
		e.WaitMetric(float64(3-done), "provider_gke_node_pool_drifted_nodes", statusLabels(pool)...)
	}
	e.Sim.Release(e.Scope())
	pool.WaitSettled()
	pool.Want("status.drift", "{nodes: 0}")
	pool.Want("status.capacity.display.cpu", `"12"`)
}

func TestCapacityDuringABlueGreenUpgrade(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	pool := e.NodePool("web", `{forProvider: {autoscaling: {minNodeCount: 3, maxNodeCount: 4}, upgradeSettings: {strategy: BLUE_GREEN}}}`)
	pool.WaitSettled()
	e.Sim.Hold(e.Scope())
	pool.PatchSpec(`{forProvider: {nodeConfig: {diskSizeGb: 60}}}`)
	pool.WaitValue("status.operation.type", "UPGRADE_NODES")
	e.Sim.Advance(e.Scope(), 2)
	pool.Eventually(func(s harness.Snapshot) error {
		if got := s.String("status.operation.progress") + " " + s.String("status.capacity.message"); !strings.Contains(got, "BLUE_POOL") || !strings.Contains(got, "3 old and 3 new") {
			return fmt.Errorf("progress and message are %q", got)
		}
		return nil
	})
	pool.Want("status.capacity.display.nodes", "3 / 4 (75%)")
	e.Sim.Release(e.Scope())
	pool.WaitSettled()
	pool.WaitValue("status.capacity.message", "null")
	pool.Want("status.capacity.display.nodes", "3 / 4 (75%)")
}

func TestQuietStatusStaysTheSame(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		settled := e.NodePool("settled", `{forProvider: {autoscaling: {minNodeCount: 1, maxNodeCount: 3}, nodeConfig: {labels: {a: b, c: d, e: f}}}}`)
		e.AddPool("${id}-drifted", `{initialNodeCount: 1}`)
		drifted := e.NodePool("drifted", `{managementPolicies: [Observe], forProvider: {nodeCount: 2, nodeConfig: {labels: {a: b, c: d}, tags: [x, z]}}}`)
		settled.WaitSettled()
		drifted.WaitFor(harness.Ready, harness.Drifted)
		settled.WaitEvent("CreatedExternalResource")
		drifted.WaitEvent("DriftDetected")
		settled.WaitPolls(2)
		read := func() (objects []string) {
			for _, o := range []*harness.Object{settled, drifted} {
				// Forcing a pass writes the object. The provider's own writes are counted beside it.
				s := o.Get()
				s.Unstructured().SetResourceVersion("")
				s.Unstructured().SetManagedFields(nil)
				objects = append(objects, string(s.JSON()), fmt.Sprint(o.CountEvents(), " events, writes: ", o.KubeRequests().Writes()))
			}
			return objects
		}
		before := read()
		settled.Quiet()
		drifted.Quiet()
		if diff := cmp.Diff(before, read()); diff != "" {
			t.Errorf("-before +after:\n%s", diff)
		}
	}, harness.Location("us-central1"))
}

func TestMetricsComeAndGoWithTheirObject(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		const spec = `{disruption: {budgets: [{nodes: "0", reasons: [Disk]}]}, forProvider: {autoscaling: {minNodeCount: 2, maxNodeCount: 5}}}`
		pool, stripped := e.NodePool("web", spec), e.NodePool("stripped", spec)
		cluster := e.Cluster("k", `{forProvider: {initialNodeCount: 1, deletionProtection: false}}`)
		pool.WaitSettled()
		pool.PatchSpec(`{forProvider: {nodeConfig: {diskSizeGb: 60}}}`)
		for name, want := range map[string]float64{
			"node_pool_nodes": 2, "node_pool_min_nodes": 2, "node_pool_max_nodes": 5, "node_pool_drifted_nodes": 2,
			"node_pool_held": 1, "node_pool_allowed_disruptions": 0, "drifted_fields": 1, "not_converging": 0,
		} {
			e.WaitMetric(want, "provider_gke_"+name, statusLabels(pool)...)
		}
		e.WaitMetric(0, "provider_gke_drifted_fields", statusLabels(cluster)...)
		e.WaitMetric(2, "provider_gke_node_pool_nodes", statusLabels(stripped)...)
		e.WaitMetric(1, "provider_gke_object_info", append(statusLabels(pool), "gke_cluster="+e.ClusterName, "machine_type=e2-medium",
			"image_type=COS_CONTAINERD", "version="+pool.Get().String("status.atProvider.version"))...)
		e.WaitMetric(1, "provider_gke_object_info", append(statusLabels(cluster), "gke_project="+e.Project,
			"version="+cluster.WaitSettled().String("status.atProvider.masterVersion"))...)
		statusWantDocumentedMetrics(t, e.Metrics().Text)

		e.Sim.Configure(e.Scope(), gkesim.Settings{IgnoreFields: []string{"machineType"}})
		pool.PatchSpec(`{forProvider: {nodeConfig: {diskSizeGb: null, machineType: e2-standard-8}}}`)
		e.WaitMetric(1, "provider_gke_not_converging", statusLabels(pool)...)

		stripped.ForceDelete()
		pool.DeleteAndWait()
		cluster.DeleteAndWait()
		e.WaitUntil("the series are gone", func() bool { return !strings.Contains(e.Metrics().Text, `object_name="`+e.ID+"-") })
	})
}

// statusWantDocumentedMetrics checks the manual and the monitoring examples
// against what a provider serves, in both directions.
func statusWantDocumentedMetrics(t *testing.T, served string) {
	t.Helper()
	metric := regexp.MustCompile(`provider_gke_\w+`)
	// Some gauges have a series only during a roll.
	gauges := make(chan *prometheus.Desc, 100)
	new(metrics.Pools).Describe(gauges)
	new(metrics.Rollouts).Describe(gauges)
	for len(gauges) > 0 {
		served += "# TYPE " + metric.FindString((<-gauges).String()) + " gauge\n"
	}
	for _, path := range []string{"docs/monitoring.md", "examples/monitoring/alerts.yaml", "examples/monitoring/dashboard.json"} {
		content, err := os.ReadFile("../../" + path)
		if err == nil && strings.HasPrefix(path, "examples/") {
			err = yaml.UnmarshalStrict(content, &map[string]any{})
		}
		names := metric.FindAllString(string(content), -1)
		if err != nil || len(names) == 0 {
			t.Fatalf("%s names %d metrics: %v", path, len(names), err)
		}
		for _, name := range names {
			if !strings.Contains(served, "# TYPE "+strings.TrimSuffix(name, "_bucket")+" ") {
				t.Errorf("%s uses %s, which is not served", path, name)
			}
		}
		if !strings.HasPrefix(path, "docs/") {
			continue
		}
		for _, name := range regexp.MustCompile(`# TYPE (provider_gke_\w+)`).FindAllStringSubmatch(served, -1) {
			if !strings.Contains(string(content), "`"+name[1]+"`") {
				t.Errorf("%s leaves out %s", path, name[1])
			}
		}
	}
}
