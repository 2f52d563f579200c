package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/cli/text"
)

func (app *App) approveCommand() *cobra.Command {
	var skip []string
	cmd := &cobra.Command{
		Use:   "approve POLICY STAGE [CHANGE]",
		Short: "Consent to a change in one stage of a RolloutPolicy",
		Long: `Consent to a change in one stage of a RolloutPolicy.

This adds to the policy's spec.approved, and does not wait. CHANGE is an ID from plan or status.
Leave it out if just one call awaits approval in the stage. The changes that GKE takes in one
call are approved together.

An approval is consent, not a short cut: an earlier stage that has the value must still finish
and soak. In an IfUnproven stage it waives the earlier stages that lack the value, and in an
Always stage none. --skip waives a stage outright. Nothing waives a budget, a pause or a halt.`,
		Example: `  kubectl gke-pools approve web prod
  kubectl gke-pools approve web prod 3f9c1a2b --skip canary`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || len(args) > 3 {
				return fmt.Errorf("name a policy, a stage and perhaps a change, as in %s web prod", cmd.CommandPath())
			}
			a := fleet.Approval{Stage: args[1], Skip: skip}
			// An empty ID, as from an unset variable, must not stand for whichever change waits.
			if len(args) == 3 {
				a.Change = args[2]
				if err := approval.CheckChange(a.Change); err != nil {
					return err
				}
			}
			return app.approve(cmd.Context(), args[0], a)
		},
	}
	cmd.Flags().StringSliceVar(&skip, "skip", nil, "An earlier stage that the change need not wait for at all; may be repeated")
	return cmd
}

func (app *App) approve(ctx context.Context, policy string, a fleet.Approval) error {
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}
	r, err := approval.Give(ctx, c, policy, a)
	if err != nil {
		return err
	}
	var items []string
	for _, entry := range r.Entries {
		verb, what := "approves", entry.Change
		if !entry.Added {
			verb = "already approves"
		}
		if change, listed := approval.FindChange(r.Policy, entry.Change); listed {
			what += fmt.Sprintf(" (%s: %s)", change.Path, change.Value)
		}
		fmt.Fprintf(app.Out, "rolloutpolicy/%s %s change %s in stage %s\n", r.Policy.Name, verb, text.Line(what), entry.Stage)
		items = append(items, approval.YAML(entry.Approval))
	}
	for _, warning := range r.Warnings() {
		fmt.Fprintln(app.Err, "Warning:", text.Line(warning))
	}
	app.printForGit(r.Policy, "approved", items...)
	return nil
}

// printForGit ends a command that has added items to a list in a policy's spec.
func (app *App) printForGit(p *fleet.RolloutPolicy, list string, items ...string) {
	if p.Spec.Paused {
		fmt.Fprintln(app.Err, "Warning: the policy is paused, so nothing starts yet.")
	}
	fmt.Fprintln(app.Err, "Warning: if the policy comes from Git, the next sync may undo this. To keep it, add this there:")
	fmt.Fprintf(app.Out, "spec:\n  %s:\n", list)
	for _, item := range items {
		fmt.Fprintf(app.Out, "  %s\n", item)
	}
}
