package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/cli/text"
)

func (app *App) acceptCommand() *cobra.Command {
	var namespace string
	cmd := &cobra.Command{
		Use:   "accept [KIND/]NAME [REASON|TOKEN]...",
		Short: "Let a step go ahead that is held until a person says it is meant",
		Long: `Let a step go ahead that is held until a person says it is meant.

This shows what is held, adds the tokens to the annotation ` + shared.AnnotationAccept + `, and does
not wait. It accepts every hold of the object, unless you name some by reason or token.
To look first, run status. A token waives no budget, RolloutPolicy or deletion protection.`,
		Example: `  kubectl gke-pools accept web
  kubectl gke-pools accept nodepool/web StaleNodeCount -n team-a`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name one NodePool or Cluster, as in %s web", cmd.CommandPath())
			}
			return app.accept(cmd.Context(), args[0], namespace, args[1:])
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return app.tokensOf(cmd.Context(), args[0], namespace), cobra.ShellCompDirectiveNoFileComp
			}
			isHeld := func(mg shared.Managed) bool { return len(steer.Holds(mg)) > 0 }
			return app.namesOf(cmd.Context(), namespace, isHeld), cobra.ShellCompDirectiveNoFileComp
		},
	}
	cmd.Flags().StringVarP(&namespace, "namespace", "n", "", namespaceOfOneObject)
	return cmd
}

func (app *App) accept(ctx context.Context, ref, namespace string, choices []string) error {
	mg, err := app.Kube.Find(ctx, ref, namespace)
	if err != nil {
		return err
	}
	chosen, err := steer.Acceptable(mg, choices)
	if err != nil {
		return err
	}
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}

	fmt.Fprintf(app.Out, "%s is held: %s\n", kube.ShortName(mg), text.Line(steer.Explanation(mg)))
	for _, hold := range steer.Holds(mg) {
		verb := "Leaving held"
		if slices.Contains(chosen, hold) {
			verb = "Accepting"
		}
		fmt.Fprintln(app.Out, text.Line(fmt.Sprintf("%s %s, for %s", verb, hold.Accept, cmp.Or(hold.Field, "the deletion"))))
	}
	value, err := steer.Accept(ctx, c, mg, steer.Tokens(chosen))
	if err != nil {
		return err
	}
	fmt.Fprintf(app.Out, "%s annotated with %s=%s\n", kube.ShortName(mg), shared.AnnotationAccept, text.Line(value))
	fmt.Fprintln(app.Err, "Warning: if the object comes from Git, the next sync may undo this. To keep it, add the annotation there.")
	return nil
}

// tokensOf returns the tokens of an object's holds.
func (app *App) tokensOf(ctx context.Context, ref, namespace string) []cobra.Completion {
	app.Kube.SetDefaultTimeout(completionTimeout)
	mg, err := app.Kube.Find(ctx, ref, namespace)
	if err != nil {
		return nil
	}
	return steer.Tokens(steer.Holds(mg))
}
