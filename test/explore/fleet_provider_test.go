package explore

import (
	"context"
	"errors"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/engine"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	gkeclient "github.com/providergke/provider-gke/internal/gke/client"
	"github.com/providergke/provider-gke/internal/journal"
	managed "github.com/providergke/provider-gke/internal/object"
	"github.com/providergke/provider-gke/internal/observe"
	"github.com/providergke/provider-gke/internal/rollout"
	"github.com/providergke/provider-gke/internal/status"
	workloadclient "github.com/providergke/provider-gke/internal/workload/client"
	"github.com/providergke/provider-gke/test/explore/judge"
)

// A point is a call before which others get a turn, and a provider can die.
type point string

const (
	listPolicies point = "list the policies"
	readMembers  point = "read members"
	saveDecision point = "save a decision"
	saveMetadata point = "save a policy's metadata"
	saveWrite    point = "save a write"
	readSlot     point = "read a slot"
	takeSlot     point = "take a slot"
	sendWrite    point = "send a write"
	saveOutcome  point = "save an outcome"
	saveStatus   point = "save a member's status"

	// lockCluster is not among the points at which a provider dies, since few passes come to it.
	lockCluster point = "lock a cluster"
)

var points = []point{listPolicies, readMembers, saveDecision, saveMetadata, saveWrite, readSlot, takeSlot, sendWrite, saveOutcome, saveStatus}

// A provider is one process: it drives rounds and passes as the controllers do.
type provider struct {
	w  *fleetWorld
	id int
	// lag is how far its cache is behind, and seen how much of the log that holds.
	lag  time.Duration
	seen int

	client    *gkeclient.Client
	cache     map[*judge.Member]*revision
	observed  map[string]*rollout.Member
	decisions map[string]*gate.RolloutDecision
	sightings *rollout.Sightings
	memos     map[*judge.Member]*memo
	// clusterAPI is nil unless pods are modelled.
	clusterAPI     *workloadclient.Client
	lockedClusters map[gke.ClusterName]bool
	// roundAt is zero if no round is due. None starts before rested.
	roundAt, rested time.Time
	tasks           []*task
}

// A memo is what a provider remembers of a member.
type memo struct {
	// wake is zero if no pass is due.
	wake    time.Time
	written int64
	search  journal.Search
	// failures counts the passes in a row that have failed.
	failures int
	// idle is nil unless the last pass had nothing to do.
	idle *idlePass
}

// An idlePass is all that a pass with nothing to do has depended on.
type idlePass struct {
	idleInputs
	read     *revision
	decision *gate.RolloutDecision
}

// A task is a round, or a pass over a member. It is also their view of Kubernetes and GKE.
type task struct {
	engine.Alone
	*provider
	engine.GKE
	member *judge.Member
	// read is the member as the pass last read or wrote it.
	read *revision

	at     time.Time
	yield  func(point) bool
	resume func() (point, bool)
	stop   func()
}

func (p *provider) stop() {
	for _, t := range p.tasks {
		t.stop()
	}
	p.tasks = nil
}

func (p *provider) restart() {
	p.stop()
	p.sightings = &rollout.Sightings{}
	var err error
	p.client, err = newClient(p.w.ctx, p.w.sim, judge.Admin)
	p.w.judge.Must(err)
	if p.w.pods != nil {
		p.clusterAPI, p.lockedClusters = newClusterAPI(p.w.pods), map[gke.ClusterName]bool{}
	}
	p.cache, p.observed, p.decisions, p.memos = map[*judge.Member]*revision{}, map[string]*rollout.Member{}, nil, map[*judge.Member]*memo{}
	for _, m := range p.w.members {
		p.memos[m] = &memo{}
		p.hear(p.w.stored[m])
	}
	p.seen = len(p.w.log)
}

func (p *provider) roundBy(at time.Time) { p.roundAt = earliest(p.roundAt, at) }

// hear takes a revision into the cache.
func (p *provider) hear(r *revision) {
	was := p.cache[r.Member]
	p.cache[r.Member] = r
	if r.gone {
		p.memos[r.Member].wake = time.Time{}
		delete(p.observed, r.Name)
		p.sightings.Forget(r.Name)
		p.roundBy(time.Now())
		return
	}
	isAnnotated := func(key string) bool { return was.annotations[key] != r.annotations[key] }
	if was == nil || was.generation != r.generation || was.paused != r.paused || isAnnotated(shared.AnnotationResume) || isAnnotated(shared.AnnotationAccept) {
		p.memos[r.Member].wake = time.Now()
	}
	if m := r.observed(); !reflect.DeepEqual(m, p.observed[r.Name]) {
		p.observed[r.Name] = m
		p.roundBy(time.Now())
	}
}

