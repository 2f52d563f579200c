package lifecycle

import (
	"context"
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/plan"
)

// identify sets Target. An object stays with the resource it was pinned to, or
// an edit could leave that one behind and make a second.
func (e external) identify(ctx context.Context) error {
	pin := e.kind.Pin()
	wanted, err := e.kind.Locate(e.Pass)
	text := strings.TrimSpace(e.Object.GetAnnotations()[pin])
	if text == "" {
		if e.Target = wanted; err != nil && e.Input.Deleting {
			return ErrNotOurs
		}
		return err
	}
	pinned, pinErr := parseFullName(pin, text)
	if pinErr != nil {
		return fmt.Errorf("cannot read annotation %s: %w; correct or remove it", pin, pinErr)
	}
	if e.Target = pinned; e.Input.Deleting || (err == nil && wanted == pinned) {
		return nil
	}
	if err != nil {
		return err
	}
	// Only a resource that was never created, or is gone, leaves nothing behind.
	if !e.Input.Journal.MayHaveCreated() && e.decide(ctx, gke.Fresh) == nil && !e.plan.Exists {
		e.Target, e.Input.Record, e.Input.Journal = wanted, plan.Record{}, plan.Journal{}
		return nil
	}
	return fmt.Errorf("this object manages %s, but its project, location, cluster or external name now point at %s; revert that, or use a new object for the other one",
		fullName(pinned), fullName(wanted))
}

func fullName(target gke.PoolName) string {
	if target.Pool == "" {
		return target.ClusterName.String()
	}
	return target.String()
}

func parseFullName(pin, text string) (target gke.PoolName, err error) {
	if pin == shared.AnnotationCluster {
		target.ClusterName, err = gke.ParseClusterName(text)
		return target, err
	}
	return gke.ParsePoolName(text)
}
