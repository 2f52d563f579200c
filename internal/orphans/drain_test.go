package orphans

import (
	"strings"
	"testing"

	"golang.org/x/oauth2"
	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyAnOwnerWaivesPodDisruptionBudgets(t *testing.T) {
	for name, tc := range map[string]struct {
		live         string
		waived, want bool
	}{
		"ByDefault":          {live: `{}`, want: true},
		"ThePoolRespectsAll": {live: `{"nodeDrainConfig": {"respectPdbDuringNodePoolDeletion": true}}`},
		"TheSpecSaidFalse":   {live: `{}`, waived: true},
	} {
		v := collectable()
		v.live.JSON, v.entry.waivesPDBs = []byte(tc.live), tc.waived
		if got := v.ignoresPDBs(); got != tc.want {
			t.Errorf("%s: the pool needs the update: %t, want %t", name, got, tc.want)
		}
	}
}

func TestAnOrphanIsMadeToRespectPodDisruptionBudgets(t *testing.T) {
	cluster := gkesim.Ref{Project: successor.pool.Project, Location: successor.pool.Location, Cluster: successor.pool.Cluster}
	answer := func(status int) func(*gkesim.Sim) {
		return func(sim *gkesim.Sim) {
			_, err := sim.Inject(gkesim.Fault{Match: gkesim.Match{Method: gkesim.PoolsUpdate}, Status: status, Message: "not now"})
			must(t, err)
		}
	}
	fails := func(sim *gkesim.Sim) { sim.FailNext(cluster, "it broke") }
	ignores := func(sim *gkesim.Sim) {
		sim.Configure(cluster, gkesim.Settings{IgnoreFields: []string{"nodeDrainConfig"}})
	}
	for name, tc := range map[string]struct {
		arrange              func(*gkesim.Sim)
		mayNotUpdate, broken bool
		// A pool with neither a warning nor a refusal must have been updated. refusal is what keeps the pool.
		warning, refusal string
	}{
		"ByDefault":              {},
		"UpdateWasNotAllowed":    {mayNotUpdate: true, warning: "policies"},
		"GKERefuses":             {arrange: answer(400), refusal: "not now"},
		"TheOperationFails":      {arrange: fails, refusal: "it broke"},
		"ItHasNoEffect":          {arrange: ignores, refusal: "no effect"},
		"GKERefusesABrokenPool":  {arrange: answer(400), broken: true, warning: "present state"},
		"AnOutageIsNoSuchExcuse": {arrange: answer(503), broken: true, refusal: "not now"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sim, err := gkesim.Start("", gkesim.Options{})
			must(t, err)
			t.Cleanup(sim.Close)
			must(t, sim.AddCluster(cluster, nil))
			stamped := gkesim.Doc{"config": gkesim.Doc{"resourceLabels": gkesim.Doc{shared.LabelOwner: successor.nonce}}}
			must(t, sim.AddPool(cluster.WithPool(successor.pool.Pool), stamped))
			client, err := gkeclient.NewClient(t.Context(), gkeclient.Config{
				TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: sim.Token("sweep@example.com")}),
				Shared:      gkeclient.NewShared(gkeclient.Options{Endpoints: gkeclient.Endpoints{Container: sim.ContainerEndpoint(), Compute: sim.ComputeEndpoint()}}),
			})
			must(t, err)

			v := collectable()
			v.entry.updatable = !tc.mayNotUpdate
			v.live, err = client.Pool(t.Context(), successor.pool)
			must(t, err)
			if tc.broken {
				v.live.Status = "ERROR"
			}
			if tc.arrange != nil {
				tc.arrange(sim)
			}

			s := &sweeper{Ledger: &Ledger{clock: clock.RealClock{}}}
			warning, err := s.respectPDBs(t.Context(), client, v)
			if !strings.Contains(warning, tc.warning) || (warning == "") != (tc.warning == "") {
				t.Errorf("got the warning %q, want %q", warning, tc.warning)
			}
			if (err == nil) != (tc.refusal == "") || (err != nil && !strings.Contains(gke.AsError(err).Message, tc.refusal)) {
				t.Errorf("got the error %v, want %q", err, tc.refusal)
			}
			v.live, err = client.Pool(t.Context(), successor.pool)
			must(t, err)
			if updated, want := !v.ignoresPDBs(), tc.warning == "" && tc.refusal == ""; updated != want {
				t.Errorf("the pool was updated: %t, want %t", updated, want)
			}
		})
	}
}
