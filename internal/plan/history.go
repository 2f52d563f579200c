package plan

import (
	"maps"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/history"
	"github.com/providergke/provider-gke/internal/manifest"
)

// pathMasterVersion is where a Cluster shows the version that its control plane runs.
const pathMasterVersion = "masterVersion"

// values gives each change with its old and its new value, as people are shown them.
func (cs Changes) values() []shared.HistoryField {
	return collect(cs, func(c *Change) shared.HistoryField {
		wanted, live := c.Shown()
		if c.interim != nil {
			wanted = manifest.Show(c.Row, c.interim)
		}
		return shared.HistoryField{Path: c.Row.Path, From: live, To: wanted}
	})
}

// placesIn returns where a spec asks for the changes. What has been removed from it has no place.
func (cs Changes) placesIn(spec manifest.Spec) []history.Place {
	var places []history.Place
	for _, c := range cs {
		place := history.InSpec("forProvider." + c.Row.Path)
		switch {
		case c.Row.Type == fields.Map:
			for _, key := range slices.Sorted(maps.Keys(fields.AsDoc(c.Wanted))) {
				places = append(places, append(slices.Clone(place), key))
			}
		case spec.For.Get(c.Row.Path) != nil:
			places = append(places, place)
		}
	}
	return places
}

// ChangedVersion returns the version's change since the stored status, if there is one. Call it only if the resource exists.
func (p *Plan) ChangedVersion() []shared.HistoryField {
	path := pathMasterVersion
	if p.Input.IsPool() {
		path = rowVersion.Path
	}
	was, is := p.Input.ObservedVersion, p.Observed.Text(path)
	if was == "" || is == "" || is == was {
		return nil
	}
	return []shared.HistoryField{{Path: path, From: was, To: is}}
}

// ChangedInGKE returns what has changed in the resource since the stored status: its version, and the fields
// that the spec sets. Call it only if the resource exists, and the object has done nothing since that status.
func (p *Plan) ChangedInGKE() []shared.HistoryField {
	in, changed := &p.Input, p.ChangedVersion()

	// After an edit, a new difference may be the spec's doing.
	known := in.Status.Drift
	if !in.DriftIsOfThisSpec || known == nil || known.OmittedFields > 0 {
		return changed
	}
	sizeWasUnknown := in.Status.Capacity == nil || in.Status.Capacity.Nodes == nil
	for _, f := range p.Changes.values() {
		isKnown := slices.ContainsFunc(known.Fields, func(old shared.DriftedField) bool { return old.Path == f.Path })
		isVersion := f.Path == rowVersion.Path || f.Path == rowMinMasterVersion.Path
		if isKnown || isVersion || (f.Path == rowNodeCount.Path && sizeWasUnknown) {
			continue
		}
		// GKE had the spec's value, and has now another.
		changed = append(changed, shared.HistoryField{Path: f.Path, From: f.To, To: f.From})
	}
	return changed
}
