package claims

import (
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providergke/provider-gke/apis/namespaced/container/v1beta1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
)

var (
	cluster  = gke.ClusterName{Project: "p", Location: "us-central1", Cluster: "c"}
	web, old = cluster.Pool("web"), cluster.Pool("old")
)

func at(hour int) time.Time { return time.Date(2027, 1, 4, hour, 0, 0, 0, time.UTC) }

type option func(*Contender)

func contenderOf(name string, created int, options ...option) Contender {
	c := Contender{Namespace: "team", Name: name, UID: name, Created: at(created), Annotations: map[string]string{shared.AnnotationPool: web.String()}}
	for _, o := range options {
		o(&c)
	}
	return c
}

func claiming(pool gke.PoolName, hour int) option {
	return func(c *Contender) {
		c.Annotations[shared.AnnotationClaim] = claimHash(c.UID, pool.String()) + "@" + at(hour).Format(time.RFC3339)
	}
}

func TestWhoComesFirst(t *testing.T) {
	copied := func(c *Contender) { c.UID = "copy" }
	elsewhere := func(c *Contender) { c.Namespace = "alpha" }
	pinnedToOld := func(c *Contender) { c.Annotations[shared.AnnotationPool] = old.String() }
	failed := func(c *Contender) { c.Tried = true }
	read := func(c *Contender) { c.Tried, c.ObservedID = true, web.String() }
	denied := func(c *Contender) { c.Status.Findings = []shared.Finding{{Reason: "AccessDenied"}} }
	otherConfig := func(c *Contender) { c.Config = "other" }
	replaced := func(c *Contender) {
		c.Annotations[shared.AnnotationRecords] = c.UID + "/1"
		c.Tried, c.Status.Records, c.Annotations = true, c.Annotations, nil
	}
	cases := map[string]struct {
		winner, loser Contender
		reservations  Reservations
		// blind is set if the loser cannot read, and so never gets as far as a claim.
		blind bool
	}{
		"Older":                    {winner: contenderOf("b", 1), loser: contenderOf("a", 2)},
		"ThenByNamespace":          {winner: contenderOf("b", 1, elsewhere), loser: contenderOf("a", 1)},
		"ThenByName":               {winner: contenderOf("a", 1), loser: contenderOf("b", 1)},
		"ClaimBeatsAge":            {winner: contenderOf("b", 2, claiming(web, 3), read), loser: contenderOf("a", 1)},
		"EarlierClaim":             {winner: contenderOf("b", 2, claiming(web, 3)), loser: contenderOf("a", 1, claiming(web, 4))},
		"BackdatedClaim":           {winner: contenderOf("b", 2, claiming(web, 3)), loser: contenderOf("a", 4, claiming(web, 1))},
		"CopiedClaim":              {winner: contenderOf("b", 1), loser: contenderOf("a", 2, claiming(web, 3), copied)},
		"ClaimOnAnotherPool":       {winner: contenderOf("b", 1), loser: contenderOf("a", 2, claiming(old, 3))},
		"ClaimCoversASuccessor":    {winner: contenderOf("b", 2, claiming(old, 3), pinnedToOld), loser: contenderOf("a", 1)},
		"ClaimSurvivesAReplace":    {winner: contenderOf("b", 2, claiming(web, 3), replaced), loser: contenderOf("a", 1)},
		"GrantBeatsAge":            {winner: contenderOf("b", 2, failed), loser: contenderOf("a", 1), reservations: Reservations{"b": {[]gke.Name{web}, at(3)}}},
		"ClaimWithoutProof":        {winner: contenderOf("b", 2), loser: contenderOf("a", 1, claiming(web, 1), failed), blind: true},
		"AccessWasTakenAway":       {winner: contenderOf("b", 2), loser: contenderOf("a", 1, claiming(web, 1), read, denied, otherConfig), blind: true},
		"AnOutageThatBothHaveSeen": {winner: contenderOf("a", 1, claiming(web, 1), read, denied), loser: contenderOf("b", 2)},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			all := []Contender{tc.winner, tc.loser, contenderOf("z", 9)}
			if first, found := tc.reservations.ConflictingOwner(tc.winner, pinOf(t, tc.winner), all); found {
				t.Errorf("the winner is told that %s comes first", first.Name)
			}
			for _, asker := range all[1:] {
				if first, _ := tc.reservations.ConflictingOwner(asker, web, all); first.UID != tc.winner.UID && (!tc.blind || asker.UID != tc.loser.UID) {
					t.Errorf("%s is told that %s comes first", asker.Name, first.Name)
				}
			}
		})
	}
}

