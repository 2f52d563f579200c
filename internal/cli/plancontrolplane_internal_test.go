package cli

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

func TestAPlanKeepsTheConsentThatAnApplyWouldKeep(t *testing.T) {
	type spec = fleet.RolloutPolicySpec
	stored := spec{Approved: []fleet.Approval{{Stage: "prod", Change: "a"}}, Resumed: []fleet.Resumption{{Change: "b"}}}
	own := []fleet.Approval{{Stage: "prod", Change: "c"}}
	for name, tc := range map[string]struct {
		policy       string
		inFile, want spec
	}{
		"TheFileHasNone":    {"web", spec{}, stored},
		"TheFileHasItsOwn":  {"web", spec{Approved: own}, spec{Approved: own, Resumed: stored.Resumed}},
		"TheFileEmptiesOne": {"web", spec{Approved: []fleet.Approval{}}, spec{Approved: []fleet.Approval{}, Resumed: stored.Resumed}},
		"AnotherPolicy":     {"api", spec{}, spec{}},
	} {
		fromFile := &fleet.RolloutPolicy{ObjectMeta: metav1.ObjectMeta{Name: tc.policy}, Spec: tc.inFile}
		keepStoredConsent([]*fleet.RolloutPolicy{fromFile}, []*fleet.RolloutPolicy{{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: stored}})
		if diff := cmp.Diff(tc.want, fromFile.Spec); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
