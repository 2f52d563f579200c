// Package stop halts the disruptive work of many NodePools and Clusters at once.
//
// A stop is a paused RolloutPolicy with a label. The provider then lets nothing start, and cancels
// each running roll. The plugin creates the policy itself, so it is in nobody's Git, and no sync
// prunes it. The cancel annotation ends the rolls that the policy does not reach.
package stop

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
)

// A Scope is the objects that one stop covers. The zero Scope covers all.
type Scope struct {
	requirements []metav1.LabelSelectorRequirement
}

// operators maps the operators of the command line to those of a policy's selector.
var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals:       metav1.LabelSelectorOpIn,
	selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:           metav1.LabelSelectorOpIn,
	selection.NotEquals:    metav1.LabelSelectorOpNotIn,
	selection.NotIn:        metav1.LabelSelectorOpNotIn,
	selection.Exists:       metav1.LabelSelectorOpExists,
	selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// ParseScope reads a label selector. Other spellings and orders of its terms give the same Scope.
func ParseScope(selector string) (Scope, error) {
	terms, err := labels.ParseToRequirements(selector)
	if err != nil {
		return Scope{}, fmt.Errorf("%q is not a label selector: %w", selector, err)
	}
	if len(terms) == 0 {
		// An unset variable in a script must not stand for the whole fleet.
		return Scope{}, errors.New("the selector is empty; for every object, give --all")
	}
	var s Scope
	for _, term := range terms {
		operator, known := operators[term.Operator()]
		if !known {
			return Scope{}, fmt.Errorf("a RolloutPolicy cannot select by %q; use =, !=, in or notin", term.String())
		}
		s.requirements = append(s.requirements, metav1.LabelSelectorRequirement{Key: term.Key(), Operator: operator, Values: term.Values().List()})
	}
	slices.SortFunc(s.requirements, func(a, b metav1.LabelSelectorRequirement) int { return strings.Compare(spell(a), spell(b)) })
	return s, nil
}

// ScopeOf returns the scope of a stop's policy.
func ScopeOf(p *fleet.RolloutPolicy) Scope { return Scope{p.Spec.Selector.MatchExpressions} }

// Selector returns the scope as a label selector, which is empty for all objects.
func (s Scope) Selector() string {
	terms := make([]string, len(s.requirements))
	for i, r := range s.requirements {
		terms[i] = spell(r)
	}
	return strings.Join(terms, ",")
}

func spell(r metav1.LabelSelectorRequirement) string {
	values := strings.Join(r.Values, ",")
	switch {
	case r.Operator == metav1.LabelSelectorOpExists:
		return r.Key
	case r.Operator == metav1.LabelSelectorOpDoesNotExist:
		return "!" + r.Key
	case len(r.Values) != 1:
		return fmt.Sprintf("%s %s (%s)", r.Key, strings.ToLower(string(r.Operator)), values)
	case r.Operator == metav1.LabelSelectorOpNotIn:
		return r.Key + "!=" + values
	}
	return r.Key + "=" + values
}

// String names the scope's objects in a sentence.
func (s Scope) String() string {
	if len(s.requirements) == 0 {
		return "any NodePool or Cluster"
	}
	return "objects with " + s.Selector()
}

// LiftCommand returns the command line that lifts this stop alone.
func (s Scope) LiftCommand() string {
	if len(s.requirements) == 0 {
		return "kubectl gke-pools stop --lift --all"
	}
	return "kubectl gke-pools stop --lift -l '" + s.Selector() + "'"
}

// PolicyName is the same for every stop of the scope, so that a second stop finds the first.
func (s Scope) PolicyName() string {
	if len(s.requirements) == 0 {
		return "gke-pools-stop-all"
	}
	sum := sha256.Sum256([]byte(s.Selector()))
	return fmt.Sprintf("gke-pools-stop-%x", sum[:5])
}

func (s Scope) policy() *fleet.RolloutPolicy {
	return &fleet.RolloutPolicy{
		ObjectMeta: metav1.ObjectMeta{Name: s.PolicyName(), Labels: map[string]string{fleet.LabelStop: "true"}},
		Spec: fleet.RolloutPolicySpec{
			Selector:   metav1.LabelSelector{MatchExpressions: s.requirements},
			Namespaces: []string{fleet.AllNamespaces},
			Paused:     true,
		},
	}
}
