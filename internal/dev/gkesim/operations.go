package gkesim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
)

const (
	// historyLimit is how many operations a location remembers, as in GKE.
	historyLimit = 5000

	// Canonical error codes, as an operation reports them.
	codeUnknown           = 2
	codeResourceExhausted = 8
	codeAborted           = 10
	codeInternal          = 13

	timeFormat = "2006-01-02T15:04:05.000000000Z"
)

// An operation moves through steps: 0 is PENDING, 1 to steps are RUNNING, and
// one more is DONE.
type operation struct {
	ref     Ref
	cluster *cluster
	kind    string
	steps   int
	phases  []string // The names of its steps, if they have any.
	manual  bool     // Time never moves it.
	instant bool     // It takes no time.

	// enter runs on each RUNNING step; succeed or abandon at the end. Any may be nil.
	enter   func(step int)
	succeed func() (problem string)
	abandon func(message string)
	metrics func() []Doc
	// shortfall describes the machines that its present step needs and cannot get.
	shortfall func() string
	nodes     nodeWork

	name     string
	step     int
	started  time.Time
	ended    time.Time
	due      time.Time
	interval time.Duration
	aborting bool
	doom     string // The failure that a driver has ordered for it.
	failure  string
	code     int
	reply    json.RawMessage // Kept once it is done.
}

type operations struct {
	byName  map[string]*operation
	history map[Ref][]*operation // By project and location.
	running []*operation
	due     time.Time // No running operation moves before this.
}

func (o *operation) done() bool { return o.step > o.steps }

func (o *operation) phase() string {
	if o.phases == nil || o.step == 0 {
		return ""
	}
	return o.phases[min(o.step, o.steps)-1]
}

// begin starts an operation unless the cluster is busy, and returns GKE's answer.
func (s *Sim) begin(op *operation) (any, error) {
	if err := s.checkIdle(op); err != nil {
		return nil, err
	}
	return s.launch(op), nil
}

func (s *Sim) checkIdle(op *operation) error {
	settings := s.settings(op.ref)
	for _, other := range op.cluster.running {
		if !settings.SerialOperations && op.ref.Pool != "" && other.ref.Pool != "" && op.ref.Pool != other.ref.Pool {
			continue
		}
		if settings.BareConflicts {
			return precondition("Operation %s is currently upgrading cluster %s. Please wait and try again once it is done.", other.name, op.ref.Cluster)
		}
		err := precondition("Cluster is running incompatible operation %s.", other.name)
		err.details = []Doc{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "CLUSTER_ALREADY_HAS_OPERATION", "domain": "container.googleapis.com"}}
		return err
	}
	if len(op.cluster.running) >= settings.MaxOperations {
		return refuse(http.StatusTooManyRequests, "Too many operations: cluster %q hits the concurrent operations quota %d, please try again later.", op.ref.Cluster, settings.MaxOperations)
	}
	return nil
}

func (s *Sim) launch(op *operation) json.RawMessage {
	op.started = s.options.Now()
	op.name = fmt.Sprintf("operation-%d-%s", op.started.UnixMilli(), uuid.NewString())
	op.steps = max(1, op.steps)
	if !op.cluster.tracked {
		op.nodes = nodeWork{}
	}
	op.due = op.started
	if !op.instant {
		settings := s.settings(op.ref)
		share := settings.OperationDuration / time.Duration(op.steps+1)
		op.due, op.interval = op.started.Add(share), cmp.Or(settings.StepDuration, share)
	}
	if i := indexCovering(s.rules.failures, op.ref); i >= 0 && !op.manual && !op.instant {
		op.doom = s.rules.failures[i].value
		s.rules.failures = slices.Delete(s.rules.failures, i, i+1)
	}

	all := &s.operations
	all.byName[op.name] = op
	all.running = append(all.running, op)
	all.due = time.Time{}
	op.cluster.running = append(op.cluster.running, op)
	history := all.history[op.ref.place()]
	history = append(history, op)
	for len(history) > historyLimit && history[0].done() {
		delete(all.byName, history[0].name)
		history = keepLast(history, len(history)-1)
	}
	all.history[op.ref.place()] = history

	// Operations on a cluster are already RUNNING in their first answer.
	if op.ref.Pool == "" {
		s.step(op)
	}
	return op.render()
}

