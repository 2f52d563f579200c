package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/cli/timeline"
	"github.com/providergke/provider-gke/internal/history"
)

// policyPrefix begins the name of a RolloutPolicy, as the timeline shows it.
const policyPrefix = "rolloutpolicy/"

type historyOptions struct {
	query         kube.Query
	since, output string
}

func (app *App) historyCommand() *cobra.Command {
	options := historyOptions{query: kube.Query{Policies: true}}
	var everywhere bool
	cmd := &cobra.Command{
		Use:   "history [[KIND/]NAME]",
		Short: "Show what has happened to one object or to the fleet, oldest first",
		Long: `Show what has happened to one NodePool, Cluster or RolloutPolicy, or to the fleet, oldest first.

This reads only Kubernetes, and so works while the provider is down. Each object keeps its
last 20 entries. Older ones, and those of deleted objects, are in the provider's log.`,
		Example: `  kubectl gke-pools history web
  kubectl gke-pools history --since 7d
  kubectl gke-pools history rolloutpolicy/fleet -o json`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if everywhere {
				options.query.Namespace = ""
			}
			return app.showHistory(cmd.Context(), options, args)
		},
		ValidArgsFunction: func(cmd *cobra.Command, _ []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
			hasHistory := func(mg shared.Managed) bool { return len(mg.SharedStatus().History) > 0 }
			return app.namesOf(cmd.Context(), options.query.Namespace, hasHistory), cobra.ShellCompDirectiveNoFileComp
		},
	}
	cmd.Flags().StringVar(&options.since, "since", "", "Show only what is newer than an age, such as 90m or 7d, or than a date or time in RFC 3339")
	cmd.Flags().StringVarP(&options.output, "output", "o", "text", "Output format: text or json")
	cmd.Flags().StringVarP(&options.query.Selector, "selector", "l", "", "Show only objects with these labels, such as tier=web")
	cmd.Flags().StringVarP(&options.query.Namespace, "namespace", "n", "", "Show only this namespace")
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "Show all namespaces and the cluster-scoped objects, as is done without -n")
	return cmd
}

func (app *App) showHistory(ctx context.Context, options historyOptions, names []string) error {
	since, err := parseSince(options.since, time.Now())
	switch {
	case err != nil:
		return err
	case options.output != "text" && options.output != "json":
		return fmt.Errorf("--output must be text or json, not %q", options.output)
	case len(names) > 0 && options.query.Selector != "":
		return errors.New("give a name or --selector, and not both")
	}

	merged := timeline.New(since)
	if len(names) > 0 {
		err = app.addHistoryOf(ctx, merged, names[0], options.query.Namespace)
	} else {
		err = app.addHistoryOfFleet(ctx, merged, options.query)
	}
	switch {
	case err != nil:
		return err
	case options.output == "json":
		return merged.WriteJSON(app.Out)
	case len(merged.Entries) == 0:
		fmt.Fprintln(app.Err, "No entries found.")
		return nil
	}
	return merged.WriteTable(app.Out)
}

// parseSince returns the zero time for "".
func parseSince(since string, now time.Time) (time.Time, error) {
	if since == "" {
		return time.Time{}, nil
	}
	if age, err := model.ParseDuration(since); err == nil {
		return now.Add(-time.Duration(age)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, since); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since must be an age such as 90m or 7d, a date such as 2027-01-04, or a time in RFC 3339, not %q", since)
}

func (app *App) addHistoryOf(ctx context.Context, merged *timeline.Timeline, ref, namespace string) error {
	if name, isPolicy := strings.CutPrefix(strings.ToLower(ref), policyPrefix); isPolicy {
		c, err := app.Kube.Client()
		if err != nil {
			return err
		}
		policy := &fleet.RolloutPolicy{}
		if err := c.Get(ctx, client.ObjectKey{Name: name}, policy); err != nil {
			return err
		}
		merged.AddPolicy(policy)
		return nil
	}

	// The timeline shows a namespaced object as KIND/NAMESPACE/NAME.
	if parts := strings.Split(ref, "/"); len(parts) == 3 {
		ref, namespace = parts[0]+"/"+parts[2], parts[1]
	}
	mg, err := app.Kube.Find(ctx, ref, namespace)
	if err != nil {
		return fmt.Errorf("%w\nName a policy as %sNAME. The history of a deleted object is only in the provider's log", err, policyPrefix)
	}
	merged.AddObject(mg)
	return nil
}

func (app *App) addHistoryOfFleet(ctx context.Context, merged *timeline.Timeline, query kube.Query) error {
	listings, err := app.Kube.Read(ctx, query)
	switch {
	case apierrors.IsForbidden(err) && query.Namespace == "":
		return fmt.Errorf("%w; to see one namespace, give -n", err)
	case err != nil:
		return err
	case len(listings) == 0:
		return errors.New("this control plane serves no such NodePools or Clusters; check the context, and that provider-gke is installed")
	}
	for _, kind := range kube.ForbiddenKinds(listings) {
		fmt.Fprintf(app.Err, "%ss are left out, as you may not list them.\n", kind)
	}

	var governing []string
	for _, mg := range kube.Objects(listings) {
		merged.AddObject(mg)
		if rollout := mg.SharedStatus().Rollout; rollout != nil {
			governing = append(governing, rollout.Policies...)
		}
	}
	showsAll := query.CoversAll()
	policies, forbidden := kube.Policies(listings)
	if forbidden != nil && (showsAll || len(governing) > 0) {
		fmt.Fprintln(app.Err, "RolloutPolicies are left out, as you may not list them.")
	}
	for _, policy := range policies {
		if showsAll || slices.Contains(governing, policy.Name) {
			merged.AddPolicy(policy)
		}
	}
	if showsAll {
		app.addBooks(ctx, merged)
	}
	return nil
}

// addBooks adds the histories of the sweep and of stops.
func (app *App) addBooks(ctx context.Context, merged *timeline.Timeline) {
	for _, keeper := range []history.Keeper{history.Sweep, history.Stops} {
		books, err := app.Kube.Books(ctx, keeper)
		if err != nil {
			fmt.Fprintf(app.Err, "The history in the ConfigMap %s is left out: %s\n", keeper.ConfigMap, text.Line(err.Error()))
		}
		for namespace, book := range books {
			merged.Add(timeline.Source{Kind: keeper.Name, Namespace: namespace}, book.Entries)
		}
	}
}
