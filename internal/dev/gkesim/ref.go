package gkesim

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

const (
	containerHost = "https://container.googleapis.com/v1/"
	computeHost   = "https://www.googleapis.com/compute/v1/"
)

var (
	locationPattern = regexp.MustCompile(`^([a-z]+-[a-z]+\d+)(-[a-z])?$`)
	namePattern     = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
)

// A Ref names a cluster, or a pool if Pool is set. Used as a scope, it covers
// everything that agrees with its non-empty parts.
type Ref struct {
	Project  string `json:"project,omitempty"`
	Location string `json:"location,omitempty"`
	Cluster  string `json:"cluster,omitempty"`
	Pool     string `json:"pool,omitempty"`
}

// WithPool names a pool of the same cluster.
func (r Ref) WithPool(name string) Ref {
	r.Pool = name
	return r
}

// Path is the resource name, as in a request's URL.
func (r Ref) Path() string { return r.path(r.Project, "locations") }

func (r Ref) covers(other Ref) bool {
	return agrees(r.Project, other.Project) && agrees(r.Location, other.Location) &&
		agrees(r.Cluster, other.Cluster) && agrees(r.Pool, other.Pool)
}

func agrees(want, got string) bool { return want == "" || want == got }

func (r Ref) place() Ref { return Ref{Project: r.Project, Location: r.Location} }

func (r Ref) region() string { return regionOf(r.Location) }

// link is the name as GKE writes it in answers, where a zone is not a "location".
func (r Ref) link(project string) string {
	if r.region() != r.Location {
		return r.path(project, "zones")
	}
	return r.path(project, "locations")
}

func (r Ref) path(project, kind string) string {
	p := "projects/" + project + "/" + kind + "/" + r.Location
	if r.Cluster != "" {
		p += "/clusters/" + r.Cluster
	}
	if r.Pool != "" {
		p += "/nodePools/" + r.Pool
	}
	return p
}

// regionOf is empty for text that is neither a zone nor a region.
func regionOf(location string) string {
	if m := locationPattern.FindStringSubmatch(location); m != nil {
		return m[1]
	}
	return ""
}

// defaultZones are deliberately unsorted, as GKE's are.
func defaultZones(location string) []string {
	if regionOf(location) != location {
		return []string{location}
	}
	return []string{location + "-c", location + "-a", location + "-b"}
}

// ProjectNumber is the number that stands for a project in operation links.
func ProjectNumber(project string) string {
	sum := sha256.Sum256([]byte(project))
	return strconv.FormatUint(1e11+binary.BigEndian.Uint64(sum[:])%9e11, 10)
}

// projectID returns the ID of a project that a request names by its number, as Google's APIs
// allow. The simulator knows only the projects that have a cluster.
func (s *Sim) projectID(project string) string {
	if _, err := strconv.ParseUint(project, 10, 64); err != nil {
		return project
	}
	for ref := range s.clusters {
		if ProjectNumber(ref.Project) == project {
			return ref.Project
		}
	}
	return project
}

func digest(length int, parts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, parts...))
	return hex.EncodeToString(sum[:])[:length]
}

// relativeName shortens a Compute URL or a bare name to projects/...
func relativeName(name, collection string) string {
	if i := strings.Index(name, "projects/"); i >= 0 {
		return name[i:]
	}
	return collection + "/" + name
}
