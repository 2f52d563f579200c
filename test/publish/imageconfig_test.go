//go:build linux

package publish

import (
	"os"
	"regexp"
	"testing"

	pkgv1beta1 "github.com/crossplane/crossplane/apis/v2/pkg/v1beta1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"sigs.k8s.io/yaml"
)

const imageConfigFile = "examples/verify/image-config.yaml"

func TestImageConfigFitsCrossplanesSchema(t *testing.T) {
	requireTools(t)
	var crd extv1.CustomResourceDefinition
	must(t, yaml.Unmarshal([]byte(folder(os.Getenv("CROSSPLANE_SOURCE")).read(t, "cluster/crds/pkg.crossplane.io_imageconfigs.yaml")), &crd))
	var example map[string]any
	must(t, yaml.Unmarshal([]byte(folder(root).read(t, imageConfigFile)), &example))
	for _, v := range crd.Spec.Versions {
		if example["apiVersion"] != crd.Spec.Group+"/"+v.Name || example["kind"] != crd.Spec.Names.Kind {
			continue
		}
		var schema apiextensions.JSONSchemaProps
		must(t, extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema, &schema, nil))
		validator, _, err := validation.NewSchemaValidator(&schema)
		must(t, err)
		must(t, validation.ValidateCustomResource(nil, example, validator).ToAggregate())
		return
	}
	t.Errorf("Crossplane serves no %s %s", example["apiVersion"], example["kind"])
}

func TestImageConfigTrustsOnlyTheWorkflowOnATag(t *testing.T) {
	const workflow = ".github/workflows/publish.yaml"
	_, err := os.Stat(folder(root).path(workflow))
	must(t, err)
	var config pkgv1beta1.ImageConfig
	must(t, yaml.UnmarshalStrict([]byte(folder(root).read(t, imageConfigFile)), &config))
	trusted := regexp.MustCompile(config.Spec.Verification.Cosign.Authorities[0].Keyless.Identities[0].SubjectRegExp)
	for subject, want := range map[string]bool{
		module + "/" + workflow + "@refs/tags/" + version:          true,
		module + "/" + workflow + "@refs/heads/main":               false,
		module + "-fork/" + workflow + "@refs/tags/" + version:     false,
		module + "/.github/workflows/ci.yaml@refs/tags/" + version: false,
	} {
		if got := trusted.MatchString("https://" + subject); got != want {
			t.Errorf("%s is trusted: %t, want %t", subject, got, want)
		}
	}
}
