package config

import (
	"errors"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/providergke/provider-gke/internal/fields"
)

const (
	maxSelectorItems = 32
	labelPattern     = `[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`
	labelKeyPattern  = `([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?` + labelPattern
)

// completePolicy gives a RolloutPolicy the checks that it shares with a pool's
// budgets, and those that Kubernetes' selector type lacks.
func completePolicy(root *extv1.JSONSchemaProps) error {
	return errors.Join(
		edit(root, "status", defaultToUnobserved),
		edit(root, "spec.selector", validateSelector),
		edit(root, "spec.budgets", func(budgets *extv1.JSONSchemaProps) error {
			return errors.Join(validateBudgets(budgets), edit(element(budgets), "rolls", validateCount))
		}),
		edit(root, "spec.stages", func(stages *extv1.JSONSchemaProps) error {
			return errors.Join(edit(element(stages), "selector", validateSelector), edit(element(stages), "soak", checkString(32, fields.Rule{
				CEL:     "self == '' || " + matches(durationPattern),
				Message: "must be a duration in hours, minutes or seconds, such as 2h or 1h30m",
			})))
		}))
}

func validateSelector(selector *extv1.JSONSchemaProps) error {
	value := func(p *extv1.JSONSchemaProps) { p.Pattern = "^(" + labelPattern + ")?$" }
	return errors.Join(
		edit(selector, "matchLabels", func(p *extv1.JSONSchemaProps) error {
			p.MaxProperties = new(int64(maxSelectorItems))
			value(p.AdditionalProperties.Schema)
			addRule(p, "self.all(key, key.matches('^"+labelKeyPattern+"$'))", "each key must be a label's name, such as tier or example.com/tier")
			return nil
		}),
		edit(selector, "matchExpressions", func(p *extv1.JSONSchemaProps) error {
			p.MaxItems = new(int64(maxSelectorItems))
			addRule(element(p), "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)", "In and NotIn need values, and Exists and DoesNotExist take none")
			return errors.Join(
				edit(element(p), "key", func(key *extv1.JSONSchemaProps) error {
					key.Pattern = "^" + labelKeyPattern + "$"
					return nil
				}),
				edit(element(p), "operator", func(operator *extv1.JSONSchemaProps) error {
					for _, name := range []string{"In", "NotIn", "Exists", "DoesNotExist"} {
						operator.Enum = append(operator.Enum, extv1.JSON{Raw: []byte(`"` + name + `"`)})
					}
					return nil
				}),
				edit(element(p), "values", func(values *extv1.JSONSchemaProps) error {
					value(element(values))
					return nil
				}))
		}))
}
