package gkesim

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxPage = 500

type zoneKey struct{ project, zone string }

// A group is the managed instance group of one pool in one zone.
type group struct {
	pool       *pool
	zone, name string
	template   string
	created    time.Time
	size       int64 // How many machines it aims for.
	started    int64
	shrinking  bool            // An operation is draining instances that its size still counts.
	errors     []Doc           // Newest first.
	body       json.RawMessage // Nil after a change.
	bodyMask   string          // The fields that body holds.
}

func (g *group) link(collection, name string) string {
	return computeHost + "projects/" + g.pool.ref.Project + "/zones/" + g.zone + "/" + collection + "/" + name
}

func (g *group) url() string { return g.link("instanceGroupManagers", g.name) }

// aim sets the size, and leaves new machines to be provisioned.
func (g *group) aim(size int64) { g.size, g.started, g.body = size, min(size, g.started), nil }

func (g *group) resize(size int64) { g.size, g.started, g.body = size, size, nil }

func groupURLs(groups []*group) []string {
	urls := make([]string, len(groups))
	for i, g := range groups {
		urls[i] = g.url()
	}
	return urls
}

func totalSize(groups []*group) (total int64) {
	for _, g := range groups {
		total += g.size
	}
	return total
}

// groupBase shortens both names as GKE does, so a client cannot derive it.
func (s *Sim) groupBase(ref Ref) string {
	const room = 32
	cluster := ref.Cluster[:min(len(ref.Cluster), max(room/2, room-len(ref.Pool)))]
	pool := ref.Pool[:min(len(ref.Pool), room-len(cluster))]
	return "gke-" + cluster + "-" + pool + "-" + digest(8, ref, s.nextSerial())
}

func (s *Sim) addGroup(p *pool, zone string, size int64) *group {
	base := s.groupBase(p.ref)
	g := &group{pool: p, zone: zone, name: base + "-grp", template: base, size: size, created: s.options.Now()}
	if p.cluster.autopilot() {
		g.name = "gk3" + strings.TrimPrefix(g.name, "gke")
		return g // Compute does not show the groups of an Autopilot cluster.
	}
	key := zoneKey{p.ref.Project, zone}
	if s.groups[key] == nil {
		s.groups[key] = map[string]*group{}
	}
	s.groups[key][g.name] = g
	return g
}

func (s *Sim) dropGroups(groups ...*group) {
	for _, g := range groups {
		delete(s.groups[zoneKey{g.pool.ref.Project, g.zone}], g.name)
	}
}

// syncGroups gives a pool one group in each of its locations.
func (s *Sim) syncGroups(p *pool) {
	old := p.groups
	p.groups = nil
	for _, zone := range items[string](p.doc, "locations") {
		i := slices.IndexFunc(old, func(g *group) bool { return g.zone == zone })
		if i < 0 {
			p.groups = append(p.groups, s.addGroup(p, zone, number(p.doc, "initialNodeCount")))
			continue
		}
		p.groups = append(p.groups, old[i])
		old = slices.Delete(old, i, i+1)
	}
	s.dropGroups(old...)
}

