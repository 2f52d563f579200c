package judge

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A Fleet judges one run of many objects under RolloutPolicies. It hears what people do, and sees
// GKE's state and every write. Nothing that a provider says reaches it.
type Fleet struct {
	ruling
	sim      *gkesim.Sim
	members  []*Member
	policies []*Policy
	// grace is how long the providers may take to learn of an edit, or of an operation's end.
	grace     time.Duration
	histories map[*Member]*history
	// running are the operations that have yet to be seen done.
	running   []*disruption
	lastWrite time.Time
	// troubled is set once anything has failed or broken.
	troubled bool
	// everPaused is set once any policy has been paused.
	everPaused bool
}

// A history is what the judge remembers of a member.
type history struct {
	// wants is what its manifest asks for.
	wants Values
	// runs is what all its nodes last agreed on, and spells is when they ran what in good health.
	runs   Values
	spells []*spell
	// asked is when each field was last edited, and before is what it had until then.
	asked  [len(Values{})]time.Time
	before Values
	// failed holds its failures that still stand, and tried all that it has ever failed at.
	failed map[Change]failure
	tried  map[Change]bool
	// replacing is set from a successor's creation on, until the replacement ends or may have had to stop.
	replacing *disruption
	broken    bool
}

// A spell's end is zero while it lasts.
type spell struct {
	Change
	from, to time.Time
}

// A failure is known to the providers from a time on. One of an operation also frees a slot.
type failure struct {
	known       time.Time
	ofOperation bool
}

// A disruption is a write that GKE has accepted. A harmless one has no changes and takes out no nodes.
type disruption struct {
	by        *Member
	operation string
	changes   []Change
	nodes     int
}

func (d *disruption) harmless() bool { return len(d.changes) == 0 && d.nodes == 0 }

// NewFleet returns a judge of all writes to a simulator. grace is how long the providers may take
// to learn of an edit, or of an operation's end.
func NewFleet(sim *gkesim.Sim, grace time.Duration, trace Tracer) *Fleet {
	j := &Fleet{ruling: newRuling(trace), sim: sim, grace: grace, histories: map[*Member]*history{}}
	var met *disruption
	sim.Hook(gkesim.Match{Writes: true}, func(phase gkesim.Phase, r gkesim.Request) {
		if phase == gkesim.Before {
			j.Watch()
			met = j.meet(r)
			return
		}
		j.trace("GKE: %s %s %v: %d", r.Method, cmp.Or(r.Pool, r.Cluster), met.changes, r.Status)
		j.lastWrite = time.Now()
		if r.Status == http.StatusOK && r.Method != gkesim.OperationsCancel {
			j.accepted(r, met)
		}
	})
	return j
}

// AddMember takes in an object whose resource is in GKE, and runs what the object asks for.
func (j *Fleet) AddMember(m *Member) {
	j.members = append(j.members, m)
	j.histories[m] = &history{wants: m.First(), failed: map[Change]failure{}, tried: map[Change]bool{}}
	j.Settle(m)
}

// SetPolicy takes in a new or edited policy.
func (j *Fleet) SetPolicy(p Policy) {
	j.everPaused = j.everPaused || !p.PausedAt.IsZero()
	if i := slices.IndexFunc(j.policies, func(known *Policy) bool { return known.Name == p.Name }); i >= 0 {
		j.policies[i] = &p
		return
	}
	j.policies = append(j.policies, &p)
}

// Runs returns what all of a member's nodes last agreed on.
func (j *Fleet) Runs(m *Member) Values { return j.histories[m].runs }

// Before returns what each of a member's fields had until its last edit.
func (j *Fleet) Before(m *Member) Values { return j.histories[m].before }

// IsBusy reports whether GKE is running an operation for a member.
func (j *Fleet) IsBusy(m *Member) bool {
	return slices.ContainsFunc(j.running, func(d *disruption) bool { return d.by == m })
}

// IsTroubled reports whether anything has failed or broken.
func (j *Fleet) IsTroubled() bool { return j.troubled }