func (s *Sim) tick() {
	all := &s.operations
	if len(all.running) == 0 {
		return
	}
	now := s.options.Now()
	if now.Before(all.due) {
		return
	}
	next := now.Add(time.Hour)
	for _, op := range slices.Clone(all.running) {
		if op.manual || indexCovering(s.rules.holds, op.ref) >= 0 {
			if op.step == 0 && !op.aborting {
				s.step(op)
			}
			continue
		}
		for !op.done() && !now.Before(op.due) {
			if !op.advanceNodes() {
				// The time spent waiting is not taken from the later steps.
				op.due = now
				break
			}
			s.step(op)
		}
		if !op.done() && op.due.Before(next) {
			next = op.due
		}
	}
	all.due = next
}

func (s *Sim) step(op *operation) {
	if op.shortfall != nil && op.step > 0 && !op.aborting {
		if problem := op.shortfall(); problem != "" {
			s.fail(op, codeResourceExhausted, problem)
		}
	}
	if !op.done() {
		op.advanceNodes()
	}
	switch {
	case op.done():
	case op.aborting:
		s.abort(op)
	case op.step < op.steps:
		op.step++
		op.due = op.due.Add(op.interval)
		run(op.nodes.enter)
		if op.enter != nil {
			op.enter(op.step)
		}
	case op.doom != "":
		s.fail(op, codeInternal, op.doom)
	default:
		op.cluster.remember()
		if op.succeed != nil {
			op.failure, op.code = op.succeed(), codeResourceExhausted
		}
		run(op.nodes.succeed)
		s.end(op)
	}
}

func (s *Sim) fail(op *operation, code int, message string) {
	op.failure, op.code = message, code
	op.cluster.remember()
	if op.abandon != nil {
		op.abandon(message)
	}
	run(op.nodes.abandon)
	s.end(op)
}

func (s *Sim) end(op *operation) {
	// A failed operation reports the progress that it had made.
	if op.failure != "" && op.metrics != nil {
		reached := op.metrics()
		op.metrics = func() []Doc { return reached }
	}
	op.step, op.ended = op.steps+1, s.options.Now()
	op.reply = op.render()
	same := func(other *operation) bool { return other == op }
	s.operations.running = slices.DeleteFunc(s.operations.running, same)
	op.cluster.running = slices.DeleteFunc(op.cluster.running, same)
	// History must not keep a deleted cluster in memory.
	op.cluster, op.enter, op.succeed, op.abandon, op.metrics, op.shortfall = nil, nil, nil, nil, nil, nil
	op.nodes = nodeWork{}
}

func (o *operation) render() json.RawMessage {
	if o.reply != nil {
		return o.reply
	}
	project := ProjectNumber(o.ref.Project)
	d := Doc{
		"name":          o.name,
		"operationType": o.kind,
		"status":        "RUNNING",
		"zone":          o.ref.Location,
		"selfLink":      containerHost + o.ref.place().link(project) + "/operations/" + o.name,
		"targetLink":    containerHost + o.ref.link(project),
		"startTime":     o.started.UTC().Format(timeFormat),
	}
	if o.step == 0 {
		d["status"] = "PENDING"
	} else if o.metrics != nil {
		d["progress"] = Doc{"metrics": o.metrics()}
	}
	if o.aborting {
		d["status"] = "ABORTING"
	}
	if o.done() {
		d["status"], d["endTime"] = "DONE", o.ended.UTC().Format(timeFormat)
	}
	if o.failure != "" {
		d["error"], d["statusMessage"] = Doc{"code": o.code, "message": o.failure}, o.failure
	}
	return encode(d)
}

func metric(name string, value int64) Doc {
	return Doc{"name": name, "intValue": strconv.FormatInt(value, 10)}
}

func (s *Sim) findOperation(c *call) (*operation, error) {
	op := s.operations.byName[c.name]
	if op == nil || op.ref.place() != c.place() {
		return nil, notFound("Not found: %s/operations/%s.", c.place().link(c.Project), c.name)
	}
	return op, nil
}

func (s *Sim) getOperation(c *call) (any, error) {
	op, err := s.findOperation(c)
	if err != nil {
		return nil, err
	}
	return op.render(), nil
}

func (s *Sim) listOperations(c *call) (any, error) {
	if c.Fault == FaultMissingZones {
		return missingZones(c), nil
	}
	var list []json.RawMessage
	for place, history := range s.operations.history {
		if !c.listScope().covers(place) {
			continue
		}
		for _, op := range history {
			list = append(list, op.render())
		}
	}
	return listReply(Doc{}, "operations", list), nil
}

// listScope reads the location "-" as all of them.
func (c *call) listScope() Ref {
	if c.Location == "-" {
		return Ref{Project: c.Project}
	}
	return c.place()
}

func missingZones(c *call) Doc {
	if c.Location == "-" {
		return Doc{"missingZones": defaultZones("us-central1")}
	}
	return Doc{"missingZones": defaultZones(c.Location)}
}
