// Command localstack is what make demo, make demo-fleet and make dev run: a real API
// server, the GKE simulator and bin/provider, all on loopback.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
	"github.com/providergke/provider-gke/internal/dev/lab"
	"github.com/providergke/provider-gke/internal/dev/localstack"
	"github.com/providergke/provider-gke/internal/dev/localstack/demo"
)

func main() {
	app := kingpin.New("localstack", "Runs the provider against a local control plane and the GKE simulator.")
	binary := app.Flag("provider", "The provider to run.").Default(filepath.Join("bin", "provider")).ExistingFile()
	app.Command("demo", "Take examples/demo.yaml through its life, then stop.")
	fleet := app.Command("demo-fleet", "Take two commits through a canary and prod, then stop.")
	dev := app.Command("dev", "Keep running until interrupted.")
	flags := dev.Arg("flags", "Flags for the provider, after --, each as --name=value.").Strings()
	chosen := kingpin.MustParse(app.Parse(os.Args[1:]))
	options := localstack.ProviderOptions{Binary: *binary, Flags: append([]string{"--poll=1s"}, *flags...)}
	use := runDemo(demo.RunWithShop)
	switch chosen {
	case fleet.FullCommand():
		use = runDemo(demo.RunFleet)
	case dev.FullCommand():
		use = func(ctx context.Context, stack *localstack.Stack, provider *localstack.Provider) error {
			return runDev(ctx, stack, provider, options)
		}
	}
	ctrllog.SetLogger(logr.Discard())
	app.FatalIfError(run(options, use), "")
}

// A command uses the stack while it runs.
type command func(context.Context, *localstack.Stack, *localstack.Provider) error

func run(o localstack.ProviderOptions, use command) (err error) {
	// SIGPIPE is caught so that piping into head, too, ends with the files removed. It is no reason
	// to stop, as it also comes when the simulator answers a provider that has just ended.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	fmt.Println("Starting kube-apiserver, etcd, the GKE simulator and the provider. Nothing contacts Google.")
	stack, err := localstack.Start(ctx, localstack.Options{Sim: gkesim.Options{OperationDuration: time.Second}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stack.Stop()) }()
	if err := stack.Sim.AddCluster(demo.Cluster, nil); err != nil {
		return fmt.Errorf("cannot add the demo's cluster: %w", err)
	}
	provider, err := stack.StartProvider(ctx, o)
	if err != nil {
		return err
	}
	err = use(ctx, stack, provider)
	return errors.Join(err, unlessKilled(provider.Stop()))
}

// unlessKilled drops the error of a provider that a signal has ended, since people do that to try a crash.
func unlessKilled(err error) error {
	if exit, isExit := errors.AsType[*exec.ExitError](err); isExit && !exit.Exited() {
		return nil
	}
	return err
}

func runDemo(story func(context.Context, *localstack.Stack, io.Writer) error) command {
	return func(ctx context.Context, stack *localstack.Stack, _ *localstack.Provider) error {
		return conclude(ctx, stack, story(ctx, stack, os.Stdout))
	}
}

func conclude(ctx context.Context, stack *localstack.Stack, err error) error {
	if err == nil {
		fmt.Println("\nThe demo passed. To try things yourself, run make dev.")
		return nil
	}
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	// These only help to explain err, and go with the stack.
	state, _ := stack.Kubectl(ctx, "", "describe", "nodepools.container.gcp.upbound.io,rolloutpolicies")
	log, _ := os.ReadFile(stack.ProviderLog())
	fmt.Fprintf(os.Stderr, "\n%s\nThe provider's log:\n%s\n", state, log)
	return err
}

func runDev(ctx context.Context, stack *localstack.Stack, provider *localstack.Provider, o localstack.ProviderOptions) (err error) {
	shop, err := startShop(ctx, stack)
	if err != nil {
		return err
	}
	if shop != nil {
		defer func() { err = errors.Join(err, shop.Stop()) }()
	}
	key, pluginEnv := filepath.Join(stack.Dir, "plugin-key.json"), filepath.Join(stack.Dir, "plugin.env")
	exports := "export " + strings.Join(append(stack.Sim.Env(), "GOOGLE_APPLICATION_CREDENTIALS="+key), "\nexport ") + "\n"
	if err := errors.Join(os.WriteFile(key, stack.Key, 0o600), os.WriteFile(pluginEnv, []byte(exports), 0o600)); err != nil {
		return fmt.Errorf("cannot write the plugin's settings: %w", err)
	}
	// The plugin is built beside the provider.
	binaries, err := filepath.Abs(filepath.Dir(o.Binary))
	if err != nil {
		return err
	}
	fmt.Printf(`
Running. In another shell:

  export KUBECONFIG=%[1]s
  export PATH=%[2]s:%[12]s:$PATH
  kubectl apply -f examples/demo.yaml
  kubectl get nodepools.container.gcp.upbound.io --watch

Simulator        %[3]s
GKE cluster      %[4]s
ProviderConfigs  default (gcp.upbound.io), and ClusterProviderConfig default (gcp.m.upbound.io)
Provider log     %[5]s
Metrics          %[6]s

To play the autoscaler:

  curl %[3]s/sim/autoscale --json '{"project":%[7]q,"location":%[8]q,"cluster":%[9]q,"pool":"nodepool","sizes":[5]}'

To point the plugin at the simulator, and not at Google:

  source %[10]s

To restart the provider, and keep all else:

  kill %[11]d
`, stack.Kubeconfig, stack.Assets, stack.Sim.URL(), demo.Cluster.Path(), stack.ProviderLog(), provider.MetricsURL,
		demo.Cluster.Project, demo.Cluster.Location, demo.Cluster.Cluster, pluginEnv, provider.PID(), binaries)
	if shop != nil {
		fmt.Printf(shopHelp, lab.ShopPoolName, shop.Kubeconfig)
	}
	fmt.Println("\nCtrl-C stops everything and removes its files.")
	return keepRunning(ctx, stack, provider, o)
}

const shopHelp = `
The GKE cluster has a scheduler of its own, and runs a small shop on the pool %s. To look inside:

  kubectl --kubeconfig=%s get nodes,pods --all-namespaces -o wide
`

// startShop puts a lab behind the demo's cluster. Without the lab's programs it says so, and returns nil.
func startShop(ctx context.Context, stack *localstack.Stack) (*lab.Cluster, error) {
	fmt.Println("Starting the GKE cluster's own control plane, and its shop.")
	shop, err := lab.StartWithShop(ctx, stack.Sim, demo.Cluster)
	if errors.Is(err, lab.ErrUnavailable) {
		fmt.Printf("The cluster will have no Nodes and no pods, because %v.\n", err)
		return nil, nil //nolint:nilnil // All else works without a lab.
	}
	return shop, err
}

// keepRunning starts the provider again whenever it has been stopped or killed, until ctx ends. A failure of its own ends the stack.
func keepRunning(ctx context.Context, stack *localstack.Stack, provider *localstack.Provider, o localstack.ProviderOptions) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-provider.Done():
		}
		err := unlessKilled(provider.Wait())
		if err == nil {
			provider, err = stack.StartProvider(ctx, o)
		}
		if ctx.Err() != nil {
			return nil //nolint:nilerr // Ctrl-C may reach the provider first, which is no failure.
		}
		if err != nil {
			return err
		}
		fmt.Printf("\nThe provider has restarted. Its metrics are at %s. To restart it again:\n\n  kill %d\n", provider.MetricsURL, provider.PID())
	}
}
