package stop_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/cli/stop"
)

func TestEverySpellingOfASelectorNamesOneStop(t *testing.T) {
	owners := map[string]string{stop.Scope{}.PolicyName(): "--all"}
	for want, spellings := range map[string][]string{
		"env=prod":                  {" env = prod ", "env==prod", "env in (prod)"},
		"env!=prod":                 {"env notin (prod)"},
		"env in (a,b),tier=web":     {"tier=web, env in (b, a)"},
		"!spot,env,env notin (a,b)": {"env notin (b,a),env,!spot"},
	} {
		for _, spelling := range append(spellings, want) {
			scope, err := stop.ParseScope(spelling)
			if err != nil || scope.Selector() != want {
				t.Errorf("%q: got %q and %v, want %q", spelling, scope.Selector(), err, want)
			}
			if owner, taken := owners[scope.PolicyName()]; taken && owner != want {
				t.Errorf("%q has the policy of %q", spelling, owner)
			}
			owners[scope.PolicyName()] = want
		}
	}
	if len(owners) != 5 {
		t.Errorf("want a policy for each selector and one for all, got %v", owners)
	}
}

func TestSelectorsThatNoStopCanHaveAreRefused(t *testing.T) {
	for selector, want := range map[string]string{"": "is empty", " ": "is empty", "a==b=c": "is not a label selector", "size>3": "cannot select by"} {
		if _, err := stop.ParseScope(selector); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", selector, err, want)
		}
	}
}