func (g *group) render(m mask, maskKey string) json.RawMessage {
	if g.body != nil && g.bodyMask == maskKey {
		return g.body
	}
	project := g.pool.ref.Project
	template := computeHost + "projects/" + project + "/regions/" + regionOf(g.zone) + "/instanceTemplates/" + g.template
	actions := Doc{"none": g.started, "creating": g.size - g.started}
	for action := range strings.FieldsSeq("abandoning creatingWithoutRetries deleting recreating refreshing restarting resuming starting stopping suspending verifying") {
		actions[action] = 0
	}
	one := Doc{"calculated": 1, "fixed": 1}
	g.bodyMask = maskKey
	g.body = encode(m.apply(Doc{
		"kind": "compute#instanceGroupManager", "name": g.name, "id": ProjectNumber(g.name),
		"baseInstanceName":  strings.TrimSuffix(g.name, "-grp"),
		"creationTimestamp": g.created.Format(time.RFC3339),
		"fingerprint":       digest(12, g.template, g.size),
		"selfLink":          g.url(),
		"instanceGroup":     g.link("instanceGroups", g.name),
		"zone":              computeHost + "projects/" + project + "/zones/" + g.zone,
		"instanceTemplate":  template,
		"versions":          []Doc{{"instanceTemplate": template, "targetSize": Doc{"calculated": g.size}}},
		"targetSize":        g.size, "targetStoppedSize": 0, "targetSuspendedSize": 0,
		"currentActions":              actions,
		"listManagedInstancesResults": "PAGINATED",
		"serviceAccount":              "service-" + ProjectNumber(project) + "@container-engine-robot.iam.gserviceaccount.com",
		"instanceLifecyclePolicy":     Doc{"defaultActionOnFailure": "REPAIR", "forceUpdateOnRepair": "YES", "onFailedHealthCheck": "DEFAULT_ACTION"},
		"standbyPolicy":               Doc{"mode": "MANUAL"},
		"targetSizePolicy":            Doc{"mode": "INDIVIDUAL"},
		"status": Doc{
			"isStable": g.started == g.size, "versionTarget": Doc{"isReached": true}, "allInstancesConfig": Doc{"effective": true},
			"stateful": Doc{"hasStatefulConfig": false, "isStateful": false, "perInstanceConfigs": Doc{"allEffective": true}},
		},
		"updatePolicy": Doc{
			"type": "OPPORTUNISTIC", "minimalAction": "REPLACE", "replacementMethod": "SUBSTITUTE", "maxSurge": one, "maxUnavailable": one, "minReadySec": 0,
		},
	}))
	return g.body
}

func computeNotFound(path string) error { return notFound("The resource '%s' was not found", path) }

func (s *Sim) getGroup(c *call) (any, error) {
	g := s.groups[zoneKey{c.Project, c.http.PathValue("location")}][c.name]
	if g == nil {
		return nil, computeNotFound(relativeName(c.Path, ""))
	}
	return g.render(c.mask, c.mask.String()), nil
}

func (s *Sim) listGroups(c *call) (any, error) {
	query := c.http.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("maxResults"), "0"))
	if err != nil || limit < 0 || limit > maxPage {
		return nil, malformed("Invalid value for field 'maxResults': '%s'. Must be from 0 to %d.", query.Get("maxResults"), maxPage)
	}
	limit = cmp.Or(limit, maxPage)
	filter, err := parseNameFilter(query.Get("filter"))
	if err != nil {
		return nil, err
	}
	zone, after := s.groups[zoneKey{c.Project, c.Location}], query.Get("pageToken")
	var names []string
	for name := range zone {
		if name > after && filter(name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	rest := Doc{"kind": "compute#instanceGroupManagerList"}
	if len(names) > limit {
		names = names[:limit]
		rest["nextPageToken"] = names[limit-1]
	}
	rest = c.mask.apply(rest)
	itemMask, wanted := c.mask["items"]
	if c.mask != nil && !wanted {
		return rest, nil
	}
	page, maskKey := make([]json.RawMessage, len(names)), itemMask.String()
	for i, name := range names {
		page[i] = zone[name].render(itemMask, maskKey)
	}
	return listReply(rest, "items", page), nil
}

var nameTerm = regexp.MustCompile(`^name(?:\s*(=|!=)\s*|\s+(eq|ne)\s+)(.+)$`)

// parseNameFilter reads terms on the name, joined by OR.
func parseNameFilter(filter string) (func(string) bool, error) {
	if filter == "" {
		return func(string) bool { return true }, nil
	}
	invalid := malformed("Invalid value for field 'filter': '%s'. The simulator filters by name only.", filter)
	var terms []func(string) bool
	for term := range strings.SplitSeq(filter, " OR ") {
		if term = strings.TrimSpace(term); strings.HasPrefix(term, "(") {
			term = strings.TrimSuffix(term[1:], ")")
		}
		m := nameTerm.FindStringSubmatch(term)
		if m == nil {
			return nil, invalid
		}
		expression := strings.Trim(m[3], `"'`)
		if m[1] != "" {
			expression = strings.ReplaceAll(regexp.QuoteMeta(expression), `\*`, ".*")
		}
		pattern, err := regexp.Compile("^(?:" + expression + ")$")
		if err != nil {
			return nil, invalid
		}
		terms = append(terms, func(name string) bool { return pattern.MatchString(name) == (m[1] == "=" || m[2] == "eq") })
	}
	return func(name string) bool {
		return slices.ContainsFunc(terms, func(term func(string) bool) bool { return term(name) })
	}, nil
}
