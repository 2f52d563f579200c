package rows_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/test/rows"
)

const (
	recordedNetwork = `network: projects/projectid/global/networks/networkid, `
	recordedDNS     = `{` + recordedNetwork + `subnetwork: projects/projectid/regions/northamerica-south1/subnetworks/subnetworkid,
		privateClusterConfig: {enablePrivateNodes: true},
		controlPlaneEndpointsConfig: {dnsEndpointConfig: {allowExternalTraffic: true}, ipEndpointsConfig: {enabled: false}}}`
	recordedSample = recordedNetwork + `subnetwork: projects/projectid/regions/us-central1/subnetworks/subnetworkid,
		ipAllocationPolicy: {servicesIpv4CidrBlock: /20},
		notificationConfig: {pubsub: {enabled: true, topic: projects/projectid/topics/pubsubtopic-uniqueid}},
		nodeConfig: {machineType: n4-standard-2, advancedMachineFeatures: {enableNestedVirtualization: true},
			linuxNodeConfig: {sysctls: {net.core.somaxconn: "4096"}}},
		clusterAutoscaling: {enabled: true, autoscalingProfile: BALANCED,
			resourceLimits: [{resourceType: cpu, minimum: 10, maximum: 100}, {resourceType: memory, minimum: 100, maximum: 1000}],
			autoProvisioningDefaults: {diskSize: 100, imageType: COS_CONTAINERD, minCpuPlatform: automatic, serviceAccount: default,
				bootDiskKmsKey: projects/projectid/locations/us-central1/keyRings/kmskeyring-uniqueid/cryptoKeys/kmscryptokey-uniqueid}}`
)

// TestRecordedClusters reads each cluster that real GKE returned against the spec
// that asks for what had been requested up to then. It must show no difference, and
// every value that we would send to get there must be one that GKE accepted or showed.
func TestRecordedClusters(t *testing.T) {
	compared, files := 0, recordingFiles(t, "*.json")
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { compared += replayCluster(t, recorded(t, file)) })
	}
	if t.Logf("compared %d clusters in %d recordings", compared, len(files)); compared == 0 {
		t.Error("no recorded cluster")
	}
}

func replayCluster(t *testing.T, log []exchange) (compared int) {
	var (
		requested fields.Doc
		previous  *gke.Cluster
		record    journal.ManagedFields
		accepted  []fields.Doc
	)
	for _, e := range log {
		body := rows.Parse(t, string(e.Request))
		switch {
		case e.Status != http.StatusOK:
		case body["cluster"] != nil:
			requested, accepted = body.Object("cluster").Clone(), []fields.Doc{body}
			requested["config"] = requested["nodeConfig"]
			// GKE ignores a request to start without this add-on, so it takes an update.
			requested.Delete("addonsConfig.gcePersistentDiskCsiDriverConfig")
		case body != nil && (!strings.Contains(e.URL, "/nodePools") || strings.Contains(e.URL, "/"+observe.DefaultPool)):
			amendCluster(requested, body)
			accepted = append(accepted, body)
		}
		cluster := recordedCluster(t, e)
		if cluster == nil {
			continue
		}
		spec := requestedSpec(requested)
		if next := planCluster(t, spec, record, previous).Next.Step(); next != nil {
			wantAccepted(t, next.Request.Body, append(accepted, asRequest(rows.Parse(t, string(e.Response)))))
		} else if previous == nil {
			t.Error("the spec creates nothing")
		}
		record = wantClusterInSync(t, spec, record, cluster)
		compared, previous, accepted = compared+1, cluster, nil
	}
	return compared
}

// amendCluster applies a recorded update to the cluster that was requested, by
// reading the rows' calls backwards.
func amendCluster(cluster, update fields.Doc) {
	for row := range fields.Cluster().Rows() {
		if row.Call == nil {
			continue
		}
		for _, send := range row.Call.Sends {
			if value := update.Get(send.To); value != nil {
				cluster.Set(send.From, fields.CloneValue(value))
			}
		}
	}
	// A new service takes the place of the components.
	for kind, service := range map[string]string{"logging": "update.desiredLoggingService", "monitoring": "update.desiredMonitoringService"} {
		if update.Get(service) != nil {
			cluster.Delete(kind + "Config")
		}
	}
}

