package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providergke/provider-gke/internal/cli/cloud"
	"github.com/providergke/provider-gke/internal/cli/importer"
	"github.com/providergke/provider-gke/internal/cli/text"
)

const importPath = "projects/PROJECT[/locations/LOCATION/clusters/CLUSTER[/nodePools/POOL]]"

type importFlags struct {
	namespace        string
	labels, policies []string
	layout           importer.Layout
	unmanaged        bool
}

func (app *App) importCommand() *cobra.Command {
	var flags importFlags
	cmd := &cobra.Command{
		Use:   "import " + importPath + "...",
		Short: "Write manifests for the clusters and node pools that exist in GKE",
		Long: `Write manifests for the clusters and node pools that exist in GKE.

By default the objects may only observe. Each is checked: with full management
policies, its plan would be empty. What is skipped, and why, goes to standard error.
The exit status is 1 if anything could not be imported; the rest is still written.

It signs in with Application Default Credentials, and changes nothing in GKE or
Kubernetes.`,
		Example: `  kubectl gke-pools import projects/acme --out fleet/
  kubectl gke-pools import projects/shop projects/data --label env=prod --out fleet/ --per-cluster --kustomize
  kubectl gke-pools import projects/acme/locations/europe-north1/clusters/prod -n team-a
  kubectl gke-pools import projects/acme --unmanaged | kubectl apply -f -`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name at least one project, cluster or node pool, as " + importPath)
			}
			// An unset shell variable must not turn into another kind of output.
			for _, name := range []string{"namespace", "out", "label", "management-policies"} {
				if flag := cmd.Flags().Lookup(name); flag.Changed && (flag.Value.String() == "" || flag.Value.String() == "[]") {
					return fmt.Errorf("--%s is empty", name)
				}
			}
			return app.runImport(cmd.Context(), args, flags)
		},
	}
	cmd.Flags().StringVarP(&flags.namespace, "namespace", "n", "", "Write namespaced objects in this namespace, in place of cluster-scoped ones")
	cmd.Flags().StringArrayVar(&flags.labels, "label", nil, "Give every object this Kubernetes label, as KEY=VALUE; may be repeated")
	cmd.Flags().StringSliceVar(&flags.policies, "management-policies", []string{"Observe"}, "Give every object these policies, such as Observe,Update or '*'")
	cmd.Flags().StringVar(&flags.layout.Dir, "out", "", "Write one file for each object into this folder, and overwrite none")
	cmd.Flags().BoolVar(&flags.layout.PerCluster, "per-cluster", false, "With --out, write into a folder PROJECT/LOCATION/CLUSTER for each cluster")
	cmd.Flags().BoolVar(&flags.layout.Kustomize, "kustomize", false, "With --out, add a kustomization.yaml to each folder that has none")
	cmd.Flags().BoolVar(&flags.unmanaged, "unmanaged", false, "Leave out what the control plane already has an object for")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	return cmd
}

// options checks the whole command line, so that a mistake in it is found before anything is read or written.
func (flags importFlags) options(paths []string) (o importer.Options, err error) {
	for _, path := range paths {
		scope, err := importer.ParseScope(path)
		if err != nil {
			return o, err
		}
		o.Scopes = append(o.Scopes, scope)
	}
	if o.Namespace = flags.namespace; o.Namespace != "" && len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return o, fmt.Errorf("--namespace %.100q is not a namespace: use at most 63 lower-case letters, digits and hyphens", o.Namespace)
	}
	if o.Labels, err = importer.ParseLabels(flags.labels); err != nil {
		return o, fmt.Errorf("--label %w", err)
	}
	if o.Policies, err = importer.ParsePolicies(flags.policies); err != nil {
		return o, fmt.Errorf("--management-policies %w", err)
	}
	if flags.layout.Dir == "" && (flags.layout.PerCluster || flags.layout.Kustomize) {
		return o, errors.New("--per-cluster and --kustomize need --out")
	}
	return o, nil
}

func (app *App) runImport(ctx context.Context, paths []string, flags importFlags) error {
	options, err := flags.options(paths)
	if err != nil {
		return err
	}
	if flags.unmanaged {
		if options.Existing, err = app.Kube.List(ctx, ""); err != nil {
			return fmt.Errorf("--unmanaged needs the control plane: %w", err)
		}
	}
	google, err := cloud.Connect(ctx, app.Getenv)
	if err != nil {
		return err
	}
	result, err := importer.Import(ctx, google, options)
	if err != nil {
		return err
	}
	app.explainImport(result)
	where, err := app.writeImport(result.Manifests, flags.layout)
	if err != nil {
		return err
	}
	if options.AllowDeletion() && len(result.Manifests) > 0 {
		fmt.Fprintln(app.Err, "warning: with these management policies, deleting an object deletes its resource in GKE, unless that is protected")
	}
	fmt.Fprintln(app.Err, importSummary(result, where))
	if len(result.Failed) > 0 {
		return exitError{code: 1}
	}
	return nil
}

func (app *App) explainImport(result *importer.Result) {
	for _, m := range result.Manifests {
		for _, note := range m.Notes {
			fmt.Fprintf(app.Err, "note: %s: %s\n", m.Resource, note)
		}
	}
	for _, o := range result.Skipped {
		fmt.Fprintln(app.Err, "skipped:", text.Line(o.What+": "+o.Why))
	}
	for _, o := range result.Failed {
		fmt.Fprintln(app.Err, "error:", text.Line(o.What+": "+o.Why))
	}
}

// writeImport returns where the manifests went, for the summary.
func (app *App) writeImport(manifests []importer.Manifest, layout importer.Layout) (where string, err error) {
	if layout.Dir == "" || len(manifests) == 0 {
		_, err = app.Out.Write(importer.Join(manifests))
		return "", err
	}
	written, err := importer.WriteFiles(layout, manifests)
	for _, note := range written.Notes {
		fmt.Fprintln(app.Err, "note:", text.Line(note))
	}
	if where = " into " + text.Line(layout.Dir); written.Unchanged > 0 {
		where += fmt.Sprintf(" (%d there already)", written.Unchanged)
	}
	return where, err
}

func importSummary(result *importer.Result, where string) string {
	clusters := 0
	for _, m := range result.Manifests {
		if m.Resource.PoolID() == "" {
			clusters++
		}
	}
	parts := []string{fmt.Sprintf("Imported %s and %s%s", text.Count(clusters, "Cluster"), text.Count(len(result.Manifests)-clusters, "NodePool"), where)}
	if n := len(result.Skipped); n > 0 {
		parts = append(parts, fmt.Sprintf("skipped %d", n))
	}
	if n := len(result.Failed); n > 0 {
		parts = append(parts, text.Count(n, "error"))
	}
	return strings.Join(parts, "; ") + "."
}
