package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/cli/validate"
)

// check keeps the drafts that, read back from their text, are valid and plan as empty.
func (c *clusterImport) check(ctx context.Context) error {
	var (
		manifests []Manifest
		objects   []shared.Managed
	)
	for _, d := range c.drafts {
		m, err := d.render(c.settings)
		if err != nil {
			return err
		}
		mg, err := readBack(m)
		if err != nil {
			c.fail(d.name, fmt.Errorf("its manifest would not be valid: %w", err))
			continue
		}
		// An object that only observes would plan as empty whatever it said.
		mg.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionAll})
		manifests, objects = append(manifests, m), append(objects, mg)
	}
	planned, err := forecast.Of(ctx, c.cloud, forecast.Input{Objects: objects})
	if err != nil {
		return err
	}
	for i, m := range manifests {
		if err := wantEmpty(planned.Objects[i]); err != nil {
			c.fail(m.Resource, err)
			continue
		}
		c.Manifests = append(c.Manifests, m)
	}
	return nil
}

func readBack(m Manifest) (shared.Managed, error) {
	objects, err := input.Load([]string{"-"}, bytes.NewReader(m.YAML))
	if err != nil {
		return nil, err
	}
	var problems []string
	for _, p := range validate.Check(objects) {
		problems = append(problems, p.Field+": "+p.Message)
	}
	if len(problems) > 0 {
		return nil, errors.New(strings.Join(problems, "; "))
	}
	return objects[0].Managed()
}

func wantEmpty(o *forecast.Object) error {
	switch {
	case o.Err != nil:
		return fmt.Errorf("cannot check its manifest: %w", o.Err)
	case o.Action == forecast.None && len(o.Fields) == 0:
		return nil
	}
	found := []string{"the action is " + string(o.Action)}
	for _, f := range o.Fields {
		found = append(found, fmt.Sprintf("%s is %s in GKE and %s in the manifest", f.Path, f.Live, f.Wanted))
	}
	return fmt.Errorf("the plan of its manifest is not empty: %s; if it has just been changed, try again", strings.Join(append(found, o.Blockers...), "; "))
}
