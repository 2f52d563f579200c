package provider

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/google/go-cmp/cmp"
)

// allFlags describes the flags. kingpin names their variables only once it parses.
func allFlags(t *testing.T) []*kingpin.FlagModel {
	t.Helper()
	app := new(Flags).application()
	if _, err := app.ParseContext(nil); err != nil {
		t.Fatal(err)
	}
	return app.Model().Flags
}

// setEnv leaves only the given variables, each as NAME=value, of those that flags read.
func setEnv(t *testing.T, env []string) {
	t.Helper()
	for _, flag := range allFlags(t) {
		if flag.Envar != "" {
			t.Setenv(flag.Envar, "")
		}
	}
	for _, variable := range append([]string{"TLS_SERVER_CERTS_DIR=", "WEBHOOK_TLS_CERT_DIR="}, env...) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestParseFlags(t *testing.T) {
	for name, tc := range map[string]struct {
		args, env string
		change    func(*Flags)
	}{
		"Defaults": {change: func(*Flags) {}},
		"InACrossplanePod": {
			env:    "TLS_SERVER_CERTS_DIR=/tls/server WEBHOOK_TLS_CERT_DIR=/old POD_NAMESPACE=xp PROVIDER_NAME=gke PROVIDER_VERSION=v1",
			change: func(f *Flags) { f.CertsDir, f.Namespace = "/tls/server", "xp" },
		},
		"FlagsBeatTheEnvironment": {
			args: "--certs-dir= --poll 10m", env: "TLS_SERVER_CERTS_DIR=/tls/server PROVIDER_POLL=2m",
			change: func(f *Flags) { f.Poll = 10 * time.Minute },
		},
		"TheReferencesVariables": {
			env: "PROVIDER_DEBUG=true LEADER_ELECTION=true CERTS_DIR=/a TLS_SERVER_CERTS_DIR=/b WEBHOOK_PORT=1 METRICS_BIND_ADDRESS=0 " +
				"HEALTH_PROBE_BIND_ADDRESS=[::1]:2 ENABLE_MANAGEMENT_POLICIES=false ENABLE_CHANGE_LOGS=true CHANGELOGS_SOCKET_PATH=/s",
			change: func(f *Flags) {
				f.Debug, f.LeaderElection, f.CertsDir, f.WebhookPort, f.MetricsAddress = true, true, "/a", 1, ""
				f.ProbeAddress, f.ManagementPolicies, f.ChangeLogs, f.ChangeLogsSocket = "[::1]:2", false, true, "/s"
			},
		},
		"ShortFlags": {args: "-d -l -s 2h", change: func(f *Flags) { f.Debug, f.LeaderElection, f.Sync = true, true, 2*time.Hour }},
		"BooleansWithValues": {
			args:   "--leader-election=true --enable-management-policies=False --no-enable-secret-cache",
			change: func(f *Flags) { f.LeaderElection, f.ManagementPolicies = true, false },
		},
		"AnyCaseAndDays": {args: "--gc=Delete --gc-grace=7d", change: func(f *Flags) { f.GC, f.GCGrace = "delete", 7*24*time.Hour }},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, strings.Fields(tc.env))
			want := Flags{
				Sync: time.Hour, Poll: time.Minute, PollStateMetric: 5 * time.Second, MaxReconcileRate: 100, MaxWriteRate: 480,
				WebhookPort: 9443, MetricsAddress: ":8080", ProbeAddress: ":8081",
				ManagementPolicies: true, ChangeLogsSocket: "/var/run/changelogs/changelogs.sock",
				Namespace: "crossplane-system", GC: "report", GCInterval: time.Hour, GCGrace: 24 * time.Hour,
			}
			tc.change(&want)
			got, err := ParseFlags(strings.Fields(tc.args), io.Discard)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("got error %v and flags (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	setEnv(t, nil)
	for _, arg := range []string{
		"--poll=soon", "--poll=60", "--poll=1ms", "--poll=-1m", "--sync=0s", "--poll-state-metric=0s", "--gc-interval=0s", "--gc-grace=-1h",
		"--max-reconcile-rate=0", "--max-reconcile-rate=1.5", "--max-write-rate=0", "--webhook-port=65536", "--webhook-host=a:b",
		"--metrics-bind-address=8080", "--health-probe-bind-addr=:http2", "--namespace=Not_One", "--gc=yes", "--debug=maybe", "--unheard-of=1",
	} {
		name, _, _ := strings.Cut(arg, "=")
		if _, err := ParseFlags([]string{arg}, io.Discard); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v, want an error that names it", arg, err)
		}
	}

	t.Setenv("LEADER_ELECTION", "yes")
	if _, err := ParseFlags(nil, io.Discard); err == nil || !strings.Contains(err.Error(), "LEADER_ELECTION") {
		t.Errorf("LEADER_ELECTION=yes gave %v, want an error that names it", err)
	}
}

func TestHelpAndVersionRunNothing(t *testing.T) {
	setEnv(t, nil)
	for arg, want := range map[string]string{"--version": "provider-gke v", "--help": "--gc-grace", "-h": "--gc-grace"} {
		var out strings.Builder
		if _, err := ParseFlags([]string{arg}, &out); !errors.Is(err, ErrDone) || strings.Count(out.String(), want) != 1 {
			t.Errorf("%s gave %v and %q, want ErrDone and %q once", arg, err, &out, want)
		}
	}
}

func TestEveryFlagIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/flags.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range allFlags(t) {
		if flag.Hidden {
			continue
		}
		_, row, found := strings.Cut(string(page), "| `--"+flag.Name+"`")
		row, _, _ = strings.Cut(row, "\n")
		if !found || !strings.Contains(row, flag.Envar) || flag.Name != "certs-dir" && !strings.Contains(row, strings.Join(flag.Default, "")) {
			t.Errorf("docs/flags.md needs a row for --%s with variable %q and default %q", flag.Name, flag.Envar, flag.Default)
		}
	}
}
