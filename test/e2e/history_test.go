package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/test/harness"
)

func TestTheHistoryFollowsAPoolThroughARenameToItsEnd(t *testing.T) {
	e := harness.New(t, harness.Namespaced, harness.ServerSide)
	const secret = "hunter2"
	spec := func(count string) string {
		return `{metadata: {annotations: {crossplane.io/external-name: web, org.opencontainers.image.revision: 4f2a}},
			forProvider: {nodeCount: ` + count + `, nodeConfig: {metadata: {token: ` + secret + `}}}}`
	}
	pool := e.NodePool("old", spec("1"))
	pool.WaitSettled()
	e.Kubectl("patch", "nodepool.container.gcp.m.upbound.io", pool.Name, "-n", pool.Namespace, "--field-manager=ana", "--type=merge",
		"-p", `{"spec": {"forProvider": {"nodeCount": 2}}}`)
	e.WaitUntil("the edit to be made", func() bool { return pool.Get().Has("status.history[3]") })

	heir := e.NodePool("new", spec("2"))
	pool.DeleteAndWait()
	heir.WaitValue("status.history[4].action", "TakeOver")
	heir.WaitSettled()
	heir.PatchSpec(`{disruption: {replacePolicy: CreateBeforeDelete}, forProvider: {nodeConfig: {metadata: {token: ` + secret + `3}}}}`)
	e.WaitUntil("the old pool to go", func() bool { return strings.Contains(heir.Get().String("status.poolName"), "web-") })
	heir.WaitSettled()

	e.Provider().Stop()
	c := terminal{t, e}
	shown := c.want("history nsgkenp/${id}-new -n ${id}", 0,
		`Update started +ana +pool web; nodeCount from 1 to 2; operation-`, `nodeConfig.metadata from \(hidden\) to \(hidden\); to replace pool web`)
	c.want("history -n ${id} --since 1h -o json", 0, `"kind": "NodePool"`, `"action": "TakeOver"`)
	c.want("history -n ${id} --since 2999-01-01", 0, "No entries found")
	e.Provider().Start()
	heir.DeleteAndWait()

	// The log comes through a pipe.
	lastLine := regexp.MustCompile(heir.Name + `".*"Release"`)
	e.WaitUntil("the last entry to be logged", func() bool { return lastLine.MatchString(e.Log()) })
	if strings.Contains(shown+e.Log(), secret) {
		t.Error("a hidden value is in the history or the log")
	}
	// A pool is first made to respect PodDisruptionBudgets.
	deletion := []string{"Update Started", "Update Succeeded", "Delete Started", "Delete Succeeded"}
	want := map[string][]string{
		pool.Name: {"Create Started", "Create Succeeded", "Update Started", "Update Succeeded", "Release Succeeded"},
		heir.Name: slices.Concat([]string{"TakeOver Succeeded", "Create Started", "Create Succeeded"}, deletion, deletion, []string{"Release Succeeded"}),
	}
	got := map[string][]string{}
	for line := range strings.Lines(e.Log()) {
		if !strings.Contains(line, `"msg":"History"`) {
			continue
		}
		var entry struct{ Object, Action, Outcome string }
		e.Must(json.Unmarshal([]byte(line), &entry))
		name, isOurs := strings.CutPrefix(entry.Object, "NodePool "+pool.Namespace+"/")
		if isOurs {
			got[name] = append(got[name], entry.Action+" "+entry.Outcome)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the log's entries: -want +got:\n%s\n%s", diff, shown)
	}
}
