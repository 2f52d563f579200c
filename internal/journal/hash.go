package journal

import (
	"crypto/sha256"
	"encoding/hex"
)

// Hash returns a short hash of a JSON value. Rolls and the labels of pools in GKE store such
// hashes, so the same value must always give the same one.
func Hash(value any) string { return HashText(encode(value)) }

// HashText returns a short hash of a text. Tokens in users' manifests hold such hashes.
func HashText(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:8])
}