// asRequest puts a cluster's values where any request would have them.
func asRequest(cluster fields.Doc) fields.Doc {
	request := fields.Doc{"cluster": map[string]any(cluster)}
	for row := range fields.Cluster().Rows() {
		if row.Call == nil || row.OfDefaultPool {
			continue
		}
		for _, send := range row.Call.Sends {
			request.Set(send.To, fields.CloneValue(cluster.Get(send.From)))
		}
	}
	return request
}

// requestedSpec returns the forProvider that asks for what a request does.
func requestedSpec(requested fields.Doc) fields.Doc {
	spec := manifest.Observe(fields.Cluster(), requested)
	// In a request, unlike an answer, a false useIpAliases leaves the choice to GKE.
	if !requested.Flag("ipAllocationPolicy.useIpAliases") {
		delete(spec, "networkingMode")
	}
	if requested.Get("addonsConfig.cloudRunConfig") == nil {
		spec.Delete("addonsConfig.cloudrunConfig")
	}
	// A request omits what a manifest spells out as false, and has empty blocks for what it leaves unset.
	defaults := spec.Object("clusterAutoscaling.autoProvisioningDefaults")
	if management := defaults.Object("management"); management != nil {
		management["autoRepair"] = management.Flag("autoRepair")
	}
	if len(defaults.Object("upgradeSettings")) == 0 {
		defaults.Delete("upgradeSettings")
	}
	if requested["controlPlaneEndpointsConfig"] == nil {
		spec.Delete("privateClusterConfig.enablePrivateEndpoint")
	}
	// The recorder put a stand-in for the pod range in the answers.
	spec.Delete("ipAllocationPolicy.clusterIpv4CidrBlock")
	spec["minMasterVersion"] = requested["initialClusterVersion"]
	return spec
}

func TestRecordedClustersMatchTheirOwnCopy(t *testing.T) {
	compared := 0
	for _, file := range recordingFiles(t, "*.json") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			for _, e := range recorded(t, file) {
				if cluster := recordedCluster(t, e); cluster != nil {
					compared++
					wantClusterInSync(t, lateInitialized(planCluster(t, nil, journal.ManagedFields{}, cluster).Observed), journal.ManagedFields{}, cluster)
				}
			}
		})
	}
	if t.Logf("compared %d recorded clusters", compared); compared == 0 {
		t.Error("no recorded cluster")
	}
}

