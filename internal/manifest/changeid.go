package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// ChangeID names a field's path and value, nil for one that is cleared. Approvals in
// Git hold these, so what goes into one must never change.
func ChangeID(path string, value any) string {
	switch v := value.(type) {
	case string:
		value = strings.ToLower(strings.TrimSpace(v))
	case []any:
		if texts := fields.AsStrings(v); len(texts) == len(v) && !slices.Contains(texts, "") {
			value = slices.Sorted(slices.Values(texts))
		}
	}
	text, _ := json.Marshal([]any{path, value}) // It came from JSON.
	sum := sha256.Sum256(text)
	// A letter comes last, so that YAML never reads an ID as a number.
	return hex.EncodeToString(sum[:4])[:7] + string(rune('a'+sum[4]%6))
}
