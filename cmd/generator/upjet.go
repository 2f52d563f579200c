package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	// upjet has no option for this template.
	templates.CRDTypesTemplate = config.TypesTemplate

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
	return removeTypedConverters(stage)
}

// removeTypedConverters removes the conversion methods that upjet cannot be told to
// skip. The webhook converts unstructured objects, so nothing would call them.
func removeTypedConverters(stage string) error {
	files, err := listFiles(stage, "apis")
	if err != nil {
		return err
	}
	for _, file := range files {
		if !strings.HasPrefix(filepath.Base(file), "zz_generated.conversion_") {
			continue
		}
		if err := os.Remove(filepath.Join(stage, file)); err != nil {
			return fmt.Errorf("cannot remove upjet's converters: %w", err)
		}
	}
	return nil
}

// generateListShaped writes the types of the older version. The pipeline
// generates one version, and registers any others that it finds.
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
