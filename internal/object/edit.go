package object

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
)

// SpecHash identifies all that a person can edit in an object. credentials names its ProviderConfig.
//
// The generation cannot tell an edit, because `kubectl replace` and a restore change it too.
// Project, location and cluster are left out: the provider fills those in, and a replace
// drops them again. Journals store this hash, so the same object must always give the same one.
func (o Object) SpecHash(credentials string) string {
	wanted := maps.Clone(o.Spec.For)
	for _, path := range []string{pathProject, pathLocation, pathCluster} {
		delete(wanted, path)
	}
	text, _ := json.Marshal([]any{wanted, o.Spec.Init, o.Disruption, o.Policy, credentials}) // They came from JSON.
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// Edited reports whether two versions of an object, used with the same credentials, ask for different things.
func Edited(before, after Object) bool { return before.SpecHash("") != after.SpecHash("") }
