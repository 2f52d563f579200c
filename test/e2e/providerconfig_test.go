package e2e

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	legacy "github.com/providergke/provider-gke/apis/cluster/v1beta1"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/credentials"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/test/harness"
)

func usageOfPool(e *harness.Env, pool *harness.Object) *harness.Object {
	group := strings.TrimPrefix(pool.Kind.Group, "container.")
	return e.Object(group+"/v1beta1", "ProviderConfigUsage", pool.Namespace, pool.Get().String("metadata.uid"))
}

func TestProviderConfigStaysWhileInUse(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		credentialsSecret(e, "key", googleKey(e, "a"))
		first := credentialsConfig(e, "a", credentialsIn("Secret", "key"))
		second := credentialsConfig(e, "b", credentialsIn("Secret", "key"))
		pool := credentialsPool(e, "a")
		pool.WaitSettled()
		usage := usageOfPool(e, pool)
		usage.WaitValue("metadata.finalizers", "[finalizer.providerconfigusage.crossplane.io]")
		first.WaitValue("status.users", "1")

		first.Delete()
		first.WaitValue("status.conditions[0].reason", "InUse")
		pool.QuietFor(3)
		pool.PatchSpec(`{providerConfigRef: {name: "${id}-b"}}`)
		first.WaitGone()
		second.WaitValue("status.users", "1")

		second.Delete()
		pool.DeleteAndWait()
		usage.WaitGone()
		second.WaitGone()
		e.WantWrites(gkesim.PoolsCreate, gkesim.PoolsUpdate, gkesim.PoolsDelete)
		if denied := e.KubeRequests().Where(func(r localstack.KubeRequest) bool {
			return r.Status == http.StatusForbidden && r.Name == usage.Name
		}); len(denied) > 0 {
			t.Errorf("Crossplane's role was not enough for %v", denied)
		}
	})
}

func TestAUsageThatOutlivesItsConfigGoesWithItsOwner(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		// A pool without a configuration never has a usage to release, as if it had been killed just before.
		pool := credentialsPool(e, "absent")
		pool.WaitFor(harness.NotSynced.Saying("does not exist"))
		owner := pool.Get()
		group, namespace, kind := "gcp.upbound.io", "", ""
		if e.Namespaced {
			group, namespace, kind = "gcp.m.upbound.io", ", namespace: "+pool.Namespace, ", kind: ProviderConfig"
		}
		ref := `apiVersion: ` + owner.String("apiVersion") + `, kind: NodePool, name: ` + pool.Name
		usage := e.Apply(`{apiVersion: ` + group + `/v1beta1, kind: ProviderConfigUsage, providerConfigRef: {name: "${id}-absent"` + kind + `}, resourceRef: {` + ref + `},
			metadata: {name: "${id}-left"` + namespace + `, finalizers: [finalizer.providerconfigusage.crossplane.io],
			ownerReferences: [{` + ref + `, uid: ` + owner.String("metadata.uid") + `, controller: true}]}}`)
		usage.Delete()
		if e.NoWrites(3); !usage.Exists() {
			t.Fatal("the usage went before its owner")
		}
		pool.DeleteAndWait()
		usage.WaitGone()
	})
}

func TestMissingProviderConfigGetsNoUsage(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(t *testing.T, e *harness.Env) {
		pool := credentialsPool(e, "absent")
		pool.WaitFor(harness.NotSynced.Saying("does not exist"))
		if usage := usageOfPool(e, pool); usage.Exists() {
			t.Errorf("%s exists, and no controller would release it", usage)
		}
		pool.DeleteAndWait()
	})
}

