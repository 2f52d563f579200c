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

// A disruption is a write that GKE has accepted. A harmless one has no changes and takes out no nodes.
type disruption struct {
	by         *history
	operation  string
	began      time.Time
	changes    []Change
	nodes      int
	isRollback bool
	// unrecordedIn names the policies that have lost their status since it began.
	unrecordedIn []string
}

func (d *disruption) harmless() bool { return len(d.changes) == 0 && d.nodes == 0 }

func (j *Fleet) hookWrites() {
	var met *disruption
	j.sim.Hook(gkesim.Match{Writes: true}, func(phase gkesim.Phase, r gkesim.Request) {
		if phase == gkesim.Before {
			j.Watch()
			met = j.meet(r)
			return
		}
		j.trace("GKE: %s %s %v: %d", r.Method, cmp.Or(r.Pool, r.Cluster), met.changes, r.Status)
		j.lastWrite = time.Now()
		if r.Status == http.StatusOK && met.by.ward != nil {
			met.by.ward.accepted(r)
		}
		if r.Status == http.StatusOK && r.Method != gkesim.OperationsCancel {
			j.accepted(r, met)
		}
	})
}

// meet works out what a write would disrupt.
func (j *Fleet) meet(r gkesim.Request) *disruption {
	h := j.members[slices.IndexFunc(j.members, func(h *history) bool { return strings.HasPrefix(cmp.Or(r.Pool, r.Cluster), h.Name) })]
	d, body, all := &disruption{by: h, began: time.Now()}, r.Doc(), j.Resources(h.Member)
	var to Values
	switch r.Method {
	case gkesim.PoolsUpdate:
		to = Values{MachineField: text(body, "machineType"), VersionField: text(body, "nodeVersion")}
		if to != (Values{}) {
			d.nodes = 1
		}
	case gkesim.PoolsRollback:
		d.isRollback = true
		if j.sim.Mixed(r.Ref) {
			d.nodes = 1
		}
	case gkesim.ClustersUpdate, gkesim.ClustersUpdateMaster:
		to[VersionField] = cmp.Or(text(body, "update", "desiredMasterVersion"), text(body, "masterVersion"))
		update, _ := body["update"].(gkesim.Doc)
		if zones, _ := update["desiredLocations"].([]any); len(zones) > 0 && len(zones) < count(h.runs[ZonesField]) {
			to[ZonesField] = strconv.Itoa(len(zones))
		}
	case gkesim.PoolsSetSize:
		size := int(number(body, "nodeCount"))
		d.nodes = max(count(j.look(r.Ref).values[SizeField])-size, 0)
		if d.nodes > 0 {
			to[SizeField] = strconv.Itoa(size)
		}
	case gkesim.PoolsCreate:
		pool, _ := body["nodePool"].(gkesim.Doc)
		to = Values{MachineField: text(pool, "config", "machineType"), PodsField: text(pool, "maxPodsConstraint", "maxPodsPerNode"), VersionField: text(pool, "version")}
		d.nodes = int(j.sim.Nodes(all[0]))
	case gkesim.PoolsDelete:
		d.nodes = int(j.sim.Running(r.Ref))
		if r.Ref == all[0] && len(all) > 1 {
			to = j.look(all[1]).values
			to[SizeField] = ""
		}
	}
	for f, value := range to {
		// A deletion cannot help what the successor was built with.
		if value != "" && value != h.runs[f] && (r.Method != gkesim.PoolsDelete || value == h.asks[f].value) {
			d.changes = append(d.changes, h.Change(Field(f), value))
		}
	}
	return d
}

// accepted judges a write, and then remembers it. A pass cannot know that its object has gone
// since it saved the write, and nothing holds a rollback.
func (j *Fleet) accepted(r gkesim.Request, d *disruption) {
	j.verdict.Writes++
	if !d.harmless() && !d.isRollback && !d.by.pruned {
		j.judgeStart(d)
	}
	for _, op := range j.sim.Operations(r.Ref) {
		if op.Ref == r.Ref {
			d.operation = op.Name
		}
	}
	j.running = append(j.running, d)
	// GKE shows the operation in place of the resource's health.
	d.by.broken, d.by.starved = nil, nil
	if r.Method == gkesim.PoolsCreate && !j.justEditedBefore(d.by) {
		d.by.replacing = d
	}
}

// justEditedBefore reports whether an earlier stage has an edit that a provider may not
// know of yet. A replacement that begins then has to stop, as if it had begun before the edit.
func (j *Fleet) justEditedBefore(h *history) bool {
	return slices.ContainsFunc(j.members, func(other *history) bool {
		return other.Env < h.Env && slices.ContainsFunc(other.asks[:], func(a ask) bool { return !a.known })
	})
}

func (j *Fleet) endOperations() {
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
		if op.Error != "" && !d.by.pruned {
			j.failedAt(d)
		}
		j.settle(d.by)
	}
}
