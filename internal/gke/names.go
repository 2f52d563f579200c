package gke

import (
	"cmp"
	"regexp"
	"strings"
)

// A nameRule says what one segment of a request's path may hold. No rule
// admits a slash, percent sign, question mark, space or lone dot, so a name
// that passes cannot alter a request.
type nameRule struct {
	what    string
	pattern *regexp.Regexp
	limit   int
	use     string
}

const (
	labelUse  = "lower-case letters, digits and hyphens, starting with a letter and not ending in a hyphen"
	maxQuoted = 120
)

var (
	label = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)
	place = regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)+$`)

	projectRule = nameRule{"project", regexp.MustCompile(`^([0-9]+|([a-z0-9][a-z0-9.-]*:)?[a-z]([a-z0-9-]*[a-z0-9])?)$`), 100,
		"a project number, or an ID of " + labelUse}
	locationRule  = nameRule{"location", place, 63, "a region such as us-central1 or a zone such as us-central1-a"}
	zoneRule      = nameRule{"zone", place, 63, "a zone such as us-central1-a"}
	clusterRule   = nameRule{"cluster name", label, 40, "at most 40 " + labelUse}
	poolRule      = nameRule{"node pool name", label, 40, "at most 40 " + labelUse}
	groupRule     = nameRule{"instance group name", label, 63, "at most 63 " + labelUse}
	machineRule   = nameRule{"machine type", label, 63, "a name such as e2-standard-4"}
	operationRule = nameRule{"operation name", regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`), 128,
		"letters, digits, hyphens and underscores"}
)

func (r nameRule) check(name string) error {
	if name == "" {
		return Invalidf("the %s is empty: use %s", r.what, r.use)
	}
	if len(name) > r.limit || !r.pattern.MatchString(name) {
		return Invalidf("%q is not a valid %s: use %s", shorten(name, maxQuoted), r.what, r.use)
	}
	return nil
}

// ValidateProject returns an Invalid error unless s is a project's ID or number.
func ValidateProject(s string) error { return projectRule.check(s) }

// ValidateOperation returns an Invalid error unless s can be an operation's name.
func ValidateOperation(s string) error { return operationRule.check(s) }

// A Name is a ClusterName or a PoolName. Names can be compared with ==.
type Name interface {
	// String returns the full path.
	String() string
	// Validate returns an Invalid error that states the rule a part breaks.
	Validate() error
	// InCluster returns the cluster itself, or the pool's.
	InCluster() ClusterName
	// PoolID returns the pool's short name, or "" for a cluster.
	PoolID() string
}

// A ClusterName identifies a cluster. Location is its region or zone.
type ClusterName struct{ Project, Location, Cluster string }

// String returns projects/P/locations/L/clusters/C.
func (n ClusterName) String() string { return n.Parent() + "/clusters/" + n.Cluster }

// Parent returns projects/P/locations/L.
func (n ClusterName) Parent() string { return "projects/" + n.Project + "/locations/" + n.Location }

// Validate returns an Invalid error that states the rule a part breaks.
func (n ClusterName) Validate() error {
	return cmp.Or(projectRule.check(n.Project), locationRule.check(n.Location), clusterRule.check(n.Cluster))
}

// InCluster returns the cluster.
func (n ClusterName) InCluster() ClusterName { return n }

// PoolID is empty, since a cluster is no pool.
func (ClusterName) PoolID() string { return "" }

// Pool returns the name of one of the cluster's pools.
func (n ClusterName) Pool(name string) PoolName { return PoolName{ClusterName: n, Pool: name} }

// Zonal reports whether the cluster's location is a zone, such as us-central1-a, and not a region.
func (n ClusterName) Zonal() bool { return strings.Count(n.Location, "-") > 1 }

// A PoolName identifies a node pool.
type PoolName struct {
	ClusterName

	Pool string
}

// String returns projects/P/locations/L/clusters/C/nodePools/N.
func (n PoolName) String() string { return n.ClusterName.String() + "/nodePools/" + n.Pool }