func pinOf(t *testing.T, c Contender) gke.PoolName {
	t.Helper()
	pin, err := gke.ParsePoolName(Reservations(nil).target(c))
	if err != nil {
		t.Fatal(err)
	}
	return pin
}

func TestAClaimKeepsItsTime(t *testing.T) {
	// The hash is stored: the first 12 bytes of the SHA-256 of the UID and the pool.
	const want = "cc598ae9df75f68e5f45259a@2027-01-04T05:00:00Z"
	reservations := Reservations{}
	for i, got := range []string{
		reservations.Reserve(contenderOf("newer", 2), []gke.Name{web}, at(5)),
		reservations.Reserve(contenderOf("newer", 2), []gke.Name{web, old}, at(6)),
		Reservations{}.Reserve(contenderOf("newer", 2, claiming(web, 5)), []gke.Name{web}, at(7)),
	} {
		if got != want {
			t.Errorf("grant %d: got %s, want %s", i, got, want)
		}
	}
}

func TestWhoMayWrite(t *testing.T) {
	for _, tc := range []struct {
		policies     xpv2.ManagementPolicies
		paused, want bool
	}{
		{policies: xpv2.ManagementPolicies{"Observe"}},
		{policies: xpv2.ManagementPolicies{"Observe"}, paused: true},
		{policies: xpv2.ManagementPolicies{"Observe", "Create"}},
		{policies: xpv2.ManagementPolicies{"Observe", "Update"}, want: true},
		{policies: xpv2.ManagementPolicies{"Observe", "Delete"}, want: true},
		{policies: xpv2.ManagementPolicies{"*"}, paused: true, want: true},
		{want: true},
	} {
		mg := &v1beta1.NodePool{}
		if mg.SetManagementPolicies(tc.policies); tc.paused {
			mg.Annotations = map[string]string{"crossplane.io/paused": "true"}
		}
		if got := MayWrite(mg); got != tc.want {
			t.Errorf("%+v: got %v", tc, got)
		}
	}
}

func TestOfTwoDeletedObjectsTheOneInChargeDecides(t *testing.T) {
	deleted := func(hour int) option { return func(c *Contender) { c.Deleted = at(hour) } }
	former := contenderOf("former", 1, claiming(web, 1), deleted(3))
	for name, tc := range map[string]struct {
		other Contender
		want  string
	}{
		"AnHeirThatHasTakenOver": {contenderOf("other", 2, claiming(web, 4), deleted(5)), "other"},
		"AnHeirThatHasYetTo":     {contenderOf("other", 2, deleted(5)), "former"},
		"ARivalThatHadLost":      {contenderOf("other", 2, claiming(web, 2), deleted(5)), "former"},
	} {
		for _, asker := range []Contender{former, tc.other} {
			if first, _ := (Reservations{}).ConflictingOwner(asker, web, []Contender{former, tc.other}); first.Name != tc.want {
				t.Errorf("%s: %s is told that %s comes first, want %s", name, asker.Name, first.Name, tc.want)
			}
		}
	}
}

func TestAnHeirOfOnePoolWaitsUntilTheOtherIsGivenBack(t *testing.T) {
	for name, tc := range map[string]struct {
		journal string
		target  gke.PoolName
		waits   bool
	}{
		"OfTheWholeReplacement": {journal: `{"v":1,"autoscalerStopped":true}`, target: web},
		"OfTheSuccessor":        {journal: `{"v":1,"autoscalerStopped":true}`, target: cluster.Pool("web-1"), waits: true},
		"OnceNothingIsOwed":     {target: cluster.Pool("web-1")},
	} {
		former := contenderOf("former", 1, claiming(web, 1))
		former.Deleted, former.Annotations[shared.AnnotationJournal] = at(3), tc.journal
		if _, waits := (Reservations{}).ConflictingOwner(contenderOf("heir", 4), tc.target, []Contender{former}); waits != tc.waits {
			t.Errorf("%s: the heir waits: %t", name, waits)
		}
	}
}
