package gke

import (
	"encoding/json"
	"strings"
)

// IsProjectNumber reports whether a project is named by its number rather than its ID.
func IsProjectNumber(project string) bool {
	return project != "" && strings.Trim(project, "0123456789") == ""
}

// ProjectID returns the ID of the project that a pool or cluster is in, or "" if the
// resource does not say. GKE writes the ID in a self link, whichever name it was asked by.
func ProjectID(resource json.RawMessage) string {
	var r struct {
		SelfLink string `json:"selfLink"`
	}
	if json.Unmarshal(resource, &r) != nil {
		return ""
	}
	project := parseTarget(r.SelfLink).InCluster().Project
	if IsProjectNumber(project) || ValidateProject(project) != nil {
		return ""
	}
	return project
}

// InProject returns a name with another spelling of its project.
func InProject(name Name, project string) Name {
	cluster := name.InCluster()
	cluster.Project = project
	if name.PoolID() == "" {
		return cluster
	}
	return cluster.Pool(name.PoolID())
}

// MayBe reports whether two names could stand for one cluster. An empty part is not known
// yet, and a project's number cannot be compared with an ID.
func (n ClusterName) MayBe(other ClusterName) bool {
	mayEqual := func(a, b string) bool { return a == b || a == "" || b == "" }
	mayBeOneProject := mayEqual(n.Project, other.Project) || IsProjectNumber(n.Project) != IsProjectNumber(other.Project)
	return mayBeOneProject && mayEqual(n.Location, other.Location) && mayEqual(n.Cluster, other.Cluster)
}
