package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// compare fills in what GKE holds, and how that differs from the spec. skipDefaultPool leaves
// out the fields of a Cluster that describe its default pool.
func (p *Plan) compare(live fields.Doc, skipDefaultPool bool) {
	in := &p.Input
	p.Comparison = manifest.Compare(in.Table, in.Spec, in.ManagedFields, live, skipDefaultPool)
	if !in.Deleting {
		p.Changes = p.withoutExcused(changesOf(p.Comparison))
	}
	for row := range in.Table.Rows() {
		if row.AfterCreation && in.Spec.Init.Get(row.Path) != nil && in.Spec.For.Get(row.Path) == nil {
			p.note(row, "%s has no effect in initProvider, as GKE takes it only after creation; move it to forProvider", row.Path)
		}
	}
}

// withoutExcused drops the differences that no request or edit could mend, and reports each as a note.
func (p *Plan) withoutExcused(changes Changes) Changes {
	var kept Changes
	for _, c := range changes {
		excuse := ""
		if c.Row.Excuse != nil {
			excuse = c.Row.Excuse(c.Live, p.Sides)
		}
		switch {
		case excuse == "":
			kept = append(kept, c)
		case c.Wanted != nil:
			p.note(c.Row, "%s %s", c.Row.Path, excuse)
		}
	}
	return kept
}

// soundStatuses are the statuses in which GKE has no complaint about a resource.
var soundStatuses = []string{gke.StatusProvisioning, gke.StatusRunning, gke.StatusReconciling, gke.StatusStopping}

// noteHealth takes in the resource's status, and reports a resource that GKE calls broken.
func (p *Plan) noteHealth(status, problem string, cause gke.Cause) {
	p.Status = status
	if slices.Contains(soundStatuses, status) || p.Input.Deleting {
		return
	}
	message := fmt.Sprintf("GKE reports %s: %s", status, cause.Explain(cmp.Or(problem, "no reason given")))
	p.report(Finding{Severity: severityOf(cause, Stalled), Reason: Broken, Message: message})
}
