// Command provider is the Crossplane provider for GKE node pools and clusters.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	_ "time/tzdata" // Budgets name time zones, and the image has no zone files.

	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providergke/provider-gke/internal/provider"
)

func main() {
	flags, err := provider.ParseFlags(os.Args[1:], os.Stdout)
	if errors.Is(err, provider.ErrDone) {
		return
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "provider: %v (see --help)\n", err)
		os.Exit(2)
	}
	if err := run(flags); err != nil {
		fmt.Fprintln(os.Stderr, "provider:", err)
		os.Exit(1)
	}
}

func run(flags provider.Flags) error {
	// Most of the heap is long-lived caches, which Go's default would double.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50)
	}
	log := provider.NewLogger(os.Stderr, flags.Debug)
	ctrl.SetLogger(log)
	klog.SetLogger(log)

	kubernetes, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("cannot find an API server; outside a pod, set KUBECONFIG: %w", err)
	}
	return provider.Run(ctrl.SetupSignalHandler(), provider.Config{Flags: flags, Kubernetes: kubernetes, Logger: log})
}
