package policy

import (
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	legacy "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/namespaced/container/v1beta1"
	"github.com/providergke/provider-gke/internal/gate"
)

func TestOf(t *testing.T) {
	cases := map[string]struct {
		mg       resource.Managed
		manifest string
		disabled bool
		want     gate.Policy
		late     bool
	}{
		"All":               {&v1beta1.NodePool{}, `spec: {managementPolicies: ["*"]}`, false, gate.Policy{Create: true, Update: true, Delete: true}, true},
		"Some":              {&v1beta1.NodePool{}, `spec: {managementPolicies: [Observe, Update]}`, false, gate.Policy{Update: true}, false},
		"None":              {&v1beta1.NodePool{}, `spec: {managementPolicies: []}`, false, gate.Policy{Paused: true}, false},
		"NoneButDisabled":   {&v1beta1.NodePool{}, `spec: {managementPolicies: []}`, true, gate.Policy{Create: true, Update: true, Delete: true}, true},
		"Annotated":         {&v1beta1.NodePool{}, `{metadata: {annotations: {crossplane.io/paused: "true"}}, spec: {managementPolicies: [Observe, Create]}}`, false, gate.Policy{Create: true, Paused: true}, false},
		"Orphan":            {&legacy.NodePool{}, `spec: {deletionPolicy: Orphan, managementPolicies: ["*"]}`, false, gate.Policy{Create: true, Update: true, Orphan: true}, true},
		"DeleteBeatsOrphan": {&legacy.NodePool{}, `spec: {deletionPolicy: Orphan, managementPolicies: [Observe, Delete]}`, false, gate.Policy{Delete: true, Orphan: true}, false},
		"DeleteNotListed":   {&legacy.NodePool{}, `spec: {deletionPolicy: Delete, managementPolicies: [Observe]}`, false, gate.Policy{}, false},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if err := yaml.UnmarshalStrict([]byte(tc.manifest), tc.mg); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(Policy{tc.want, tc.late}, Of(tc.mg, !tc.disabled)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestEachActionIsAllowedOnlyIfListed(t *testing.T) {
	lists := [][]string{{"Observe"}}
	for _, action := range []string{"Create", "Update", "Delete", "LateInitialize"} {
		for _, list := range slices.Clone(lists) {
			lists = append(lists, append(slices.Clone(list), action))
		}
	}
	for name, tc := range map[string]struct {
		mg     resource.Managed
		more   string
		orphan bool
	}{
		"Namespaced": {mg: &v1beta1.NodePool{}},
		"Delete":     {mg: &legacy.NodePool{}, more: "deletionPolicy: Delete"},
		"Orphan":     {mg: &legacy.NodePool{}, more: "deletionPolicy: Orphan", orphan: true},
	} {
		for _, list := range lists {
			listed := strings.Join(list, ",")
			t.Run(name+"/"+listed, func(t *testing.T) {
				if err := yaml.UnmarshalStrict([]byte("spec: {managementPolicies: ["+listed+"], "+tc.more+"}"), tc.mg); err != nil {
					t.Fatal(err)
				}
				has := func(action string) bool { return slices.Contains(list, action) }
				want := Policy{gate.Policy{Create: has("Create"), Update: has("Update"), Delete: has("Delete"), Orphan: tc.orphan}, has("LateInitialize")}
				if diff := cmp.Diff(want, Of(tc.mg, true)); diff != "" {
					t.Errorf("-want +got:\n%s", diff)
				}
			})
		}
	}
}
