package history

import (
	"encoding/json"
	"fmt"
)

// A Keeper has a history, and no object that lasts long enough to hold it. So that is in a ConfigMap in the provider's namespace.
type Keeper struct {
	// Name stands wherever an object's name would.
	Name      string
	ConfigMap string
}

var (
	// Sweep deletes pools that have no object.
	Sweep = Keeper{Name: "Sweep", ConfigMap: "provider-gke-history-sweep"}
	// Stops are RolloutPolicies that are deleted when they are lifted.
	Stops = Keeper{Name: "Stops", ConfigMap: "provider-gke-history-stops"}
)

// A Book is what a Keeper's ConfigMap holds.
type Book struct {
	Entries []Entry `json:"entries,omitempty"`
	// Standing describes, by UID, the stops whose start has been entered and whose end has not.
	Standing map[string]string `json:"standing,omitempty"`
}

const bookKey = "history"

// storedBook is the format under bookKey. Every later release must read it.
type storedBook struct {
	Version int `json:"v"`
	Book
}

// ParseBook reads a ConfigMap's data.
func ParseBook(data map[string]string) (Book, error) {
	var s storedBook
	if err := json.Unmarshal([]byte(data[bookKey]), &s); err != nil {
		return Book{}, fmt.Errorf("its key %s is damaged: %w", bookKey, err)
	}
	if s.Version != formatVersion {
		return Book{}, fmt.Errorf("it has format %d, and this release reads format %d", s.Version, formatVersion)
	}
	return s.Book, nil
}

// Data returns a ConfigMap's data.
func (b Book) Data() map[string]string {
	return map[string]string{bookKey: encode(storedBook{Version: formatVersion, Book: b})}
}
