package client

import (
	"encoding/json"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

type apiSchema struct {
	Ref                         string `json:"$ref"`
	Type, Format                string
	Items, AdditionalProperties *apiSchema
	Properties                  map[string]*apiSchema
}

type apiMethod struct {
	FlatPath, HTTPMethod string
	Parameters           map[string]struct{}
	Request              *apiSchema
}

// A discovery is Google's description of an API, or of one resource in it.
type discovery struct {
	ServicePath string
	Parameters  map[string]struct{}
	Schemas     map[string]*apiSchema
	Resources   map[string]*discovery
	Methods     map[string]*apiMethod
}

func readDiscovery(t *testing.T, api string) *discovery {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/api").Output()
	must(t, err)
	text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), api, "v1", api+"-api.json"))
	must(t, err)
	d := &discovery{}
	must(t, json.Unmarshal(text, d))
	return d
}

// method finds a method by the name that our metrics give it.
func (d *discovery) method(name string) *apiMethod {
	resource, method, _ := strings.Cut(name, ".")
	if projects := d.Resources["projects"]; d.Resources[resource] == nil {
		d = projects.Resources["locations"]
	}
	if resource == "nodePools" {
		d = d.Resources["clusters"]
	}
	return d.Resources[resource].Methods[method]
}

func TestRequestsAreAsGoogleDescribesThem(t *testing.T) {
	container, compute := readDiscovery(t, "container"), readDiscovery(t, "compute")
	names := strings.NewReplacer("{projectsId}", "p", "{project}", "p", "{locationsId}", "us-central1-a", "{zone}", "us-central1-a", "{clustersId}", "a",
		"{nodePoolsId}", "pool-0", "{operationsId}", "operation-1", "{instanceGroupManager}", "g", "{machineType}", "e2-small")
	scripted(t, func(t *testing.T, g *google, _ *Client) {
		check := func(d *discovery, name string, do func(*Client) error) {
			var sent []*http.Request
			g.handle("*", func(r *http.Request) answer {
				sent = append(sent, r)
				return outage
			})
			wantKind(t, gke.Unavailable, do(g.client(Config{Shared: g.shared(Options{UserAgent: "provider-gke/v1"})})))
			if len(sent) != 1 {
				t.Fatalf("%s: got %d requests", name, len(sent))
			}
			r, m := sent[0], d.method(name)
			want := []any{m.HTTPMethod, "/" + d.ServicePath + names.Replace(m.FlatPath), m.Request != nil, m.Request != nil, "provider-gke/v1 (gzip)"}
			got := []any{r.Method, r.URL.EscapedPath(), r.ContentLength > 0, r.Header.Get("Content-Type") == "application/json", r.UserAgent()}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s: -want, +got:\n%s", name, diff)
			}
			maps.Copy(m.Parameters, d.Parameters)
			for parameter := range r.URL.Query() {
				if _, ok := m.Parameters[parameter]; !ok {
					t.Errorf("%s has no parameter %s", name, parameter)
				}
			}
		}
		ctx, groups := t.Context(), []gke.GroupName{group("g")}
		check(container, "nodePools.list", func(c *Client) error { return ignore(c.Pools(ctx, clusterA, poll)) })
		check(container, "nodePools.get", func(c *Client) error { return ignore(c.Pool(ctx, poolA0)) })
		check(container, "clusters.get", func(c *Client) error { return ignore(c.Cluster(ctx, clusterA, poll)) })
		check(container, "operations.list", func(c *Client) error { return ignore(c.Operations(ctx, clusterA, poll)) })
		check(container, "operations.get", func(c *Client) error { return ignore(c.Operation(ctx, clusterA, "operation-1")) })
		check(compute, "instanceGroupManagers.list", func(c *Client) error { return ignore(c.GroupSizes(ctx, groups, poll)) })
		check(compute, "instanceGroupManagers.get", func(c *Client) error { return ignore(c.GroupSizes(ctx, groups, gke.Fresh)) })
		check(compute, "machineTypes.get", func(c *Client) error { return ignore(c.Machine(ctx, "p", "us-central1-a", "e2-small")) })
		check(compute, "instanceGroupManagers.listErrors", func(c *Client) error { return ignore(c.GroupError(ctx, groups[0], poll)) })
		check(container, "clusters.fetchClusterUpgradeInfo", func(c *Client) error {
			c.UpgradeInfo(ctx, clusterA, "1.33")
			return gke.Unavailablef("it reports no error")
		})
		for method := range writeRoutes {
			r := gke.Request{Method: method, Target: clusterA, Operation: "operation-1"}
			if strings.HasPrefix(string(method), "nodePools.") {
				r.Target = poolA0
			}
			check(container, string(method), func(c *Client) error { return ignore(write(t, c, r)) })
		}
	})
}

// example returns a value with every field set, and each integer spelt by spell.
// Text looks like an integer too, and the keys of maps like integers' names.
func (d *discovery) example(s *apiSchema, spell func(declared any) any) any {
	switch {
	case s.Ref != "":
		return d.example(d.Schemas[s.Ref], spell)
	case s.Items != nil:
		return []any{d.example(s.Items, spell)}
	case s.AdditionalProperties != nil:
		return map[string]any{"day": d.example(s.AdditionalProperties, spell), "maximum": d.example(s.AdditionalProperties, spell)}
	case s.Type == "object":
		object := map[string]any{}
		for key, property := range s.Properties {
			object[key] = d.example(property, spell)
		}
		return object
	case s.Type == "integer":
		return spell(7.0)
	case strings.HasSuffix(s.Format, "int64"):
		return spell("7")
	}
	return map[string]any{"string": "07", "number": 7.0, "boolean": false}[s.Type]
}

func TestIntegersAreSpeltAsGoogleDeclaresThem(t *testing.T) {
	d := readDiscovery(t, "container")
	for method := range writeRoutes {
		request := d.method(string(method)).Request
		if request == nil {
			continue
		}
		want := d.example(request, func(declared any) any { return declared })
		for _, given := range []any{7.0, "7"} {
			text, err := encodeBody(gke.Request{Method: method, Body: fields.AsDoc(d.example(request, func(any) any { return given }))})
			must(t, err)
			var got any
			must(t, json.Unmarshal(text, &got))
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("%s, given %#v: -want, +got:\n%s", method, given, diff)
			}
		}
	}
}
