package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/stop"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/rollout"
)

// lift ends the stop of one scope or, given nil, every stop.
func (app *App) lift(ctx context.Context, only *stop.Scope) error {
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}
	policies := &fleet.RolloutPolicyList{}
	switch err := c.List(ctx, policies); {
	case meta.IsNoMatchError(err):
		fmt.Fprintf(app.Out, "There is no stop to lift, as %s.\n", stop.ErrKindInactive)
		return nil
	case err != nil:
		return fmt.Errorf("cannot list RolloutPolicies: %w", err)
	}

	var lifted, others []*fleet.RolloutPolicy
	var standing []string
	var errs []error
	for i := range policies.Items {
		p := &policies.Items[i]
		scope := stop.ScopeOf(p)
		switch {
		case !p.IsStop():
			others = append(others, p)
		case only != nil && p.Name != only.PolicyName():
			standing = append(standing, scope.LiftCommand())
		default:
			if err := stop.Lift(ctx, c, p); err != nil {
				errs = append(errs, err)
				continue
			}
			lifted = append(lifted, p)
			fmt.Fprintf(app.Out, "rolloutpolicy/%s deleted: it no longer stops %s\n", p.Name, text.Line(scope.String()))
		}
	}
	if len(lifted) > 0 {
		errs = append(errs, app.printWhatStaysHalted(ctx, lifted, others))
	} else if len(errs) == 0 {
		fmt.Fprintln(app.Out, "There is no such stop to lift.")
	}
	app.printList("Other stops still stand. To lift them:", standing)
	return errors.Join(errs...)
}

// printWhatStaysHalted names the halted rolls that the lifted stops covered, and the halts of the other policies over those rolls.
func (app *App) printWhatStaysHalted(ctx context.Context, lifted, others []*fleet.RolloutPolicy) error {
	objects, err := app.Kube.List(ctx, "")
	if err != nil {
		return fmt.Errorf("the stop is lifted, but cannot tell which rolls stay halted: %w", err)
	}
	var rolls, changes []string
	for _, mg := range objects {
		governs := func(p *fleet.RolloutPolicy) bool {
			return rollout.Compile(p).Governs(mg.GetNamespace(), mg.GetLabels())
		}
		if !stop.StaysHalted(mg) || !slices.ContainsFunc(lifted, governs) {
			continue
		}
		rolls = append(rolls, "kubectl gke-pools roll resume "+kube.Arguments(mg))
		for _, p := range others {
			if !governs(p) {
				continue
			}
			for _, halt := range approval.StandingHalts(p) {
				changes = append(changes, approval.ResumeCommand(p.Name, halt))
			}
		}
	}
	slices.Sort(changes)
	app.printList("These rolls and replacements stay halted. Revert their edits, or resume them (roll resume also takes --all and -l):", rolls)
	app.printList("These changes stay halted for the other members of their policies. To let those start:", slices.Compact(changes))
	return nil
}
