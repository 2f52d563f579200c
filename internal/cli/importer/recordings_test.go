package importer_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/test/rows"
)

// TestEveryRecordingIsBuiltAgain serves each cluster and pool as real GKE returned
// it, imports that, and builds it in the simulator.
func TestEveryRecordingIsBuiltAgain(t *testing.T) {
	if testing.Short() {
		t.Skip("left to make test, as it goes through every recording")
	}
	shared := os.Getenv("PROVIDER_GKE_SHARED")
	if shared == "" {
		t.Skip("set PROVIDER_GKE_SHARED to the folder that holds recordings/")
	}
	files, _ := filepath.Glob(filepath.Join(shared, "recordings*", "*.json"))
	states := 0
	for _, file := range files {
		for i, cluster := range recordedStates(t, file) {
			states++
			t.Run(fmt.Sprintf("%s/%d", filepath.Base(file), i), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t)
				ref := gkesim.Ref{Project: rows.Project, Location: cluster.Text("location"), Cluster: cluster.Text("name")}
				w.serve(ref, cluster)
				out := w.imported(ref.Path())
				if got, want := len(out.objects(t)), 1+len(cluster.Items("nodePools")); got+strings.Count(out.err, "auto-provisioned") != want {
					t.Fatalf("got %d objects, want %d\n%s", got, want, out.err)
				}
				wantNoNoise(t, out)
				again := w.proved(out)
				wantSameSettings(t, fields.Cluster(), ref, cluster, again, out)
				for _, item := range cluster.Items("nodePools") {
					if pool := fields.AsDoc(item); !pool.Flag("autoscaling.autoprovisioned") {
						wantSameSettings(t, fields.NodePool(), ref.WithPool(pool.Text("name")), pool, again, out)
					}
				}
			})
		}
	}
	if t.Logf("%d states in %d recordings", states, len(files)); states == 0 {
		t.Errorf("no recordings under %s", shared)
	}
}

// betaOnly are in some recordings, which were made with GKE's beta API. Its v1, which the plugin reads, lacks them.
var betaOnly = strings.Fields(`addonsConfig.istioConfig addonsConfig.kalmConfig clusterTelemetry privateCluster protectConfig
	workloadIdentityConfig.identityNamespace workloadIdentityConfig.identityProvider`)

var withoutFieldNote = regexp.MustCompile(`has no field for (.+), which`)

// wantNoNoise fails if a note calls one of GKE's defaults or outputs a setting without a field.
func wantNoNoise(t *testing.T, out output) {
	t.Helper()
	for _, note := range withoutFieldNote.FindAllStringSubmatch(out.err, -1) {
		for path := range strings.SplitSeq(note[1], ", ") {
			if !slices.ContainsFunc(betaOnly, func(root string) bool { return manifest.Within(path, root) }) {
				t.Errorf("a note says that %s has no field", path)
			}
		}
	}
}

// addedLater are what the simulator gives every new resource, and older recordings lack.
var addedLater = strings.Fields(`controlPlaneEgress nodeCreationConfig ipAllocationPolicy.networkTierConfig podAutoscaling.hpaProfile anonymousAuthenticationConfig
	rbacBindingConfig controlPlaneEndpointsConfig.ipEndpointsConfig.enabled clusterAutoscaling.autoProvisioningDefaults.imageType
	clusterAutoscaling.autoProvisioningDefaults.management clusterAutoscaling.autoProvisioningDefaults.oauthScopes
	clusterAutoscaling.autoProvisioningDefaults.serviceAccount networkConfig.subnetwork networkConfig.enablePrivateNodes
	nodeConfig.kubeletConfig.maxParallelImagePulls nodeConfig.resourceLabels.goog-gke-node-pool-provisioning-model`)