// Validate returns an Invalid error that states the rule a part breaks.
func (n PoolName) Validate() error {
	return cmp.Or(n.ClusterName.Validate(), poolRule.check(n.Pool))
}

// PoolID returns the pool's short name.
func (n PoolName) PoolID() string { return n.Pool }

// A GroupName identifies a zonal instance group manager.
type GroupName struct{ Project, Zone, Name string }

// String returns projects/P/zones/Z/instanceGroupManagers/N.
func (n GroupName) String() string { return n.InZone().String() + "/instanceGroupManagers/" + n.Name }

// InZone returns the group's zone.
func (n GroupName) InZone() ZoneName { return ZoneName{Project: n.Project, Zone: n.Zone} }

// Validate returns an Invalid error that states the rule a part breaks.
func (n GroupName) Validate() error { return cmp.Or(groupRule.check(n.Name), n.InZone().Validate()) }

// A ZoneName identifies a project's part of a Compute zone.
type ZoneName struct{ Project, Zone string }

// String returns projects/P/zones/Z.
func (n ZoneName) String() string { return "projects/" + n.Project + "/zones/" + n.Zone }

// Validate returns an Invalid error that states the rule a part breaks.
func (n ZoneName) Validate() error {
	return cmp.Or(projectRule.check(n.Project), zoneRule.check(n.Zone))
}

// ParseClusterName reads projects/P/locations/L/clusters/C. It also takes
// "zones" for "locations", a leading slash and a self link.
func ParseClusterName(s string) (ClusterName, error) {
	name, rest, ok := cutCluster(s)
	if !ok || len(rest) != 0 {
		return ClusterName{}, Invalidf("%q is not a cluster path: use projects/PROJECT/locations/LOCATION/clusters/NAME", shorten(s, maxQuoted))
	}
	if err := name.Validate(); err != nil {
		return ClusterName{}, err
	}
	return name, nil
}

// ParsePoolName reads a cluster path, in any form that ParseClusterName takes,
// followed by /nodePools/N.
func ParsePoolName(s string) (PoolName, error) {
	cluster, rest, ok := cutCluster(s)
	if !ok || len(rest) != 2 || rest[0] != "nodePools" {
		return PoolName{}, Invalidf("%q is not a node pool path: use projects/PROJECT/locations/LOCATION/clusters/CLUSTER/nodePools/NAME", shorten(s, maxQuoted))
	}
	name := cluster.Pool(rest[1])
	if err := name.Validate(); err != nil {
		return PoolName{}, err
	}
	return name, nil
}

// parseTarget reads an operation's target link, which may go on below a pool.
// The project in it is a number, so it cannot be compared with an ID.
func parseTarget(link string) Name {
	cluster, rest, _ := cutCluster(link)
	if len(rest) >= 2 && rest[0] == "nodePools" {
		return cluster.Pool(rest[1])
	}
	return cluster
}

// parseGroup reads an instance group link. One it cannot read becomes a name
// that GroupSizes refuses: skipping it would understate the pool's size.
func parseGroup(link string) GroupName {
	s := segments(link)
	if len(s) != 6 || s[0] != "projects" || s[2] != "zones" || (s[4] != "instanceGroupManagers" && s[4] != "instanceGroups") {
		return GroupName{Name: link}
	}
	return GroupName{Project: s[1], Zone: s[3], Name: s[5]}
}

func cutCluster(path string) (name ClusterName, rest []string, ok bool) {
	s := segments(path)
	if len(s) < 6 || s[0] != "projects" || (s[2] != "locations" && s[2] != "zones") || s[4] != "clusters" {
		return ClusterName{}, nil, false
	}
	return ClusterName{Project: s[1], Location: s[3], Cluster: s[5]}, s[6:], true
}

// segments splits a path, or a link from "projects" on: links vary in host
// and API version.
func segments(path string) []string {
	path = strings.TrimSpace(path)
	if strings.HasPrefix(path, "https://") || strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "//") {
		path = path[max(strings.Index(path, "/projects/"), 0):]
	}
	return strings.Split(strings.Trim(path, "/"), "/")
}
