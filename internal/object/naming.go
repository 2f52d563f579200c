package object

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// The fields of a spec that this package reads.
const (
	pathProject  = "project"
	pathLocation = "location"
	pathCluster  = "cluster"

	pathDeletionProtection = "deletionProtection"
	pathMinMasterVersion   = "minMasterVersion"
	pathNodeLocations      = "nodeLocations"
)

var errNoProject = errors.New("no project: set spec.forProvider.project, or projectID in the ProviderConfig")

// A Naming is all that an object says about which resource it means. Any part may be missing or wrong.
type Naming struct {
	isPool            bool
	project, location string
	// cluster is a NodePool's cluster, as a name or as a full path.
	cluster      string
	externalName string

	// HasClusterReference is set if a clusterRef or a clusterSelector supplies a NodePool's cluster.
	// Only NamingOf sets it, since a Spec has no references.
	HasClusterReference bool
}

// Naming returns what the object says about which resource it means.
func (o Object) Naming() Naming {
	return namingIn(o.Table, o.ExternalName, o.Spec.For, o.Spec.Init)
}

// NamingOf is Naming for a caller that needs nothing else of the object.
func NamingOf(mg shared.Managed) Naming {
	// If the spec cannot be read, every part of the name counts as unknown.
	forProvider, initProvider, _ := Parameters(mg)
	return namingIn(tableOf(mg), ExternalName(mg), forProvider, initProvider)
}

func namingIn(table *fields.Table, externalName string, forProvider, initProvider fields.Doc) Naming {
	text := func(doc fields.Doc, path string) string { return strings.TrimSpace(doc.Text(path)) }
	return Naming{
		isPool:              table == fields.NodePool(),
		project:             cmp.Or(text(forProvider, pathProject), text(initProvider, pathProject)),
		location:            strings.ToLower(text(forProvider, pathLocation)),
		cluster:             text(forProvider, pathCluster),
		externalName:        strings.TrimSpace(externalName),
		HasClusterReference: forProvider["clusterRef"] != nil || forProvider["clusterSelector"] != nil,
	}
}

// Resolve returns the resource that the object means, or an error that names the field to correct.
func (n Naming) Resolve(defaultProject string) (gke.Name, error) {
	cluster, err := n.clusterName()
	if err != nil {
		return nil, err
	}
	cluster.Project = cmp.Or(cluster.Project, defaultProject)

	switch {
	case n.isPool && cluster.Cluster == "":
		return nil, errors.New("spec.forProvider.cluster is not set; set it, clusterRef or clusterSelector")
	case n.isPool && cluster.Location == "":
		return nil, errors.New("spec.forProvider.location is not set; set it, or give cluster as a full path")
	case cluster.Location == "":
		return nil, errors.New("spec.forProvider.location is not set")
	case cluster.Project == "":
		return nil, errNoProject
	}

	if !n.isPool {
		if err := cluster.Validate(); err != nil {
			return nil, err
		}
		return cluster, nil
	}
	if err := cluster.Validate(); err != nil {
		return nil, fmt.Errorf("spec.forProvider: %w", err)
	}
	pool := cluster.Pool(n.externalName)
	if err := pool.Validate(); err != nil {
		return nil, fmt.Errorf("%w; give the pool's name in the annotation crossplane.io/external-name", err)
	}
	return pool, nil
}

// Partial returns as much of the resource's name as the object gives, with the other parts
// empty. It is for finding the objects that may mean a resource, so it forgives two slips
// that Resolve refuses: capital letters, and a pool's full path as the external name.
func (n Naming) Partial() gke.Name {
	if pool, err := gke.ParsePoolName(n.externalName); n.isPool && err == nil {
		return pool
	}
	cluster, _ := n.clusterName() // A path that does not parse leaves every part unknown.
	cluster.Project = strings.ToLower(cluster.Project)
	cluster.Cluster = strings.ToLower(cluster.Cluster)
	if !n.isPool {
		return cluster
	}
	return cluster.Pool(strings.ToLower(n.externalName))
}

// clusterName returns the cluster that the object names. A full path overrules project and location.
func (n Naming) clusterName() (gke.ClusterName, error) {
	if !n.isPool {
		return gke.ClusterName{Project: n.project, Location: n.location, Cluster: n.externalName}, nil
	}
	if !strings.Contains(n.cluster, "/") {
		return gke.ClusterName{Project: n.project, Location: n.location, Cluster: n.cluster}, nil
	}
	cluster, err := gke.ParseClusterName(n.cluster)
	if err != nil {
		return gke.ClusterName{}, fmt.Errorf("spec.forProvider.cluster: %w", err)
	}
	return cluster, nil
}
