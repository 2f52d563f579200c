package gke

import (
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

// OwnExclusions returns the cluster's exclusions, by name. The list is not nil.
func (c *Cluster) OwnExclusions() ([]Exclusion, error) {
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
	if json.Unmarshal(c.JSON, &ofCluster) != nil {
		return nil, undecodable("a maintenance policy")
	}

	all := []Exclusion{}
	byName := ofCluster.Policy.Window.Exclusions
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		e := byName[name]
		all = append(all, Exclusion{Name: name, Start: e.Start, End: e.End, MinorOnly: e.Options.Scope == "NO_MINOR_UPGRADES"})
	}
	return all, nil
}

// Exclusions returns those that apply to the nodes of one of the cluster's pools: the
// cluster's own, and then the pool's.
func (c *Cluster) Exclusions(pool *Pool) ([]Exclusion, error) {
	all, err := c.OwnExclusions()
	if err != nil {
		return nil, err
	}
	var ofPool struct {
		Policy struct {
			Exclusion struct {
				periodJSON
				Enabled bool `json:"enabled"`
			} `json:"exclusionUntilEndOfSupport"`
		} `json:"maintenancePolicy"`
	}
	if json.Unmarshal(pool.JSON, &ofPool) != nil {
		return nil, undecodable("a maintenance policy")
	}
	if e := ofPool.Policy.Exclusion; e.Enabled {
		all = append(all, Exclusion{Name: "exclusionUntilEndOfSupport", Start: e.Start, End: e.End})
	}
	return all, nil
}
