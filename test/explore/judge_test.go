package explore

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const defaultPool = "default-pool"

// A past is what the judge remembers of an object.
type past struct {
	intent
	// named holds every resource that its manifest has named, and home the last that it wrote to.
	named []gkesim.Ref
	home  gkesim.Ref
	// manages is the resource that it has had to itself, for as long as it may write.
	manages gkesim.Ref
	// since is when it last got the right to write.
	since time.Time
	// before is the manifest before the last edit.
	before *wish
	// hadAutoscaler and label are what forProvider has had.
	hadAutoscaler bool
	label         string
	// rolledFor is the manifest that the last roll was for, and refused marks a pass whose write was denied.
	rolledFor wish
	refused   bool
	// rolledTo is the machine type of the last roll, until that is edited, and halted is set once a person has stopped it.
	rolledTo string
	halted   bool
	// restored is set once it has come back from a backup.
	restored bool
	// told is set if its going was reported as leaving work undone.
	told bool
	// lastSeen is the pool that it adopted, as its status last showed it.
	adopted  bool
	lastSeen view
}

// A breach is a law that was broken.
type breach struct{ law, how string }

// A ruling keeps a run's first breach.
type ruling struct {
	trace  func(string, ...any)
	breach *breach
}

// A judge knows what people did, and sees GKE's state and its log of writes. It
// uses nothing of the planner's.
type judge struct {
	ruling
	witness
	w *world

	// holder is the object that last wrote to a resource, for as long as it may.
	holder map[gkesim.Ref]*past
	// stopped holds who turned off a pool's autoscaler for a replacement, and
	// switched when a person last turned one on or off.
	stopped  map[gkesim.Ref]*past
	switched map[gkesim.Ref]time.Time
	// drained holds who began the deletion of a pool.
	drained  map[gkesim.Ref]*past
	lineages map[gkesim.Ref]string
	// unsure is set once the provider may have missed what became of a write.
	unsure bool
	writes int
}

// A view is a pool or cluster as the simulator has it.
type view struct {
	ref                       gkesim.Ref
	exists, autoscaled, mixed bool
	lineage, machine, label   string
	pods, version, status     string
	sizes                     map[string]int64
	nodes, running, ceiling   int64
}

// A write is one that GKE accepted, beside what it met.
type write struct {
	gkesim.Request
	by   *object
	body gkesim.Doc
	// target and its sibling in a replacement are as they were before.
	target, sibling view
	// older is set if the target is the older of the two.
	older bool
}

func newJudge(w *world, trace func(string, ...any)) *judge {
	j := &judge{
		w: w, ruling: ruling{trace: trace}, holder: map[gkesim.Ref]*past{}, stopped: map[gkesim.Ref]*past{},
		switched: map[gkesim.Ref]time.Time{}, drained: map[gkesim.Ref]*past{}, lineages: map[gkesim.Ref]string{},
	}
	j.applied, j.offers = map[rule]bool{}, map[string]wish{}
	w.sim.Hook(gkesim.Match{Reads: true}, j.noteRead)
	var met write
	w.sim.Hook(gkesim.Match{Writes: true}, func(phase gkesim.Phase, r gkesim.Request) {
		if phase == gkesim.Before {
			met = j.meet(r)
			return
		}
		j.trace("%s: %s %s %s: %d", w.acting.uid, r.Method, cmp.Or(r.Pool, r.Cluster), r.Body, r.Status)
		w.acting.past.refused = r.Status == http.StatusForbidden
		j.noteWrite(r)
		if r.Status == http.StatusOK {
			j.accepted(met)
		}
	})
	return j
}

func (j *ruling) must(err error) {
	if err != nil {
		j.broke("the explorer works", err.Error())
	}
}

func (j *ruling) broke(law, how string) {
	if how != "" && j.breach == nil {
		j.breach = &breach{law, how}
	}
}

func at(d gkesim.Doc, path ...string) (v any) {
	for _, key := range path {
		v = d[key]
		d, _ = v.(gkesim.Doc)
	}
	return v
}

func text(d gkesim.Doc, path ...string) string {
	s, _ := at(d, path...).(string)
	return s
}

func number(d gkesim.Doc, path ...string) int64 {
	n, _ := at(d, path...).(float64)
	return int64(n)
}

func (j *judge) look(ref gkesim.Ref) view {
	sim := j.w.sim
	d, exists := sim.Get(ref)
	if !exists {
		return view{ref: ref}
	}
	v := view{
		ref: ref, exists: true, mixed: sim.Mixed(ref), autoscaled: at(d, "autoscaling", "enabled") == true, sizes: sim.Sizes(ref), nodes: sim.Nodes(ref), running: sim.Running(ref),
		lineage: cmp.Or(text(d, "config", "resourceLabels", "provider-gke-lineage"), ref.Pool), pods: text(d, "maxPodsConstraint", "maxPodsPerNode"),
		machine: text(d, "config", "machineType"), label: cmp.Or(text(d, "config", "labels", "team"), text(d, "resourceLabels", "team")),
	}
	v.version, v.status = cmp.Or(text(d, "version"), text(d, "currentMasterVersion")), text(d, "status")
	if ref.Pool == "" {
		v.machine = j.look(ref.WithPool(defaultPool)).machine
	}
	v.ceiling = number(d, "autoscaling", "maxNodeCount") * int64(len(v.sizes))
	return v
}

