package importer

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	namespaced "github.com/providergke/provider-gke/apis/namespaced/container/v1beta1"
	"github.com/providergke/provider-gke/internal/cli/text"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/manifest"
)

// A draft is a manifest that has yet to be written and checked.
type draft struct {
	table *fields.Table
	name  gke.Name
	spec  manifest.Spec
	notes []string
}

func newDraft(t *fields.Table, name gke.Name, live fields.Doc, defaults map[string]any) *draft {
	spec, hidden := reduce(t, live, defaults)
	spec["project"], spec["location"] = name.InCluster().Project, name.InCluster().Location
	d := &draft{table: t, name: name, spec: manifest.Spec{For: spec, Init: fields.Doc{}}}
	for _, path := range hidden {
		d.notef("%s is left out, as it may hold secrets; GKE keeps it, but add it before building from this manifest", path)
	}
	return d
}

func (d *draft) notef(format string, args ...any) {
	d.notes = append(d.notes, text.Line(fmt.Sprintf(format, args...)))
}

// render writes the manifest, with its notes as comments.
func (d *draft) render(settings Settings) (Manifest, error) {
	object := fields.Doc{"apiVersion": clusterscoped.CRDGroupVersion.String(), "kind": d.table.Kind}
	m := Manifest{Resource: d.name, Kind: d.table.Kind, Name: objectName(d.name), Notes: d.notes}
	object.Set("metadata.name", m.Name)
	object.Ensure("metadata.annotations")[meta.AnnotationKeyExternalName] = cmp.Or(d.name.PoolID(), d.name.InCluster().Cluster)
	if settings.Namespace != "" {
		object["apiVersion"] = namespaced.CRDGroupVersion.String()
		object.Set("metadata.namespace", settings.Namespace)
	}
	if len(settings.Labels) > 0 {
		object.Set("metadata.labels", settings.Labels)
	}
	object.Set("spec.managementPolicies", settings.managementPolicies())
	object.Set("spec.forProvider", asWritten(d.table.Fields, d.spec.For.Clone()))
	if len(d.spec.Init) > 0 {
		object.Set("spec.initProvider", asWritten(d.table.Fields, d.spec.Init.Clone()))
	}
	var out bytes.Buffer
	for _, note := range d.notes {
		fmt.Fprintf(&out, "# Note: %s.\n", note)
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(object), encoder.Close()); err != nil {
		return Manifest{}, fmt.Errorf("cannot write the manifest: %w", err)
	}
	m.YAML = out.Bytes()
	return m, nil
}

// asWritten gives a spec its one-item lists, and integers that YAML shows without an exponent.
func asWritten(rows []*fields.Field, spec fields.Doc) fields.Doc {
	for _, row := range rows {
		for _, item := range spec.Items(row.Name) {
			asWritten(row.Fields, fields.AsDoc(item))
		}
		if block := spec.Object(row.Name); block != nil {
			if asWritten(row.Fields, block); row.Listed {
				spec[row.Name] = []any{block}
			}
		}
		if n, ok := spec[row.Name].(float64); ok && row.Type == fields.Int {
			spec[row.Name] = int64(n)
		}
	}
	return spec
}

// objectName depends on nothing but the resource. Its hash keeps namesakes in other
// clusters, locations and projects apart, even if they are imported on another day.
func objectName(name gke.Name) string {
	sum := sha256.Sum256([]byte(name.String()))
	suffix := fmt.Sprintf("-%x", sum[:3])
	words := name.InCluster().Cluster + "-" + name.PoolID()
	// Kept to the length of a label, in which Crossplane and others repeat names.
	return strings.TrimRight(words[:min(len(words), validation.LabelValueMaxLength-len(suffix))], "-") + suffix
}
