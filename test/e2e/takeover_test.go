package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/test/harness"
)

const takeoverProject = "test-project"

// TestTakingOverFromProviderUpjetGCP starts the provider on the objects that the
// real provider-upjet-gcp left, and on the clusters of the GKE that it ran against.
func TestTakingOverFromProviderUpjetGCP(t *testing.T) {
	t.Parallel()
	shared := os.Getenv("PROVIDER_GKE_SHARED")
	if shared == "" {
		t.Skip("set PROVIDER_GKE_SHARED to the folder that holds takeover/*.json")
	}
	files, err := filepath.Glob(filepath.Join(shared, "takeover", "*_*.json"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no objects in %s/takeover: %v", shared, err)
	}
	e := harness.Private(t, localstack.Options{}, harness.NoCluster)
	e.Project = takeoverProject
	e.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: team}}`)
	e.Object("gcp.upbound.io/v1beta1", "ProviderConfig", "", "default").PatchSpec(`{projectID: "${project}"}`)
	e.Object("gcp.m.upbound.io/v1beta1", "ClusterProviderConfig", "", "default").PatchSpec(`{projectID: "${project}"}`)
	takeoverLoadGKE(e, takeoverRead(e, filepath.Join(shared, "takeover", "gke.json")))

	left := map[*harness.Object]harness.Doc{}
	for _, file := range files {
		u := &unstructured.Unstructured{Object: takeoverRead(e, file)}
		u.SetResourceVersion("")
		e.Must(e.Stack.Restore(t.Context(), u))
		left[e.Track(e.Object(u.GetAPIVersion(), u.GetKind(), u.GetNamespace(), u.GetName()))] = u.Object
	}

	e.Provider().Start()
	for o := range left {
		o.WaitSettled()
	}
	e.WaitPolls(5)
	e.WantWrites()
	for o, theirs := range left {
		ours := o.WaitSettled()
		e.Check(ours.Is("spec", theirs.String("spec")))
		want, got := takeoverValues(theirs), takeoverValues(ours.Doc)
		if o.Kind.Kind == "Cluster" {
			want[".labelFingerprint"] = e.Live(o.Ref()).String("labelFingerprint") // The simulator computes its own.
			want[".endpoint"] = e.Live(o.Ref()).String("endpoint")                 // It also keeps every address on loopback.
			// The recorded GKE left out the cluster's deprecated copy of its first pool's settings.
			for path, value := range takeoverValues(theirs) {
				if setting, ok := strings.CutPrefix(path, ".nodePool[0].nodeConfig."); ok {
					want[".nodeConfig."+setting] = value
				}
			}
		}
		maps.DeleteFunc(got, func(path, _ string) bool { return want[path] == "" && takeoverOnlyOurs.MatchString(path) })
		maps.DeleteFunc(want, func(path, _ string) bool { return got[path] == "" && takeoverOnlyTheirs.MatchString(path) })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("status.atProvider of %s (-provider-upjet-gcp +ours):\n%s", o, diff)
		}
	}
}

// These paths of atProvider differ in the ways that docs/reference/differences.md lists.
var (
	takeoverOnlyOurs = regexp.MustCompile(`\.cpuCfsQuota$|^\.(addonsConfig\.cloudrunConfig|autopilotPrivilegedAdmission|` +
		`datapathProvider|inTransitEncryptionConfig|minMasterVersion)\b`)
	takeoverOnlyTheirs = regexp.MustCompile(`^\.nodePool\[\d+\]\.nodeCount$`)
)

// takeoverGroupHash ends an instance group's name. The simulator makes up its own.
var takeoverGroupHash = regexp.MustCompile(`-[0-9a-f]{8}-grp$`)

// takeoverValues returns what is not a zero value in status.atProvider, by path.
func takeoverValues(object harness.Doc) map[string]string {
	values := map[string]string{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				add(path+"."+key, child)
			}
		case []any:
			for i, child := range value {
				add(fmt.Sprintf("%s[%d]", path, i), child)
			}
		default:
			text := fmt.Sprint(value)
			if !slices.Contains([]any{nil, "", false, 0.0, int64(0)}, value) && !strings.HasSuffix(text, "_UNSPECIFIED") {
				values[path] = takeoverGroupHash.ReplaceAllString(text, "-grp")
			}
		}
	}
	add("", object.Value("status.atProvider"))
	return values
}

func takeoverRead(e *harness.Env, file string) harness.Doc {
	content, err := os.ReadFile(file)
	e.Must(err)
	var d harness.Doc
	e.Must(json.Unmarshal(content, &d))
	return d
}

// takeoverLoadGKE has the simulator answer with the recorded clusters and pools, and none of its own defaults.
func takeoverLoadGKE(e *harness.Env, list harness.Doc) {
	become := func(ref gkesim.Ref, recorded map[string]any) {
		e.Must(e.Sim.Edit(ref, func(d gkesim.Doc) {
			clear(d)
			maps.Copy(d, recorded)
		}))
	}
	clusters, _ := list["clusters"].([]any)
	for _, item := range clusters {
		cluster, _ := item.(map[string]any)
		ref := e.AddCluster(harness.Doc(cluster).String("name"), harness.Doc(cluster).String("location"))
		pools, _ := cluster["nodePools"].([]any)
		for _, item := range pools {
			pool, _ := item.(map[string]any)
			ref := ref.WithPool(harness.Doc(pool).String("name"))
			e.Must(e.Sim.AddPool(ref, gkesim.Doc{"locations": pool["locations"], "initialNodeCount": pool["initialNodeCount"]}))
			become(ref, pool)
		}
		delete(cluster, "nodePools")
		become(ref, cluster)
	}
}
