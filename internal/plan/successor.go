package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/replace"
)

// immutableHash identifies what a spec asks of the fields that cannot change.
// Pools in GKE carry it, so the same spec must always give the same hash.
func immutableHash(wanted fields.Doc) string {
	values := fields.Doc{}
	for row := range fields.NodePool().Rows() {
		v := wanted.Get(row.Path)
		if v == nil || row.Effect != fields.Replace || row.Type == fields.Block {
			continue
		}
		if row.Type == fields.Strings && row.Compare != nil {
			v = sortedSet(fields.AsStrings(v))
		}
		values[row.Path] = v
	}
	return journal.Hash(values)
}

// builtForOtherValues reports whether a pool lacks a value that takes a new pool, in a
// field that can usually be updated. Such fields are not in immutableHash.
func builtForOtherValues(lacks Changes) bool {
	return slices.ContainsFunc(lacks.with(fields.Replace), func(c *Change) bool { return c.Escalation != "" })
}

// A blueprint is a successor that is yet to be created.
type blueprint struct {
	name string
	// pool is in GKE's JSON.
	pool fields.Doc
	// dropped are the paths of the old pool's settings that the successor cannot have.
	dropped []string
}

// designSuccessor returns the serving pool with the spec's changes made, or says why GKE would refuse such a pool.
func (r replacer) designSuccessor() (blueprint, error) {
	pool, dropped := rebuilt(r.Comparison, r.Changes)
	if err := ownPodRange(pool, r.in.Spec.AtCreation()); err != nil {
		return blueprint{}, err
	}
	if found := r.Incompatibilities(pool); len(found) > 0 {
		return blueprint{}, errors.New(found[0].String())
	}
	nodes, most := r.size.Total(), ceiling(pool)
	if autoscaled(pool) && most > 0 && nodes > most && sliceHosts(pool) == 0 {
		return blueprint{}, fmt.Errorf("it has %d nodes, and the successor's autoscaler would allow only %d; raise the limit in autoscaling, or wait for the pool to shrink", nodes, most)
	}

	externalName := r.in.externalName()
	generation := replace.Generation(r.serving, externalName) + 1
	labels := pool.Ensure(rowResourceLabels.APIPath)
	labels[shared.LabelLineage] = externalName
	labels[shared.LabelGeneration] = strconv.Itoa(generation)
	labels[shared.LabelSpecHash] = immutableHash(r.Spec)
	return blueprint{name: replace.SuccessorName(externalName, generation), pool: pool, dropped: dropped}, nil
}

// noteSuccessor tells how the successor differs from the old pool, beyond what the spec asks.
func (r replacer) noteSuccessor(b blueprint) {
	if len(b.dropped) > 0 {
		r.report(Finding{Severity: Note, Reason: SideEffect, Field: b.dropped[0], Message: "The successor does not keep these, which suit only the old pool: " + strings.Join(b.dropped, ", ")})
	}
	if startsEmpty(b.pool) && r.size.Total() > 0 {
		r.report(Finding{Severity: Note, Reason: SideEffect, Field: rowNodeCount.Path, Message: "The successor starts with no nodes, as GKE requires, so the old pool's pods will wait for capacity"})
	}
}

// ownPodRange gives the successor a pod range of its own where the spec asks for one.
func ownPodRange(pool, spec fields.Doc) error {
	if !spec.Flag(rowCreatePodRange.Path) {
		return nil
	}
	if err := CheckPodRangeForSuccessor(spec); err != nil {
		return err
	}
	pool.Delete(rowPodRange.APIPath)
	pool.Set(rowCreatePodRange.APIPath, true)
	if block := spec.Text(rowPodCIDR.Path); block != "" {
		pool.Set(rowPodCIDR.APIPath, block)
	}
	return nil
}

// CheckPodRangeForSuccessor fails if a spec creates a pod range that only one pool can have.
func CheckPodRangeForSuccessor(spec fields.Doc) error {
	block := spec.Text(rowPodCIDR.Path)
	isFixed := spec.Text(rowPodRange.Path) != "" || (block != "" && !strings.HasPrefix(block, "/"))
	if spec.Flag(rowCreatePodRange.Path) && isFixed {
		return errors.New(rowCreatePodRange.Path + " names a fixed range, which two pools cannot share")
	}
	return nil
}
