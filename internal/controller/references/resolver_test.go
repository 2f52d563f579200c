package references

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	clusterapis "github.com/providergke/provider-gke/apis/cluster"
	namespacedapis "github.com/providergke/provider-gke/apis/namespaced"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
)

const (
	legacyAPI = "container.gcp.upbound.io/v1beta2"
	modernAPI = "container.gcp.m.upbound.io/v1beta1"
	owned     = "ownerReferences: [{apiVersion: v1, kind: X, name: x, uid: x, controller: true}]"
)

func newScheme(t testing.TB) *runtime.Scheme {
	t.Helper()
	s := runtime.NewScheme()
	if err := errors.Join(clusterapis.AddToScheme(s), namespacedapis.AddToScheme(s)); err != nil {
		t.Fatal(err)
	}
	return s
}

func decode(t testing.TB, s *runtime.Scheme, apiVersion, kind, rest string) shared.Managed {
	t.Helper()
	text := "{apiVersion: " + apiVersion + ", kind: " + kind + ", " + rest + "}"
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, _, err := serializer.NewCodecFactory(s, serializer.EnableStrict).UniversalDeserializer().Decode(data, nil, nil)
	mg, ok := o.(shared.Managed)
	if err != nil || !ok {
		t.Fatalf("cannot decode %s: %v", text, err)
	}
	return mg
}

func TestClusterReferences(t *testing.T) {
	s := newScheme(t)
	const always, optional = "policy: {resolve: Always}", "policy: {resolution: Optional}"
	for name, tc := range map[string]struct {
		namespaced  bool
		forProvider string
		patch       string // what is written to forProvider
		waiting     string
		failure     string
	}{
		"Ref":                   {forProvider: `{clusterRef: {name: b}}`, patch: `{cluster: id-b}`},
		"ResolvedStays":         {forProvider: `{cluster: old, clusterRef: {name: b}}`},
		"AlwaysFollows":         {forProvider: `{cluster: old, clusterRef: {name: b, ` + always + `}}`, patch: `{cluster: id-b}`},
		"AlwaysUnchanged":       {forProvider: `{cluster: id-b, clusterRef: {name: b, ` + always + `}}`},
		"Missing":               {forProvider: `{clusterRef: {name: z}}`, waiting: `spec.forProvider.clusterRef: waiting for Cluster "z", which does not exist yet`},
		"NoValueYet":            {forProvider: `{clusterRef: {name: new}}`, waiting: `waiting for Cluster "new" to have status.atProvider.id`},
		"OptionalMissing":       {forProvider: `{clusterRef: {name: z, ` + optional + `}}`},
		"OptionalNeverClears":   {forProvider: `{cluster: old, clusterRef: {name: z, policy: {resolve: Always, resolution: Optional}}}`},
		"NameWithPath":          {forProvider: `{clusterRef: {name: ../b}}`, failure: "cannot be the name of an object"},
		"SelectorTakesFirst":    {forProvider: `{clusterSelector: {matchLabels: {env: prod}}}`, patch: `{cluster: id-a, clusterRef: {name: a}}`},
		"RefBeatsSelector":      {forProvider: `{clusterRef: {name: b}, clusterSelector: {}}`, patch: `{cluster: id-b}`},
		"AlwaysSelectsAgain":    {forProvider: `{cluster: id-b, clusterRef: {name: b}, clusterSelector: {` + always + `}}`, patch: `{cluster: id-a, clusterRef: {name: a}}`},
		"AlwaysSelectsTheSame":  {forProvider: `{cluster: id-a, clusterRef: {name: a}, clusterSelector: {` + always + `}}`},
		"SameController":        {forProvider: `{clusterSelector: {matchControllerRef: true}}`, patch: `{cluster: id-b, clusterRef: {name: b}}`},
		"NoMatch":               {forProvider: `{clusterSelector: {matchLabels: {env: dev}}}`, waiting: "clusterSelector: waiting for a Cluster with the labels env=dev"},
		"OptionalNoMatch":       {forProvider: `{clusterSelector: {matchLabels: {env: dev}, ` + optional + `}}`},
		"LabelStaysText":        {forProvider: `{clusterSelector: {matchLabels: {env: "prod,env"}}}`, failure: "no label can have"},
		"OwnNamespace":          {namespaced: true, forProvider: `{clusterRef: {name: c}}`, patch: `{cluster: id-team}`},
		"OtherNamespace":        {namespaced: true, forProvider: `{clusterRef: {name: c, namespace: infra}}`, patch: `{cluster: id-infra}`},
		"OtherScopeIsNotSeen":   {namespaced: true, forProvider: `{clusterRef: {name: a}}`, waiting: `Cluster "team/a"`},
		"SelectsOwnNamespace":   {namespaced: true, forProvider: `{clusterSelector: {}}`, patch: `{cluster: id-team, clusterRef: {name: c, namespace: team}}`},
		"SelectsOtherNamespace": {namespaced: true, forProvider: `{clusterSelector: {namespace: infra}}`, patch: `{cluster: id-infra, clusterRef: {name: c, namespace: infra}}`},
	} {
		t.Run(name, func(t *testing.T) {
			api, metadata := legacyAPI, "{name: p, "+owned+"}"
			if tc.namespaced {
				api, metadata = modernAPI, "{name: p, namespace: team}"
			}
			pool := decode(t, s, api, "NodePool", "metadata: "+metadata+", spec: {forProvider: "+tc.forProvider+"}")
			var got, want fields.Doc
			c := fake.NewClientBuilder().WithScheme(s).WithObjects(pool,
				decode(t, s, legacyAPI, "Cluster", "metadata: {name: b, labels: {env: prod}, "+owned+"}, status: {atProvider: {id: id-b}}"),
				decode(t, s, legacyAPI, "Cluster", "metadata: {name: a, labels: {env: prod}}, status: {atProvider: {id: id-a}}"),
				decode(t, s, legacyAPI, "Cluster", "metadata: {name: new}"),
				decode(t, s, modernAPI, "Cluster", "metadata: {name: c, namespace: team}, status: {atProvider: {id: id-team}}"),
				decode(t, s, modernAPI, "Cluster", "metadata: {name: c, namespace: infra}, status: {atProvider: {id: id-infra}}"),
			).WithInterceptorFuncs(interceptor.Funcs{
				Patch: func(_ context.Context, _ client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
					body, err := p.Data(o)
					return errors.Join(err, json.Unmarshal(body, &got))
				},
			}).Build()
			if tc.patch != "" {
				if err := yaml.Unmarshal([]byte(`{metadata: {resourceVersion: "`+pool.GetResourceVersion()+`"}, spec: {forProvider: `+tc.patch+`}}`), &want); err != nil {
					t.Fatal(err)
				}
			}

			err := NewResolver(c, nil, fields.NodePool()).ResolveReferences(t.Context(), pool)

			checkError(t, err, tc.waiting, tc.failure)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("patch (-want +got):\n%s", diff)
			}
		})
	}
}

