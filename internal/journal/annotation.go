package journal

import (
	"encoding/json"
	"errors"
	"fmt"
)

// formatVersion is the version of the ManagedFields, Journal and Memory annotations.
const formatVersion = 1

// ErrNewerFormat marks an annotation that a later release wrote.
var ErrNewerFormat = errors.New("it was written by a newer release of the provider")

func decodeVersioned[T ManagedFields | Journal | Memory](text string, into *T) error {
	if text == "" {
		return nil
	}
	var header struct {
		Version int `json:"v"`
	}
	if err := json.Unmarshal([]byte(text), &header); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	if header.Version > formatVersion {
		return ErrNewerFormat
	}
	if header.Version < 1 {
		return errors.New("it is damaged: no format version")
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

// encode is for values that came from JSON or hold only plain types, which
// always encode.
func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}
