package gkesim_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

type schema struct {
	Ref                         string `json:"$ref"`
	Type, Format                string
	Enum                        []string
	Items, AdditionalProperties *schema
	Properties                  map[string]*schema
}

type resource struct {
	Methods   map[string]struct{ HTTPMethod, FlatPath string }
	Resources map[string]resource
}

type discovery struct {
	resource

	Schemas map[string]*schema
}

var loadDiscovery = sync.OnceValues(func() (d discovery, err error) {
	dir, err := exec.Command("go", "list", "-f", "{{.Dir}}", "google.golang.org/api/container/v1").Output()
	if err != nil {
		return d, err
	}
	raw, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "container-api.json"))
	if err != nil {
		return d, err
	}
	return d, json.Unmarshal(raw, &d)
})

func discover(t *testing.T) discovery {
	t.Helper()
	d, err := loadDiscovery()
	if err != nil {
		t.Fatalf("cannot read the discovery document: %v", err)
	}
	return d
}

func (d discovery) field(id string) *schema {
	message, name, _ := strings.Cut(id, ".")
	if m := d.Schemas[message]; m != nil {
		return m.Properties[name]
	}
	return nil
}

// prune removes from a value what the v1 API does not have, and names it.
func (d discovery) prune(s *schema, value any, path string) (removed []string) {
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			removed = append(removed, d.prune(s.Items, item, path)...)
		}
	case doc:
		for key, item := range v {
			field := s.Properties[key]
			if field == nil {
				field = s.AdditionalProperties
			}
			if field == nil {
				delete(v, key)
				removed = append(removed, path+"."+key)
				continue
			}
			removed = append(removed, d.prune(field, item, path+"."+key)...)
		}
	}
	return removed
}

// sample is a value of a schema with every field set.
func (d discovery) sample(s *schema) any {
	if s.Ref != "" {
		s = d.Schemas[s.Ref]
	}
	switch {
	case len(s.Enum) > 0:
		return s.Enum[len(s.Enum)-1]
	case s.Format == "google-duration":
		return "90s"
	case s.Format == "int64":
		return "20"
	case s.Type == "string":
		return "sample"
	case s.Type == "boolean":
		return true
	case s.Type == "array":
		return []any{d.sample(s.Items)}
	case s.AdditionalProperties != nil:
		return doc{"key": d.sample(s.AdditionalProperties)}
	case s.Type != "object":
		return 1
	}
	out := doc{}
	for name, field := range s.Properties {
		out[name] = d.sample(field)
	}
	return out
}

func TestFieldFactsMatchDiscovery(t *testing.T) {
	d := discover(t)
	for id, values := range gkesim.Enums {
		field := d.field(id)
		if field.Items != nil {
			field = field.Items
		}
		if diff := cmp.Diff(field.Enum, values); diff != "" {
			t.Errorf("%s (-Google's +ours):\n%s", id, diff)
		}
	}
	var durations []string
	for message, s := range d.Schemas {
		for name, field := range s.Properties {
			if field.Format == "google-duration" {
				durations = append(durations, message+"."+name)
			}
		}
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(durations)), slices.Sorted(slices.Values(gkesim.Durations))); diff != "" {
		t.Errorf("durations (-Google's +ours):\n%s", diff)
	}
	for _, id := range gkesim.Echoed {
		if d.field(id) == nil {
			t.Errorf("%s is not a field of the API", id)
		}
	}
}

func TestRoutesMatchDiscovery(t *testing.T) {
	locations := discover(t).Resources["projects"].Resources["locations"]
	clusters := locations.Resources["clusters"]
	resources := map[string]resource{"clusters": clusters, "nodePools": clusters.Resources["nodePools"], "operations": locations.Resources["operations"]}
	parameter := regexp.MustCompile(`\{\w+\}/?`)
	for method, route := range gkesim.Routes() {
		kind, name, _ := strings.Cut(string(method), ".")
		if r, ours := resources[kind]; ours {
			want := r.Methods[name].HTTPMethod + " /" + r.Methods[name].FlatPath
			if parameter.ReplaceAllString(want, "") != parameter.ReplaceAllString(route, "") {
				t.Errorf("%s is served at %q, and Google's is %q", method, route, want)
			}
		}
	}
}