func checkError(t *testing.T, err error, waiting, failure string) {
	t.Helper()
	words := waiting + failure
	if (err != nil) != (words != "") || IsWaiting(err) != (waiting != "") || (err != nil && !strings.Contains(err.Error(), words)) {
		t.Errorf("got error %v (waiting: %t), want %q (waiting: %t)", err, IsWaiting(err), words, waiting != "")
	}
}

func TestUnreadableKinds(t *testing.T) {
	s := newScheme(t)
	const (
		unresolved = `clusterRef: {name: absent}, nodeConfig: {serviceAccountRef: {name: a}}`
		resolved   = `nodeConfig: {serviceAccount: a@b, serviceAccountRef: {name: a, policy: {resolve: Always}}}`
	)
	forbidden := kerrors.NewForbidden(schema.GroupResource{}, "a", errors.New("no"))
	for name, tc := range map[string]struct {
		forProvider string
		reply       error
		failure     string
	}{
		"NotInstalled":         {unresolved, &meta.NoKindMatchError{}, "the kind ServiceAccount.cloudplatform.gcp.upbound.io is not installed"},
		"Forbidden":            {unresolved, forbidden, "may not read ServiceAccount.cloudplatform.gcp.upbound.io"},
		"NotInstalledResolved": {resolved, &meta.NoKindMatchError{}, ""},
		"ForbiddenResolved":    {resolved, forbidden, ""},
		"OutageResolved":       {resolved, errors.New("outage"), "outage"},
	} {
		t.Run(name, func(t *testing.T) {
			pool := decode(t, s, legacyAPI, "NodePool", "spec: {forProvider: {"+tc.forProvider+"}}")
			cached := fake.NewClientBuilder().WithScheme(s).Build()
			uncached := interceptor.NewClient(cached, interceptor.Funcs{
				Get: func(context.Context, client.WithWatch, client.ObjectKey, client.Object, ...client.GetOption) error {
					return tc.reply
				},
			})
			checkError(t, NewResolver(cached, uncached, fields.NodePool()).ResolveReferences(t.Context(), pool), "", tc.failure)
		})
	}
}

// A row that the resolver could not find in the Go types would be silently ignored.
func TestEveryRowIsFoundInBothScopes(t *testing.T) {
	s := newScheme(t)
	for _, table := range []*fields.Table{fields.NodePool(), fields.Cluster()} {
		for f := range table.Rows() {
			if f.Ref == nil {
				continue
			}
			parameters := fields.Doc{}
			parameters.Set(f.Path, "value")
			parameters.Set(f.Path+"Ref.name", "target")
			parameters.Set(f.Path+"Selector.matchLabels.a", "b")
			text, err := json.Marshal(parameters)
			if err != nil {
				t.Fatal(err)
			}
			for _, api := range []string{legacyAPI, modernAPI} {
				forProvider, _ := decode(t, s, api, table.Kind, "spec: {forProvider: "+string(text)+"}").Parameters()
				got := newRow(f).read(forProvider)
				if got.value != "value" || got.ref == nil || got.ref.Name != "target" || got.selector == nil || got.selector.MatchLabels["a"] != "b" {
					t.Errorf("%s %s %s: read %+v", api, table.Kind, f.Path, got)
				}
			}
		}
	}
}

// The resolver has no clients here, so any request would panic.
func BenchmarkResolvedPool(b *testing.B) {
	pool := decode(b, newScheme(b), modernAPI, "NodePool",
		`spec: {forProvider: {cluster: c, clusterRef: {name: c}, nodeConfig: {serviceAccount: a@b, serviceAccountSelector: {}}}}`)
	r := NewResolver(nil, nil, fields.NodePool())
	b.ReportAllocs()
	for b.Loop() {
		if err := r.ResolveReferences(b.Context(), pool); err != nil {
			b.Fatal(err)
		}
	}
}
