package gke

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// An Exclusion is a period in which GKE makes no automatic upgrades of some kinds.
type Exclusion struct {
	Name string
	// End is zero if GKE gives none, as it may for one that lasts until the end of support.
	Start, End time.Time
	// MinorOnly is set if the exclusion lets nodes take patch versions.
	MinorOnly bool
}

// InForce reports whether the exclusion applies at a time.
func (e Exclusion) InForce(now time.Time) bool {
	return !now.Before(e.Start) && (e.End.IsZero() || now.Before(e.End))
}

type periodJSON struct {
	Start time.Time `json:"startTime"`
	End   time.Time `json:"endTime"`
}

// Exclusions returns those that apply to the nodes of one of the cluster's pools: the
// cluster's own, by name, and then the pool's.
func (c *Cluster) Exclusions(pool *Pool) ([]Exclusion, error) {
	var ofCluster struct {
		Policy struct {
			Window struct {
				Exclusions map[string]struct {
					periodJSON
					Options struct {
						Scope string `json:"scope"`
					} `json:"maintenanceExclusionOptions"`
				} `json:"maintenanceExclusions"`
			} `json:"window"`
		} `json:"maintenancePolicy"`
	}
	var ofPool struct {
		Policy struct {
			Exclusion struct {
				periodJSON
				Enabled bool `json:"enabled"`
			} `json:"exclusionUntilEndOfSupport"`
		} `json:"maintenancePolicy"`
	}
	if cmp.Or(json.Unmarshal(c.JSON, &ofCluster), json.Unmarshal(pool.JSON, &ofPool)) != nil {
		return nil, undecodable("a maintenance policy")
	}

	var all []Exclusion
	byName := ofCluster.Policy.Window.Exclusions
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		e := byName[name]
		all = append(all, Exclusion{Name: name, Start: e.Start, End: e.End, MinorOnly: e.Options.Scope == "NO_MINOR_UPGRADES"})
	}
	if e := ofPool.Policy.Exclusion; e.Enabled {
		all = append(all, Exclusion{Name: "exclusionUntilEndOfSupport", Start: e.Start, End: e.End})
	}
	return all, nil
}
