// Package cli is the kubectl plugin: its commands, flags and exit statuses.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/version"
)

// Streams are a process's standard input, output and error.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// An App is what every command is given.
type App struct {
	Streams
	Getenv func(string) string
	Kube   *kube.Flags
}

// An exitError sets the exit status, with no further message.
type exitError struct{ code int }

func (e exitError) Error() string { return fmt.Sprintf("exit status %d", e.code) }

// Run runs one command line, and returns its exit status.
func Run(ctx context.Context, args []string, s Streams, getenv func(string) string) int {
	app := &App{Streams: s, Getenv: getenv, Kube: &kube.Flags{Getenv: getenv, Warnings: s.Err}}
	root := app.rootCommand()
	// Given nil, cobra would read os.Args.
	root.SetArgs(append([]string{}, args...))
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	fmt.Fprintln(s.Err, "error:", text.Lines(strings.TrimSpace(err.Error())))
	return 1
}

func (app *App) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-gke_pools",
		Short:         "Check, plan, import and steer the GKE node pools and clusters of provider-gke",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl gke-pools"},
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(app.In)
	root.SetOut(app.Out)
	root.SetErr(app.Err)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	app.Kube.AddTo(root.PersistentFlags())
	root.AddCommand(app.validateCommand())
	root.AddCommand(app.planCommand())
	root.AddCommand(app.checkCommand())
	root.AddCommand(app.importCommand())
	root.AddCommand(app.statusCommand())
	root.AddCommand(app.historyCommand())
	root.AddCommand(app.stopCommand())
	root.AddCommand(app.rollCommand())
	root.AddCommand(app.approveCommand())
	root.AddCommand(app.resumeCommand())
	root.AddCommand(app.acceptCommand())
	return root
}