// TestLateInitializedClusterSpecs takes specs that another provider filled in
// throughout. They must change nothing, and must be able to rebuild the cluster.
func TestLateInitializedClusterSpecs(t *testing.T) {
	for name, original := range map[string]string{
		"Plain":     `{}`,
		"Autopilot": `{enableAutopilot: true}`,
		"Routes":    `{clusterIpv4Cidr: 10.96.0.0/14}`,
		"DNSOnly":   recordedDNS,
		"Private":   `{` + privateOnly + `, masterAuthorizedNetworksConfig: {cidrBlocks: [{cidrBlock: 10.0.0.0/8}]}}`,
		"Silent":    `{loggingService: none, monitoringService: none, releaseChannel: {channel: UNSPECIFIED}}`,
		"Elaborate": `{` + recordedSample + `, nodeLocations: [us-central1-b], maintenancePolicy: {` + weekendWindow + `}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := rows.NewWorld(t)
			old := world.Resource(t, fields.Cluster(), "old")
			spec := lateInitialized(old.Converge(t, rows.Parse(t, original)).Observed)
			for _, ref := range append([]gkesim.Ref{old.Ref}, world.Sim.Pools(old.Ref)...) {
				if err := world.Sim.AutoUpgrade(ref, "1.34.3-gke.1300"); err != nil {
					t.Fatal(err)
				}
			}
			if out := old.Converge(t, spec); len(out.Requests) > 0 {
				t.Errorf("taking the cluster over caused %v", out.Requests)
			}
			if out := world.Resource(t, fields.Cluster(), "new").Converge(t, spec); len(out.Requests) != 1 {
				t.Errorf("rebuilding the cluster took %s", rows.Describe(out.Requests))
			}
		})
	}
}

// lateInitialized copies an observation into a spec with every boolean and default spelt out.
func lateInitialized(observed fields.Doc) fields.Doc {
	spec := manifest.AtProvider(fields.Cluster(), observed, manifest.Spec{})
	// The simulator gives a loopback address here, where GKE gives a name of this form.
	const dnsName = "controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint"
	if spec.Text(dnsName) != "" {
		spec.Set(dnsName, "gke-0123abcd-1.us-central1-a.gke.goog")
	}
	return spec
}

// recordedCluster returns the cluster that an exchange read, or nil.
func recordedCluster(t *testing.T, e exchange) *gke.Cluster {
	t.Helper()
	var read struct {
		CurrentMasterVersion string
		NodePools            []json.RawMessage
	}
	if e.Status != http.StatusOK || json.Unmarshal(e.Response, &read) != nil || read.CurrentMasterVersion == "" {
		return nil
	}
	cluster := &gke.Cluster{Status: gke.StatusRunning, JSON: e.Response}
	for _, pool := range read.NodePools {
		cluster.Pools = append(cluster.Pools, &gke.Pool{Name: rows.Parse(t, string(pool)).Text("name"), JSON: pool})
	}
	return cluster
}

func planCluster(t *testing.T, spec fields.Doc, record journal.ManagedFields, cluster *gke.Cluster) *plan.Plan {
	t.Helper()
	p, err := plan.For(plan.Input{
		Object:        object.Object{Table: fields.Cluster(), Spec: manifest.NewSpec(fields.Cluster(), spec, nil), Policy: gate.Policy{Create: true, Update: true}},
		Snapshot:      observe.Snapshot{Target: gke.ClusterName{}, Cluster: cluster, ControlPlane: &gke.ControlPlane{}, Managers: map[string][]object.Manager{}},
		ManagedFields: record,
	})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func wantClusterInSync(t *testing.T, spec fields.Doc, record journal.ManagedFields, cluster *gke.Cluster) journal.ManagedFields {
	t.Helper()
	p := planCluster(t, spec, record, cluster)
	if len(p.ManagedFields.Paths) == 0 {
		t.Error("nothing was compared")
	}
	for _, c := range p.Changes {
		t.Errorf("%s is %v, not %v", c.Row.Path, c.Live, c.Wanted)
	}
	return p.ManagedFields
}

func wantAccepted(t *testing.T, body fields.Doc, accepted []fields.Doc) {
	t.Helper()
	// We have no name here, and the recorded client leaves alias addresses to GKE's default.
	own := []string{"cluster.name", "cluster.ipAllocationPolicy.useIpAliases"}
	for path, value := range rows.Leaves(body) {
		found := slices.ContainsFunc(accepted, func(request fields.Doc) bool {
			theirs := rows.Leaves(request)[path]
			n, isNumber := fields.AsNumber(theirs)
			// A request means the same with or without a zero, and a link as its path.
			link, _ := theirs.(string)
			return reflect.DeepEqual(theirs, value) || isNumber && value == n || theirs == nil && rows.IsZero(value) ||
				strings.HasSuffix(link, fmt.Sprint("/v1/", value))
		})
		if !found && !slices.Contains(own, path) {
			t.Errorf("we send %s: %v, which the recording does not", path, value)
		}
	}
}

// recordingFiles returns the recordings that match a pattern, or skips the test.
func recordingFiles(t *testing.T, pattern string) []string {
	t.Helper()
	shared := os.Getenv("PROVIDER_GKE_SHARED")
	if shared == "" {
		t.Skip("set PROVIDER_GKE_SHARED to the folder that holds recordings/")
	}
	files, _ := filepath.Glob(filepath.Join(shared, "recordings*", pattern))
	if len(files) == 0 {
		t.Fatalf("no recording %s under %s", pattern, shared)
	}
	return files
}

func recorded(t *testing.T, file string) []exchange {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	// The placeholders would not pass for names.
	text = []byte(strings.NewReplacer("${", "", "Id}", "id", "ID}", "id").Replace(string(text)))
	var log []exchange
	if err := json.Unmarshal(text, &log); err != nil {
		t.Fatal(err)
	}
	return log
}
