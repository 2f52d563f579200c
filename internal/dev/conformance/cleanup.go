package conformance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// madeByRun reports whether a cluster's name and label agree on a run. Either alone could be chance.
func madeByRun(cluster doc) bool {
	id := cluster.Text("resourceLabels." + runLabel)
	return id != "" && cluster.Text("name") == namePrefix+id
}

// remove deletes a run's cluster or one of its pools, and returns once GKE no longer has it.
func (a *api) remove(ctx context.Context, target gke.Name) error {
	ctx, cancel := context.WithTimeout(ctx, probePolls*a.Poll)
	defer cancel()
	for failures := 0; ; {
		gone, err := a.tryRemove(ctx, target)
		if gone {
			return nil
		}
		// GKE words "not now" in several ways, all of them 400. Giving up on one would leave machines running.
		if err != nil && !busy(err) && statusOf(err) != http.StatusBadRequest {
			failures++
		}
		if errors.Is(err, errNotOurs) || failures == deletionTries || a.pause(ctx) != nil {
			return fmt.Errorf("cannot delete %s: %w", target, errors.Join(err, ctx.Err()))
		}
	}
}

var errNotOurs = errors.New("it does not have a run's name and label")

func (a *api) tryRemove(ctx context.Context, target gke.Name) (gone bool, _ error) {
	live, err := a.get(ctx, target.String())
	switch {
	case statusOf(err) == http.StatusNotFound:
		return true, nil
	case err != nil:
		return false, err
	case target.PoolID() == "" && !madeByRun(live):
		return false, errNotOurs
	}
	op, err := a.call(ctx, http.MethodDelete, a.Endpoints.Container+target.String(), nil)
	if err != nil {
		a.cancelRolls(ctx, target.InCluster())
		return false, err
	}
	if op, err = a.finish(ctx, target.InCluster(), op); err == nil && failure(op) != "" {
		err = errors.New(failure(op))
	}
	return false, err
}

// cancelRolls spares a deletion the wait for a roll or a soak. If that fails, the deletion waits.
func (a *api) cancelRolls(ctx context.Context, cluster gke.ClusterName) {
	list, _ := a.get(ctx, cluster.Parent()+"/operations")
	for _, item := range list.Items("operations") {
		op := fields.AsDoc(item)
		if op.Text("operationType") == upgradeNodes && op.Text("status") == "RUNNING" && inCluster(op.Text("targetLink"), cluster) {
			_, _ = a.call(ctx, http.MethodPost, a.Endpoints.Container+operationPath(cluster, op)+":cancel", doc{})
		}
	}
}

// Clean deletes the clusters that runs have left in a project, or only that of one run.
func Clean(ctx context.Context, c Config, runID string) error {
	if err := c.check(); err != nil {
		return err
	}
	list, err := newAPI(c, c.Transport).get(ctx, "projects/"+c.Project+"/locations/-/clusters")
	if err != nil {
		return fmt.Errorf("cannot list the project's clusters: %w", err)
	}
	var problems []error
	if missing := list.Items("missingZones"); len(missing) > 0 {
		problems = append(problems, fmt.Errorf("cannot see the clusters in %v: try again later", missing))
	}
	var leftovers []gke.ClusterName
	for _, item := range list.Items("clusters") {
		if live := fields.AsDoc(item); madeByRun(live) && (runID == "" || live.Text("name") == namePrefix+runID) {
			name := gke.ClusterName{Project: c.Project, Location: live.Text("location"), Cluster: live.Text("name")}
			leftovers = append(leftovers, name)
			c.say("%s, created %s", name, live.Text("createTime"))
		}
	}
	if len(leftovers) == 0 {
		c.say("Found no cluster of a conformance run in project %s.", c.Project)
		return errors.Join(problems...)
	}
	c.say("\nThis will delete the clusters above. A run that is still going is listed too, and would fail.")
	if err := c.confirm(ctx); err != nil {
		return err
	}
	for _, name := range leftovers {
		started := time.Now()
		err := newAPI(c, guard{c.Transport, c.Endpoints.Container, name}).remove(ctx, name)
		if problems = append(problems, err); err == nil {
			c.say("Deleted %s in %s.", name.Cluster, time.Since(started).Round(time.Second))
		}
	}
	return errors.Join(problems...)
}
