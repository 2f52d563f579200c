package gkesim

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Statuses of clusters and pools.
const (
	provisioning     = "PROVISIONING"
	running          = "RUNNING"
	reconciling      = "RECONCILING"
	stopping         = "STOPPING"
	failed           = "ERROR"
	runningWithError = "RUNNING_WITH_ERROR"
)

// Operation types that more than one call starts.
const (
	upgradeNodes  = "UPGRADE_NODES"
	upgradeMaster = "UPGRADE_MASTER"
	updateCluster = "UPDATE_CLUSTER"
)

type cluster struct {
	ref     Ref
	doc     Doc // Replaced, never changed in place: views share it.
	pools   []*pool
	running []*operation
	before  *view // What a stale read sees.
	ranges  int   // How many address ranges it has handed out.
	api     *clusterAPI
	tracked bool // It has a Tracker.
	target  Doc  // What an update under way builds instances with.
}

type pool struct {
	ref      Ref
	cluster  *cluster
	doc      Doc
	groups   []*group
	green    []*group // The new groups of a blue-green upgrade.
	activity string   // The status that an operation imposes.
	phase    Doc      // The blue-green state.
	partial  *partialRoll
	starved  bool // Its status comes from a stock-out.
	gpuTaint bool // GKE taints its GPU nodes.
	shown    *shownPool

	createdAt string // Its first version.
	instances []*instance
	target    Doc           // What a roll under way builds instances from.
	nextShape shownInstance // That of a machine that the autoscaler would add.
}

// A shownPool is a pool as clients see it. It is encoded once per change, not
// once per read.
type shownPool struct {
	name, version string
	urls          []string
	body          json.RawMessage
}

// A view is a cluster at one instant.
type view struct {
	doc   Doc
	pools []*shownPool
	nodes int64
	busy  bool
}

func (cl *cluster) view() *view {
	v := &view{doc: cl.doc, busy: len(cl.running) > 0, pools: make([]*shownPool, len(cl.pools))}
	for i, p := range cl.pools {
		v.pools[i] = p.shown
		v.nodes += p.nodes()
	}
	return v
}

// remember is called just before a change.
func (cl *cluster) remember() { cl.before = cl.view() }

func (cl *cluster) viewFor(c *call) *view {
	if c.Fault == FaultStale && cl.before != nil {
		return cl.before
	}
	return cl.view()
}

func (cl *cluster) edit(change func(Doc)) {
	doc := cloneDoc(cl.doc)
	change(doc)
	// Clients send their token to these addresses, wherever the document came from.
	cl.replaceAddresses(doc, mayLeaveLoopback)
	doc["etag"] = uuid.NewString()
	doc["labelFingerprint"] = digest(8, string(encode(doc["resourceLabels"])))
	set(doc, "maintenancePolicy.resourceVersion", nil)
	set(doc, "maintenancePolicy.resourceVersion", digest(8, object(doc, "maintenancePolicy")))
	cl.doc = doc
}

func (cl *cluster) autopilot() bool { return isTrue(cl.doc, "autopilot.enabled") }

func (cl *cluster) pool(name string) *pool {
	if i := slices.IndexFunc(cl.pools, func(p *pool) bool { return p.ref.Pool == name }); i >= 0 {
		return cl.pools[i]
	}
	return nil
}

func (v *view) poolBodies() []json.RawMessage {
	bodies := make([]json.RawMessage, len(v.pools))
	for i, p := range v.pools {
		bodies[i] = p.body
	}
	return bodies
}

func (v *view) render() json.RawMessage {
	d := maps.Clone(v.doc)
	if v.busy && d["status"] == running {
		d["status"] = reconciling
	}
	if v.nodes > 0 {
		d["currentNodeCount"] = v.nodes
	}
	var urls []string
	for _, p := range v.pools {
		urls = append(urls, p.urls...)
	}
	set(d, "instanceGroupUrls", listOf(urls))
	// These deprecated fields mirror whichever pool comes first.
	if len(v.pools) > 0 {
		d["nodeConfig"], d["currentNodeVersion"] = decode(v.pools[0].body)["config"], v.pools[0].version
	}
	return listReply(d, "nodePools", v.poolBodies())
}

