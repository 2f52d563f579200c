package client

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// listJSON is GKE's list of pools, or its list of operations.
type listJSON struct {
	NodePools    []json.RawMessage `json:"nodePools"`
	Operations   []json.RawMessage `json:"operations"`
	MissingZones []string          `json:"missingZones"`
}

// decodeList refuses a list that GKE calls incomplete. Whatever is missing from such a
// list would pass for deleted.
func decodeList(body []byte) (listJSON, error) {
	list, err := decodeObject[listJSON](body)
	if err != nil {
		return listJSON{}, err
	}
	if len(list.MissingZones) > 0 {
		slices.Sort(list.MissingZones)
		return listJSON{}, gke.Unavailablef("GKE's list is incomplete: it could not reach %s", gke.StableText(strings.Join(list.MissingZones, ", ")))
	}
	return list, nil
}
