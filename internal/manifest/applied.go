package manifest

import "github.com/providergke/provider-gke/internal/fields"

// Applied returns the live resource as it should be once GKE has made the changes.
func (c *Comparison) Applied(changes []Change) fields.Doc { return overlay(c.Table, c.Sides, changes) }
