package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/stop"
	"github.com/providergke/provider-gke/internal/cli/text"
)

const (
	// listHeadStart is the longest that the first list of objects delays the policy.
	listHeadStart = time.Second
	// providerPatience is how long the provider gets, after the cancels, to show that it has read a stop's policy.
	providerPatience = 5 * time.Second
	// policyPatience is how long the policy gets to cancel the running rolls.
	policyPatience = 10 * time.Second
	sweepInterval  = 500 * time.Millisecond
)

func (app *App) stopCommand() *cobra.Command {
	var all, lift bool
	var selector string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "stop (--all | -l SELECTOR | --lift)",
		Short: "Let nothing disruptive start, and cancel every running roll and drain",
		Long: `Let nothing disruptive start, and cancel every running roll and drain.

This creates a paused RolloutPolicy over the NodePools and Clusters of all namespaces, and then
cancels their rolls, and the replacements that the provider drains. The drain of a deleted pool
is only held. Rollbacks go on. It prints what it stopped, and what GKE cannot stop.
Running it twice is harmless, and no GitOps sync undoes it.

--lift removes every stop or, with --all or -l, that stop alone. What was cancelled stays halted.`,
		Example: `  kubectl gke-pools stop --all
  kubectl gke-pools stop -l env=prod
  kubectl gke-pools stop --lift`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			hasSelector := cmd.Flags().Changed("selector")
			var scope stop.Scope
			if hasSelector {
				var err error
				if scope, err = stop.ParseScope(selector); err != nil {
					return err
				}
			}
			switch hasScope := all || hasSelector; {
			case all && hasSelector:
				return errors.New("give --all or -l, not both")
			case lift && hasScope:
				return app.lift(cmd.Context(), &scope)
			case lift:
				return app.lift(cmd.Context(), nil)
			case hasScope:
				return app.stop(cmd.Context(), scope, timeout)
			}
			return errors.New("say what to stop: --all, or -l SELECTOR")
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "Stop every NodePool and Cluster")
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "Stop the objects with these labels, such as env=prod")
	cmd.Flags().BoolVar(&lift, "lift", false, "End a stop")
	cmd.Flags().DurationVar(&timeout, "timeout", 30*time.Second, "How long to wait for the provider to obey the cancels")
	return cmd
}

func (app *App) stop(ctx context.Context, scope stop.Scope, timeout time.Duration) error {
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}
	sweeper := stop.Sweeper{
		Client: c, Interval: sweepInterval, Timeout: timeout,
		List: func(ctx context.Context) ([]shared.Managed, error) { return app.Kube.List(ctx, scope.Selector()) },
	}
	first := stop.Prefetch(ctx, sweeper.List, listHeadStart)

	// Whatever goes wrong with the policy, the rolls that run are still cancelled.
	stood, policyErr := stop.Place(ctx, c, scope)
	if policyErr == nil {
		sweeper.Policy = scope.PolicyName()
		verb := "created"
		if stood {
			verb = "already stands"
		}
		fmt.Fprintf(app.Out, "rolloutpolicy/%s %s: it lets nothing disruptive start on %s\n", sweeper.Policy, verb, scope)
		sweeper.LeftToPolicy = min(policyPatience, timeout/2)
	} else {
		fmt.Fprintf(app.Err, "Warning: %s. Cancelling the running rolls and replacements all the same.\n", text.Line(policyErr.Error()))
	}

	result, sweepErr := sweeper.Run(ctx, first)
	if apierrors.IsForbidden(sweepErr) {
		sweepErr = fmt.Errorf("%w; for one namespace, run kubectl gke-pools roll cancel --all -n NAMESPACE", sweepErr)
	}
	if sweepErr == nil && scope.Selector() != "" {
		var all []shared.Managed
		all, sweepErr = app.Kube.List(ctx, "")
		result.Work = append(result.Work, stop.WorkOfUncoveredClusters(scope, all)...)
	}
	if sweepErr == nil || len(result.Work) > 0 {
		app.printWork(result)
	}
	if sweeper.Policy != "" {
		fmt.Fprintf(app.Out, "\nTo end the stop: %s\n", scope.LiftCommand())
		policyErr = stop.AwaitProvider(ctx, c, scope, providerPatience)
	}
	if policyErr != nil {
		policyErr = fmt.Errorf("new rolls may still start: %w", policyErr)
	}
	if slices.ContainsFunc(result.Work, func(w stop.Work) bool { return w.Outcome == stop.Unstopped }) {
		sweepErr = errors.Join(sweepErr, errors.New("not every roll or drain has stopped; see above, and run this again"))
	}
	return errors.Join(policyErr, sweepErr)
}

func (app *App) printWork(result stop.Result) {
	if result.Objects == 0 {
		fmt.Fprintln(app.Err, "Warning: the stop covers no NodePool or Cluster. Check the selector and the context.")
		return
	}
	if len(result.Work) == 0 {
		fmt.Fprintf(app.Out, "\nNothing is under way on %s.\n", text.Count(result.Objects, "object"))
		return
	}
	// The sections that need a person come last, where a long list does not hide them.
	for _, section := range []struct {
		outcome stop.Outcome
		heading string
	}{
		{stop.Stopped, "Stopped"},
		{stop.Spared, "Left to roll back"},
		{stop.Unstoppable, "Cannot be stopped, and will finish"},
		{stop.Unstopped, "NOT STOPPED YET"},
	} {
		var lines []string
		for _, work := range result.Work {
			if work.Outcome == section.outcome {
				lines = append(lines, kube.Arguments(work.Object)+": "+work.Detail)
			}
		}
		app.printList(fmt.Sprintf("%s (%d):", section.heading, len(lines)), lines)
	}
}

// printList prints nothing if there are no lines.
func (app *App) printList(heading string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintf(app.Out, "\n%s\n", heading)
	for _, line := range lines {
		fmt.Fprintf(app.Out, "  %s\n", text.Line(line))
	}
}
