package conformance

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// settingNames are as the simulator's configure action takes them.
func settingNames() []string {
	var names []string
	for _, f := range reflect.VisibleFields(reflect.TypeFor[gkesim.Settings]()) {
		names = append(names, strings.ToLower(f.Name[:1])+f.Name[1:])
	}
	return names
}

func probeOf(question string) string {
	for _, p := range probes() {
		if slices.ContainsFunc(p.questions, func(q Question) bool { return q.ID == question }) {
			return p.name
		}
	}
	return ""
}

func TestEverySettingHasAProbeOrAReason(t *testing.T) {
	for _, name := range settingNames() {
		if (probeOf(name) != "") == (unprobed[name] != "") {
			t.Errorf("the simulator's setting %s needs either a question with that ID, or a reason in unprobed", name)
		}
	}
	for name := range unprobed {
		if !slices.Contains(settingNames(), name) {
			t.Errorf("unprobed lists %s, which is no setting", name)
		}
	}
}

func TestTheManualListsEveryProbe(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/conformance.md")
	must(t, err)
	for _, name := range slices.Concat(ProbeNames(), settingNames()) {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("docs/reference/conformance.md does not mention %s", name)
		}
	}
}

// doubts runs probes under some settings, and returns the answers that do not confirm their guess.
func doubts(t *testing.T, settings string, prepare func(*world), probes ...string) map[string]Verdict {
	t.Helper()
	got := map[string]Verdict{}
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, probes...)
		// The simulator's default is a soak that is short, for the sake of tests.
		c := gkesim.Settings{RealSoak: true}
		must(t, json.Unmarshal([]byte(settings), &c))
		w.sim.Configure(everything, c)
		if prepare != nil {
			prepare(w)
		}
		report, err := w.run(t.Context())
		must(t, err)
		for _, a := range report.Answers {
			if a.Verdict != Confirmed {
				got[a.ID] = a.Verdict
				t.Logf("%s is %s: %s", a.ID, a.Verdict, a.Evidence)
			}
		}
	})
	return got
}

func TestTheSimulatorConfirmsItsOwnGuesses(t *testing.T) {
	t.Parallel()
	var peak int64
	got := doubts(t, `{}`, func(w *world) {
		w.sim.Hook(gkesim.Match{}, func(gkesim.Phase, gkesim.Request) { peak = max(peak, w.sim.Nodes(everything)) })
	})
	if len(got) > 0 {
		t.Errorf("not confirmed: %v", got)
	}
	// The simulator adds no node for a surge, as GKE does.
	if peak+1 != maxMachines {
		t.Errorf("%d machines ran at once, and the run announces %d", peak+1, maxMachines)
	}
}

// The probe's other questions must stay confirmed, and those under also must fall with it.
func TestEachSwitchRefutesItsGuess(t *testing.T) {
	t.Parallel()
	special := map[string]struct {
		settings string
		also     []string
	}{
		"realSoak":           {settings: `{"realSoak": false}`},
		"ignoreFields":       {settings: `{"ignoreFields": ["desiredAddonsConfig"]}`},
		"firstFieldOnly":     {also: []string{"combinedMachineAndDisk"}},
		"mergeBlocks":        {also: []string{"clearKubelet"}},
		"requireOwnedLabels": {also: []string{"clearResourceLabels"}},
		// Only a pool that came to show the new settings can keep them.
		"rollbackKeepsSettings": {settings: `{"rollbackKeepsSettings": true, "changeAtStart": true}`, also: []string{"storyRevert"}},
	}
	for _, name := range settingNames() {
		if probeOf(name) == "" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			settings := special[name].settings
			if settings == "" {
				settings = `{"` + name + `": true}`
			}
			want, chosen := map[string]Verdict{name: Refuted}, []string{probeOf(name)}
			for _, other := range special[name].also {
				want[other], chosen = Refuted, append(chosen, probeOf(other))
			}
			if diff := cmp.Diff(want, doubts(t, settings, nil, chosen...)); diff != "" {
				t.Errorf("answers (-want +got):\n%s", diff)
			}
		})
	}
}

// These guesses have no switch, so GKE is made to ignore a field or refuse a call.
func TestOtherGuessesCanBeRefuted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		question, ignored string
		refused           gkesim.Method
	}{
		{question: "clearLabels", ignored: "labels"},
		{question: "clearTaints", ignored: "taints"},
		{question: "clearTags", ignored: "tags"},
		{question: "clearTags", refused: gkesim.PoolsUpdate},
		{question: "clearResourceLabels", ignored: "resourceLabels"},
		{question: "clearKubelet", ignored: "kubeletConfig"},
		{question: "clearLinux", ignored: "linuxNodeConfig"},
		{question: "clearAutoscaling", ignored: "autoscaling"},
		{question: "ignoreFields", ignored: "machineType"},
		{question: "ignoreFields", ignored: "nodeCount"},
		{question: "ignoreFields", ignored: "autoscaling"},
		{question: "firstFieldOnly", refused: gkesim.PoolsUpdate},
		{question: "cancelStops", refused: gkesim.OperationsCancel},
		{question: "rollbackAfterCancel", refused: gkesim.PoolsRollback},
		{question: "rollbackBlueGreen", refused: gkesim.PoolsRollback},
		{question: "storyGrow", ignored: "nodeCount"},
		{question: "storyDrift", ignored: "machineType"},
	} {
		t.Run(c.question+"/"+c.ignored+string(c.refused), func(t *testing.T) {
			t.Parallel()
			got := doubts(t, `{"ignoreFields": ["`+c.ignored+`"]}`, func(w *world) {
				if c.refused != "" {
					w.inject(gkesim.Fault{Match: gkesim.Match{Method: c.refused}, Status: 400})
				}
			}, probeOf(c.question))
			if got[c.question] != Refuted {
				t.Errorf("got %v, want it refuted", got)
			}
		})
	}
}

func TestTroubleWithTheProjectIsNoAnswer(t *testing.T) {
	t.Parallel()
	update := gkesim.Match{Method: gkesim.PoolsUpdate}
	for name, fault := range map[string]gkesim.Fault{
		"Denied":    {Match: update, Kind: gkesim.FaultDenied},
		"Outage":    {Match: update},
		"LostReply": {Match: update, Kind: gkesim.FaultLostReply},
		"OrgPolicy": {Match: update, Status: 400, Message: "Operation denied by org policy."},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := doubts(t, `{}`, func(w *world) { w.inject(fault) }, "owned-labels", "management")
			if diff := cmp.Diff(map[string]Verdict{"rejectOwnedLabels": Unsettled, "requireOwnedLabels": Unsettled}, got); diff != "" {
				t.Errorf("answers (-want +got):\n%s", diff)
			}
		})
	}
}
