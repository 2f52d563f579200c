package gkesim

import (
	"slices"
	"time"
)

const abortedMessage = "Operation was aborted: operation was aborted."

func (s *Sim) cancelOperation(c *call) (any, error) {
	op, err := s.findOperation(c)
	if err != nil {
		return nil, err
	}
	return Doc{}, s.cancel(op)
}

// cancel leaves an operation ABORTING until its next step.
func (s *Sim) cancel(op *operation) error {
	switch {
	case op.done() || op.kind != upgradeNodes:
		return badRequest("Only a running node upgrade can be cancelled.")
	case op.phase() == deletingBlue:
		return badRequest("The upgrade cannot be cancelled in phase %s.", deletingBlue)
	case !op.aborting:
		op.aborting = true
		s.dueIn(op, op.interval)
	}
	return nil
}

func (s *Sim) dueIn(op *operation, wait time.Duration) {
	op.due, s.operations.due = s.options.Now().Add(wait), time.Time{}
}

// abort ends an operation that was cancelled.
func (s *Sim) abort(op *operation) {
	code := codeAborted
	if s.settings(op.ref).CancelWithoutCode {
		code = codeUnknown
	}
	s.fail(op, code, abortedMessage)
}

// Cancel cancels the node upgrades in a scope, as a person with gcloud would, and returns how many.
func (s *Sim) Cancel(scope Ref) (cancelled int) {
	defer s.lock()()
	s.eachRunning(scope, func(op *operation) {
		if s.cancel(op) == nil {
			cancelled++
		}
	})
	return cancelled
}

func (s *Sim) completeUpgrade(p *pool, _ Doc) (any, error) {
	at := slices.IndexFunc(p.cluster.running, func(op *operation) bool { return op.ref == p.ref && op.phase() == soaking && !op.aborting })
	if at < 0 {
		return nil, badRequest("Node pool %q is not in the soak phase of a blue-green upgrade.", p.ref.Pool)
	}
	op := p.cluster.running[at]
	s.dueIn(op, 0)
	if s.step(op); s.settings(p.ref).CompleteEndsOperation {
		s.step(op)
	}
	return Doc{}, nil
}

// Rollback rolls a pool back, as a person with gcloud would.
func (s *Sim) Rollback(ref Ref) error {
	return s.drivePool(ref, func(p *pool) error {
		_, err := s.rollback(p, nil)
		return err
	})
}

func (s *Sim) rollback(p *pool, _ Doc) (any, error) {
	settings, partial := s.settings(p.ref), p.partial
	op := &operation{ref: p.ref, cluster: p.cluster, kind: upgradeNodes}
	switch err := s.checkIdle(op); {
	case err != nil:
		return nil, err
	case has(p.doc, "upgradeSettings.blueGreenSettings.autoscaledRolloutPolicy"):
		return nil, badRequest("An autoscaled blue-green upgrade cannot be rolled back.")
	case partial == nil && settings.RefuseIdleRollback:
		return nil, badRequest("Node pool %q has no upgrade to roll back.", p.ref.Pool)
	case partial == nil:
		return s.launch(op), nil
	}
	op.enter = func(int) {
		if p.phase != nil {
			p.phase["phase"] = "ROLLBACK_STARTED"
			delete(p.phase, "bluePoolDeletionStartTime")
		}
		s.setActivity(p, reconciling)
	}
	op.succeed = func() string {
		p.doc = p.after(poolChange{edit: func(d Doc) {
			for path, value := range partial.before {
				if !settings.RollbackKeepsSettings || path == "version" {
					set(d, path, value)
				}
			}
		}}, settings)
		s.endRoll(p)
		return s.settle(p)
	}
	op.abandon = func(string) { s.setActivity(p, "") }
	op.nodes = s.blueGreenRollbackWork(p)
	if len(p.green) == 0 {
		rollSurge(op, partial.done, true)
		op.nodes = s.surgeWork(op, p, func() Doc {
			return p.after(poolChange{edit: func(d Doc) {
				for path, value := range partial.before {
					set(d, path, value)
				}
			}}, settings)
		})
	}
	return s.launch(op), nil
}