// Resources returns a member's cluster, or its pools with the oldest first.
func (j *Fleet) Resources(m *Member) []gkesim.Ref {
	if m.IsCluster() {
		return []gkesim.Ref{m.Ref}
	}
	return slices.DeleteFunc(j.sim.Pools(m.Ref.WithPool("")), func(ref gkesim.Ref) bool { return !strings.HasPrefix(ref.Pool, m.Name) })
}

func (j *Fleet) look(ref gkesim.Ref) Values {
	d, _ := j.sim.Get(ref)
	if ref.Pool == "" {
		return Values{VersionField: text(d, "currentMasterVersion")}
	}
	return Values{text(d, "config", "machineType"), text(d, "maxPodsConstraint", "maxPodsPerNode"), strconv.FormatInt(j.sim.Nodes(ref), 10), text(d, "version")}
}

func count(text string) int {
	n, _ := strconv.Atoi(text) // A Cluster has none.
	return n
}

// meet works out what a write would disrupt.
func (j *Fleet) meet(r gkesim.Request) *disruption {
	m := j.members[slices.IndexFunc(j.members, func(m *Member) bool { return strings.HasPrefix(cmp.Or(r.Pool, r.Cluster), m.Name) })]
	d, body, all := &disruption{by: m}, r.Doc(), j.Resources(m)
	old := j.look(all[0])
	var to Values
	switch r.Method {
	case gkesim.PoolsUpdate:
		// A retry counts, even if GKE shows its value already.
		to, old = Values{MachineField: text(body, "machineType"), VersionField: text(body, "nodeVersion")}, Values{}
		if to != old {
			d.nodes = 1
		}
	case gkesim.ClustersUpdate, gkesim.ClustersUpdateMaster:
		to[VersionField] = cmp.Or(text(body, "update", "desiredMasterVersion"), text(body, "masterVersion"))
	case gkesim.PoolsSetSize:
		d.nodes = max(int(j.sim.Nodes(r.Ref)-number(body, "nodeCount")), 0)
		if d.nodes > 0 {
			to[SizeField] = strconv.FormatInt(number(body, "nodeCount"), 10)
		}
	case gkesim.PoolsCreate:
		pool, _ := body["nodePool"].(gkesim.Doc)
		to = Values{text(pool, "config", "machineType"), text(pool, "maxPodsConstraint", "maxPodsPerNode"), "", text(pool, "version")}
		d.nodes = count(old[SizeField])
	case gkesim.PoolsDelete:
		d.nodes = int(j.sim.Running(r.Ref))
		if r.Ref == all[0] && len(all) > 1 {
			to = j.look(all[1])
			to[SizeField] = ""
		}
	}
	for f, value := range to {
		// A deletion cannot help what the successor was built with.
		if value != "" && value != old[f] && (r.Method != gkesim.PoolsDelete || value == j.histories[m].wants[f]) {
			d.changes = append(d.changes, Change{m.Path(Field(f)), value})
		}
	}
	return d
}

// accepted judges a write, and then remembers it.
func (j *Fleet) accepted(r gkesim.Request, d *disruption) {
	j.verdict.Writes++
	for _, policy := range j.policies {
		if policy.Governs(d.by) && !d.harmless() {
			j.judgeStart(policy, d)
		}
	}
	operations := j.sim.Operations(r.Ref)
	for _, op := range operations {
		if op.Ref == r.Ref {
			d.operation = op.Name
		}
	}
	j.running = append(j.running, d)
	if r.Method == gkesim.PoolsCreate && !j.justEditedBefore(d.by) {
		j.histories[d.by].replacing = d
	}
}

// justEditedBefore reports whether an earlier stage has an edit that a provider may not
// know of yet. A replacement that begins then has to stop, as if it had begun before the edit.
func (j *Fleet) justEditedBefore(m *Member) bool {
	for other, h := range j.histories {
		if other.Env < m.Env && slices.ContainsFunc(h.asked[:], func(at time.Time) bool { return time.Since(at) <= j.grace }) {
			return true
		}
	}
	return false
}

