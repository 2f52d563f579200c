package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/providergke/provider-gke/apis/conversion"
	"github.com/providergke/provider-gke/internal/fields"
)

const (
	// maxExactInt is the largest whole number that JSON carries unchanged.
	maxExactInt = 1<<53 - 1
	// maxCheckedItems and maxCheckedLength bound the values that CEL rules read.
	// The API server refuses a CRD whose rules could be too costly.
	maxCheckedItems  = 500
	maxCheckedLength = 1024
)

// A side is one of the three places where the rows appear.
type side string

const (
	forProvider  side = "spec.forProvider"
	initProvider side = "spec.initProvider"
	atProvider   side = "status.atProvider"
)

// mergedAsSets lists the rows that provider-upjet-gcp declares as sets,
// whose items may so have several server-side appliers. A set refuses
// duplicates, so making one of any other row would refuse working manifests.
var mergedAsSets = []string{
	"enableK8SBetaApis.enabledApis",
	"ipAllocationPolicy.additionalPodRangesConfig.podRangeNames",
	"nodeConfig.oauthScopes",
	"nodeConfig.reservationAffinity.values",
	"nodeLocations",
	"userManagedKeysConfig.serviceAccountSigningKeys",
	"userManagedKeysConfig.serviceAccountVerificationKeys",
}

// CompleteCRD adds to controller-gen's CRD what the rows say: descriptions,
// validation and conversion. Markers on the Go types could not, as upjet copies
// them to status, where a refusal would hide what GKE reports. The CRDs of
// ProviderConfigs are left as they are.
func CompleteCRD(crd *extv1.CustomResourceDefinition) error {
	if crd.Spec.Names.Kind == "RolloutPolicy" {
		return completePolicy(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	}
	tables := fields.Tables()
	i := slices.IndexFunc(tables, func(t *fields.Table) bool { return t.Kind == crd.Spec.Names.Kind })
	if i < 0 {
		return nil
	}
	for _, v := range crd.Spec.Versions {
		if err := completeVersion(v.Schema.OpenAPIV3Schema, tables[i]); err != nil {
			return fmt.Errorf("cannot complete %s %s: %w", crd.Name, v.Name, err)
		}
	}
	if len(crd.Spec.Versions) > 1 {
		crd.Spec.Conversion = webhookConversion()
		// The API server refuses a CRD whose versions have equal selectable fields
		// but different schemas. Another order is enough for it.
		slices.Reverse(crd.Spec.Versions[0].SelectableFields)
	}
	return nil
}

func webhookConversion() *extv1.CustomResourceConversion {
	// Crossplane puts in the installed package's Service and its CA.
	service := &extv1.ServiceReference{Namespace: "crossplane-system", Name: "provider-gke", Path: new("/convert")}
	return &extv1.CustomResourceConversion{
		Strategy: extv1.WebhookConverter,
		Webhook: &extv1.WebhookConversion{
			ConversionReviewVersions: []string{"v1"},
			ClientConfig:             &extv1.WebhookClientConfig{Service: service},
		},
	}
}

func completeVersion(root *extv1.JSONSchemaProps, t *fields.Table) error {
	var errs []error
	for _, s := range []side{forProvider, initProvider, atProvider} {
		errs = append(errs, edit(root, string(s), func(p *extv1.JSONSchemaProps) error {
			if s == forProvider && !isPool(t) {
				// A pool can take its location from its cluster's path.
				p.Required = []string{"location"}
			}
			return sideSchema{table: t, side: s}.completeRows(p, t.Fields)
		}))
	}
	errs = append(errs, edit(root, "status", defaultToUnobserved), edit(root, "spec.disruption.budgets", validateBudgets))
	if isPool(t) {
		errs = append(errs, edit(root, "spec", oneSourceOfVersion))
	}
	return errors.Join(errs...)
}

func oneSourceOfVersion(spec *extv1.JSONSchemaProps) error {
	spec.XValidations = append(spec.XValidations, extv1.ValidationRule{
		Rule:      "!has(self.disruption) || !has(self.disruption.followControlPlane) || !self.disruption.followControlPlane || !has(self.forProvider.version) || self.forProvider.version == ''",
		Message:   "remove it, or turn off spec.disruption.followControlPlane",
		FieldPath: ".forProvider.version",
	})
	return nil
}

// defaultToUnobserved keeps a new object from reading as current to kstatus,
// which Flux uses: it takes a status without observedGeneration to be up to date.
// A default on that field would also reach statuses that another provider writes.
func defaultToUnobserved(status *extv1.JSONSchemaProps) error {
	status.Default = &extv1.JSON{Raw: []byte(`{"observedGeneration":-1}`)}
	return nil
}

// edit applies change to the schema at a dotted path.
func edit(parent *extv1.JSONSchemaProps, path string, change func(*extv1.JSONSchemaProps) error) error {
	if path == "" {
		return change(parent)
	}
	name, rest, _ := strings.Cut(path, ".")
	child, ok := parent.Properties[name]
	if !ok {
		return fmt.Errorf("no field %s was generated", name)
	}
	if err := edit(&child, rest, change); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	parent.Properties[name] = child
	return nil
}

// element returns the schema of a list's items, or p if it is no list.
func element(p *extv1.JSONSchemaProps) *extv1.JSONSchemaProps {
	if p.Items != nil {
		return p.Items.Schema
	}
	return p
}

// A sideSchema completes one side of one version.
type sideSchema struct {
	table *fields.Table
	side  side
}

func (s sideSchema) completeRows(object *extv1.JSONSchemaProps, rows []*fields.Field) error {
	var errs []error
	for _, f := range rows {
		if f.Effect == fields.Output && s.side != atProvider || f.Identity && s.side == initProvider {
			continue
		}
		errs = append(errs, edit(object, f.Name, func(p *extv1.JSONSchemaProps) error {
			err := s.completeRows(element(p), f.Fields)
			p.Description = s.description(f)
			if s.side != atProvider {
				s.validate(p, f)
			}
			return err
		}))
	}
	return errors.Join(errs...)
}

// description describes each row once, which keeps the CRDs small.
func (s sideSchema) description(f *fields.Field) string {
	if s.side == forProvider || f.Effect == fields.Output {
		return explain(s.table, f)
	}
	return ""
}

func (s sideSchema) validate(p *extv1.JSONSchemaProps, f *fields.Field) {
	if len(f.Enum) > 0 {
		// An empty string means unset.
		element(p).Pattern = "^" + anyCasePattern(f.Enum) + "?$"
	}
	if f.Type == fields.Int || f.Type == fields.Float {
		validateNumber(p, f)
	}
	if slices.Contains(mergedAsSets, f.Path) {
		p.XListType = new("set")
	}
	// Server-side apply turns a map into null when {} replaces its last key. It does so
	// to a block too, but there null would mean no block, which an empty one does not.
	p.Nullable = f.Type == fields.Map
	if f.Type == fields.Block && p.Items != nil {
		s.validateListedBlock(p, f)
	}
	if s.side == forProvider {
		addRules(p, f)
	}
	if hasRules(p) {
		bound(p)
	}
}

// anyCasePattern stands in for an enum, which would tell letter cases apart.
func anyCasePattern(values []string) string {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = regexp.QuoteMeta(v)
	}
	return "(?i:" + strings.Join(quoted, "|") + ")"
}

