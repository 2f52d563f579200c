package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
)

// caveats returns those of the change's caveats that are of a kind.
func (c *Change) caveats(kind fields.CaveatKind, s fields.Sides) []fields.Caveat {
	return slices.DeleteFunc(c.Row.CaveatsOf(c.Wanted, c.Live, s), func(caveat fields.Caveat) bool { return caveat.Kind != kind })
}

// reportCaveats says what the changes do beyond their effects. Fields that share a caveat share a finding.
func (p *Plan) reportCaveats() {
	for _, report := range []struct {
		kind   fields.CaveatKind
		reason Reason
	}{{fields.RebuildsControlPlane, ControlPlaneRebuild}, {fields.Remark, SideEffect}} {
		var said []string
		paths := map[string][]string{}
		for _, c := range p.Changes {
			for _, caveat := range c.caveats(report.kind, p.Sides) {
				if paths[caveat.Doc] == nil {
					said = append(said, caveat.Doc)
				}
				paths[caveat.Doc] = append(paths[caveat.Doc], c.Row.Path)
			}
		}
		for _, doc := range said {
			message := fmt.Sprintf("%s: %s", strings.Join(paths[doc], ", "), strings.TrimSuffix(doc, "."))
			p.report(Finding{Severity: Note, Reason: report.reason, Field: paths[doc][0], Message: message})
		}
	}
}

// holdIrreversible holds each call that GKE could never take back. The whole call waits,
// because its fields are one setting: Cloud DNS that was sent without its VPC scope would
// get another scope for good. Call it once the changes have their states.
func (p *Plan) holdIrreversible() {
	if !p.Input.Policy.Update {
		return
	}
	sendable := p.Changes.in(Due, Failing)
	for _, name := range sendable.callNames() {
		together := sendable.where(func(c *Change) bool { return c.Row.Call.Name == name })
		var subject, dangers []string
		for _, c := range together {
			wanted, _ := json.Marshal(manifest.Canonical(c.Row, c.Wanted)) // It came from JSON.
			subject = append(subject, c.Row.Path+"="+string(wanted))
			for _, caveat := range c.caveats(fields.Irreversible, p.Sides) {
				dangers = append(dangers, strings.TrimSuffix(caveat.Doc, "."))
			}
		}
		if len(dangers) == 0 {
			continue
		}
		p.applyHold(hold{
			reason: CannotBeUndone, changes: together, subject: subject, otherwise: "revert the edit",
			danger: fmt.Sprintf("Changing %s cannot be undone. %s", together.summary(), strings.Join(dangers, ". ")),
		})
	}
}
