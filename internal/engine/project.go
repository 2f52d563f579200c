package engine

import (
	"cmp"
	"encoding/json"

	"github.com/providergke/provider-gke/internal/gke"
)

// learnProjectID notes the ID of a project that the object names by its number. Without it,
// two objects that spell one project differently would both manage the same resource.
func (p *pass) learnProjectID(resource json.RawMessage) {
	if !gke.IsProjectNumber(p.out.Target.InCluster().Project) {
		p.in.Memory.ProjectID = ""
		return
	}
	p.in.Memory.ProjectID = cmp.Or(gke.ProjectID(resource), p.in.Memory.ProjectID)
	if p.in.Memory.ProjectID == "" {
		return
	}
	for _, name := range p.names {
		p.names = append(p.names, p.byProjectID(name))
	}
}

// byProjectID returns the name under which every object of a resource can be found.
func (p *pass) byProjectID(name gke.Name) gke.Name {
	return gke.InProject(name, cmp.Or(p.in.Memory.ProjectID, name.InCluster().Project))
}
