package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/steer"
	"github.com/providergke/provider-gke/internal/cli/text"
)

// namespaceOfOneObject is the help for -n in the commands that take an object's name.
const namespaceOfOneObject = "Look only here, and not in the context's namespace or among cluster-scoped objects"

func (app *App) rollCommand() *cobra.Command {
	var verbs []string
	cmd := &cobra.Command{
		Use:   "roll",
		Short: "Cancel, resume, roll back or complete the rolls and replacements of NodePools and Clusters",
		Example: `  kubectl gke-pools roll cancel web api
  kubectl gke-pools roll resume nodepool/web -n team-a
  kubectl gke-pools roll rollback -l env=prod`,
		// Without this, cobra answers a misspelt verb with help and exit status 0.
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("%q is not one of %s", args[0], strings.Join(verbs, ", "))
			}
			return fmt.Errorf("say what to do: roll %s NAME", strings.Join(verbs, "|"))
		},
	}
	namespace := cmd.PersistentFlags().StringP("namespace", "n", "", "Look only in this namespace, and not among cluster-scoped objects")
	for _, order := range steer.Orders {
		verbs = append(verbs, order.Verb)
		cmd.AddCommand(app.orderCommand(order, namespace))
	}
	return cmd
}

func (app *App) orderCommand(order steer.Order, namespace *string) *cobra.Command {
	var all bool
	var selector string
	cmd := &cobra.Command{
		Use:   order.Verb + " ([KIND/]NAME... | --all | -l SELECTOR)",
		Short: order.Summary,
		Long: order.Summary + ".\n\nThis sets the annotation " + order.Annotation + ` to the roll's operation or to
status.replacement.id, and does not wait. Only a replacement that the provider drains takes orders.
--all and -l look in all namespaces unless -n is given, and pass over the objects that have
nothing that takes the order ` + order.Verb + ". A failure on one object stops no other, and makes the exit status 1.",
		RunE: func(cmd *cobra.Command, names []string) error {
			hasSelector := cmd.Flags().Changed("selector")
			isQuery := all || hasSelector
			switch {
			case (all && hasSelector) || (isQuery && len(names) > 0):
				return errors.New("give only one of names, --all and -l")
			case hasSelector && strings.TrimSpace(selector) == "":
				// An unset variable in a script must not stand for the whole fleet.
				return errors.New("the selector is empty; for every object, give --all")
			case isQuery:
				return app.steerMatching(cmd.Context(), order, kube.Query{Namespace: *namespace, Selector: selector})
			case len(names) == 0:
				return fmt.Errorf("name one NodePool or Cluster or more, as in %s web, or give --all or -l", cmd.CommandPath())
			}
			return app.steerNamed(cmd.Context(), order, names, *namespace)
		},
		ValidArgsFunction: func(cmd *cobra.Command, named []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			obeys := func(mg shared.Managed) bool { return order.Check(mg) == nil && !slices.Contains(named, mg.GetName()) }
			return app.namesOf(cmd.Context(), *namespace, obeys), cobra.ShellCompDirectiveNoFileComp
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "Act on every NodePool and Cluster")
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "Act on the objects with these labels, such as env=prod")
	return cmd
}

func (app *App) steerNamed(ctx context.Context, order steer.Order, refs []string, namespace string) error {
	var objects []shared.Managed
	var errs []error
	for _, ref := range refs {
		mg, err := app.Kube.Find(ctx, ref, namespace)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		objects = append(objects, mg)
	}
	if len(objects) > 0 {
		errs = append(errs, app.steerRolls(ctx, order, objects))
	}
	return errors.Join(errs...)
}

func (app *App) steerMatching(ctx context.Context, order steer.Order, query kube.Query) error {
	listings, err := app.Kube.Read(ctx, query)
	switch {
	case apierrors.IsForbidden(err) && query.Namespace == "":
		return fmt.Errorf("%w; for one namespace, give -n", err)
	case err != nil:
		return err
	}
	for _, kind := range kube.ForbiddenKinds(listings) {
		fmt.Fprintf(app.Err, "Warning: %ss are left out, as you may not list them.\n", kind)
	}
	objects := kube.Objects(listings)
	concerned := slices.DeleteFunc(slices.Clone(objects), func(mg shared.Managed) bool { return !order.Concerns(mg) })
	if len(concerned) == 0 {
		fmt.Fprintf(app.Err, "Found no roll or replacement that takes the order %s, in %s.\n", order.Verb, text.Count(len(objects), "object"))
		return nil
	}
	return app.steerRolls(ctx, order, concerned)
}

// steerRolls gives the order to each object, and returns the failures of all.
func (app *App) steerRolls(ctx context.Context, order steer.Order, objects []shared.Managed) error {
	c, err := app.Kube.Client()
	if err != nil {
		return err
	}
	operations := make([]string, len(objects))
	errs := kube.Concurrently(len(objects), func(i int) (err error) {
		operations[i], err = order.Give(ctx, c, objects[i])
		return err
	})
	for i, mg := range objects {
		var where string
		if mg.GetNamespace() != "" {
			where = " (namespace " + mg.GetNamespace() + ")"
		}
		if errs[i] != nil {
			errs[i] = fmt.Errorf("%w%s", errs[i], where)
			continue
		}
		fmt.Fprintf(app.Out, "%s annotated with %s=%s%s\n", kube.ShortName(mg), order.Annotation, text.Line(operations[i]), where)
	}
	return errors.Join(errs...)
}
