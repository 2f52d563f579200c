package replace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
)

const (
	// maxSuccessorName stays under 40, which GKE's own message calls too long.
	maxSuccessorName = 39
	// nameHashDigits of a hash keep two long names apart once they are cut.
	nameHashDigits = 5
)

// BackingPools returns the pools that answer to an external name, oldest first: the pool of
// that very name, and its successors.
func BackingPools(pools []*gke.Pool, externalName string) []*gke.Pool {
	var backing []*gke.Pool
	for _, pool := range pools {
		if pool.Name == externalName || Generation(pool, externalName) > 0 {
			backing = append(backing, pool)
		}
	}
	slices.SortFunc(backing, func(a, b *gke.Pool) int {
		return cmp.Compare(Generation(a, externalName), Generation(b, externalName))
	})
	return backing
}

// Generation returns how many replacements have led to a pool, and 0 if the pool is no
// successor under the external name. The labels alone are no proof, because cloning a pool
// copies them. The pool's name must fit as well.
func Generation(pool *gke.Pool, externalName string) int {
	if pool.OwnLabels[shared.LabelLineage] != externalName {
		return 0
	}
	generation, err := strconv.Atoi(pool.OwnLabels[shared.LabelGeneration])
	if err != nil || generation < 1 || pool.Name != SuccessorName(externalName, generation) {
		return 0
	}
	return generation
}

// IsSuccessorName reports whether a successor under an external name could have a pool's name.
func IsSuccessorName(pool, externalName string) bool {
	generation, err := strconv.Atoi(pool[strings.LastIndexByte(pool, '-')+1:])
	return err == nil && pool == SuccessorName(externalName, generation)
}

// SuccessorName returns the name of a successor. The name is always the same, so a create that
// is sent twice cannot make a third pool. Pools in GKE carry these names, so the rule may never change.
func SuccessorName(externalName string, generation int) string {
	sum := sha256.Sum256([]byte(externalName))
	suffix := fmt.Sprintf("-%s-%d", hex.EncodeToString(sum[:])[:nameHashDigits], generation)
	stem := externalName[:min(len(externalName), maxSuccessorName-len(suffix))]
	return strings.TrimRight(stem, "-") + suffix
}
