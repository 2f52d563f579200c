package harness

import (
	"context"
	"errors"
	"sync"

	"github.com/providergke/provider-gke/internal/dev/lab"
)

// mostLabs is how many labs a package's tests share. Each costs seconds of CPU to start, and about 450 MiB.
const mostLabs = 2

// labs lends each lab to one test at a time.
var labs = labPool{turns: make(chan struct{}, mostLabs)}

type labPool struct {
	turns chan struct{}

	mu   sync.Mutex
	idle []*lab.Lab
}

func (p *labPool) borrow() (*lab.Lab, error) {
	p.turns <- struct{}{}
	if l := p.takeIdle(); l != nil {
		return l, nil
	}
	l, err := lab.Start(context.Background())
	if err != nil {
		<-p.turns
	}
	return l, err
}

func (p *labPool) takeIdle() *lab.Lab {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	l := p.idle[0]
	p.idle = p.idle[1:]
	return l
}

func (p *labPool) giveBack(l *lab.Lab) error {
	defer func() { <-p.turns }()
	if err := l.Reset(context.Background()); err != nil {
		return errors.Join(err, l.Stop())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, l)
	return nil
}

func (p *labPool) stop() error {
	var errs []error
	for l := p.takeIdle(); l != nil; l = p.takeIdle() {
		errs = append(errs, l.Stop())
	}
	return errors.Join(errs...)
}

// Lab puts a real control plane, with a scheduler, behind the test's cluster,
// whose pools then have Nodes. Call it once, while the cluster runs no operation.
// It waits for a free lab, and skips the test if the programs are not installed.
//
// The provider calls as localstack.Identity, which may do everything until
// Restrict. Namespaces and cluster-scoped objects outlive the test: see Lab.Reset.
func (e *Env) Lab() *lab.Cluster {
	e.t.Helper()
	if err := lab.Available(); err != nil {
		e.t.Skip(err)
	}
	l, err := labs.borrow()
	e.Must(err)
	e.t.Cleanup(func() { e.Check(labs.giveBack(l)) })
	cluster, err := l.Attach(e.Sim, e.ClusterRef())
	e.Must(err)
	return cluster
}
