package conformance

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

func TestResultsAreFitToShare(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "conflicts", "owned-labels", "story")
		w.Network, w.Subnetwork = "backbone", "frontrange"
		// The engine's lists of operations and instance groups have the bystander's too.
		must(t, w.sim.AutoUpgrade(bystander, gkesim.DefaultVersion))
		w.inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsUpdate, Ref: gkesim.Ref{Pool: "labels"}}, Kind: gkesim.FaultDenied})
		secrets := []string{project, gkesim.ProjectNumber(project), bystander.Cluster, "backbone", "frontrange", "127.0.0.", "gserviceaccount"}
		w.sim.Hook(gkesim.Match{Method: gkesim.ClustersDelete}, func(_ gkesim.Phase, r gkesim.Request) {
			cluster, _ := w.sim.Get(r.Ref)
			secrets = append(secrets, r.Cluster, doc(cluster).Text("masterAuth.clusterCaCertificate"), doc(cluster).Text("controlPlaneEndpointsConfig.dnsEndpointConfig.endpoint"))
		})
		report, err := w.run(t.Context())
		must(t, err)

		files, _ := filepath.Glob(filepath.Join(report.Dir, "recordings", "*.json"))
		if len(files) != 4 {
			t.Errorf("got %v, want the cluster's recording and one for each probe", files)
		}
		for _, file := range append(files, filepath.Join(report.Dir, "report.md")) {
			raw, err := os.ReadFile(file)
			must(t, err)
			for _, secret := range slices.Concat(secrets, w.tokens) {
				if at := strings.Index(string(raw), secret); at >= 0 {
					t.Errorf("%s has %q in %s", filepath.Base(file), secret, raw[max(at-60, 0):min(at+60, len(raw))])
				}
			}
			if filepath.Ext(file) == ".json" {
				checkFormat(t, raw)
				continue
			}
			for _, row := range []string{"may be a simulator", "| `serialOperations` | One pool can be updated while another rolls. | confirmed |", "| unsettled | HTTP 403", "| `maxOperations` |"} {
				if !strings.Contains(string(raw), row) {
					t.Errorf("the table lacks %q:\n%s", row, raw)
				}
			}
		}
	})
}

func checkFormat(t *testing.T, raw []byte) {
	t.Helper()
	var calls []doc
	must(t, json.Unmarshal(raw, &calls))
	if lines := strings.Count(string(raw), "\n"); lines != len(calls)+2 || calls[1].Text("request.cluster.name") != namePrefix+"${uniqueId}" {
		t.Errorf("want one call to a line, from the cluster's creation on; got %d in %d lines", len(calls), lines)
	}
	for i, c := range calls {
		if keys := strings.Join(slices.Sorted(maps.Keys(c)), " "); keys != "method request response status url" || !strings.Contains(c.Text("url"), ".googleapis.com/") {
			t.Errorf("call %d has the keys %s and the URL %s", i, keys, c.Text("url"))
		}
		if i > 0 && c.Text("method") == "GET" && compact(c) == compact(calls[i-1]) {
			t.Errorf("call %d repeats the one before", i)
		}
	}
}

func TestScrub(t *testing.T) {
	for text, want := range map[string]string{
		`projects/acme-prod/zones/z and acme-prod.svc.id.goog`:         `projects/${projectId}/zones/z and ${projectId}.svc.id.goog`,
		`example.org:acme-prod, example.org/acme-prod`:                 `${projectId}, example.com/${projectId}`,
		`projects/123456789012/x, then 123456789012`:                   `projects/${projectNumber}/x, then ${projectNumber}`,
		`not used in project 987654321098 before`:                      `not used in project ${projectNumber} before`,
		`projects/shared-host/global/networks/core`:                    `projects/${projectId}/global/networks/${networkID}`,
		`Network \"core\" has no subnetwork 'edge'; one core`:          `Network \"${networkID}\" has no subnetwork '${subnetworkID}'; one core`,
		`"subnetwork":"edge","clientKey":"a\"b","password":"x"`:        `"subnetwork":"${subnetworkID}","clientKey":"abcd1234","password":"abcd1234"`,
		`ask first.last+x@corp.example.`:                               `ask account@example.com.`,
		`gke-0f3a9c-123.us-central1.gke.goog`:                          `gke-abcd1234.gke.goog`,
		`198.51.100.7 10.0.0.2 10.8.0.0/20 2001:db8:4000:1::/64`:       `${publicEndpointIPV4} ${privateEndpointIPV4} 10.112.0.0/20 2001:db8::/64`,
		`gke-0a1b-123456789012.us-central1-a.gke.goog`:                 `gke-abcd1234.gke.goog`,
		`1.33.5-gke.1200 at 2027-01-04T09:00:00.5Z, operation-1755020`: `1.33.5-gke.1200 at 2027-01-04T09:00:00.5Z, operation-1755020`,
	} {
		s := newScrubber(Options{Config: Config{Project: "example.org:acme-prod"}, Network: "core", Subnetwork: "edge"}, "runidxx")
		if got := s.scrub(text); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