func TestQuietPassesAskNothingAboutCredentials(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.Namespaced)
	pool := e.NodePool("a", `{forProvider: {nodeCount: 1}}`)
	e.NodePool("b", `{forProvider: {nodeCount: 1}}`).WaitSettled()
	pool.WaitSettled()
	config := e.Object("gcp.m.upbound.io/v1beta1", "ProviderConfig", e.ID, e.ID)
	config.WaitValue("status.users", "2")
	pool.QuietFor(3)
	requests := func() harness.KubeRequests {
		return e.KubeRequests().Where(func(r localstack.KubeRequest) bool {
			return r.Namespace == e.ID && (r.Resource == "secrets" || r.Group == "gcp.m.upbound.io")
		})
	}
	before := len(requests())
	config.Annotate("note", "causes a recount, which has nothing to write")
	pool.Quiet()
	if during := requests()[before:]; before == 0 || len(during) > 0 {
		t.Errorf("%d requests at first, then %v; want some, then none", before, during)
	}
}

// A secretWatchCounter counts the watches of Secrets that are open.
type secretWatchCounter struct {
	next http.RoundTripper
	open *atomic.Int64
}

type countedWatch struct {
	io.ReadCloser

	ended func()
}

func (w countedWatch) Close() error {
	w.ended()
	return w.ReadCloser.Close()
}

func (c secretWatchCounter) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/secrets") {
		return c.next.RoundTrip(r)
	}
	if !strings.HasPrefix(r.URL.Query().Get("fieldSelector"), "metadata.name=") {
		return nil, errors.New("more than one Secret was asked for")
	}
	reply, err := c.next.RoundTrip(r)
	if err == nil && r.URL.Query().Has("watch") {
		c.open.Add(1)
		reply.Body = countedWatch{reply.Body, sync.OnceFunc(func() { c.open.Add(-1) })}
	}
	return reply, err
}

// startConnector runs a Connector, without controllers, until the test ends.
func startConnector(t *testing.T, e *harness.Env, account *rest.Config) *connection.Connector {
	t.Helper()
	scheme := runtime.NewScheme()
	e.Must(legacy.SchemeBuilder.AddToScheme(scheme))
	mgr, err := manager.New(account, manager.Options{Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}})
	e.Must(err)
	connector, err := connection.NewConnector(mgr, connection.Options{
		Settings: credentials.Settings{TokenURL: e.Sim.TokenURL()},
		Shared:   gkeclient.NewShared(gkeclient.Options{Poll: harness.Poll, Endpoints: gkeclient.Endpoints{Container: e.Sim.ContainerEndpoint(), Compute: e.Sim.ComputeEndpoint()}}),
	})
	e.Must(err)
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { e.Must(<-stopped) })
	mgr.GetCache().WaitForCacheSync(t.Context())
	return connector
}

func openConfig(e *harness.Env, c *connection.Connector, name string) (*connection.Connection, error) {
	return c.Open(context.Background(), connection.ConfigRef{Kind: "ProviderConfig", Name: e.Expand(name), Legacy: true})
}

func TestConnectorKeepsOneClientAndOneWatch(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	var watches atomic.Int64
	account := rest.CopyConfig(e.Stack.Account)
	account.Wrap(func(next http.RoundTripper) http.RoundTripper { return secretWatchCounter{next, &watches} })
	connector := startConnector(t, e, account)
	// open waits for a connection other than the one given.
	open := func(name string, old *connection.Connection) (conn *connection.Connection) {
		e.Eventually(func() (err error) {
			if conn, err = openConfig(e, connector, name); err == nil && conn == old {
				return errors.New("the connection has not changed")
			}
			return err
		})
		return conn
	}
	secret := credentialsSecret(e, "key", googleKey(e, "a"))
	first := credentialsConfig(e, "a", credentialsIn("Secret", "key"))
	second := credentialsConfig(e, "b", credentialsIn("Secret", "key"))
	a, b := open("${id}-a", nil), open("${id}-b", nil)
	if a.Client == b.Client {
		t.Error("two configurations share a client")
	}
	e.WaitUntil("one watch serves both", func() bool { return watches.Load() == 1 })

	first.Annotate("note", "not the spec")
	secret.Patch(`{stringData: {unrelated: value}}`)
	second.PatchSpec(`{credentials: {secretRef: {key: unrelated}}}`)
	e.WaitUntil("both edits have been seen", func() bool {
		_, err := openConfig(e, connector, "${id}-b")
		return err != nil && strings.Contains(err.Error(), "not a JSON key file")
	})
	if open("${id}-a", nil) != a {
		t.Error("the client was rebuilt, though its spec and key are the same")
	}

	first.PatchSpec(`{reconciliationPolicy: {exponentialFailureRateLimiter: {baseDelay: 2s, maxDelay: 3m}}}`)
	if got := open("${id}-a", a); got.BaseDelay != 2*time.Second || got.MaxDelay != 3*time.Minute {
		t.Errorf("got delays %s and %s, want 2s and 3m", got.BaseDelay, got.MaxDelay)
	}
	first.DeleteAndWait()
	second.DeleteAndWait()
	e.WaitUntil("the watch has ended", func() bool { return watches.Load() == 0 })
}

