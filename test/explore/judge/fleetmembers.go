package judge

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// A history is what the judge remembers of a member.
type history struct {
	*Member
	asks [len(Values{})]ask
	// runs is what all its nodes last agreed on, and spells has every value that they have agreed on.
	runs   Values
	spells []*spell
	// tried holds all that it has ever failed at.
	tried map[Change]bool
	// firstTrouble is when it first started on each value that it has failed at or broken under.
	firstTrouble map[Change]time.Time
	// replacing is set from a successor's creation on, until the replacement ends or may have had to stop.
	replacing *disruption
	// broken is nil unless GKE calls its resource broken.
	broken *news
	// starved is nil unless none of a pool's machines is up, which GKE does not call broken.
	starved *news
	// ward is nil unless pods are modelled.
	ward *ward

	emulating, observes, everObserved, pruned bool

	// hiders counts the reasons for which no provider can read the member, since hiddenSince.
	hiders      int
	hiddenSince time.Time
	// blurs counts the reasons for which a provider may be unable to. There has been none since watchedSince.
	blurs        int
	watchedSince time.Time
}

// A piece of news is something that has happened to a member. It is known once the providers must have learned of it.
type news struct {
	at    time.Time
	known bool
}

// whileSo returns the news of a state, or nil if the member is not in that state now.
func (n *news) whileSo(isSo bool) *news {
	switch {
	case !isSo:
		return nil
	case n == nil:
		return &news{at: time.Now()}
	}
	return n
}

func (n *news) isKnown() bool { return n != nil && n.known }

func (n *news) isOlderThan(age time.Duration) bool { return n != nil && time.Since(n.at) > age }

// An ask is what a member wants of one field.
type ask struct {
	news
	value string
	// edits counts the values that came before.
	edits int
	// isRetry is set if the member has failed at the value, and has asked for nothing else since.
	isRetry bool
}

// A spell is a time in which a member ran one value.
type spell struct {
	Change
	from time.Time
	// before is the value that it ran until then, or "".
	before string
	// isNew is set if a disruptive call brought the value, and the member had never run it.
	isNew bool
	// reverted is set if the member has asked to go back to the value before, and the providers must know that.
	reverted bool
}

func (h *history) wanted(f Field) Change { return h.Change(f, h.asks[f].value) }

func (h *history) wants(c Change) bool { return !h.pruned && h.wanted(c.Field) == c }

func (h *history) isRunning(c Change) bool { return h.Change(c.Field, h.runs[c.Field]) == c }

func (h *history) hasRun(c Change) bool {
	return slices.ContainsFunc(h.spells, func(s *spell) bool { return s.Change == c })
}

// spell returns the field's present spell, or nil.
func (h *history) spell(f Field) *spell {
	for _, s := range slices.Backward(h.spells) {
		if s.Field == f {
			return s
		}
	}
	return nil
}

// surelyHas reports whether the providers must know that the member asks for a value, and is allowed to take it.
func (h *history) surelyHas(c Change) bool { return h.wants(c) && h.asks[c.Field].known && !h.observes }

// owes reports whether the providers must know that the member has a disruptive call for a value ahead.
func (h *history) owes(c Change) bool { return h.surelyHas(c) && !h.isRunning(c) && !h.grows(c) }

func (h *history) grows(c Change) bool {
	return (c.Field == SizeField || c.Field == ZonesField) && count(c.Value) > count(h.runs[c.Field])
}

// behind returns the fields in which a member does not run what it asks for.
func (h *history) behind() (all []Field) {
	for f, a := range h.asks {
		if a.value != h.runs[f] && !h.pruned {
			all = append(all, Field(f))
		}
	}
	return all
}

// wasWatched reports whether the member has been read without a gap for so long, since a time.
func (h *history) wasWatched(since time.Time, span time.Duration) bool {
	return h.blurs == 0 && time.Since(since) > span && time.Since(h.watchedSince) > span
}

// learn notes what the providers must know of a member by now.
func (j *Fleet) learn(h *history) {
	for f := range h.asks {
		a, takes := &h.asks[f], j.grace
		if h.Follows && Field(f) == VersionField {
			takes = j.sight()
		}
		if a.known || h.pruned || !h.wasWatched(a.at, takes) {
			continue
		}
		a.known = true
		if s := h.spell(Field(f)); s != nil {
			s.reverted = s.before == a.value
		}
	}
	if h.broken != nil && !h.broken.known && !h.pruned && h.wasWatched(h.broken.at, j.sight()) {
		h.broken.known = true
		j.brokeDown(h)
	}
	if h.starved != nil && h.wasWatched(h.starved.at, j.sight()) {
		h.starved.known = true
	}
}

