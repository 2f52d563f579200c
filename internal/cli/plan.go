package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/report"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/gke"
)

// The exit statuses of plan, other than 0 and 1.
const (
	exitChanges = 2
	exitFailOn  = 3
)

// planGCPercent trades CPU for memory. A plan keeps most of what it reads, so by
// default the heap would grow to twice that.
const planGCPercent = 25

var planFormats = []string{"text", "json", "markdown"}

// riskNames returns the values of --fail-on.
func riskNames() []string {
	names := make([]string, len(report.Risks))
	for i, risk := range report.Risks {
		names[i] = string(risk)
	}
	return names
}

type planOptions struct {
	paths, base, failOn                  []string
	project, output, namespace, selector string
	controlPlane, detailed               bool
	protectPools, providerDrains         bool
}

func (app *App) planCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan -f PATH [--base PATH | --control-plane]",
		Short: "Show what the provider would do with manifests, and to how many nodes",
		Long: `Show what the provider would do with manifests, and to how many nodes.

It reads GKE with your Application Default Credentials, and never writes. Removed
fields and deleted objects show only with --base or --control-plane.

The exit status is 1 for an error, else 3 if --fail-on matches, else 2 for changes
with --detailed-exitcode, else 0.`,
		Example: `  kubectl gke-pools plan -f pools/ --project my-project
  kubectl gke-pools plan -f pools/ --base ../main/pools/ -o markdown --fail-on any
  kustomize build . | kubectl gke-pools plan -f - --control-plane -l team=web`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(args); err != nil {
				return err
			}
			return app.plan(cmd.Context(), o)
		},
	}
	risks := riskNames()
	flags := cmd.Flags()
	flags.StringArrayVarP(&o.paths, "filename", "f", nil, "A file, a folder, or - for standard input; may be repeated")
	flags.StringArrayVar(&o.base, "base", nil, "The manifests before the change; may be repeated")
	flags.BoolVar(&o.controlPlane, "control-plane", false, "Take the objects before the change, their journals and their projects from Kubernetes")
	flags.StringVarP(&o.selector, "selector", "l", "", "With --control-plane, count an object that the files lack as deleted only if it has these labels")
	flags.StringVarP(&o.namespace, "namespace", "n", "", "The namespace of manifests that name none; with --control-plane, the only one in which objects count as deleted")
	flags.StringVar(&o.project, "project", "", "The project of objects for which neither the spec nor a ProviderConfig gives one")
	flags.BoolVar(&o.protectPools, "protect-node-pools", false, "Assume that the provider runs with the flag of this name")
	flags.BoolVar(&o.providerDrains, "provider-drains", false, "Assume that the provider has the rights to drain, unless an object's stored status says otherwise")
	flags.StringVarP(&o.output, "output", "o", "text", "The format: "+strings.Join(planFormats, ", "))
	flags.BoolVar(&o.detailed, "detailed-exitcode", false, "Exit with 2 if there are changes")
	flags.StringSliceVar(&o.failOn, "fail-on", nil, "Exit with 3 if the plan has any of: "+strings.Join(risks, ", "))
	for name, values := range map[string][]string{"output": planFormats, "fail-on": risks} {
		cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
	}
	return cmd
}

// check also puts the options in their plain form.
func (o *planOptions) check(args []string) error {
	o.output, o.project = strings.ToLower(o.output), strings.TrimSpace(o.project)
	for i, risk := range o.failOn {
		o.failOn[i] = strings.ToLower(strings.TrimSpace(risk))
		if !slices.Contains(riskNames(), o.failOn[i]) {
			return fmt.Errorf("--fail-on takes %s, not %q", strings.Join(riskNames(), ", "), risk)
		}
	}
	switch {
	case len(o.paths) == 0:
		return errors.New("name a file, a folder or - with -f")
	case len(args) > 0 && len(o.base) > 0:
		return fmt.Errorf("%q could belong to -f or to --base; repeat the flag for each path, or name a folder", args[0])
	case !slices.Contains(planFormats, o.output):
		return fmt.Errorf("--output takes %s, not %q", strings.Join(planFormats, ", "), o.output)
	case len(o.base) > 0 && o.controlPlane:
		return errors.New("give --base or --control-plane, not both")
	case o.selector != "" && !o.controlPlane:
		return errors.New("--selector needs --control-plane")
	case slices.Contains(o.paths, "-") && slices.Contains(o.base, "-"):
		return errors.New("only one of -f and --base can read standard input")
	case o.project != "" && gke.ValidateProject(o.project) != nil:
		return fmt.Errorf("--project: %w", gke.ValidateProject(o.project))
	}
	// A shell turns -f *.yaml into one value and some arguments.
	o.paths = append(o.paths, args...)
	return nil
}

func (app *App) plan(ctx context.Context, o planOptions) error {
	if app.Getenv("GOGC") == "" {
		debug.SetGCPercent(planGCPercent)
	}
	in, err := app.planInput(ctx, o)
	if err != nil {
		return err
	}
	f, err := app.forecast(ctx, in)
	if err != nil {
		return err
	}
	switch o.output {
	case "json":
		err = report.JSON(app.Out, f)
	case "markdown":
		err = report.Markdown(app.Out, f)
	default:
		err = report.Text(app.Out, f, isTerminal(app.Out) && app.Getenv("NO_COLOR") == "" && app.Getenv("TERM") != "dumb")
	}
	if err != nil {
		return fmt.Errorf("cannot write the plan: %w", err)
	}
	return app.planStatus(f, o)
}

func (app *App) forecast(ctx context.Context, in forecast.Input) (*forecast.Forecast, error) {
	if len(in.Objects)+len(in.Before) == 0 {
		// Policies alone need nothing from Google, so nobody has to sign in.
		return forecast.Of(ctx, &cloud.Cloud{}, in)
	}
	c, err := cloud.Connect(ctx, app.Getenv)
	if err != nil {
		return nil, err
	}
	progress := startPlanProgress(app.Err)
	defer progress.stop()
	in.Progress = progress.update
	return forecast.Of(ctx, c, in)
}

func (app *App) planStatus(f *forecast.Forecast, o planOptions) error {
	failed := slices.DeleteFunc(slices.Clone(f.Objects), func(object *forecast.Object) bool { return object.Err == nil })
	if len(failed) > 0 {
		return fmt.Errorf("could not plan %s; the first is %s %s: %w", text.Count(len(failed), "object"), failed[0].Kind, failed[0].Managed.GetName(), failed[0].Err)
	}
	unguards := slices.ContainsFunc(f.Rollouts, func(r *forecast.Rollout) bool { return r.Deleted || len(r.Loosened) > 0 })
	for _, risk := range o.failOn {
		if report.Has(f, report.Risk(risk)) {
			fmt.Fprintf(app.Err, "The plan matches --fail-on %s.\n", risk)
			return exitError{code: exitFailOn}
		}
	}
	if o.detailed && (unguards || slices.ContainsFunc(f.Objects, (*forecast.Object).NeedsReview)) {
		return exitError{code: exitChanges}
	}
	return nil
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
