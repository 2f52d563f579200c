package validate

import (
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// anyCluster fills in the parts of a name that are not being checked.
var anyCluster = gke.ClusterName{Project: "p", Location: "us-central1", Cluster: "c"}

// names checks the parts from which the provider builds the resource's name in GKE.
func (c *check) names(mg shared.Managed, wanted, initial fields.Doc) {
	text := func(doc fields.Doc, name string) string { return strings.TrimSpace(doc.Text(name)) }
	cluster, location := text(wanted, "cluster"), strings.ToLower(text(wanted, "location"))
	referenced := wanted["clusterRef"] != nil || wanted["clusterSelector"] != nil
	_, isPool := mg.(shared.NodePool)
	c.externalName(mg, isPool)

	switch {
	case !isPool:
	case strings.Contains(cluster, "/"):
		// A full path overrides the project and the location.
		_, err := gke.ParseClusterName(cluster)
		c.reportIf(forProvider+"cluster", err)
		return
	case cluster != "":
		c.reportIf(forProvider+"cluster", clusterNamed(cluster).Validate())
	case referenced:
		return
	default:
		c.reportAdmitted(forProvider+"cluster", "is not set; set it, clusterRef or clusterSelector")
		return
	}
	if project := text(wanted, "project"); project != "" {
		c.reportIf(forProvider+"project", gke.ValidateProject(project))
	} else if project := text(initial, "project"); project != "" {
		c.reportIf(initProvider+"project", gke.ValidateProject(project))
	}
	if location != "" || !referenced {
		c.reportIf(forProvider+"location", gke.ClusterName{Project: anyCluster.Project, Location: location, Cluster: anyCluster.Cluster}.Validate())
	}
}

func (c *check) externalName(mg shared.Managed, isPool bool) {
	check := func(name string) error {
		if isPool {
			return anyCluster.Pool(name).Validate()
		}
		return clusterNamed(name).Validate()
	}
	if name := strings.TrimSpace(meta.GetExternalName(mg)); name != "" {
		c.reportIf("metadata.annotations."+meta.AnnotationKeyExternalName, check(name))
	} else if err := check(mg.GetName()); err != nil && mg.GetName() != "" {
		c.reportAdmitted("metadata.name", err.Error()+"; or give the name in GKE in the annotation "+meta.AnnotationKeyExternalName)
	}
}

func clusterNamed(name string) gke.ClusterName {
	return gke.ClusterName{Project: anyCluster.Project, Location: anyCluster.Location, Cluster: name}
}