// Values for the fields whose plain sample GKE would refuse, or whose sample is the default.
const validSamples = `{
	"accelerators": [{"acceleratorType": "nvidia-tesla-t4", "acceleratorCount": "1"}],
	"bootDisk": {"sizeGb": "20"}, "imageType": "ubuntu_containerd", "locations": ["us-central1-b"],
	"machineType": "n2-standard-4", "nodeVersion": "1.32", "upgradeSettings": {"maxSurge": 2}, "linuxNodeConfig": {"timeZone": "UTC"},
	"desiredImageType": "ubuntu_containerd", "desiredNodeVersion": "1.32", "desiredMasterVersion": "1.34",
	"desiredLocations": ["us-central1-a", "us-central1-b"], "desiredNodePoolAutoscaling": {"enabled": true, "maxNodeCount": 2},
	"desiredWorkloadIdentityConfig": {"workloadPool": "p.svc.id.goog"}, "desiredShieldedNodes": {}, "desiredPodAutoscaling": {},
	"desiredRbacBindingConfig": {"enableInsecureBindingSystemAuthenticated": false},
	"desiredAnonymousAuthenticationConfig": {"mode": "ENABLED"}, "desiredControlPlaneEgress": {}, "desiredNodeCreationConfig": {}
}`

// TestEveryUpdateFieldTakesEffect fails when Google adds an update field that
// the simulator would drop.
func TestEveryUpdateFieldTakesEffect(t *testing.T) {
	d, valid := discover(t), parse(t, validSamples)
	notChanges := strings.Fields("clusterId etag name nodePoolId projectId zone nodeConfigUpdateMode desiredNodePoolId")
	for message, target := range map[string]gkesim.Ref{"UpdateNodePoolRequest": pool, "ClusterUpdate": zonal} {
		for name, field := range d.Schemas[message].Properties {
			if slices.Contains(notChanges, name) {
				continue
			}
			t.Run(message+"/"+name, func(t *testing.T) {
				w := newWorld(t, gkesim.Options{})
				w.must(w.Patch(zonal, parse(t, `{"ipAllocationPolicy": {"additionalPodRangesConfig": {"podRangeNames": ["old"]}}}`)))
				w.must(w.Patch(pool, parse(t, `{"config": {"imageType": "CUSTOM_CONTAINERD", "nodeImageConfig": {"image": "mine", "imageProject": "mine"}}}`)))
				body := doc{name: d.sample(field)}
				if valid[name] != nil {
					body[name] = valid[name]
				}
				switch name {
				case "image", "imageProject":
					body = doc{"imageType": "CUSTOM_CONTAINERD", "image": "mine", name: "other"}
				case "accelerators":
					w.must(w.Patch(pool, parse(t, `{"config": {"machineType": "n1-standard-4"}}`)))
				case "flexStart":
					w.must(w.Patch(pool, parse(t, `{"autoscaling": {"enabled": true, "maxNodeCount": 3, "locationPolicy": "ANY"}}`)))
				case "desiredImage", "desiredImageProject":
					body = doc{"desiredImageType": "CUSTOM_CONTAINERD", "desiredImage": "mine", name: "other"}
				}
				if name == "removedAdditionalPodRangesConfig" {
					body[name] = doc{"podRangeNames": []string{"old"}}
				}
				if target == zonal {
					body = doc{"update": body}
				}
				before, _ := w.Get(zonal)
				w.call(http.MethodPut, at(target), asJSON(t, body))
				after, _ := w.Get(zonal)
				etags := regexp.MustCompile(`"etag":"[^"]*"`)
				if etags.ReplaceAllString(asJSON(t, before), "") == etags.ReplaceAllString(asJSON(t, after), "") {
					t.Error("the update changed nothing")
				}
				w.equal("fields that the API does not have", []string(nil), d.prune(d.Schemas["Cluster"], after, "cluster"))
			})
		}
	}
}
