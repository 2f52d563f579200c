package forecast

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// selectsAllOf reports whether the selector wide is sure to match every object that the selector narrow
// matches. That is so if each requirement of wide follows from a requirement of narrow.
// A nil selector matches all objects.
func selectsAllOf(wide, narrow *metav1.LabelSelector) bool {
	if equality.Semantic.DeepEqual(wide, narrow) {
		return true
	}
	wideRequirements, wideErr := requirementsOf(wide)
	narrowRequirements, narrowErr := requirementsOf(narrow)
	if wideErr != nil || narrowErr != nil {
		return false
	}
	for _, wanted := range wideRequirements {
		if !slices.ContainsFunc(narrowRequirements, func(given labels.Requirement) bool { return implies(given, wanted) }) {
			return false
		}
	}
	return true
}

func requirementsOf(labelSelector *metav1.LabelSelector) (labels.Requirements, error) {
	// To the library a nil selector matches nothing, and an empty selector matches everything.
	selector, err := metav1.LabelSelectorAsSelector(cmp.Or(labelSelector, &metav1.LabelSelector{}))
	if err != nil {
		return nil, err
	}
	requirements, _ := selector.Requirements()
	return requirements, nil
}

// implies reports whether every object that meets the given requirement also meets the wanted one.
// The two can tell apart only three kinds of object: those without the label, those with a value
// that a requirement names, and those with any other value. So it tries a sample of each.
func implies(given, wanted labels.Requirement) bool {
	if given.Key() != wanted.Key() {
		return false
	}
	const otherValue = "?" // This is no valid label value, so no requirement names it.
	samples := []labels.Set{{}, {given.Key(): otherValue}}
	for _, value := range slices.Concat(given.ValuesUnsorted(), wanted.ValuesUnsorted()) {
		samples = append(samples, labels.Set{given.Key(): value})
	}
	isCounterexample := func(sample labels.Set) bool { return given.Matches(sample) && !wanted.Matches(sample) }
	return !slices.ContainsFunc(samples, isCounterexample)
}