// observed returns nil for an object that is gone.
func (r *revision) observed() *rollout.Member {
	if r.gone {
		return nil
	}
	return rollout.Member{
		Holder: v1alpha1.Holder{Kind: tableOf(r.Member).Kind, Name: r.Name, UID: r.Name}, Labels: labelsOf(r.Member), Generation: r.generation, Cluster: r.Ref.WithPool("").Path(),
		Resource: r.Ref.Path(), PoolNames: r.poolNames(), Paused: r.paused,
	}.Observe(r.status.PoolStatus, r.journal())
}

func (r *revision) journal() journal.Journal {
	records, _ := journal.Own(r.Name, r.annotations, r.status.Status, r.status.AtProvider.Text("id"))
	j, _ := journal.Parse(records[shared.AnnotationJournal]) // The controller too takes a damaged one for none.
	return j
}

// poolNames are the names in GKE of a NodePool's backing pools.
func (r *revision) poolNames() []string {
	if r.IsCluster() {
		return nil
	}
	names := []string{r.Name}
	if r.status.Replacement != nil {
		names = append(names, r.status.Replacement.Successor)
	}
	if r.status.PoolName != "" {
		names = append(names, r.status.PoolName)
	}
	return names
}

// startTasks starts what is due, and returns when more will be.
func (p *provider) startTasks() (next time.Time) {
	now := time.Now()
	due := func(at time.Time) bool {
		if at.After(now) {
			next = earliest(next, at)
		}
		return !at.IsZero() && !at.After(now)
	}
	for ; p.seen < len(p.w.log) && due(p.w.log[p.seen].at.Add(p.lag)); p.seen++ {
		p.hear(p.w.log[p.seen])
	}
	busy := func(m *judge.Member) bool {
		return slices.ContainsFunc(p.tasks, func(t *task) bool { return t.member == m })
	}
	if !busy(nil) && due(p.roundAt) && due(p.rested) {
		p.roundAt = time.Time{}
		p.start(nil, (*task).round)
	}
	for _, m := range p.w.members {
		if memo := p.memos[m]; due(memo.wake) && !busy(m) && p.cache[m].version >= memo.written && !p.cache[m].gone {
			memo.wake = time.Time{}
			p.start(m, (*task).pass)
		}
	}
	return next
}

func (p *provider) start(m *judge.Member, do func(*task)) {
	t := &task{provider: p, GKE: p.client, member: m, at: time.Now()}
	t.resume, t.stop = iter.Pull(func(yield func(point) bool) {
		t.yield = yield
		do(t)
	})
	p.tasks = append(p.tasks, t)
}

func (t *task) round() {
	d, err := rollout.Round(t.w.ctx, t, maps.Clone(t.observed), rollout.Moment{Now: time.Now(), Poll: judge.Poll, Sighting: t.sightings.Of})
	if t.rested = time.Now().Add(time.Second); err != nil {
		t.roundBy(time.Now())
		return
	}
	t.roundBy(d.Next)
	for _, m := range t.w.members {
		if !reflect.DeepEqual(t.decisions[m.Name], d.RolloutDecisions[m.Name]) {
			t.memos[m].wake, t.memos[m].idle = time.Now(), nil
		}
	}
	t.decisions = d.RolloutDecisions
}

