package plan_test

import (
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/plan"
)

// failing returns a journal in which a call has failed, and is not due again yet.
func failing(call string) journal.Journal {
	return journal.Journal{Calls: map[string]journal.CallHistory{
		call: {Generation: 1, Result: journal.Failed, Tries: 1, Error: "it failed", RetryAt: epoch.Add(time.Minute)},
	}}
}

const respectsPDBs = `{nodeDrainConfig: {respectPdbDuringNodePoolDeletion: true}}`

func TestWhatBecomesOfADeletedObjectsPool(t *testing.T) {
	type change = func(*plan.Input)
	var (
		justNow        = func(in *plan.Input) { in.Deletion.Seen = epoch.Add(-29 * time.Second) }
		heirWaits      = func(in *plan.Input) { in.Deletion.Heir = object.Heir{Name: "NodePool new"} }
		heirHasIt      = func(in *plan.Input) { in.Deletion.Heir = object.Heir{Name: "NodePool new", HasTakenOver: true} }
		crdGoes        = func(in *plan.Input) { in.Deletion.CRD = object.CRDGoes }
		crdUnknown     = func(in *plan.Input) { in.Deletion.CRD = object.CRDUnknown }
		protected      = func(in *plan.Input) { in.ProtectsPool = true }
		orphan         = func(in *plan.Input) { in.Policy.Delete = false }
		stranger       = func(in *plan.Input) { in.Memory.Stranger = true }
		firstSight     = func(in *plan.Input) { in.FirstSight = true }
		clusterIsHeld  = func(in *plan.Input) { in.ClusterObject.Fate = object.ClusterProtected }
		clusterGoes    = func(in *plan.Input) { in.ClusterObject.Fate = object.ClusterGoes }
		aPollAgo       = func(in *plan.Input) { in.Deletion.Seen = epoch.Add(-time.Minute) }
		clusterWasHeld = func(in *plan.Input) { in.Memory.Spared = true }
		begun          = func(in *plan.Input) {
			in.Journal.Write = &journal.Write{Calls: []string{journal.CallDelete}, Operation: "op"}
		}
	)
	for name, tc := range map[string]struct {
		changes       []change
		want          plan.Disposal
		deletes, gone bool
	}{
		"AnOrdinaryDeletion":              {want: plan.Destroy, deletes: true},
		"WithinHalfAPoll":                 {changes: []change{justNow}, want: plan.AwaitSync},
		"AnHeirHasYetToTakeOver":          {changes: []change{heirWaits}, want: plan.AwaitHeir},
		"AnHeirHasTakenOver":              {changes: []change{justNow, heirHasIt}, want: plan.HandOver, gone: true},
		"AProtectedPoolIsHandedOverToo":   {changes: []change{protected, heirHasIt}, want: plan.HandOver, gone: true},
		"AnHeirComesTooLate":              {changes: []change{begun, heirWaits}, want: plan.Destroy},
		"AnUninstall":                     {changes: []change{justNow, protected, crdGoes}, want: plan.LeaveOnUninstall, gone: true},
		"ItMayBeAnUninstall":              {changes: []change{crdUnknown}, want: plan.AwaitCRD},
		"Orphaned":                        {changes: []change{orphan, crdUnknown}, want: plan.LeaveByPolicy, gone: true},
		"OrphanedWithAnHeir":              {changes: []change{orphan, heirWaits}, want: plan.AwaitHeir},
		"AStranger":                       {changes: []change{stranger}, want: plan.LeaveAsStranger, gone: true},
		"AStrangerThatNoPassHasSeen":      {changes: []change{firstSight}, want: plan.LeaveAsStranger, gone: true},
		"Protected":                       {changes: []change{protected}, want: plan.Destroy},
		"ItsProtectedClusterIsDeletedToo": {changes: []change{clusterIsHeld}, want: plan.AwaitCluster},
		"ThatClusterIsLetGo":              {changes: []change{clusterWasHeld}, want: plan.LeaveWithCluster, gone: true},
		"ThatClustersProtectionIsLifted":  {changes: []change{clusterWasHeld, clusterGoes, aPollAgo}, want: plan.Destroy, deletes: true},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(t, `{for: {nodeCount: 1}}`, respectsPDBs, 15)
			in.Deleting, in.Deletion.Seen = true, epoch.Add(-30*time.Second)
			for _, change := range tc.changes {
				change(&in)
			}
			p := decide(t, in)
			if call := next(p); p.Disposal != tc.want || p.Gone() != tc.gone || (call != "") != tc.deletes {
				t.Errorf("got %s, gone %t and the call %q; want %+v", p.Disposal, p.Gone(), call, tc)
			}
		})
	}
}

func TestAPoolRemembersItsProtectedClusterFromTheFirstPass(t *testing.T) {
	in := input(t, `{}`, respectsPDBs, 3)
	in.Deleting, in.Deletion.Seen, in.ClusterObject.Fate = true, epoch, object.ClusterProtected
	if p := decide(t, in); !p.Memory.Spared {
		t.Error("the pool would be deleted if the Cluster were let go within half a poll")
	}
}