// names returns the resource that a manifest names.
func (m wish) names() gkesim.Ref {
	if m.cluster {
		return gkesim.Ref{Project: project.Project, Location: m.location, Cluster: m.externalName}
	}
	return hostCluster.WithPool(m.externalName)
}

// members returns what answers to a name, oldest first.
func (j *judge) members(name gkesim.Ref) []gkesim.Ref {
	if name.Pool != "" {
		return slices.DeleteFunc(j.w.sim.Pools(hostCluster), func(ref gkesim.Ref) bool { return ref != name && j.lineageOf(ref) != name.Pool })
	}
	if _, exists := j.w.sim.Get(name); !exists {
		return nil
	}
	return []gkesim.Ref{name}
}

// lineageOf returns the name that a pool was built to answer to. Reading a pool is slow, so it is kept.
func (j *judge) lineageOf(ref gkesim.Ref) string {
	if j.lineages[ref] == "" {
		j.lineages[ref] = j.look(ref).lineage
	}
	return j.lineages[ref]
}

func (j *judge) meet(r gkesim.Request) write {
	j.tookCharge(j.w.acting)
	wr := write{Request: r, by: j.w.acting, body: r.Doc()}
	if wr.by.cluster {
		wr.Pool = ""
	}
	wr.target = j.look(wr.Ref)
	if !wr.target.exists {
		wr.target.lineage = cmp.Or(text(wr.body, "nodePool", "config", "resourceLabels", "provider-gke-lineage"), wr.Pool)
	}
	for _, name := range []string{wr.Pool, wr.target.lineage} {
		if name == "" || !slices.Contains(wr.by.past.named, wr.WithPool(name)) {
			continue
		}
		members := j.members(wr.WithPool(name))
		for i, ref := range members {
			if ref != wr.Ref {
				wr.sibling, wr.older = j.look(ref), i > slices.Index(members, wr.Ref)
			}
		}
	}
	return wr
}

// answersTo returns the name under which the writer has the target, if it ever named it.
func (wr write) answersTo() (gkesim.Ref, bool) {
	for _, name := range []gkesim.Ref{wr.Ref, wr.WithPool(wr.target.lineage)} {
		if slices.Contains(wr.by.past.named, name) {
			return name, true
		}
	}
	return gkesim.Ref{}, false
}

func (wr write) creates() bool {
	return wr.Method == gkesim.PoolsCreate || wr.Method == gkesim.ClustersCreate
}
func (wr write) deletes() bool {
	return wr.Method == gkesim.PoolsDelete || wr.Method == gkesim.ClustersDelete
}
func (wr write) rolls() bool { return wr.body["machineType"] != nil }

// preparesDeletion reports whether the write only has GKE respect PodDisruptionBudgets when it deletes the pool.
func (wr write) preparesDeletion() bool {
	for key := range wr.body {
		if !slices.Contains([]string{"name", "etag", "nodeDrainConfig"}, key) {
			return false
		}
	}
	return at(wr.body, "nodeDrainConfig", "respectPdbDuringNodePoolDeletion") == true
}

func (wr write) switches(on bool) bool {
	return wr.Method == gkesim.PoolsSetAutoscaling && (at(wr.body, "autoscaling", "enabled") == true) == on
}

// accepted judges a write, and then remembers it.
func (j *judge) accepted(wr write) {
	j.writes++
	j.checkIntent(wr)
	for _, l := range writeLaws {
		j.broke(l.name, l.check(j, wr))
	}
	j.noteIntendedWrite(wr)
	p := wr.by.past
	if p.home, _ = wr.answersTo(); wr.by.mayWrite() {
		j.holder[wr.Ref] = p
	}
	switch {
	case wr.creates():
		j.forget(wr.Ref)
		// A pool that it has built while it had none of its own is no adopted one.
		p.adopted = p.adopted && p.lastSeen.ref == p.home
	case wr.deletes():
		j.drained[wr.Ref] = p
	case wr.rolls():
		p.rolledFor, p.rolledTo = wr.by.wish, wr.by.machine
	case wr.switches(true):
		delete(j.stopped, wr.Ref)
	case wr.switches(false) && (wr.by.maxNodes > 0 || !p.hadAutoscaler):
		j.stopped[wr.Ref] = p
	}
}