func (j *Fleet) asksFor(h *history, f Field, value string) {
	was := h.asks[f]
	if was.value == value {
		return
	}
	h.asks[f] = ask{value: value, news: news{at: time.Now()}, edits: was.edits + 1}
	if s := h.spell(f); s.Value == value {
		s.reverted = false
	}
	j.track(h.wanted(f))
	j.dropUnrecordedFailures(h)
	for _, other := range j.members {
		// Its proof may be gone, and a replacement that needs a person gives up its slot.
		if other == h || other.Env > h.Env {
			other.replacing = nil
		}
	}
}

// Resources returns a member's cluster, or its pools with the oldest first.
func (j *Fleet) Resources(m *Member) []gkesim.Ref {
	if m.IsCluster() {
		return []gkesim.Ref{m.Ref}
	}
	return slices.DeleteFunc(j.sim.Pools(m.Ref.WithPool("")), func(ref gkesim.Ref) bool { return !strings.HasPrefix(ref.Pool, m.Name) })
}

// poolsOf returns the members that are pools of a Cluster.
func (j *Fleet) poolsOf(cluster *history) (pools []*history) {
	for _, h := range j.members {
		if cluster.IsCluster() && !h.IsCluster() && h.Ref.Cluster == cluster.Ref.Cluster {
			pools = append(pools, h)
		}
	}
	return pools
}

// A sample is what GKE shows of a resource.
type sample struct {
	values            Values
	broken, emulating bool
}

func (j *Fleet) look(ref gkesim.Ref) sample {
	d, _ := j.sim.Get(ref)
	zones, _ := d["locations"].([]any)
	seen := sample{broken: text(d, "status") == "ERROR", emulating: text(d, "currentEmulatedVersion") != ""}
	if ref.Pool == "" {
		seen.values = Values{ZonesField: strconv.Itoa(len(zones)), VersionField: text(d, "currentMasterVersion")}
		return seen
	}
	seen.values = Values{
		MachineField: text(d, "config", "machineType"), PodsField: text(d, "maxPodsConstraint", "maxPodsPerNode"),
		SizeField: strconv.Itoa(int(j.sim.Nodes(ref)) / max(len(zones), 1)), VersionField: text(d, "version"),
	}
	return seen
}

func count(text string) int {
	n, _ := strconv.Atoi(text) // A field that a member lacks counts as zero.
	return n
}

// settle notes what an idle member runs. During a replacement that is what its old pool does.
func (j *Fleet) settle(h *history) {
	all := j.Resources(h.Member)
	seen := j.look(all[0])
	if len(all) == 1 {
		h.replacing = nil
	}
	h.emulating = seen.emulating
	isMixed := !h.IsCluster() && j.sim.Mixed(all[0])
	for i, value := range seen.values {
		f := Field(i)
		isUndecided := (isMixed && (f == MachineField || f == VersionField)) || (h.emulating && f == VersionField)
		if h.asks[f].value == "" || isUndecided || value == h.runs[f] {
			continue
		}
		c := h.Change(f, value)
		h.spells = append(h.spells, &spell{Change: c, from: time.Now(), before: h.runs[f], isNew: h.runs[f] != "" && !h.hasRun(c) && !h.grows(c)})
		h.runs[f] = value
		// The member may have asked to go back while the value was on its way.
		h.spell(f).reverted = h.asks[f].known && h.asks[f].value == h.spell(f).before
	}

	isStarved := !h.IsCluster() && j.sim.Running(all[0]) == 0
	h.broken = h.broken.whileSo(seen.broken && len(all) == 1)
	h.starved = h.starved.whileSo(isStarved && len(all) == 1)
	if seen.broken || isStarved {
		j.troubled = true
		j.suspect(h)
	}
	for _, pool := range j.poolsOf(h) {
		j.follow(pool, h)
	}
}

// follow has a following pool ask for its control plane's version. Under an emulated version, any patch will do.
func (j *Fleet) follow(pool, cluster *history) {
	switch {
	case !pool.Follows:
	case cluster.emulating:
		j.asksFor(pool, VersionField, pool.runs[VersionField])
	default:
		j.asksFor(pool, VersionField, cluster.runs[VersionField])
	}
}
