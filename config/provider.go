// Package config turns the field tables into the input of the code generators:
// upjet's configuration and templates, the CRDs' validation, and the field
// reference. It also lists the integers in GKE's requests. Only cmd/generator uses
// it, since upjet's configuration links the Terraform SDK.
package config

import (
	_ "embed" // For the templates.
	"fmt"
	"strings"

	ujconfig "github.com/crossplane/upjet/v2/pkg/config"
	"github.com/crossplane/upjet/v2/pkg/registry"

	"github.com/providergke/provider-gke/apis/conversion"
	"github.com/providergke/provider-gke/internal/fields"
)

const (
	modulePath = "github.com/providergke/provider-gke"
	shortName  = "gcp"
	shortGroup = "container"
)

// Our templates. upjet's own would link Terraform into the provider.
var (
	//go:embed templates/types.go.tmpl
	TypesTemplate string

	//go:embed templates/accessors.go.tmpl
	accessorsTemplate string
	//go:embed templates/controller.go.tmpl
	controllerTemplate string
	//go:embed templates/setup.go.tmpl
	setupTemplate string
)

// An API is one served version of the container group.
type API struct {
	RootGroup, Version string
	// Stored is the version of the group that is stored and reconciled.
	Stored string
}

// The served APIs.
var (
	// ClusterScoped is the stored version of the cluster-scoped kinds.
	ClusterScoped = API{RootGroup: "gcp.upbound.io", Version: "v1beta2", Stored: "v1beta2"}
	// ListShaped is their older version, which has blocks as one-item lists.
	ListShaped = API{RootGroup: "gcp.upbound.io", Version: "v1beta1", Stored: "v1beta2"}
	// Namespaced is the only version of the namespaced kinds.
	Namespaced = API{RootGroup: "gcp.m.upbound.io", Version: "v1beta1", Stored: "v1beta1"}
)

// Group returns the API group.
func (a API) Group() string { return shortGroup + "." + a.RootGroup }

// Provider returns upjet's configuration for the API.
func (a API) Provider() (*ujconfig.Provider, error) {
	tables := map[string]*fields.Table{}
	for i, t := range fields.Tables() {
		// upjet works through resources in the order of their names.
		tables[fmt.Sprintf("%s_%d_%s", shortName, i, strings.ToLower(t.Kind))] = t
	}
	schema, err := renderSchema(tables)
	if err != nil {
		return nil, err
	}
	p := ujconfig.NewProvider(schema, shortName, modulePath, nil,
		ujconfig.WithRootGroup(a.RootGroup),
		// The ProviderConfig kinds are registered with ours, but set up elsewhere.
		ujconfig.WithBasePackages(ujconfig.BasePackages{APIVersion: []string{"v1beta1"}}),
		ujconfig.WithTerraformedTemplate(accessorsTemplate),
		ujconfig.WithControllerTemplate(controllerTemplate),
		ujconfig.WithSetupAggregatorTemplate(setupTemplate),
	)
	for name, t := range tables {
		a.configure(p.Resources[name], t)
	}
	return p, nil
}

func (a API) configure(r *ujconfig.Resource, t *fields.Table) {
	r.ShortGroup, r.Kind, r.Version = shortGroup, t.Kind, a.Version
	r.SetCRDStorageVersion(a.Stored)
	r.SetCRDHubVersion(a.Stored)
	r.MetaResource = &registry.Resource{Description: t.Doc}
	r.ExternalName = ujconfig.ExternalName{}
	if isPool(t) {
		// The short names were released as those of a Cluster's block.
		r.OverrideFieldNames = map[string]string{}
		for _, suffix := range []string{"Parameters", "InitParameters", "Observation"} {
			r.OverrideFieldNames["MaintenancePolicy"+suffix] = "NodePoolMaintenancePolicy" + suffix
		}
	}
	for f := range t.Rows() {
		path := snakeCase(strings.ReplaceAll(f.Path, "[]", ""))
		if f.Identity {
			r.ExternalName.IdentifierFields = append(r.ExternalName.IdentifierFields, path)
		}
		if f.Ref != nil {
			r.References[path] = ujconfig.Reference{Type: f.Ref.Kind}
		}
		if f.Type == fields.Block && !f.Listed && a != ListShaped {
			r.SchemaElementOptions.SetEmbeddedObject(path)
		}
		if a == ListShaped && conversion.HasMergeKey(t, f) {
			r.ServerSideApplyMergeStrategies[path] = mergeByKey()
		}
	}
}

func mergeByKey() ujconfig.MergeStrategy {
	return ujconfig.MergeStrategy{ListMergeStrategy: ujconfig.ListMergeStrategy{
		MergeStrategy: ujconfig.ListTypeMap,
		ListMapKeys: ujconfig.ListMapKeys{InjectedKey: ujconfig.InjectedKey{
			Key:          conversion.MergeKey,
			DefaultValue: fmt.Sprintf("%q", conversion.MergeKeyValue),
			Description:  "The key by which server-side apply merges this block. Leave it out.",
		}},
	}}
}
