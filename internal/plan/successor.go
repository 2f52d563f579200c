package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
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
	text, _ := json.Marshal(values) // They came from JSON.
	return digest(string(text))
}

// builtForOtherValues reports whether a pool lacks a value that takes a new pool, in a
// field that can usually be updated. Such fields are not in immutableHash.
func builtForOtherValues(lacks Changes) bool {
	return slices.ContainsFunc(lacks.with(fields.Replace), func(c *Change) bool { return c.Escalation != "" })
}

// successor builds the next pool: the live one overlaid with the spec, with at
// least as many nodes unless its kind decides its size.
func (r replacer) successor() (gke.Request, error) {
	name, generation := r.in.Name, generationOf(r.serving, r.in.Name.Pool)+1
	pool, dropped := rebuilt(r.Comparison, r.Changes)
	if err := ownPodRange(pool, r.in.Spec.AtCreation()); err != nil {
		return gke.Request{}, err
	}
	if found := r.Incompatibilities(pool); len(found) > 0 {
		return gke.Request{}, errors.New(found[0].String())
	}
	if nodes, most := r.size.total(), ceiling(pool); autoscaled(pool) && most > 0 && nodes > most && sliceHosts(pool) == 0 {
		return gke.Request{}, fmt.Errorf("it has %d nodes, and the successor's autoscaler would allow only %d; raise the limit in autoscaling, or wait for the pool to shrink", nodes, most)
	}
	r.noteSuccessor(pool, dropped)
	labels := pool.Ensure(rowResourceLabels.APIPath)
	labels[shared.LabelLineage] = name.Pool
	labels[shared.LabelGeneration] = strconv.Itoa(generation)
	labels[shared.LabelSpecHash] = immutableHash(r.Spec)
	return createPool(name.InCluster().Pool(successorName(name.Pool, generation)), pool, sizeToSucceed(r.size.total(), pool)), nil
}

// noteSuccessor tells how the successor differs from the old pool, beyond what the spec asks.
func (r replacer) noteSuccessor(pool fields.Doc, dropped []string) {
	if len(dropped) > 0 {
		r.report(Finding{Severity: Note, Reason: SideEffect, Field: dropped[0], Message: "The successor does not keep these, which suit only the old pool: " + strings.Join(dropped, ", ")})
	}
	if startsEmpty(pool) && r.size.total() > 0 {
		r.report(Finding{Severity: Note, Reason: SideEffect, Field: rowNodeCount.Path, Message: "The successor starts with no nodes, as GKE requires, so the old pool's pods will wait for capacity"})
	}
}

// ownPodRange gives the successor a pod range of its own where the spec asks for one.
func ownPodRange(pool, spec fields.Doc) error {
	if !spec.Flag(rowCreatePodRange.Path) {
		return nil
	}
	block := spec.Text(rowPodCIDR.Path)
	if spec.Text(rowPodRange.Path) != "" || (block != "" && !strings.HasPrefix(block, "/")) {
		return errors.New(rowCreatePodRange.Path + " names a fixed range, which two pools cannot share")
	}
	pool.Delete(rowPodRange.APIPath)
	pool.Set(rowCreatePodRange.APIPath, true)
	if block != "" {
		pool.Set(rowPodCIDR.APIPath, block)
	}
	return nil
}
