package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/report"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/connection"
	"github.com/providergke/provider-gke/internal/gke"
)

var checkFormats = []string{"text", "json"}

type checkOptions struct {
	paths                            []string
	name, namespace, project, output string
}

func (app *App) checkCommand() *cobra.Command {
	var o checkOptions
	cmd := &cobra.Command{
		Use:   "check [[KIND/]NAME]",
		Short: "Show whether each pool could be rolled today, and which workloads that would hurt",
		Long: `Show whether each pool could be rolled today, and which workloads that would hurt.

It needs no edit. It takes the objects from Kubernetes, or from files with -f, and
reads GKE and the clusters' pods with your Application Default Credentials.

The exit status is 1 for an error, else 3 if a roll would be held, else 0.`,
		Example: `  kubectl gke-pools check
  kubectl gke-pools check web -n team-a
  kubectl gke-pools check -f pools/ --project my-project -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			o.name, o.output, o.project = strings.Join(args, ""), strings.ToLower(o.output), strings.TrimSpace(o.project)
			if !slices.Contains(checkFormats, o.output) {
				return fmt.Errorf("--output takes %s, not %q", strings.Join(checkFormats, ", "), o.output)
			}
			if err := gke.ValidateProject(o.project); o.project != "" && err != nil {
				return fmt.Errorf("--project: %w", err)
			}
			return app.check(cmd.Context(), o)
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return app.namesOf(cmd.Context(), o.namespace, func(shared.Managed) bool { return true }), cobra.ShellCompDirectiveNoFileComp
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "Take the objects from a file, a folder, or - for standard input; may be repeated")
	flags.StringVarP(&o.namespace, "namespace", "n", "", "Check only this namespace; with -f, the namespace of manifests that name none")
	flags.StringVar(&o.project, "project", "", "The project of objects for which neither the spec nor a ProviderConfig gives one")
	flags.StringVarP(&o.output, "output", "o", "text", "The format: "+strings.Join(checkFormats, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(checkFormats, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (app *App) check(ctx context.Context, o checkOptions) error {
	read := app.checkInputFromKubernetes
	if len(o.paths) > 0 {
		read = app.checkInputFromFiles
	}
	in, isChosen, err := read(ctx, o)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(slices.Concat(in.Objects, in.Before), isChosen) {
		return errors.New(strings.TrimSpace("found no NodePool or Cluster " + o.name))
	}
	c, err := cloud.Connect(ctx, app.Getenv)
	if err != nil {
		return err
	}
	checkups, err := forecast.Check(ctx, c, in, isChosen)
	if err != nil {
		return err
	}
	write := report.CheckText
	if o.output == "json" {
		write = report.CheckJSON
	}
	if err := write(app.Out, checkups); err != nil {
		return fmt.Errorf("cannot write the check: %w", err)
	}

	failed := slices.DeleteFunc(slices.Clone(checkups), func(c *forecast.Checkup) bool { return c.Err == nil })
	switch {
	case len(failed) > 0:
		return fmt.Errorf("could not check %s; the first is %s %s: %w", text.Count(len(failed), "pool"), failed[0].Kind, failed[0].Managed.GetName(), failed[0].Err)
	case slices.ContainsFunc(checkups, (*forecast.Checkup).IsHeld):
		return exitError{code: exitFailOn}
	}
	return nil
}

func (app *App) checkInputFromFiles(ctx context.Context, o checkOptions) (forecast.Input, func(shared.Managed) bool, error) {
	in, err := app.planInput(ctx, planOptions{paths: o.paths, namespace: o.namespace, project: o.project})
	isChosen := func(mg shared.Managed) bool {
		return o.name == "" || o.name == mg.GetName() || strings.EqualFold(o.name, kube.ShortName(mg))
	}
	return in, isChosen, err
}

func (app *App) checkInputFromKubernetes(ctx context.Context, o checkOptions) (forecast.Input, func(shared.Managed) bool, error) {
	in := forecast.Input{Project: o.project, Projects: map[connection.ConfigRef]string{}, Source: forecast.ControlPlane}
	in.IsOutside = func(shared.Managed) bool { return true }
	everyObject := func(shared.Managed) bool { return true }
	// A stored object has its references resolved, so it needs no other object.
	if o.name != "" {
		named, err := app.Kube.Find(ctx, o.name, o.namespace)
		if err != nil {
			return in, nil, err
		}
		in.Before = []shared.Managed{named}
	} else {
		listings, err := app.Kube.Read(ctx, kube.Query{Namespace: o.namespace})
		if kerrors.IsForbidden(err) && o.namespace == "" {
			return in, nil, fmt.Errorf("%w; to check one namespace, give -n", err)
		}
		if err != nil {
			return in, nil, err
		}
		in.Before = kube.Objects(listings)
	}
	err := app.readProjects(ctx, &in)
	return in, everyObject, err
}
