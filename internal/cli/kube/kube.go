// Package kube reaches the control plane that kubectl would.
package kube

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providergke/provider-gke/apis/cluster"
	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/namespaced"
)

// Scheme returns the provider's kinds.
var Scheme = sync.OnceValue(func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(cluster.AddToScheme(s), namespaced.AddToScheme(s), fleet.AddToScheme(s)))
	return s
})

// Flags are kubectl's flags for choosing a control plane and signing in to it.
type Flags struct {
	// Getenv finds KUBECONFIG.
	Getenv func(string) string
	// Warnings takes the API server's warnings.
	Warnings io.Writer

	kubeconfig string
	overrides  clientcmd.ConfigOverrides
	client     client.WithWatch
	// defaultTimeout limits each request unless --request-timeout is given. Zero is no limit.
	defaultTimeout time.Duration
}

// AddTo defines the flags, except --namespace, whose meaning is each command's own.
func (f *Flags) AddTo(set *pflag.FlagSet) {
	set.StringVar(&f.kubeconfig, clientcmd.RecommendedConfigPathFlag, "", "Path to the kubeconfig file to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ContextOverrideFlags.Namespace = clientcmd.FlagInfo{}
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	clientcmd.BindOverrideFlags(&f.overrides, all, names)
	// The rest work too, but would bury each command's own flags in its help.
	all.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != clientcmd.FlagContext })
	set.AddFlagSet(all)
}

func (f *Flags) config() clientcmd.ClientConfig {
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: f.kubeconfig, Precedence: []string{clientcmd.RecommendedHomeFile}}
	if paths := f.Getenv(clientcmd.RecommendedConfigPathEnvVar); paths != "" {
		rules.Precedence = filepath.SplitList(paths)
	}
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
}

// Namespace returns the namespace of the current context.
func (f *Flags) Namespace() (string, error) {
	namespace, _, err := f.config().Namespace()
	return namespace, explain(err)
}

// SetDefaultTimeout limits each request, discovery included, unless --request-timeout
// sets another limit. Call it before the first request.
func (f *Flags) SetDefaultTimeout(limit time.Duration) { f.defaultTimeout = limit }

// Client returns a client that knows the provider's kinds.
func (f *Flags) Client() (client.Client, error) { return f.connect() }

func (f *Flags) connect() (client.WithWatch, error) {
	if f.client != nil {
		return f.client, nil
	}
	config, err := f.config().ClientConfig()
	if err != nil {
		return nil, explain(err)
	}
	config.Timeout = cmp.Or(config.Timeout, f.defaultTimeout)
	// A command makes few requests, and should not wait between them.
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	if f.Warnings != nil {
		config.WarningHandler = rest.NewWarningWriter(f.Warnings, rest.WarningWriterOptions{Deduplicate: true})
	}
	// Without a logger, controller-runtime prints a stack trace after half a minute.
	log.SetLogger(logr.Discard())
	f.client, err = client.NewWithWatch(config, client.Options{Scheme: Scheme()})
	return f.client, explain(err)
}

func explain(err error) error {
	switch {
	case err == nil:
		return nil
	case clientcmd.IsEmptyConfig(err):
		return errors.New("there is no kubeconfig with a current context; set KUBECONFIG, or give --kubeconfig or --context")
	}
	return fmt.Errorf("cannot use the kubeconfig: %w", err)
}