func (p *pool) allGroups() []*group { return slices.Concat(p.groups, p.green) }

func (p *pool) nodes() int64 { return totalSize(p.groups) + totalSize(p.green) }

// touch publishes a change to a pool's settings.
func (s *Sim) touch(p *pool) {
	p.doc["etag"] = uuid.NewString()
	s.publish(p)
}

func (s *Sim) publish(p *pool) {
	d, settings := cloneDoc(p.doc), s.settings(p.ref)
	urls := groupURLs(p.allGroups())
	set(d, "instanceGroupUrls", listOf(urls))
	if p.activity != "" && (p.activity == provisioning || !settings.StatusTrails) {
		d["status"] = p.activity
	}
	if p.phase != nil {
		set(d, "updateInfo.blueGreenInfo", p.phase)
	}
	if settings.EmptyBlocks {
		fillAll(d, Doc{"autoscaling": Doc{}, "nodeDrainConfig": Doc{}, "queuedProvisioning": Doc{}, "placementPolicy": Doc{}})
	}
	if settings.ReorderLists {
		for _, path := range []string{"locations", "config.oauthScopes", "config.tags", "config.taints"} {
			list, _ := get(d, path).([]any)
			slices.SortFunc(list, func(a, b any) int { return slices.Compare(encode(a), encode(b)) })
		}
	}
	p.shown = &shownPool{name: p.ref.Pool, version: text(d, "version"), urls: urls, body: encode(d)}
	s.syncInstances(p)
}

func (s *Sim) findCluster(ref Ref) (*cluster, error) {
	ref = ref.WithPool("")
	cl := s.clusters[ref]
	if cl == nil {
		return nil, notFound("Not found: %s.", ref.link(ref.Project))
	}
	return cl, nil
}

func (s *Sim) findPool(ref Ref) (*pool, error) {
	cl, err := s.findCluster(ref)
	if err != nil {
		return nil, err
	}
	p := cl.pool(ref.Pool)
	if p == nil {
		return nil, poolNotFound(ref.Pool)
	}
	return p, nil
}

func poolNotFound(name string) error { return notFound("Not found: node pool %q not found.", name) }

func (s *Sim) clustersIn(scope Ref) []*cluster {
	scope = scope.WithPool("")
	if cl := s.clusters[scope]; cl != nil {
		return []*cluster{cl}
	}
	var out []*cluster
	for ref, cl := range s.clusters {
		if scope.covers(ref) {
			out = append(out, cl)
		}
	}
	slices.SortFunc(out, func(a, b *cluster) int {
		return cmp.Or(strings.Compare(a.ref.Project, b.ref.Project), strings.Compare(a.ref.Location, b.ref.Location), strings.Compare(a.ref.Cluster, b.ref.Cluster))
	})
	return out
}

func (s *Sim) poolsIn(scope Ref) []*pool {
	var out []*pool
	for _, cl := range s.clustersIn(scope) {
		for _, p := range cl.pools {
			if scope.covers(p.ref) {
				out = append(out, p)
			}
		}
	}
	return out
}

// setHealth gives a cluster or pool a status, with one condition if there is a message.
func setHealth(d Doc, status, message string) {
	d["status"] = status
	delete(d, "statusMessage")
	delete(d, "conditions")
	if message == "" {
		return
	}
	condition := Doc{"message": message}
	for _, code := range []string{"GCE_STOCKOUT", "GCE_QUOTA_EXCEEDED"} {
		if strings.Contains(message, "["+code+"]") {
			condition["code"], condition["canonicalCode"] = code, "RESOURCE_EXHAUSTED"
		}
	}
	d["statusMessage"], d["conditions"] = message, []any{condition}
}
