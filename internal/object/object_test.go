package object_test

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/object"
)

func decode[T shared.Managed](t *testing.T, mg T, metadata, spec string) T {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(`{metadata: {name: web, `+metadata+`}, spec: {managementPolicies: ["*"], `+spec+`}}`), mg); err != nil {
		t.Fatal(err)
	}
	return mg
}

func from(t *testing.T, mg shared.Managed) object.Object {
	t.Helper()
	o, err := object.From(mg, object.Options{ManagementPolicies: true})
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func TestWhichResourceAnObjectNames(t *testing.T) {
	const inDefault = "projects/default/locations/us-central1/clusters/"
	pool := func(metadata, spec string) shared.Managed { return decode(t, &v1beta2.NodePool{}, metadata, spec) }
	for name, tc := range map[string]struct {
		mg shared.Managed
		// resolved is the resource or a part of the error, and partial is what is known without a default project.
		resolved, partial string
	}{
		"APoolByItsOwnName": {
			pool(``, `forProvider: {cluster: " c ", location: US-central1}`), inDefault + "c/nodePools/web", "projects//locations/us-central1/clusters/c/nodePools/web",
		},
		"AnExternalName": {
			pool(`annotations: {crossplane.io/external-name: api}`, `forProvider: {cluster: c, location: us-central1}, initProvider: {project: p}`),
			"projects/p/locations/us-central1/clusters/c/nodePools/api", "projects/p/locations/us-central1/clusters/c/nodePools/api",
		},
		"AFullPathOverrulesTheRest": {
			pool(``, `forProvider: {cluster: projects/q/locations/europe-west1/clusters/d, location: us-central1, project: p}`),
			"projects/q/locations/europe-west1/clusters/d/nodePools/web", "projects/q/locations/europe-west1/clusters/d/nodePools/web",
		},
		"AReferenceThatIsNotResolvedYet": {
			pool(``, `forProvider: {clusterRef: {name: c}}`), "spec.forProvider.cluster is not set", "projects//locations//clusters//nodePools/web",
		},
		"NoLocation":  {pool(``, `forProvider: {cluster: c}`), "spec.forProvider.location is not set", "projects//locations//clusters/c/nodePools/web"},
		"ABrokenPath": {pool(``, `forProvider: {cluster: a/b, location: us-central1}`), "spec.forProvider.cluster: ", "projects//locations//clusters//nodePools/web"},
		"CapitalsAreRefusedButRecognised": {
			pool(`annotations: {crossplane.io/external-name: Web}`, `forProvider: {cluster: c, location: us-central1}`),
			"crossplane.io/external-name", "projects//locations/us-central1/clusters/c/nodePools/web",
		},
		"ACluster": {decode(t, &v1beta2.Cluster{}, ``, `forProvider: {location: us-central1}`), inDefault + "web", "projects//locations/us-central1/clusters/web"},
	} {
		t.Run(name, func(t *testing.T) {
			// The index names a Kubernetes object, and the engine an Object. The two must agree.
			for _, naming := range []object.Naming{object.NamingOf(tc.mg), from(t, tc.mg).Naming()} {
				got := ""
				if resolved, err := naming.Resolve("default"); err != nil {
					got = err.Error()
				} else {
					got = resolved.String()
				}
				if !strings.Contains(got, tc.resolved) || naming.Partial().String() != tc.partial {
					t.Errorf("got %q and %q, want %q and %q", got, naming.Partial(), tc.resolved, tc.partial)
				}
			}
		})
	}
}

func TestWhatCountsAsAnEdit(t *testing.T) {
	before := from(t, decode(t, &v1beta2.NodePool{}, ``, `forProvider: {nodeCount: 1}`))
	for name, tc := range map[string]struct {
		metadata, spec string
		want           bool
	}{
		"AField":               {spec: `forProvider: {nodeCount: 2}`, want: true},
		"InitProvider":         {spec: `forProvider: {nodeCount: 1}, initProvider: {initialNodeCount: 2}`, want: true},
		"Disruption":           {spec: `forProvider: {nodeCount: 1}, disruption: {maxRollAttempts: 5}`, want: true},
		"APolicy":              {spec: `forProvider: {nodeCount: 1}, deletionPolicy: Orphan`, want: true},
		"WhatTheProviderFills": {spec: `forProvider: {nodeCount: 1, project: p, location: us-central1, cluster: c}`},
		"AGenerationAndALabel": {metadata: `generation: 7, labels: {a: b}`, spec: `forProvider: {nodeCount: 1}`},
	} {
		if got := object.Edited(before, from(t, decode(t, &v1beta2.NodePool{}, tc.metadata, tc.spec))); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestTheFateOfADeletedClustersCluster(t *testing.T) {
	const deleted = `deletionTimestamp: "2027-01-04T10:00:00Z"`
	const unprotected = `forProvider: {deletionProtection: false}, deletionPolicy: Delete`
	for name, tc := range map[string]struct {
		metadata, spec string
		hasHeir        bool
		want           object.ClusterFate
	}{
		"NotDeleted":         {spec: unprotected, want: object.ClusterStays},
		"ProtectedByDefault": {metadata: deleted, spec: `forProvider: {}, deletionPolicy: Delete`, want: object.ClusterProtected},
		"Unprotected":        {metadata: deleted, spec: unprotected, want: object.ClusterGoes},
		"Orphaned":           {metadata: deleted, spec: `forProvider: {deletionProtection: false}, deletionPolicy: Orphan`, want: object.ClusterStays},
		"Renamed":            {metadata: deleted, spec: unprotected, hasHeir: true, want: object.ClusterStays},
	} {
		if got := from(t, decode(t, &v1beta2.Cluster{}, tc.metadata, tc.spec)).AsClusterObject("c", tc.hasHeir).Fate; got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

func TestAClustersDeletionBeginsWithItsCall(t *testing.T) {
	cluster := from(t, decode(t, &v1beta2.Cluster{}, `deletionTimestamp: "2027-01-04T10:00:00Z"`, `forProvider: {deletionProtection: false}, deletionPolicy: Delete`))
	if cluster.AsClusterObject("c", false).DeletionBegun {
		t.Error("the deletion has begun before any call")
	}
	sent := journal.Journal{}.Begin(journal.Write{Calls: []string{journal.CallDelete}, Method: fields.DeleteCluster})
	cluster.Annotations = map[string]string{shared.AnnotationJournal: sent.String()}
	if !cluster.AsClusterObject("c", false).DeletionBegun {
		t.Error("the deletion has not begun, although its call is in the journal")
	}
}