// rollingPool returns the pool whose machines an object says that it is changing.
func (j *judge) rollingPool(o *object) gkesim.Ref {
	if r := o.status.Roll; r == nil || (r.State != "Running" && r.State != "Soaking") || !slices.Contains(r.Fields, "nodeConfig.machineType") {
		return gkesim.Ref{}
	}
	if o.cluster {
		return o.past.home.WithPool(defaultPool)
	}
	return hostCluster.WithPool(o.status.PoolName)
}

func (j *judge) stoppedByHand(o *object) {
	running := slices.ContainsFunc(j.w.sim.Operations(j.rollingPool(o)), func(op gkesim.Operation) bool { return !op.Done && op.Name == o.status.Roll.Operation })
	o.past.halted = o.past.halted || (running && j.rollingPool(o).Pool != "" && o.past.rolledTo != "" && o.status.Operation != nil && !j.lastPhase(j.rollingPool(o)))
}

// overtakeStop forgets a cancel in GKE that nobody has seen yet. The failure that is
// about to end the operation leaves no trace of it.
func (j *judge) overtakeStop(o *object) {
	if roll := o.status.Roll; roll != nil && o.status.Operation != nil {
		asked := o.annotations[shared.AnnotationCancel] == roll.Operation || o.annotations[shared.AnnotationRollback] == roll.Operation
		running := slices.ContainsFunc(j.w.sim.Operations(j.rollingPool(o)), func(op gkesim.Operation) bool { return !op.Done && op.Name == roll.Operation })
		seen := strings.Contains(o.status.Condition("Drifted").Message, "to cancel operation")
		o.past.halted = o.past.halted && (asked || seen || !running)
	}
}

func (j *judge) lastPhase(ref gkesim.Ref) bool {
	d, _ := j.w.sim.Get(ref)
	return text(d, "updateInfo", "blueGreenInfo", "phase") == "DELETING_BLUE_POOL"
}

func (j *judge) forget(ref gkesim.Ref) {
	for _, o := range j.w.objects {
		o.past.halted = o.past.halted && o.status.PoolName != ref.Pool
	}
	delete(j.stopped, ref)
	delete(j.switched, ref)
	delete(j.drained, ref)
	delete(j.lineages, ref)
}

func (j *judge) deletedByHand(ref gkesim.Ref) {
	j.forget(ref)
	delete(j.holder, ref)
	j.unsure = true
	j.forgetIntents()
}

func (j *judge) switchedByHand(ref gkesim.Ref) {
	delete(j.stopped, ref)
	j.switched[ref] = time.Now()
	j.hadAutoscalers = true
	j.meddle()
	for _, o := range j.w.objects {
		o.past.plainCount = 0
	}
}

// noteWish takes in a new or edited manifest.
func (j *judge) noteWish(o *object) {
	p := o.past
	if by := o.annotations[shared.AnnotationRecords]; p.restored && by != "" && !strings.HasPrefix(by, o.uid+"/") && p.home != o.names() {
		// Renamed before any pass has seen it, a restore cannot be told from a copy.
		p.told, p = true, &past{intent: p.copied()}
		o.past = p
	}
	if !slices.Contains(p.named, o.names()) {
		p.named = append(p.named, o.names())
	}
	j.noteIntent(o)
	if p.rolledTo != o.machine {
		p.rolledTo, p.halted = "", false
	}
	if p.rolledFor != o.wish {
		p.rolledFor = wish{}
	}
	p.hadAutoscaler = p.hadAutoscaler || o.wantsAutoscaler()
	if p.hadAutoscaler && o.maxNodes == 0 {
		// Taking autoscaling out of the spec asks for it to be off.
		j.release(j.stopped, p)
	}
	if !o.mayWrite() {
		p.since, p.manages = time.Time{}, gkesim.Ref{}
		j.release(j.holder, p)
	} else if p.since.IsZero() {
		p.since = time.Now()
	}
}

// restored takes in that an object is a new one, which queues behind any twin. If
// its manifest names another resource by now, it has nothing of the old one's.
func (j *judge) restored(o *object) {
	p := o.past
	j.release(j.holder, p)
	p.manages = gkesim.Ref{}
	// A backup from just after a replace has no records, and status is not restored.
	hasRecords := o.annotations[shared.AnnotationRecords] != ""
	p.halted = p.halted && hasRecords
	if !hasRecords {
		p.intent = p.copied()
	}
	if p.since, p.adopted, p.restored = time.Now(), false, true; p.home != o.names() {
		p.told = true
		o.past = &past{intent: p.copied()}
		j.noteWish(o)
	}
}

func (j *judge) release(from map[gkesim.Ref]*past, p *past) {
	for ref, other := range from {
		if other == p {
			delete(from, ref)
		}
	}
}

func (j *judge) objectOf(p *past) *object {
	if i := slices.IndexFunc(j.w.objects, func(o *object) bool { return o.past == p }); i >= 0 {
		return j.w.objects[i]
	}
	return nil
}

func complain(when bool, format string, args ...any) string {
	if !when {
		return ""
	}
	return fmt.Sprintf(format, args...)
}
