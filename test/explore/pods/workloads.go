package pods

import (
	"slices"
	"strings"
	"time"
)

// How long a pod takes to turn Ready, or to crash for the first time.
const (
	startTime     = 5 * time.Second
	timeToCrash   = 2 * time.Second
	slowStartTime = 90 * time.Second
)

// The two possible victims, and the bystanders that a script can break.
const (
	checkoutName = "checkout"
	agentName    = "agent"
	searchName   = "search"
	mailName     = "mail"
)

// A workload is a DaemonSet, or one revision of a Deployment.
type workload struct {
	name, revision string
	// pool is the name of the pool that the workload runs in.
	pool                  string
	isDaemonSet, isVictim bool
	replicas              int
	// staysOnSpare adds a pod that never leaves the spare node.
	staysOnSpare bool
	startTime    time.Duration
	// crashesFrom is when its pods begin to crash wherever they run, or zero.
	crashesFrom time.Time
}

// belongsTo reports whether the workload runs in a pool. A successor's name begins with that of the pool that it replaces.
func (w *workload) belongsTo(pool string) bool { return strings.HasPrefix(pool, w.pool) }

func (c *cluster) addWorkloads(pool string) {
	toDaemonSet := c.settings.Harm.ToDaemonSet
	all := []workload{
		{name: checkoutName, replicas: 3, startTime: startTime, isVictim: !toDaemonSet},
		{name: agentName, isDaemonSet: true, startTime: startTime, isVictim: toDaemonSet},
		{name: searchName, replicas: 1, startTime: startTime},
		{name: mailName, replicas: 2, startTime: startTime, staysOnSpare: true},
	}
	if c.settings.Noisy {
		all = append(all,
			workload{name: "legacy", replicas: 1, startTime: startTime, crashesFrom: time.Now()},
			workload{name: "index", replicas: 2, startTime: slowStartTime})
	}
	for _, w := range all {
		w.name, w.pool, w.revision = pool+"-"+w.name, pool, "v1"
		c.workloads = append(c.workloads, &w)
	}
}

// workload returns the first revision of one of a pool's workloads.
func (c *cluster) workload(pool, name string) *workload {
	return c.workloads[slices.IndexFunc(c.workloads, func(w *workload) bool { return w.name == pool+"-"+name })]
}

// A pod's state follows from the time, so a pod never changes.
type pod struct {
	name    string
	of      *workload
	node    *node
	started time.Time
	// isPinned is set for the pod that stays on the spare node.
	isPinned bool
	// isHarmed is set for a victim's pod on a harmful node. Only then does it have a harm.
	isHarmed bool
	harm     Harm
}

func (p *pod) isNeverReady() bool { return p.harm.Symptom == NeverReady }

// failsFrom returns when the pod begins to fail, or zero if it does not.
func (p *pod) failsFrom() time.Time {
	earliestCrash := p.started.Add(timeToCrash)
	switch {
	case p.isNeverReady():
		return p.started
	case p.isHarmed:
		return earliestCrash.Add(p.harm.After)
	case p.of.crashesFrom.IsZero() || p.of.crashesFrom.After(earliestCrash):
		return p.of.crashesFrom
	}
	return earliestCrash
}

func (p *pod) isFailing() bool {
	from := p.failsFrom()
	return !from.IsZero() && !time.Now().Before(from)
}

// readyFrom returns when the pod turns Ready, unless it fails first.
func (p *pod) readyFrom() time.Time { return p.started.Add(p.of.startTime) }

func (p *pod) isReady() bool { return !p.isFailing() && !time.Now().Before(p.readyFrom()) }

// restarts returns how often the kubelet has restarted a crashing pod's container, and when that last crashed.
// The first restart comes at once. The wait for each later one doubles from ten seconds up to five minutes.
func (p *pod) restarts() (count int32, lastCrash time.Time) {
	count, lastCrash = 1, p.failsFrom()
	for wait := 10 * time.Second; time.Since(lastCrash) >= wait; wait = min(2*wait, 5*time.Minute) {
		count, lastCrash = count+1, lastCrash.Add(wait)
	}
	return count, lastCrash
}
