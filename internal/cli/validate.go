package cli

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/cli/validate"
)

// validateMemory is the size at which garbage is collected eagerly. Input at the limits
// keeps about this much alive, and by default the heap would grow to twice that.
const validateMemory = 600 << 20

func (app *App) validateCommand() *cobra.Command {
	var paths []string
	cmd := &cobra.Command{
		Use:   "validate -f PATH",
		Short: "Check manifests offline, as the API server and the provider would",
		Long: `Check manifests offline, as the API server and the provider would.

A folder with a kustomization is built. Each problem is a line with its file, line
and field. Kinds of other providers are skipped. The exit status is 1 if there is a
problem, or if the input is empty.`,
		Example: `  kubectl gke-pools validate -f pools/
  helm template ./chart | kubectl gke-pools validate -f -`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(paths) == 0 {
				return errors.New("name a file, a folder or - with -f")
			}
			// A shell turns -f *.yaml into one value and some arguments.
			return app.validateFiles(append(paths, args...))
		},
	}
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "A file, a folder, or - for standard input; may be repeated")
	return cmd
}

func (app *App) validateFiles(paths []string) error {
	if app.Getenv("GOMEMLIMIT") == "" {
		previous := debug.SetMemoryLimit(validateMemory)
		defer debug.SetMemoryLimit(previous)
	}
	objects, err := input.Load(paths, app.In)
	unreadable, _ := errors.AsType[input.Errors](err)
	for _, e := range unreadable {
		fmt.Fprintln(app.Out, e)
	}
	problems := validate.Check(objects)
	for _, p := range problems {
		fmt.Fprintln(app.Out, p)
	}
	switch found := len(unreadable) + len(problems); {
	case found > 0:
		fmt.Fprintf(app.Err, "Found %s.\n", text.Count(found, "problem"))
		return exitError{code: 1}
	case len(objects) == 0:
		fmt.Fprintln(app.Out, "The input has no object of provider-gke's kinds.")
	default:
		fmt.Fprintf(app.Out, "Checked %s, and found no problem.\n", text.Count(len(objects), "object"))
	}
	return nil
}
