package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/approval"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/stop"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/objectindex"
)

func (app *App) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resume POLICY [CHANGE]",
		Short: "End the halt of a change in a RolloutPolicy, so that other members may start on it",
		Long: `End the halt of a change in a RolloutPolicy, so that other members may start on it.

This shows who failed and why, adds to the policy's spec.resumed, and does not wait. CHANGE is
an ID from status. Leave it out if just one change is halted. A later failure halts it again.
The failed member's own roll is another matter: roll resume lets that go on.`,
		Example: `  kubectl gke-pools resume web
  kubectl gke-pools resume web 3f9c1a2b`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch len(args) {
			case 1:
				return app.resume(cmd.Context(), args[0], "")
			case 2:
				// An empty ID, as from an unset variable, must not stand for whichever change is halted.
				if err := approval.CheckChange(args[1]); err != nil {
					return err
				}
				return app.resume(cmd.Context(), args[0], args[1])
			}
			return fmt.Errorf("name a policy and perhaps a change, as in %s web", cmd.CommandPath())
		},
	}
}

func (app *App) resume(ctx context.Context, policy, change string) error {
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}
	r, err := approval.Resume(ctx, c, policy, change)
	if errors.Is(err, approval.ErrNoPolicy) {
		return fmt.Errorf("%w\n%s", err, app.hintAtRollResume(ctx, policy))
	}
	if err != nil {
		return err
	}

	verb := "resumes"
	if !r.Added {
		verb = "already resumes"
	}
	fmt.Fprintf(app.Out, "rolloutpolicy/%s %s %s\n", r.Policy.Name, verb, text.Line(approval.DescribeHalt(r.Halt)))
	for _, line := range approval.DescribeFailures(r.Halt) {
		fmt.Fprintf(app.Out, "  %s\n", text.Line(line))
	}
	if r.Dropped > 0 {
		fmt.Fprintf(app.Out, "Dropped %s from spec.resumed, which no halt matches any more.\n", text.Count(r.Dropped, "item"))
	}
	for _, f := range r.Halt.Failures {
		// A member that has gone, or that cannot be read, needs no advice.
		if mg, err := app.Kube.Find(ctx, strings.ToLower(f.Kind)+"/"+f.Name, f.Namespace); err == nil {
			app.warnOfOwnRoll(mg)
		}
	}
	app.printForGit(r.Policy, "resumed", approval.ResumptionYAML(r.Halt))
	return nil
}

// warnOfOwnRoll says what a failed member's own roll does, which the end of a policy's halt leaves as it is.
func (app *App) warnOfOwnRoll(mg shared.Managed) {
	record, name := objectindex.Journal(mg).Roll, kube.Arguments(mg)
	switch {
	case record == nil && stop.StaysHalted(mg):
		fmt.Fprintln(app.Err, text.Line("Warning: the replacement of "+name+" stays halted until you run: kubectl gke-pools roll resume "+name))
	case record == nil, record.Phase.IsRollback() && !record.Phase.IsHalted():
	case stop.StaysHalted(mg):
		fmt.Fprintln(app.Err, text.Line("Warning: the roll of "+name+" stays halted until you run: kubectl gke-pools roll resume "+name))
	default:
		fmt.Fprintln(app.Err, text.Line("Warning: "+name+" is still trying the value, and its next failure halts the change again."))
	}
}

// hintAtRollResume is for whoever has named a NodePool or a Cluster in place of a policy.
func (app *App) hintAtRollResume(ctx context.Context, ref string) string {
	mg, err := app.Kube.Find(ctx, ref, "")
	if err != nil {
		return "To resume the roll of a NodePool or Cluster, run: kubectl gke-pools roll resume NAME"
	}
	return fmt.Sprintf("%s is no policy. To resume its roll, run: kubectl gke-pools roll resume %s", kube.ShortName(mg), kube.Arguments(mg))
}
