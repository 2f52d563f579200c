package validate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/providergke/provider-gke/internal/cli/crds"
)

// validators are one version's, compiled once.
type validators struct {
	schema validation.SchemaValidator
	rules  *cel.Validator
}

var compiled = struct {
	sync.Mutex
	byVersion map[*crds.Version]validators
}{byVersion: map[*crds.Version]validators{}}

func validatorsOf(version *crds.Version) (validators, error) {
	compiled.Lock()
	defer compiled.Unlock()
	v, ok := compiled.byVersion[version]
	if !ok {
		schema, _, err := validation.NewSchemaValidator(version.Schema)
		if err != nil {
			return v, err
		}
		v = validators{schema: schema, rules: cel.NewValidator(version.Structural, true, celconfig.PerCallLimit)}
		compiled.byVersion[version] = v
	}
	return v, nil
}

// admission takes the API server's steps for a create with strict field validation.
// It reports whether the object has the right shape for further checks.
func (c *check) admission() bool {
	u := c.object.Completed()
	unknown, err := c.version.Coerce(u)
	if err != nil {
		c.badMetadata(err)
		return false
	}
	v, err := validatorsOf(c.version)
	if err != nil {
		c.report("", "cannot compile the schema: "+err.Error())
		return false
	}
	errs := slices.Concat(c.metadata(u), validation.ValidateCustomResource(nil, u.Object, v.schema), listtype.ValidateListSetsAndMaps(nil, c.version.Structural, u.Object))
	shaped := !slices.ContainsFunc(errs, blocksRules)
	if shaped {
		broken, _ := v.rules.Validate(context.Background(), nil, c.version.Structural, u.Object, nil, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	for _, path := range unknown {
		if c.full() {
			break
		}
		// In a value of the wrong type every field is unknown, which says nothing more.
		if !slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Type == field.ErrorTypeTypeInvalid && within(path, e.Field) }) {
			c.report(path, "unknown field"+c.suggestField(path))
		}
	}
	for _, e := range errs {
		c.reportAdmission(e)
	}
	return shaped
}

// blocksRules reports whether the API server skips its CEL rules after an error.
func blocksRules(e *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, e.Type)
}

func (c *check) metadata(u *unstructured.Unstructured) field.ErrorList {
	// kubectl fills this in.
	if c.version.Namespaced && u.GetNamespace() == "" {
		u.SetNamespace(metav1.NamespaceDefault)
	}
	return metavalidation.ValidateObjectMetaAccessor(u, c.version.Namespaced, metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
}

// badMetadata names the label or annotation that is not a string, which the decoder's error does not.
func (c *check) badMetadata(err error) {
	for _, name := range []string{"labels", "annotations"} {
		value, _, _ := unstructured.NestedFieldNoCopy(c.object.Raw.Object, "metadata", name)
		entries, _ := value.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if _, ok := entries[key].(string); !ok && entries[key] != nil {
				c.report("metadata."+name+"."+key, "must be of type string"+quoteIt)
			}
		}
	}
	if len(c.problems) == 0 {
		c.report("metadata", err.Error())
	}
}

const quoteIt = "; put the value in quotes"

func (c *check) reportAdmission(e *field.Error) {
	path := strings.TrimPrefix(e.Field, "<nil>")
	// The schema's messages repeat the path.
	detail := strings.TrimPrefix(e.Detail, e.Field+" in body ")
	value, isText := e.BadValue.(string)
	allowed := c.allowedValues(path)
	switch {
	case e.Type == field.ErrorTypeTypeInvalid && strings.HasPrefix(detail, "must be of type "):
		wanted, _, _ := strings.Cut(strings.TrimPrefix(detail, "must be of type "), ":")
		c.report(path, fmt.Sprintf("must be of type %s, not %s%s", wanted, value, c.typeHint(wanted, value)))
	case e.Type == field.ErrorTypeNotSupported && !isText:
		// The value's type is wrong too, and that is reported.
	case (e.Type == field.ErrorTypeNotSupported || strings.HasPrefix(detail, "should match")) && len(allowed) > 0 && !c.hidden(path):
		c.report(path, fmt.Sprintf("%.80q is not one of %s%s", value, strings.Join(allowed, ", "), didYouMean(value, allowed)))
	case e.Type == field.ErrorTypeInvalid && (c.hidden(path) || !isText):
		c.report(path, detail)
	default:
		shown := *e
		if shown.Detail = detail; c.hidden(path) {
			shown.BadValue = field.OmitValueType{}
		} else if isText {
			shown.BadValue = fmt.Sprintf("%.80s", value)
		}
		c.report(path, shown.ErrorBody())
	}
}

func (c *check) typeHint(wanted, got string) string {
	switch {
	case wanted == "string" && got != "object" && got != "array":
		return quoteIt
	case got == "string" && wanted != "object" && wanted != "array":
		return "; write the value without quotes"
	case wanted == "array" && got == "object" && !c.version.Storage:
		return "; in this version a block is a list of one, and in " + c.version.Stored().Version + " it is not"
	case wanted == "object" && got == "array":
		return "; remove the dash before it"
	}
	return ""
}

// hidden reports whether a field's value must not be shown.
func (c *check) hidden(path string) bool {
	table, parts := c.object.Table(), strings.Split(indexes.ReplaceAllString(path, ""), ".")
	if table == nil || len(parts) < 3 {
		return false
	}
	row := table.Row(parts[2])
	for _, name := range parts[3:] {
		if row == nil || row.Sensitive {
			break
		}
		row = row.Child(name)
	}
	return row != nil && row.Sensitive
}

// within reports whether a path is at or below another.
func within(path, outer string) bool {
	rest, ok := strings.CutPrefix(path, outer)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}
