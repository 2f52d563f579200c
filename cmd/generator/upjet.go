package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/crossplane/upjet/v2/pkg/pipeline"
	"github.com/crossplane/upjet/v2/pkg/pipeline/templates"
	"github.com/crossplane/upjet/v2/pkg/types"

	"github.com/providergke/provider-gke/config"
)

// runUpjet generates the types and the controller setup of both scopes.
func runUpjet(ctx context.Context, stage string) error {
	// upjet looks for goimports on PATH.
	goimports, err := goTool(ctx, stage, "-n", "goimports")
	if err != nil {
		return err
	}
	if err := os.Setenv("PATH", filepath.Dir(goimports)+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return fmt.Errorf("cannot put goimports on PATH: %w", err)
	}
	// upjet has no options for these two.
	templates.CRDTypesTemplate, templates.ConversionSpokeTemplate = config.TypesTemplate, config.SpokeTemplate

	if err := generateListShaped(stage); err != nil {
		return err
	}
	cluster, err := config.ClusterScoped.Provider()
	if err != nil {
		return err
	}
	namespaced, err := config.Namespaced.Provider()
	if err != nil {
		return err
	}
	pipeline.Run(cluster, namespaced, stage)
	return nil
}

// generateListShaped writes the types of the older version. The pipeline
// generates one version, and makes conversion spokes of any others it finds.
func generateListShaped(stage string) error {
	api := config.ListShaped
	p, err := api.Provider()
	if err != nil {
		return err
	}
	apis, hack := filepath.Join(stage, "apis", "cluster"), filepath.Join(stage, "hack")
	version := pipeline.NewVersionGenerator(apis, hack, p.ModulePath+"/apis/cluster", api.Group(), api.Version)
	kinds := pipeline.NewCRDGenerator(version.Package(), apis, hack, p.ShortName, api.Group(), api.Version, types.CRDScopeCluster)
	for _, name := range slices.Sorted(maps.Keys(p.Resources)) {
		if _, err := kinds.Generate(p.Resources[name]); err != nil {
			return fmt.Errorf("cannot generate the list-shaped %s: %w", p.Resources[name].Kind, err)
		}
	}
	if err := version.Generate(); err != nil {
		return fmt.Errorf("cannot generate the list-shaped version: %w", err)
	}
	return nil
}
