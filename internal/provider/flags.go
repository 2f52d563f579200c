package provider

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kong"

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
	Debug            bool          `name:"debug" short:"d" env:"PROVIDER_DEBUG" negatable:"" help:"Log every pass and decision."`
	Sync             time.Duration `name:"sync" short:"s" env:"PROVIDER_SYNC" default:"1h" help:"How often the caches are replayed. Polls, not this, find drift."`
	Poll             time.Duration `name:"poll" env:"PROVIDER_POLL" default:"1m" help:"How often each object is compared with GKE."`
	PollStateMetric  time.Duration `name:"poll-state-metric" env:"PROVIDER_POLL_STATE_METRIC" default:"5s" help:"How often objects are counted for the state metrics."`
	LeaderElection   bool          `name:"leader-election" short:"l" env:"LEADER_ELECTION" negatable:"" help:"Reconcile only on the replica that holds the lease."`
	MaxReconcileRate int           `name:"max-reconcile-rate" env:"PROVIDER_MAX_RECONCILE_RATE" default:"100" help:"Workers for each kind, and retries per second. Polls are not limited."`
	MaxWriteRate     int           `name:"max-write-rate" env:"PROVIDER_MAX_WRITE_RATE" default:"${writesPerMinute}" help:"GKE writes per minute for each project whose quota they spend."`

	WebhookHost    string `name:"webhook-host" env:"PROVIDER_WEBHOOK_HOST" placeholder:"IP" help:"The IP address of the conversion webhook; all, if empty."`
	WebhookPort    int    `name:"webhook-port" env:"WEBHOOK_PORT" default:"9443" help:"The port of the conversion webhook."`
	CertsDir       string `name:"certs-dir" env:"CERTS_DIR,TLS_SERVER_CERTS_DIR" placeholder:"DIR" help:"The folder with the webhook's tls.crt and tls.key. Empty turns the webhook off."`
	MetricsAddress string `name:"metrics-bind-address" env:"METRICS_BIND_ADDRESS" default:":8080" help:"Where /metrics is served; 0 for nowhere."`
	ProbeAddress   string `name:"health-probe-bind-addr" env:"HEALTH_PROBE_BIND_ADDRESS" default:":8081" help:"Where /healthz and /readyz are served; 0 for nowhere."`

	ManagementPolicies bool   `name:"enable-management-policies" env:"ENABLE_MANAGEMENT_POLICIES" default:"true" negatable:"" help:"Honour spec.managementPolicies."`
	ChangeLogs         bool   `name:"enable-changelogs" env:"ENABLE_CHANGE_LOGS" negatable:"" help:"Send each change to Crossplane's change log sidecar."`
	ChangeLogsSocket   string `name:"changelogs-socket-path" env:"CHANGELOGS_SOCKET_PATH" default:"/var/run/changelogs/changelogs.sock" help:"The sidecar's socket."`
	// Runtime configs written for provider-upjet-gcp may pass this flag, and must not stop us from starting.
	SecretCache bool `name:"enable-secret-cache" env:"ENABLE_SECRET_CACHE" negatable:"" help:"Accepted for compatibility. Secrets are never cached wholesale."`

	Namespace                  string        `name:"namespace" env:"POD_NAMESPACE" default:"crossplane-system" help:"The namespace of the ledger and the lease."`
	GC                         string        `name:"gc" env:"PROVIDER_GC" default:"report" help:"What to do about pools whose object is gone: off, report or delete."`
	GCInterval                 time.Duration `name:"gc-interval" env:"PROVIDER_GC_INTERVAL" default:"1h" help:"How often to look for such pools."`
	GCGrace                    time.Duration `name:"gc-grace" env:"PROVIDER_GC_GRACE" default:"24h" help:"How long a pool must have been without an object before it is deleted."`
	AllowNamespacedPodIdentity bool          `name:"allow-namespaced-pod-identity" env:"PROVIDER_ALLOW_NAMESPACED_POD_IDENTITY" negatable:"" help:"Let namespaced ProviderConfigs use the pod's files, environment and identity."`
	ProtectNodePools           bool          `name:"protect-node-pools" env:"PROVIDER_PROTECT_NODE_POOLS" negatable:"" help:"Keep a deleted NodePool's pool, unless it sets spec.disruption.deletionProtection to false."`
}

// A commandLine is what kong parses.
type commandLine struct {
	Flags

	Version kong.VersionFlag `help:"Print the version and exit."`
}

// ParseFlags reads args and the environment. Help and the version go to out.
func ParseFlags(args []string, out io.Writer) (Flags, error) {
	var line commandLine
	done := false
	parser, err := line.newParser(kong.Writers(out, out), kong.Exit(func(int) { done = true }))
	if err != nil {
		return Flags{}, fmt.Errorf("cannot define the flags: %w", err)
	}
	_, err = parser.Parse(args)
	if done {
		return Flags{}, ErrDone
	}
	return line.Flags, err
}

func (l *commandLine) newParser(options ...kong.Option) (*kong.Kong, error) {
	return kong.New(l, append(options,
		kong.Name("provider"),
		kong.Description("A Crossplane provider for GKE node pools and clusters."),
		kong.Vars{"version": "provider-gke " + version.String(), "writesPerMinute": strconv.Itoa(gkeclient.DefaultWritesPerMinute)},

		parsedBy(&l.Sync, durationOfAtLeast(time.Second)),
		parsedBy(&l.Poll, durationOfAtLeast(minPoll)),
		parsedBy(&l.PollStateMetric, durationOfAtLeast(minPoll)),
		parsedBy(&l.MaxReconcileRate, numberBetween(1, maxWorkers)),
		parsedBy(&l.MaxWriteRate, numberBetween(1, maxWrites)),
		parsedBy(&l.WebhookHost, ipAddress),
		parsedBy(&l.WebhookPort, numberBetween(1, maxPort)),
		parsedBy(&l.MetricsAddress, listenAddress),
		parsedBy(&l.ProbeAddress, listenAddress),
		parsedBy(&l.Namespace, namespaceName),
		parsedBy(&l.GC, oneOf("off", "report", "delete")),
		parsedBy(&l.GCInterval, durationOfAtLeast(minPoll)),
		parsedBy(&l.GCGrace, durationOfAtLeast(time.Millisecond)),
	)...)
}

// BeforeReset is called by kong after it has read the command line, and before it reads
// the environment. It leaves each flag with one source for its value.
func (*commandLine) BeforeReset(ctx *kong.Context) error {
	if ctx.Model.HelpFlag.Set {
		return nil // The help lists every variable.
	}
	given := map[*kong.Flag]bool{}
	for _, argument := range ctx.Path {
		if argument.Flag == nil {
			continue
		}
		// kong would read --no-protect-node-pools --protect-node-pools as off.
		if given[argument.Flag] {
			return fmt.Errorf("--%s: give it only once", argument.Flag.Name)
		}
		given[argument.Flag] = true
	}
	// An empty variable counts as unset. A flag wins even over a variable that is not
	// valid, such as the WEBHOOK_PORT that Kubernetes sets for a Service named webhook.
	for _, flag := range ctx.Flags() {
		flag.Tag.Envs = slices.DeleteFunc(flag.Tag.Envs, func(name string) bool { return given[flag] || os.Getenv(name) == "" })
	}
	return nil
}