func validateNumber(p *extv1.JSONSchemaProps, f *fields.Field) {
	p.Minimum = new(0.0)
	if f.Type != fields.Int {
		return
	}
	p.Maximum = new(float64(maxExactInt))
	// multipleOf would let through the fractions of large numbers.
	addRule(p, "self == double(int(self))", "must be a whole number")
}

func (s sideSchema) validateListedBlock(p *extv1.JSONSchemaProps, f *fields.Field) {
	p.MaxItems = new(int64(1))
	if !conversion.HasMergeKey(s.table, f) {
		return
	}
	key := element(p).Properties[conversion.MergeKey]
	key.Enum = []extv1.JSON{{Raw: fmt.Appendf(nil, "%q", conversion.MergeKeyValue)}}
	element(p).Properties[conversion.MergeKey] = key
}

func addRules(p *extv1.JSONSchemaProps, f *fields.Field) {
	if f.Type == fields.Block {
		p = element(p)
	}
	for _, r := range f.Rules {
		addRule(p, r.CEL, r.Message)
	}
}

func addRule(p *extv1.JSONSchemaProps, rule, message string) {
	p.XValidations = append(p.XValidations, extv1.ValidationRule{Rule: rule, Message: message})
}

// hasRules reports whether there is a CEL rule at or below p.
func hasRules(p *extv1.JSONSchemaProps) bool {
	for _, child := range p.Properties {
		if hasRules(&child) {
			return true
		}
	}
	return len(p.XValidations) > 0 || p.Items != nil && hasRules(p.Items.Schema)
}

func bound(p *extv1.JSONSchemaProps) {
	if p.Items != nil {
		p.MaxItems = cmp.Or(p.MaxItems, new(int64(maxCheckedItems)))
	}
	if e := element(p); e.Type == "string" {
		e.MaxLength = new(int64(maxCheckedLength))
	}
}

func isPool(t *fields.Table) bool { return t.Kind == fields.NodePool().Kind }