// decision returns the last round's, unless that is for other policies than now govern the member. A Cluster has those of its NodePools too.
func (t *task) decision() *gate.RolloutDecision {
	isConcerned := func(m *judge.Member) bool {
		return m == t.member || (t.member.IsCluster() && m.Ref.Cluster == t.member.Name && !t.cache[m].gone)
	}
	var names []string
	for i, r := range t.w.rules {
		governs := slices.ContainsFunc(t.w.members, func(m *judge.Member) bool { return isConcerned(m) && r.Governs(m) })
		if governs && t.w.policies[i] != nil {
			names = append(names, r.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if decided := t.decisions[t.member.Name]; decided != nil && slices.Equal(decided.Policies, names) {
		return decided
	}
	return &gate.RolloutDecision{Policies: names}
}

func (t *task) noteSighting(report *shared.Rollout) {
	t.sightings.Record(t.member.Name, rollout.Read{At: time.Now(), Poll: judge.Poll, MaxAge: sharedAge}, report)
}

func (t *task) pass() {
	w, first, memo, decision := t.w, t.cache[t.member], t.memos[t.member], t.decision()
	t.read = first
	retry := journal.RetryPolicy{Poll: judge.Poll, Seed: first.Name}
	e := engine.Engine{
		GKE: t, Host: t, Clock: clock.RealClock{}, Retry: retry, SharedAge: sharedAge, Project: judge.Project.Project, Credentials: judge.Admin,
		TakeSlot: func(ctx context.Context) error { return rollout.Start(ctx, t, decision.Slots, first.Name) },
	}
	if t.clusterAPI != nil {
		e.ClusterAPI = turnTaker{t.clusterAPI, t}
	}
	if first.gone || t.staysIdle(&e, decision) {
		return
	}
	w.passes++
	in := status.Input{Previous: first.status, Generation: first.generation, Paused: first.paused}
	if !first.paused {
		o := first.object()
		o.RolloutDecision, o.Search = decision, memo.search
		in.Outcome = e.Pass(w.ctx, o)
		memo.search = in.Search
	}

	wait := time.Second
	isCutShort := errors.Is(in.Err, errCrashed) || kerrors.IsConflict(in.Err) || gke.KindOf(in.Err) == gke.Pending
	if (in.Plan != nil || !isCutShort) && t.store(in) == nil {
		memo.failures++
		if in.Err == nil {
			memo.failures = 0
		}
		wait, _ = status.Schedule{Now: time.Now(), Retry: retry, Poll: judge.Poll, Failures: memo.failures}.Next(in.Outcome)
		t.rememberIfIdle(in.Outcome, decision, t.read == first)
	}
	memo.wake = earliest(memo.wake, time.Now().Add(wait))
	if t.read != first {
		memo.written = t.read.version
	}
}

// staysIdle polls for an idle pool, and reports whether the pool can do without a pass.
func (t *task) staysIdle(e *engine.Engine, decision *gate.RolloutDecision) bool {
	memo := t.memos[t.member]
	idle := memo.idle
	memo.idle = nil
	if idle == nil || idle.read != t.read || !reflect.DeepEqual(idle.decision, decision) {
		return false
	}
	fingerprint, err := e.Fingerprint(t.w.ctx, idle.target)
	if err != nil || fingerprint != idle.fingerprint {
		return false
	}
	t.noteSighting(t.read.status.Rollout)
	memo.idle, memo.wake = idle, earliest(memo.wake, idle.nextPoll())
	return true
}

// rememberIfIdle lets a pool do without passes, once a pass has found nothing to do and nothing new to store.
func (t *task) rememberIfIdle(last engine.Outcome, decision *gate.RolloutDecision, isUnchanged bool) {
	made := last.Plan
	if !isUnchanged || last.Err != nil || made == nil || made.Pool == nil || !made.Idle() || made.Input.Fingerprint() == observe.NoFingerprint {
		return
	}
	t.memos[t.member].idle = &idlePass{idleInputs{target: last.Target, fingerprint: made.Input.Fingerprint()}, t.read, decision}
}

// store keeps GKE's answer to a write whatever has happened to the object since.
func (t *task) store(in status.Input) error {
	annotations := maps.Clone(t.read.annotations)
	if in.Plan != nil {
		in.Records.Annotate(annotations)
	}
	if !maps.Equal(annotations, t.read.annotations) {
		read := t.read.version
		if err := t.write(saveOutcome, in.Sent == nil, func(r *revision) { in.Records.Annotate(r.annotations) }); err != nil {
			return err
		} else if t.read.version != read+1 {
			return errConflict
		}
	}
	in.Now = time.Now()
	next := status.Of(in)
	if in.Plan != nil {
		t.noteSighting(next.Rollout)
	}
	if next.AtProvider == nil {
		next.AtProvider = t.read.status.AtProvider
	}
	if reflect.DeepEqual(next.PoolStatus, t.read.status.PoolStatus) && stalledFor(next) == stalledFor(t.read.status) {
		return nil
	}
	return t.write(saveStatus, true, func(r *revision) {
		if is := next.Rollout; !reflect.DeepEqual(is, r.status.Rollout) && is != nil {
			t.w.trace("%s reports, by provider %d: %d %s %v %v", r.Name, t.id, is.Generation, is.Health, slices.DeleteFunc(slices.Clone(is.Values), func(v shared.RolloutValue) bool {
				return v.State == shared.ValueDone && len(v.Previous) == 0
			}), is.Requests)
		}
		r.status = next
	})
}

func (t *task) write(at point, guarded bool, change func(*revision)) error {
	if !t.yield(at) {
		return errCrashed
	}
	if stored := t.w.stored[t.member]; stored.gone || (guarded && stored != t.read) {
		return errConflict
	}
	t.read = t.w.update(t.member, change)
	return nil
}

func (t *task) Save(_ context.Context, records journal.Records, _ *gate.Step) error {
	return t.write(saveWrite, true, func(r *revision) { records.Annotate(r.annotations) })
}

// Managers returns the NodePools of a Cluster, from the cache.
func (t *task) Managers(_ context.Context, cluster gke.ClusterName, _ []string) (map[string][]managed.Manager, error) {
	managers := map[string][]managed.Manager{}
	for _, r := range t.writersIn(cluster) {
		if pool := r.status.PoolName; pool != "" {
			o := r.object()
			o.Stalled = stalledFor(r.status) != ""
			managers[pool] = append(managers[pool], o.AsManager(r.Name))
		}
	}
	return managers, nil
}

// ClusterObject returns the Cluster of a NodePool, from the cache.
func (t *task) ClusterObject(_ context.Context, cluster gke.ClusterName) (managed.ClusterObject, error) {
	for _, r := range t.writersIn(cluster) {
		if r.IsCluster() {
			return r.object().AsClusterObject(r.Name, false), nil
		}
	}
	return managed.ClusterObject{}, nil
}

func (t *task) writersIn(cluster gke.ClusterName) (all []*revision) {
	for _, m := range t.w.members {
		if r := t.cache[m]; m.Ref.Cluster == cluster.Cluster && !r.gone && !r.observes {
			all = append(all, r)
		}
	}
	return all
}

func (t *task) Write(ctx context.Context, step gate.Admitted) (*gke.Operation, error) {
	if !t.yield(sendWrite) {
		return nil, errCrashed
	}
	return t.GKE.Write(ctx, step)
}

func (t *task) Policies(context.Context) (all []*v1alpha1.RolloutPolicy, _ error) {
	if !t.yield(listPolicies) {
		return nil, errCrashed
	}
	for _, p := range t.w.policies {
		if p != nil {
			all = append(all, p.DeepCopy())
		}
	}
	return all, nil
}

func (t *task) policy(name string) int {
	return slices.IndexFunc(t.w.rules, func(r *judge.Policy) bool { return r.Name == name })
}

func (t *task) Policy(_ context.Context, name string) (*v1alpha1.RolloutPolicy, error) {
	if !t.yield(readSlot) {
		return nil, errCrashed
	}
	return t.w.policies[t.policy(name)].DeepCopy(), nil
}

func (t *task) SaveStatus(_ context.Context, p *v1alpha1.RolloutPolicy, _ rollout.News) error {
	at, i := takeSlot, t.policy(p.Name)
	if t.member == nil {
		at = saveDecision
	}
	if !t.yield(at) {
		return errCrashed
	}
	if stored := t.w.policies[i]; stored == nil || p.ResourceVersion != stored.ResourceVersion {
		return errConflict
	}
	t.w.updatePolicy(i, func(stored *v1alpha1.RolloutPolicy) {
		if stored.Status.State != p.Status.State || !reflect.DeepEqual(stored.Status.Slots, p.Status.Slots) {
			var slots []any
			for _, s := range p.Status.Slots {
				slots = append(slots, s.Name, s.State, s.SlotRequest)
			}
			t.w.trace("policy %s, by provider %d: %s %v", p.Name, t.id, p.Status.State, slots)
		}
		if !reflect.DeepEqual(stored.Status.Halts, p.Status.Halts) || !reflect.DeepEqual(stored.Status.Proofs, p.Status.Proofs) {
			t.w.trace("policy %s, by provider %d: proofs %v, halts %v", p.Name, t.id, p.Status.Proofs, p.Status.Halts)
		}
		stored.Status = *p.Status.DeepCopy()
	})
	p.ResourceVersion = nextVersion(p.ResourceVersion)
	return nil
}

func (t *task) SaveMetadata(_ context.Context, p *v1alpha1.RolloutPolicy) error {
	if !t.yield(saveMetadata) {
		return errCrashed
	}
	i := t.policy(p.Name)
	if stored := t.w.policies[i]; stored == nil || p.ResourceVersion != stored.ResourceVersion {
		return errConflict
	}
	t.w.updatePolicy(i, func(stored *v1alpha1.RolloutPolicy) {
		stored.Annotations, stored.Finalizers = maps.Clone(p.Annotations), slices.Clone(p.Finalizers)
	})
	return nil
}

func (t *task) Members(context.Context) (all []*rollout.Member, _ error) {
	if !t.yield(readMembers) {
		return nil, errCrashed
	}
	for _, m := range t.w.members {
		if r := t.w.stored[m]; !r.gone {
			all = append(all, r.observed())
		}
	}
	return all, nil
}

func (t *task) Member(_ context.Context, h v1alpha1.Holder) (*rollout.Member, error) {
	if !t.yield(readMembers) {
		return nil, errCrashed
	}
	return t.w.stored[t.w.members[slices.IndexFunc(t.w.members, func(m *judge.Member) bool { return m.Name == h.Name })]].observed(), nil
}

func nextVersion(version string) string {
	n, _ := strconv.Atoi(version) // The first has none.
	return strconv.Itoa(n + 1)
}