func TestForbiddenSecretIsReported(t *testing.T) {
	t.Parallel()
	e := harness.New(t)
	rules := localstack.ProviderRules(e.Stack.CRDs, false)
	account, err := e.Stack.NewAccount(t.Context(), e.ID, rules[:len(e.Stack.CRDs)])
	e.Must(err)
	connector := startConnector(t, e, account)
	e.WaitUntil("the missing permission is named", func() bool {
		_, err := openConfig(e, connector, "${config}")
		return err != nil && strings.Contains(err.Error(), "may not read the Secret")
	})
}

// With a poll of an hour, only the watch can wake the pool.
func TestChangedCredentialsArePickedUpAtOnce(t *testing.T) {
	e := harness.New(t)
	e.Provider().Restart(harness.Flags("--poll=1h"))
	credentialsSecret(e, "key", googleKey(e, "a"))
	config := credentialsConfig(e, "a", credentialsIn("Secret", "key"))
	credentialsPool(e, "a").WaitSettled()

	credentialsSecret(e, "key", googleKey(e, "b"))
	e.WaitUntil("the changed Secret is used", func() bool { return e.Sim.Count(gkesim.Match{Identity: googleAccount(e, "b")}) > 0 })
	credentialsSecret(e, "other", googleKey(e, "c"))
	config.PatchSpec(`{credentials: {secretRef: {name: other}}}`)
	e.WaitUntil("the changed spec is used", func() bool { return e.Sim.Count(gkesim.Match{Identity: googleAccount(e, "c")}) > 0 })
}

// provider-family-gcp's controller accounts for its own kinds, and would never remove our finalizer.
func TestFamilyPackageLeavesProviderConfigsAlone(t *testing.T) {
	e := harness.New(t)
	e.Provider().Restart(harness.Environ(connection.EnvFamily + "=true"))
	credentialsSecret(e, "key", googleKey(e, "a"))
	config := credentialsConfig(e, "a", credentialsIn("Secret", "key"))
	pool := credentialsPool(e, "a")
	pool.WaitSettled()
	pool.QuietFor(3)
	usage := usageOfPool(e, pool)
	usage.Want("providerConfigRef.name", config.Name)
	usage.Want("metadata.finalizers", "null")
	if writes := config.KubeRequests().Writes(); len(writes) > 0 {
		t.Errorf("the configuration was written: %v", writes)
	}
}

// Kubernetes' garbage collector, which does not run here, then deletes the usage if that owner is gone.
func TestAUsageThatWasRestoredWithoutAnOwnerGetsItBack(t *testing.T) {
	t.Parallel()
	harness.EachScope(t, func(_ *testing.T, e *harness.Env) {
		pool := e.NodePool("web", gcPlain)
		pool.WaitSettled()
		usage := usageOfPool(e, pool)
		usage.WaitValue("metadata.finalizers", "[finalizer.providerconfigusage.crossplane.io]")
		owners := usage.Get().String("metadata.ownerReferences")

		// A paused object does not mend its own usage, just as one that is gone would not.
		pool.Annotate("crossplane.io/paused", "true")
		pool.WaitFor(harness.NotSynced.Because("ReconcilePaused"))
		usage.Patch(`{metadata: {ownerReferences: null}}`)
		usage.WaitValue("metadata.ownerReferences", owners)
	})
}
