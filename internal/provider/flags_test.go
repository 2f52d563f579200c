package provider

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/alecthomas/kong"
	"github.com/google/go-cmp/cmp"
)

func allFlags(t *testing.T) []*kong.Flag {
	t.Helper()
	parser, err := new(commandLine).newParser()
	if err != nil {
		t.Fatal(err)
	}
	return parser.Model.Flags
}

// setEnv sets the given variables, each as NAME=value, and empties all others that flags read.
func setEnv(t *testing.T, env []string) {
	t.Helper()
	for _, flag := range allFlags(t) {
		for _, name := range flag.Envs {
			t.Setenv(name, "")
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

func TestParseFlags(t *testing.T) {
	for name, tc := range map[string]struct {
		args, env string
		change    func(*Flags)
	}{
		"EmptyVariablesLeaveTheDefaults": {change: func(*Flags) {}},
		"InACrossplanePod": {
			env:    "TLS_SERVER_CERTS_DIR=/tls/server POD_NAMESPACE=xp PROVIDER_NAME=gke PROVIDER_VERSION=v1",
			change: func(f *Flags) { f.CertsDir, f.Namespace = "/tls/server", "xp" },
		},
		"FlagsBeatTheEnvironment": {
			args: "--certs-dir= --poll 10m", env: "TLS_SERVER_CERTS_DIR=/tls/server PROVIDER_POLL=2m",
			change: func(f *Flags) { f.Poll = 10 * time.Minute },
		},
		"AFlagBeatsAVariableThatIsNotValid": {
			args: "--webhook-port=9444 --no-debug", env: "WEBHOOK_PORT=tcp://10.0.0.1:443 PROVIDER_DEBUG=maybe",
			change: func(f *Flags) { f.WebhookPort = 9444 },
		},
		"TheVariablesOfProviderUpjetGCP": {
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

	for _, variable := range []string{"LEADER_ELECTION=maybe", "PROVIDER_POLL=1ms", "POD_NAMESPACE=Not_One"} {
		setEnv(t, []string{variable})
		name, _, _ := strings.Cut(variable, "=")
		if _, err := ParseFlags(nil, io.Discard); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v, want an error that names it", variable, err)
		}
	}
}

func TestARepeatedFlagIsRefused(t *testing.T) {
	setEnv(t, nil)
	_, err := ParseFlags([]string{"--no-protect-node-pools", "--protect-node-pools"}, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "--protect-node-pools") {
		t.Errorf("got %v, want an error that names the flag", err)
	}
}

func TestEverySwitchCanBeTurnedOffAgainstItsVariable(t *testing.T) {
	for _, flag := range allFlags(t) {
		if !flag.IsBool() || len(flag.Envs) == 0 {
			continue
		}
		setEnv(t, []string{flag.Envs[0] + "=false"})
		off, err := ParseFlags(nil, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		setEnv(t, []string{flag.Envs[0] + "=true"})
		if on, err := ParseFlags(nil, io.Discard); err != nil || on == off {
			t.Errorf("%s=true gave %v, or changed nothing", flag.Envs[0], err)
		}
		for _, arg := range []string{"--no-" + flag.Name, "--" + flag.Name + "=false"} {
			if got, err := ParseFlags([]string{arg}, io.Discard); err != nil || got != off {
				t.Errorf("%s gave %v and %+v, want %+v", arg, err, got, off)
			}
		}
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
	page, err := os.ReadFile("../../docs/reference/flags.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range allFlags(t) {
		_, row, found := strings.Cut(string(page), "| `--"+flag.Name+"`")
		row, _, _ = strings.Cut(row, "\n")
		variables := strings.Join(flag.Envs, "`, else `")
		if !found || !strings.Contains(row, variables) || !strings.Contains(row, flag.Default) {
			t.Errorf("docs/reference/flags.md needs a row for --%s with the variables %q and the default %q", flag.Name, flag.Envs, flag.Default)
		}
	}
}
