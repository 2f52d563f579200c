package cli

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
)

// completionTimeout keeps the Tab key from hanging on a control plane that is away.
// It limits each request, and --request-timeout overrides it.
const completionTimeout = 5 * time.Second

// Args returns the arguments of a process for Run. kubectl completes a plugin's
// command line by running kubectl_complete-gke_pools, which can be a link to the plugin.
func Args(process []string) []string {
	if strings.HasPrefix(filepath.Base(process[0]), "kubectl_complete-") {
		return append([]string{cobra.ShellCompRequestCmd}, process[1:]...)
	}
	return process[1:]
}

// namesOf returns the names of the objects that a command would act on.
func (app *App) namesOf(ctx context.Context, namespace string, applies func(shared.Managed) bool) []cobra.Completion {
	app.Kube.SetDefaultTimeout(completionTimeout)
	listings, err := app.Kube.Read(ctx, kube.Query{Namespace: namespace})
	if namespace == "" {
		namespace, _ = app.Kube.Namespace()
		if apierrors.IsForbidden(err) {
			// A tenant may list only its own namespace. After a second error there is nothing to offer.
			listings, _ = app.Kube.Read(ctx, kube.Query{Namespace: namespace})
		}
	}
	var names []cobra.Completion
	for _, mg := range kube.Objects(listings) {
		if (mg.GetNamespace() == "" || mg.GetNamespace() == namespace) && applies(mg) {
			names = append(names, mg.GetName())
		}
	}
	return names
}
