// Package nodepool is the NodePool controller, for both scopes.
package nodepool

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/config/fields"
	"github.com/providergke/provider-gke/internal/controller/lifecycle"
	"github.com/providergke/provider-gke/internal/gke"
)

// Setup adds the NodePool controller of one scope.
func Setup(mgr ctrl.Manager, o lifecycle.Options, gvk schema.GroupVersionKind) error {
	return lifecycle.Setup(mgr, o, gvk, kind{o}, clusterNews(mgr, o, gvk))
}

type kind struct{ lifecycle.Options }

func (kind) Table() *fields.Table { return fields.NodePool() }

func (kind) Pin() string { return shared.AnnotationPool }

// Locate reads the pool's name from the spec. A cluster's full path gives the
// project and location too.
func (kind) Locate(p *lifecycle.Pass) (gke.PoolName, error) {
	text := strings.TrimSpace(p.Input.Spec.For.Text("cluster"))
	cluster := gke.ClusterName{Project: p.Project(), Location: p.Location(), Cluster: text}
	switch {
	case text == "":
		return gke.PoolName{}, errors.New("spec.forProvider.cluster is not set; set it, clusterRef or clusterSelector")
	case strings.Contains(text, "/"):
		var err error
		if cluster, err = gke.ParseClusterName(text); err != nil {
			return gke.PoolName{}, fmt.Errorf("spec.forProvider.cluster: %w", err)
		}
	case cluster.Location == "":
		return gke.PoolName{}, errors.New("spec.forProvider.location is not set; set it, or give cluster as a full path")
	case cluster.Project == "":
		return gke.PoolName{}, lifecycle.ErrNoProject
	}
	if err := cluster.Validate(); err != nil {
		return gke.PoolName{}, fmt.Errorf("spec.forProvider: %w", err)
	}
	name := cluster.Pool(strings.TrimSpace(meta.GetExternalName(p.Object)))
	if err := name.Validate(); err != nil {
		return gke.PoolName{}, fmt.Errorf("%w; give the pool's name in the annotation %s", err, meta.AnnotationKeyExternalName)
	}
	return name, nil
}

const ledgerTimeout = 10 * time.Second

// Passed keeps the ledger current: its copy of the policies, and which members remain.
func (k kind) Passed(ctx context.Context, p *lifecycle.Pass) error {
	// A ledger that cannot be listed must not keep every worker.
	ctx, cancel := context.WithTimeout(ctx, ledgerTimeout)
	defer cancel()
	if ended := p.Ended; ended != nil && ended.Method == fields.DeleteNodePool && p.Input.Journal.Succeeded(ended) {
		if err := k.Ledger.Disown(ctx, asPool(p.Object), p.Target.ClusterName.Pool(ended.Pool)); err != nil {
			return err
		}
	}
	return k.Ledger.Refresh(ctx, asPool(p.Object), p.Input.Allowed.Delete, p.Paused)
}

// Release takes the object's pools off the ledger: they are gone, or are meant to stay.
func (k kind) Release(ctx context.Context, mg shared.Managed) error {
	return k.Ledger.Release(ctx, asPool(mg))
}

func asPool(mg shared.Managed) shared.NodePool {
	pool, _ := mg.(shared.NodePool)
	return pool
}
