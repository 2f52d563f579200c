package provider

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/version"
)

const (
	// minPoll keeps a slip of the unit, 1ms for 1m, from spending a project's API quota.
	minPoll    = 50 * time.Millisecond
	maxWorkers = 10000
	maxWrites  = 1000000
	maxPort    = 65535
)

// ErrDone means that the flags asked only for help or the version, which has been printed.
var ErrDone = errors.New("nothing to run")

// Flags are the settings of the command line and its environment variables.
// Names that provider-upjet-gcp has mean the same here.
type Flags struct {
	Debug            bool
	Sync             time.Duration
	Poll             time.Duration
	PollStateMetric  time.Duration
	LeaderElection   bool
	MaxReconcileRate int
	MaxWriteRate     int

	WebhookHost    string
	WebhookPort    int
	CertsDir       string
	MetricsAddress string
	ProbeAddress   string

	ManagementPolicies bool
	ChangeLogs         bool
	ChangeLogsSocket   string
	SecretCache        bool

	Namespace                  string
	GC                         string
	GCInterval                 time.Duration
	GCGrace                    time.Duration
	AllowNamespacedPodIdentity bool
	ProtectNodePools           bool
}

// ParseFlags reads args and the environment. Help and the version go to out.
func ParseFlags(args []string, out io.Writer) (Flags, error) {
	var f Flags
	done := false
	app := f.application().UsageWriter(out).Terminate(func(int) { done = true })
	args, err := expandBooleans(app, args)
	if err != nil {
		return f, err
	}
	_, err = app.Parse(args)
	if done {
		return f, ErrDone
	}
	return f, err
}

func (f *Flags) application() *kingpin.Application {
	// A flag without a variable of its own answers to PROVIDER_ and its name.
	app := kingpin.New("provider", "A Crossplane provider for GKE node pools and clusters.").DefaultEnvars()
	app.Version("provider-gke " + version.String())
	app.VersionFlag.NoEnvar()
	app.HelpFlag.Short('h').NoEnvar()
	// Crossplane names the folder in TLS_SERVER_CERTS_DIR; the other is its older spelling.
	certsDir := cmp.Or(os.Getenv("TLS_SERVER_CERTS_DIR"), os.Getenv("WEBHOOK_TLS_CERT_DIR"))

	bind(&f.Debug, boolean, app.Flag("debug", "Log every pass and decision.").Short('d'))
	bind(&f.Sync, atLeast(time.Second), app.Flag("sync", "How often the caches are replayed. Polls, not this, find drift.").Short('s').Default("1h"))
	bind(&f.Poll, atLeast(minPoll), app.Flag("poll", "How often each object is compared with GKE.").Default("1m"))
	bind(&f.PollStateMetric, atLeast(minPoll), app.Flag("poll-state-metric", "How often objects are counted for the state metrics.").Default("5s"))
	bind(&f.LeaderElection, boolean, app.Flag("leader-election", "Reconcile only on the replica that holds the lease.").Short('l').Envar("LEADER_ELECTION"))
	bind(&f.MaxReconcileRate, between(1, maxWorkers), app.Flag("max-reconcile-rate", "Workers for each kind, and retries per second. Polls are not limited.").Default("100"))
	bind(&f.MaxWriteRate, between(1, maxWrites), app.Flag("max-write-rate", "GKE writes per minute for each project whose quota they spend.").Default(strconv.Itoa(gkeclient.DefaultWritesPerMinute)))

	bind(&f.WebhookHost, ipAddress, app.Flag("webhook-host", "The IP address of the conversion webhook; all, if empty.").PlaceHolder("IP"))
	bind(&f.WebhookPort, between(1, maxPort), app.Flag("webhook-port", "The port of the conversion webhook.").Envar("WEBHOOK_PORT").Default("9443"))
	bind(&f.CertsDir, text, app.Flag("certs-dir", "The folder with the webhook's tls.crt and tls.key. Empty turns the webhook off.").Envar("CERTS_DIR").Default(certsDir).PlaceHolder("DIR"))
	bind(&f.MetricsAddress, listenAddress, app.Flag("metrics-bind-address", "Where /metrics is served; 0 for nowhere.").Envar("METRICS_BIND_ADDRESS").Default(":8080"))
	bind(&f.ProbeAddress, listenAddress, app.Flag("health-probe-bind-addr", "Where /healthz and /readyz are served; 0 for nowhere.").Envar("HEALTH_PROBE_BIND_ADDRESS").Default(":8081"))

	bind(&f.ManagementPolicies, boolean, app.Flag("enable-management-policies", "Honour spec.managementPolicies.").Envar("ENABLE_MANAGEMENT_POLICIES").Default("true"))
	bind(&f.ChangeLogs, boolean, app.Flag("enable-changelogs", "Send each change to Crossplane's change log sidecar.").Envar("ENABLE_CHANGE_LOGS"))
	bind(&f.ChangeLogsSocket, text, app.Flag("changelogs-socket-path", "The sidecar's socket.").Envar("CHANGELOGS_SOCKET_PATH").Default("/var/run/changelogs/changelogs.sock"))
	// Runtime configs written for provider-upjet-gcp may pass this, and must not stop us from starting.
	bind(&f.SecretCache, boolean, app.Flag("enable-secret-cache", "Accepted for compatibility. Secrets are never cached wholesale.").Envar("ENABLE_SECRET_CACHE"))

	bind(&f.Namespace, namespaceName, app.Flag("namespace", "The namespace of the ledger and the lease.").Envar("POD_NAMESPACE").Default("crossplane-system"))
	bind(&f.GC, oneOf("off", "report", "delete"), app.Flag("gc", "What to do about pools whose object is gone: off, report or delete.").Default("report"))
	bind(&f.GCInterval, atLeast(minPoll), app.Flag("gc-interval", "How often to look for such pools.").Default("1h"))
	bind(&f.GCGrace, atLeast(time.Millisecond), app.Flag("gc-grace", "How long a pool must have been without an object before it is deleted.").Default("24h"))
	bind(&f.AllowNamespacedPodIdentity, boolean, app.Flag("allow-namespaced-pod-identity", "Let namespaced ProviderConfigs use the pod's files, environment and identity."))
	bind(&f.ProtectNodePools, boolean, app.Flag("protect-node-pools", "Keep a deleted NodePool's pool, unless it sets spec.disruption.deletionProtection to false."))
	return app
}

// expandBooleans rewrites --flag=true and --flag=false, which kingpin refuses
// although most Kubernetes programs take them.
func expandBooleans(app *kingpin.Application, args []string) ([]string, error) {
	expanded := slices.Clone(args)
	for i, arg := range args {
		name, given, hasValue := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		flag := app.GetFlag(name)
		if !hasValue || flag == nil || !flag.Model().IsBoolFlag() {
			continue
		}
		on, err := boolean(given)
		switch {
		case err != nil:
			return nil, badValue(flag.Model(), given, err)
		case on:
			expanded[i] = "--" + name
		default:
			expanded[i] = "--no-" + name
		}
	}
	return expanded, nil
}
