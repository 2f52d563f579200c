package harness

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// A RunOption changes how a provider is run.
type RunOption func(*runSettings)

type runSettings struct {
	flags, env []string
	account    *rest.Config
	clock      clock.Clock // Set only to run in this process.
	setenv     func(name, value string)
}

// Flags adds or overrides flags, each as --name or --name=value.
func Flags(flags ...string) RunOption {
	return func(s *runSettings) { s.flags = append(s.flags, flags...) }
}

// Environ adds or overrides environment variables, each as NAME=value.
func Environ(env ...string) RunOption {
	return func(s *runSettings) { s.env = append(s.env, env...) }
}

// Account runs the provider with other rights; see ControlPlane.NewAccount.
func Account(config *rest.Config) RunOption {
	return func(s *runSettings) { s.account = config }
}

// InProcess runs the provider inside the test binary, with a clock for
// disruption budgets. Kill can then only stop it. The test must not be parallel.
func InProcess(c clock.Clock) RunOption {
	return func(s *runSettings) { s.clock = c }
}

// A Provider controls one provider.
type Provider struct {
	env      *Env
	instance *instance
}

// Provider gives control of the provider, which is restored when the test
// ends. It panics in a parallel test, unless the stack is private.
func (e *Env) Provider() *Provider {
	if !e.private && !e.exclusive {
		e.t.Setenv("PROVIDER_GKE_EXCLUSIVE", e.ID) // The testing package refuses this beside t.Parallel.
		e.exclusive = true
	}
	return &Provider{env: e, instance: e.suite.provider}
}

// Replica starts one more provider, which is killed when the test ends.
func (p *Provider) Replica(options ...RunOption) *Provider {
	p.env.t.Helper()
	replica := &Provider{env: p.env, instance: &instance{suite: p.env.suite}}
	p.env.t.Cleanup(replica.Kill)
	replica.Start(options...)
	return replica
}

// Start starts a stopped provider and waits until it is ready. Options replace
// those given before; with none, it runs as it last did.
func (p *Provider) Start(options ...RunOption) {
	p.env.t.Helper()
	if len(options) > 0 {
		p.instance.settings = runSettings{setenv: p.env.t.Setenv}
		for _, apply := range options {
			apply(&p.instance.settings)
		}
	}
	p.env.Must(p.instance.start())
}

// Stop sends SIGTERM and fails the test unless the provider exits with status 0.
func (p *Provider) Stop() {
	p.env.t.Helper()
	p.env.Must(p.instance.stop())
}

// Kill sends SIGKILL and waits for the end. It may be called from a hook.
func (p *Provider) Kill() { p.instance.kill() }

// Restart stops the provider, if it runs, and starts it.
func (p *Provider) Restart(options ...RunOption) {
	p.env.t.Helper()
	p.Stop()
	p.Start(options...)
}

// Running tells whether the provider has been started and not stopped or killed since.
func (p *Provider) Running() bool { return p.instance.current() != nil }

// Launch returns the running provider's addresses.
func (p *Provider) Launch() localstack.Launch {
	p.env.t.Helper()
	r := p.instance.current()
	if r == nil {
		p.env.t.Fatal("the provider is not running")
	}
	return r.Launch
}

// A process is a provider of either sort: a child, or a goroutine.
type process interface {
	Stop() error
	Kill()
	Wait() error
	Done() <-chan struct{}
}

type running struct {
	process
	localstack.Launch
}

// An instance is a provider that is started and stopped any number of times.
type instance struct {
	suite    *suite
	settings runSettings

	// turn is held while a provider starts or ends. A hook that kills it just as
	// it starts then waits, and a start never overlaps the process before it.
	turn    sync.Mutex
	mu      sync.Mutex
	running *running
}

func (i *instance) current() *running {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.running
}

func (i *instance) swap(next *running) *running {
	i.mu.Lock()
	defer i.mu.Unlock()
	previous := i.running
	i.running = next
	return previous
}

func (i *instance) start() error {
	i.turn.Lock()
	defer i.turn.Unlock()
	if i.current() != nil {
		return errors.New("the provider is already running")
	}
	binary, err := run.binary()
	if err != nil {
		return err
	}
	options := localstack.ProviderOptions{
		Binary: binary,
		// The tests' projects all spend the write quota of one credential, and must not wait for each other.
		Flags:   slices.Concat([]string{"--debug", "--max-write-rate=1000000", "--poll=" + Poll.String(), "--poll-state-metric=" + Poll.String()}, i.settings.flags),
		Env:     i.settings.env,
		Account: i.settings.account,
		Proxy:   i.suite.proxy,
		Log:     i.suite.log.writer(),
	}
	if i.settings.clock != nil {
		r, err := startInProcess(i.suite.stack, options, i.settings)
		i.swap(r)
		return err
	}
	p, err := i.suite.stack.StartProvider(context.Background(), options)
	if err != nil {
		return err
	}
	i.swap(&running{process: p.Process, Launch: p.Launch})
	return nil
}

func (i *instance) stop() error {
	i.turn.Lock()
	defer i.turn.Unlock()
	if r := i.swap(nil); r != nil {
		return r.Stop()
	}
	return nil
}

func (i *instance) kill() {
	i.turn.Lock()
	defer i.turn.Unlock()
	if r := i.swap(nil); r != nil {
		r.Kill()
	}
}

// crashed returns an error if the provider has ended without being told to.
func (i *instance) crashed() error {
	r := i.current()
	if r == nil {
		return nil
	}
	select {
	case <-r.Done():
		if i.current() == r {
			return errors.Join(errors.New("the provider ended by itself"), r.Wait())
		}
	default:
	}
	return nil
}

// restore brings back the provider that other tests expect.
func (i *instance) restore() error {
	s := i.settings
	if len(s.flags)+len(s.env) > 0 || s.account != nil || s.clock != nil {
		i.kill()
	}
	i.settings = runSettings{}
	if i.current() != nil {
		return nil
	}
	if err := i.start(); err != nil {
		return fmt.Errorf("cannot restore the provider: %w", err)
	}
	return nil
}