// wantSameSettings compares the fields that a manifest can set: a recording has many outputs that the simulator lacks.
func wantSameSettings(t *testing.T, table *fields.Table, ref gkesim.Ref, recorded fields.Doc, again *world, out output) {
	t.Helper()
	was, got := manifest.Observe(table, recorded), manifest.Observe(table, again.get(ref))
	free := append(hiddenIn(out.err), "minMasterVersion", "controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint")
	// The recorder put a stand-in for the cluster's pod range, but not for its pools' copies.
	free = append(free, "networkConfig.podIpv4CidrBlock")
	for row := range table.Rows() {
		if row.Effect == fields.Output || row.OfDefaultPool {
			free = append(free, row.Path)
		}
	}
	if ref.Pool == "" || recorded.Flag("autoscaling.enabled") {
		free = append(free, "initialNodeCount")
	}
	if recorded.Flag("management.autoUpgrade") {
		free = append(free, "version", "nodeConfig.nodeImageConfig")
	}
	switch services := was.Text("ipAllocationPolicy.servicesSecondaryRangeName"); {
	case madeRange.MatchString(services):
		// The simulator names no range for Services.
		free = append(free, "ipAllocationPolicy.servicesSecondaryRangeName")
	case services != "":
		// Nor does it know the addresses of a subnetwork's ranges.
		free = append(free, "ipAllocationPolicy.servicesIpv4CidrBlock")
	}
	// GKE keeps the settings of what has been turned off.
	if was.Flag("addonsConfig.cloudrunConfig.disabled") {
		free = append(free, "addonsConfig.cloudrunConfig.loadBalancerType")
	}
	if was["monitoringService"] == "none" {
		free = append(free, "monitoringConfig.enableComponents")
	}
	for _, path := range addedLater {
		if len(meaningful(fields.Doc{path: was.Get(path)}, nil)) == 0 {
			free = append(free, path)
		}
	}
	wantSame(t, ref, was, got, free, out)
}

// recordedStates returns a cluster for each different read of one, or of a pool in it.
func recordedStates(t *testing.T, file string) (states []fields.Doc) {
	t.Helper()
	raw, err := os.ReadFile(file)
	must(t, err)
	text := strings.NewReplacer(
		"${projectId}", rows.Project, "${projectNumber}", "123456789", "${uniqueId}", "x1", "${networkID}", "net", "${subnetworkID}", "subnet",
	).Replace(string(raw))
	var log []struct{ Response any }
	must(t, json.Unmarshal([]byte(text), &log))
	var cluster fields.Doc
	seen := map[string]bool{}
	for _, exchange := range log {
		read := fields.AsDoc(exchange.Response)
		switch {
		case read["currentMasterVersion"] != nil:
			cluster = read
		case read["config"] == nil:
			continue
		case cluster == nil:
			t.Fatalf("%s has a pool before any cluster", file)
		default:
			cluster = cluster.Clone()
			others := slices.DeleteFunc(cluster.Items("nodePools"), func(pool any) bool { return fields.AsDoc(pool)["name"] == read["name"] })
			cluster["nodePools"] = append(others, map[string]any(read))
		}
		if key := fmt.Sprint(cluster); !seen[key] {
			seen[key], states = true, append(states, cluster)
		}
	}
	return states
}

// serve answers reads of GKE with one cluster's JSON, to the letter, and takes no write.
func (w *world) serve(ref gkesim.Ref, cluster fields.Doc, missingZones ...string) {
	replies := map[string]any{ref.Path(): cluster, ref.Path() + "/nodePools": fields.Doc{"nodePools": cluster["nodePools"]}}
	replies[project+"/locations/-/clusters"] = fields.Doc{"clusters": []any{cluster}, "missingZones": missingZones}
	for _, pool := range cluster.Items("nodePools") {
		replies[ref.WithPool(fields.AsDoc(pool).Text("name")).Path()] = pool
	}
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.t.Errorf("got %s %s", r.Method, r.URL)
		}
		path := strings.Replace(strings.TrimPrefix(r.URL.Path, "/v1/"), gkesim.ProjectNumber(ref.Project), ref.Project, 1)
		reply, known := replies[path]
		if rw.Header().Set("Content-Type", "application/json"); !known {
			rw.WriteHeader(http.StatusForbidden)
			reply = fields.Doc{"error": fields.Doc{"code": http.StatusForbidden, "status": "PERMISSION_DENIED", "message": "Not recorded."}}
		}
		if err := json.NewEncoder(rw).Encode(reply); err != nil {
			w.t.Error(err)
		}
	}))
	w.t.Cleanup(server.Close)
	w.env["GOOGLE_CONTAINER_CUSTOM_ENDPOINT"] = server.URL + "/v1/"
}
