package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/mattn/go-colorable"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/overview"
	"github.com/providergke/provider-gke/internal/cli/text"
)

const (
	clearScreen = "\x1b[H\x1b[2J"
	noneFound   = "No NodePools or Clusters found.\n"
)

func (app *App) statusCommand() *cobra.Command {
	query := kube.Query{Policies: true}
	var (
		output            string
		watch, everywhere bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the pools of each cluster, with size, drift, rolls, drains and holds, and their RolloutPolicies",
		Example: `  kubectl gke-pools status
  kubectl gke-pools status -o wide
  kubectl gke-pools status -l tier=web --watch`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if everywhere {
				query.Namespace = ""
			}
			return app.showStatus(cmd.Context(), query, output, watch)
		},
	}
	cmd.Flags().StringVarP(&query.Selector, "selector", "l", "", "Show only objects with these labels, such as tier=web")
	cmd.Flags().StringVarP(&query.Namespace, "namespace", "n", "", "Show only this namespace")
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "Show all namespaces and the cluster-scoped objects, as is done without -n")
	cmd.Flags().StringVarP(&output, "output", "o", "text", "Output format: text, json, or wide to add the machine, version, image and end of support")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "Show the table again whenever it changes")
	return cmd
}

func (app *App) showStatus(ctx context.Context, query kube.Query, output string, watch bool) error {
	switch {
	case output != "text" && output != "wide" && output != "json":
		return fmt.Errorf("--output must be text, wide or json, not %q", output)
	case output == "json" && watch:
		return errors.New("--watch shows tables, and cannot go with --output json")
	}
	width := overview.Narrow
	if output == "wide" {
		width = overview.Wide
	}

	listings, err := app.Kube.Read(ctx, query)
	switch {
	case apierrors.IsForbidden(err) && query.Namespace == "":
		return fmt.Errorf("%w; to see one namespace, give -n", err)
	case err != nil:
		return err
	case len(listings) == 0:
		return errors.New("this control plane serves no such NodePools or Clusters; check the context, and that provider-gke is installed")
	case output == "json":
		return app.writeStatusJSON(query, listings)
	case watch:
		return app.Kube.Watch(ctx, query, listings, app.statusUpdates(query, width), func(err error) {
			fmt.Fprintln(app.Err, "The table is out of date; trying again:", text.Line(err.Error()))
		})
	}
	if shown := statusOf(query, listings, width); shown == noneFound {
		fmt.Fprint(app.Err, shown)
	} else {
		fmt.Fprint(app.Out, shown)
	}
	return nil
}

func (app *App) writeStatusJSON(query kube.Query, listings []*kube.Listing) error {
	for _, kind := range kube.ForbiddenKinds(listings) {
		fmt.Fprintf(app.Err, "%ss are left out, as you may not list them.\n", kind)
	}
	policies, forbidden := kube.Policies(listings)
	if forbidden != nil {
		fmt.Fprintln(app.Err, "RolloutPolicies are left out, as you may not list them.")
	}
	encoder := json.NewEncoder(app.Out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(overview.NewReport(policies, kube.Objects(listings), query.CoversAll()))
}

func statusOf(query kube.Query, listings []*kube.Listing, width overview.Width) string {
	objects, table := kube.Objects(listings), noneFound
	if len(objects) > 0 {
		table = overview.Table(objects, width) + overview.Drains(objects) + overview.Holds(objects) + overview.Stalls(objects)
	}
	showsAll := query.CoversAll()
	if showsAll {
		table += overview.Unmanaged(objects)
	}
	for _, kind := range kube.ForbiddenKinds(listings) {
		table += fmt.Sprintf("\n%ss are left out, as you may not list them.\n", kind)
	}
	policies, forbidden := kube.Policies(listings)
	if forbidden != nil && slices.ContainsFunc(objects, func(mg shared.Managed) bool { return mg.SharedStatus().Rollout != nil }) {
		return table + "\nRolloutPolicies govern some of these, but you may not list them. An object's Drifted condition says what it waits for.\n"
	}
	return overview.Stops(policies, objects, showsAll) + table + overview.Policies(policies, objects, showsAll)
}

// statusUpdates shows each table that differs from the last: over it on a terminal, else below it.
func (app *App) statusUpdates(query kube.Query, width overview.Width) func([]*kube.Listing) {
	out, between := app.Out, "\n"
	if f, ok := out.(*os.File); ok && term.IsTerminal(int(f.Fd())) && app.Getenv("TERM") != "dumb" {
		out, between = colorable.NewColorable(f), clearScreen
	}
	var last string
	return func(listings []*kube.Listing) {
		table := statusOf(query, listings, width)
		if last == "" {
			fmt.Fprint(out, table)
		} else if table != last {
			fmt.Fprint(out, between+table)
		}
		last = table
	}
}
