package journal

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The versions of the annotations' formats, stored under the key "v".
const (
	// version1 is that of ManagedFields, of Memory, and of a Journal that has no roll.
	version1 = 1
	// version2 is that of a Journal that has a roll, a watch or a drain. It stores their phases. A release that
	// knows only version 1 refuses such a journal, and so cannot overlook a halt.
	version2 = 2
)

// ErrNewerFormat marks an annotation that a later release wrote.
var ErrNewerFormat = errors.New("it was written by a newer release of the provider")

// versionOf returns the format version of an annotation. newest is the highest that we can read.
func versionOf(text string, newest int) (int, error) {
	var header struct {
		Version int `json:"v"`
	}
	if err := decode(text, &header); err != nil {
		return 0, err
	}
	if header.Version > newest {
		return 0, ErrNewerFormat
	}
	if header.Version < version1 {
		return 0, errors.New("it is damaged: no format version")
	}
	return header.Version, nil
}

// decodeVersion1 reads an annotation that has had one format only. An empty text changes nothing.
func decodeVersion1[T ManagedFields | Memory](text string, into *T) error {
	if text == "" {
		return nil
	}
	if _, err := versionOf(text, version1); err != nil {
		return err
	}
	return decode(text, into)
}

func decode(text string, into any) error {
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

// encode returns a value as JSON. It cannot fail, because all that this package stores has
// plain types or came from JSON.
func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}