func TestADeletionRespectsPodDisruptionBudgets(t *testing.T) {
	const (
		update, deletion = `nodePools.update {"nodeDrainConfig":{`, "nodePools.delete"
		declined         = `{nodeDrainConfig: [{respectPdbDuringNodePoolDeletion: false}]}`
	)
	updateFails := func(in *plan.Input) { in.Journal = failing("delete-respect-pdbs/web") }
	// clusterDeleted is for a pool whose own deletion was seen some time ago.
	clusterDeleted := func(ago time.Duration, begun bool) func(*plan.Input) {
		return func(in *plan.Input) {
			in.Deletion.Seen, in.ClusterObject = epoch.Add(-ago), object.ClusterObject{Fate: object.ClusterGoes, DeletionBegun: begun}
		}
	}
	for name, tc := range map[string]struct {
		spec, live string
		adjust     func(*plan.Input)
		nodes      int64
		want       string
		warns      bool
	}{
		"ByDefault":                 {spec: `{}`, live: `{}`, nodes: 3, want: update + `"respectPdbDuringNodePoolDeletion":true}}`},
		"OtherSettingsStay":         {spec: `{}`, live: `{nodeDrainConfig: {pdbTimeoutDuration: 60s}}`, nodes: 3, want: update + `"pdbTimeoutDuration":"60s",`},
		"ItDoesAlready":             {spec: `{}`, live: respectsPDBs, nodes: 3, want: deletion},
		"TheSpecSaysFalse":          {spec: `{for: ` + declined + `}`, live: `{}`, nodes: 3, want: deletion},
		"InitProviderSaysSo":        {spec: `{init: ` + declined + `}`, live: `{}`, nodes: 3, want: deletion},
		"ThePoolIsEmpty":            {spec: `{}`, live: `{}`, want: deletion},
		"UpdateIsNotAllowed":        {spec: `{}`, live: `{}`, nodes: 3, adjust: func(in *plan.Input) { in.Policy.Update = false }, want: deletion, warns: true},
		"ThePoolIsProtected":        {spec: `{}`, live: `{}`, nodes: 3, adjust: func(in *plan.Input) { in.ProtectsPool = true }},
		"TheUpdateFails":            {spec: `{}`, live: `{}`, nodes: 3, adjust: updateFails},
		"ItsClusterIsBeingDeleted":  {spec: `{}`, live: `{}`, nodes: 3, adjust: clusterDeleted(30*time.Second, true), want: deletion},
		"ItsClusterMayYetBeRenamed": {spec: `{}`, live: `{}`, nodes: 3, adjust: clusterDeleted(59*time.Second, false)},
		"ItMayYetNeedOurDrain":      {spec: `{}`, live: respectsPDBs, nodes: 3, adjust: clusterDeleted(59*time.Second, false)},
		"ItsClusterIsHeldUp":        {spec: `{}`, live: `{}`, nodes: 3, adjust: clusterDeleted(time.Minute, false), want: update},
		"ItFailsOnABrokenPool": {
			spec: `{}`, live: `{}`, nodes: 3, adjust: func(in *plan.Input) { updateFails(in); in.BackingPools[0].Status = "ERROR" }, want: deletion, warns: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := input(t, tc.spec, tc.live, tc.nodes)
			in.Deleting = true
			if tc.adjust != nil {
				tc.adjust(&in)
			}
			p := decide(t, in)
			warns := p.Find(plan.UnprotectedDrain).Reason != ""
			if got := next(p); !strings.HasPrefix(got, tc.want) || (got == "") != (tc.want == "") || warns != tc.warns {
				t.Errorf("got %q and the findings %v, want %q", got, p.Findings, tc.want)
			}
		})
	}
}

func TestAProtectedPoolKeepsItsClusterUntilThatIsLifted(t *testing.T) {
	type managers = map[string][]object.Manager
	protected := managers{"web": {{Name: "NodePool web", Protected: true}}}
	for name, tc := range map[string]struct {
		// then are the NodePools after a first pass has seen the pool protected.
		then        managers
		poolHasGone bool
		says        string
	}{
		"StillProtected":        {then: protected, says: "is on in NodePool web"},
		"ItsNodePoolWasLetGo":   {then: managers{}, says: "is on for pool web"},
		"ItsProtectionIsLifted": {then: managers{"web": {{Name: "NodePool web"}}}},
		"ThePoolHasGone":        {then: managers{}, poolHasGone: true},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := &gke.Cluster{Status: gke.StatusRunning, JSON: []byte(`{}`), Pools: []*gke.Pool{{Name: "web", JSON: []byte(`{}`)}}}
			in := clusterInput(t, `{deletionProtection: false}`, `{}`, cluster)
			in.Deleting, in.Deletion.Seen, in.Managers = true, epoch, protected
			in.Memory = decide(t, in).Memory

			in.Now, in.Managers = epoch.Add(time.Hour), tc.then
			if tc.poolHasGone {
				cluster.Pools = nil
			}
			p := decide(t, in)
			if said := p.Find(plan.DeletionProtected).Message; (p.Next.Step() == nil) != (tc.says != "") || !strings.Contains(said, tc.says) {
				t.Errorf("got the call %q and the findings %v", next(p), p.Findings)
			}
		})
	}
}

func TestAnObjectThatCannotReachGKEStillWaitsForAnHeir(t *testing.T) {
	for name, tc := range map[string]struct {
		ago  time.Duration
		heir string
		want plan.Reason
	}{
		"AnHeirMayYetCome": {ago: 29 * time.Second, want: plan.InProgress},
		"NoneHasCome":      {ago: 30 * time.Second},
		"AnHeirIsThere":    {ago: 30 * time.Second, heir: "NodePool new", want: plan.InProgress},
		"ItTakesTooLong":   {ago: time.Hour, heir: "NodePool new", want: plan.WaitingForHeir},
	} {
		in := input(t, `{}`, "")
		in.Deleting, in.Policy.Delete = true, false
		in.Deletion.Seen, in.Deletion.Heir.Name = epoch.Add(-tc.ago), tc.heir
		if got := plan.WaitForHeir(in); got.Reason != tc.want || !strings.Contains(got.Message, tc.heir) {
			t.Errorf("%s: got %+v, want %q", name, got, tc.want)
		}
	}
}
