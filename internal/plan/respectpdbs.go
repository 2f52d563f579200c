package plan

import (
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// By default GKE evicts every pod at once when it deletes a pool. This file has what a NodePool's
// deletion, a replacement and the sweep for orphans share in order to prevent that.

// RespectsPDBs reports whether GKE would wait for PodDisruptionBudgets if it deleted the pool now.
func RespectsPDBs(pool *gke.Pool) bool {
	live, _ := pool.Doc() // It has been decoded from the same JSON.
	return live.Flag(rowRespectPDBs.APIPath)
}

// WaivesPDBs reports whether a NodePool's spec asks for a deletion that does not wait for PodDisruptionBudgets.
func WaivesPDBs(spec manifest.Spec) bool { return spec.AtCreation().Get(rowRespectPDBs.Path) == false }

// MayRefuseUpdates reports whether a pool is broken or half upgraded. GKE may never take an update
// of such a pool, so a failed update must not keep the pool from being deleted.
func MayRefuseUpdates(pool *gke.Pool) bool {
	return pool.Status != gke.StatusRunning || pool.Phase != ""
}

// RequestToRespectPDBs returns the update that makes GKE respect PodDisruptionBudgets, for up to
// an hour, when it deletes a pool.
func RequestToRespectPDBs(name gke.Name, pool *gke.Pool) gke.Request {
	live, _ := pool.Doc() // It has been decoded from the same JSON.
	body := fields.Doc{rowDrainConfig.APIPath: map[string]any(live.Object(rowDrainConfig.APIPath).Clone())}
	body.Set(rowRespectPDBs.APIPath, true)
	return withEtag(gke.Request{Method: fields.UpdateNodePool, Target: name, Body: body}, pool.Etag)
}
