package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// namespaceOfOneObject is the help for -n in the commands that take an object's name.
const namespaceOfOneObject = "Look only here, and not in the context's namespace or among cluster-scoped objects"

func (app *App) rollCommand() *cobra.Command {
	var namespace string
	var verbs []string
	cmd := &cobra.Command{
		Use:   "roll",
		Short: "Cancel, resume, roll back or complete the roll of a NodePool or Cluster",
		Example: `  kubectl gke-pools roll cancel web
  kubectl gke-pools roll resume nodepool/web -n team-a`,
		// Without this, cobra answers a misspelt verb with help and exit status 0.
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("%q is not one of %s", args[0], strings.Join(verbs, ", "))
			}
			return fmt.Errorf("say what to do: roll %s NAME", strings.Join(verbs, "|"))
		},
	}
	cmd.PersistentFlags().StringVarP(&namespace, "namespace", "n", "", namespaceOfOneObject)
	for _, order := range steer.Orders {
		verbs = append(verbs, order.Verb)
		cmd.AddCommand(&cobra.Command{
			Use:   order.Verb + " [KIND/]NAME",
			Short: order.Summary,
			Long:  order.Summary + ".\n\nThis sets the annotation " + order.Annotation + " to the roll's operation, and does not wait.",
			RunE: func(cmd *cobra.Command, args []string) error {
				if len(args) != 1 {
					return fmt.Errorf("name one NodePool or Cluster, as in %s web", cmd.CommandPath())
				}
				return app.steerRoll(cmd.Context(), order, args[0], namespace)
			},
			ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
				if len(args) > 0 {
					return nil, cobra.ShellCompDirectiveNoFileComp
				}
				obeys := func(mg shared.Managed) bool { return order.Check(mg) == nil }
				return app.namesOf(cmd.Context(), namespace, obeys), cobra.ShellCompDirectiveNoFileComp
			},
		})
	}
	return cmd
}

func (app *App) steerRoll(ctx context.Context, order steer.Order, ref, namespace string) error {
	mg, err := app.Kube.Find(ctx, ref, namespace)
	if err != nil {
		return err
	}
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}
	operation, err := order.Give(ctx, c, mg)
	if err != nil {
		return err
	}
	fmt.Fprintf(app.Out, "%s annotated with %s=%s\n", kube.ShortName(mg), order.Annotation, text.Line(operation))
	return nil
}
