package history

import (
	"encoding/json"
	"fmt"
)

// The sweep deletes pools that have no object, so its history is in a ConfigMap in the provider's namespace.
const (
	// SweepConfigMap is that ConfigMap's name.
	SweepConfigMap = "provider-gke-history"
	// SweepObject stands for the sweep wherever an object's name would.
	SweepObject = "Sweep"

	sweepKey = "history"
)

// OfSweep reads the ConfigMap's data.
func OfSweep(data map[string]string) ([]Entry, error) {
	var s stored
	if err := json.Unmarshal([]byte(data[sweepKey]), &s); err != nil {
		return nil, fmt.Errorf("its key %s is damaged: %w", sweepKey, err)
	}
	if s.Version != formatVersion {
		return nil, fmt.Errorf("it has format %d, and this release reads format %d", s.Version, formatVersion)
	}
	return s.Entries, nil
}

// SweepData returns the ConfigMap's data.
func SweepData(entries []Entry) map[string]string {
	return map[string]string{sweepKey: encode(stored{Version: formatVersion, Entries: entries})}
}