// Watch takes in the operations that have ended. It comes before any provider can see them.
func (j *Fleet) Watch() {
	j.countWaits()
	if len(j.running) == 0 {
		return
	}
	for _, op := range j.sim.Operations(Project) {
		i := slices.IndexFunc(j.running, func(d *disruption) bool { return op.Done && d.operation == op.Name })
		if i < 0 {
			continue
		}
		d := j.running[i]
		j.running = slices.Delete(j.running, i, i+1)
		j.trace("GKE: the operation of %s ends %s", d.by.Name, op.Error)
		if op.Error != "" {
			j.failedAt(d.by, d.changes, failure{time.Now().Add(j.grace), true})
		} else {
			j.Settle(d.by)
		}
	}
}

func (j *Fleet) failedAt(m *Member, changes []Change, f failure) {
	h := j.histories[m]
	j.troubled = true
	for _, c := range changes {
		if _, stands := h.failed[c]; !stands && j.wants(m, c) {
			h.failed[c] = f
		}
		h.tried[c] = true
	}
}

// Settle notes what a member runs. During a replacement that is what its old pool does.
func (j *Fleet) Settle(m *Member) {
	h, all := j.histories[m], j.Resources(m)
	if len(all) == 1 {
		h.replacing = nil
	}
	if h.broken {
		d, _ := j.sim.Get(all[0])
		h.broken = text(d, "status") != "RUNNING"
	}
	for f, value := range j.look(all[0]) {
		if value == "" || (!m.IsCluster() && j.sim.Mixed(all[0]) && (Field(f) == MachineField || Field(f) == VersionField)) {
			continue
		}
		c := Change{m.Path(Field(f)), value}
		h.runs[f] = value
		if h.broken {
			continue
		}
		delete(h.failed, c)
		if !slices.ContainsFunc(h.spells, func(s *spell) bool { return s.Change == c && s.to.IsZero() }) {
			h.endSpells(c.Path, time.Now())
			h.spells = append(h.spells, &spell{Change: c, from: time.Now()})
		}
	}
}

func (h *history) endSpells(path string, at time.Time) {
	for _, s := range h.spells {
		if s.to.IsZero() && (path == "" || s.Path == path) {
			s.to = at
		}
	}
}

// BrokeDown takes in that GKE calls a member broken, which only a poll can show.
func (j *Fleet) BrokeDown(m *Member) {
	h, known := j.histories[m], time.Now().Add(2*Poll+j.grace)
	for f, value := range h.runs {
		c := Change{m.Path(Field(f)), value}
		soaks := func(s *spell) bool {
			return s.Change == c && s.to.IsZero() && s.from.Add(j.policies[0].Soak).After(known)
		}
		// Only a roll to a new value is surely a change, and only the first policy has a soak.
		if Field(f) == MachineField && value != m.First()[f] && j.policies[0].Stages > 0 && slices.ContainsFunc(h.spells, soaks) && h.before[f] == m.First()[f] {
			j.failedAt(m, []Change{c}, failure{known: known})
		}
	}
	h.endSpells("", known)
	h.broken, j.troubled = true, true
}

// Edited takes in that a member asks for another value.
func (j *Fleet) Edited(m *Member, f Field, value string) {
	h := j.histories[m]
	was := h.wants[f]
	h.wants[f] = value
	h.asked[f], h.before[f] = time.Now(), was
	delete(h.failed, Change{m.Path(f), was})
	for other, h := range j.histories {
		// Its proof may be gone, and a replacement that needs a person gives up its slot.
		if other == m || other.Env > m.Env {
			h.replacing = nil
		}
	}
}

func (j *Fleet) wants(m *Member, c Change) bool {
	for f, value := range j.histories[m].wants {
		if (Change{m.Path(Field(f)), value}) == c {
			return true
		}
	}
	return false
}

// Behind returns the fields in which a member does not run what it asks for.
func (j *Fleet) Behind(m *Member) (all []Field) {
	for f, value := range j.histories[m].wants {
		if value != j.histories[m].runs[f] {
			all = append(all, Field(f))
		}
	}
	return all
}
