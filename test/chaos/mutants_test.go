package chaos

import (
	"context"
	"errors"
	"flag"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/providergke/provider-gke/test/harness"
	"github.com/providergke/provider-gke/test/mutant"
)

// mutantRuns is how many runs a mutant must not survive.
const mutantRuns = 200

var withMutants = flag.Bool("mutants", false, "build providers that each lack a safety rule, and sweep them")

// mutants are providers that each lack one safety rule.
var mutants = map[string]struct {
	mutant.Patch
	breaks invariant
}{
	"IgnoresTheAutoscaler": {
		mutant.Patch{File: "internal/plan/size.go", Rule: `case isOn || p.Journal.AutoscalerStopped || s.Spec[rowAutoscaling.Path] != nil:`, Instead: "case isOn && false:"}, noResize,
	},
	"DeletesAnyDefaultPool": {
		mutant.Patch{File: "internal/plan/defaultpool.go", Rule: "return isBootstrap(pool) || slices", Instead: "return true || slices"}, noWrongDeletion,
	},
	"TakesAnErrorForAbsence": {
		mutant.Patch{File: "internal/observe/pool.go", Rule: "if gke.KindOf(err) == gke.NotFound {", Instead: "if gke.KindOf(err) == gke.NotFound || gke.KindOf(err) == gke.Unavailable {"}, noLeak,
	},
}

func TestMutantsAreCaught(t *testing.T) {
	for name, m := range mutants {
		t.Run(name, func(t *testing.T) {
			// This much always runs, so that a rule cannot move unnoticed.
			binary := filepath.Join(t.TempDir(), "provider")
			build := m.Command(t, "build", "-o", binary, "./cmd/provider")
			if !*withMutants {
				t.Skip("the patch applies; `make chaos-mutants` sweeps it")
			}
			harness.RequireControlPlane(t)
			if out, err := build.CombinedOutput(); err != nil {
				t.Fatalf("cannot build the mutant: %v\n%s", err, out)
			}

			ctx, caught := context.WithCancel(t.Context())
			defer caught()
			var first sync.Once
			newSweep(t, binary, mutantRuns).play(ctx, func(err error) {
				if v, ok := errors.AsType[*violation](err); ok && v.invariant == m.breaks {
					first.Do(func() { t.Logf("caught: %s\n%s", v, strings.Split(err.Error(), "\n")[1]) })
					caught()
				}
			})
			if ctx.Err() == nil {
				t.Errorf("none of %d runs broke %q", mutantRuns, m.breaks)
			}
		})
	}
}
