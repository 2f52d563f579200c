package overview

import (
	"fmt"
	"strings"
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/stop"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// Stops returns a notice for each stop that covers one of the objects or, with all, for each stop.
func Stops(policies []*fleet.RolloutPolicy, objects []shared.Managed, all bool) string {
	var out strings.Builder
	for _, p := range policiesToShow(policies, objects, all) {
		if !p.CancelsRolls() {
			continue
		}
		scope, since := stop.ScopeOf(p), p.CreationTimestamp.UTC().Format(time.RFC3339)
		fmt.Fprintf(&out, "STOPPED since %s: rolloutpolicy/%s lets nothing disruptive start on %s\n", since, p.Name, text.Line(scope.String()))
		if !stop.IsSeen(p) {
			out.WriteString("  Warning: the provider has yet to read it\n")
		}
		fmt.Fprintf(&out, "  To end the stop: %s\n\n", text.Line(scope.LiftCommand()))
	}
	return out.String()
}
