package object

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providergke/provider-gke/internal/workload"
)

// IgnoreRules returns the valid entries of spec.disruption.workloads.ignore, and an error for the first invalid one.
func (o Object) IgnoreRules() (rules []workload.Ignore, invalid error) {
	d := o.Disruption
	if d.Workloads == nil {
		return nil, nil
	}
	for i, entry := range d.Workloads.Ignore {
		rule := workload.Ignore{Namespace: entry.Namespace}
		if entry.Selector != nil {
			selector, err := metav1.LabelSelectorAsSelector(entry.Selector)
			if err != nil {
				invalid = cmp.Or(invalid, fmt.Errorf("spec.disruption.workloads.ignore[%d].selector is invalid, and ignores no pod: %w", i, err))
				continue
			}
			rule.Selector = selector
		}
		rules = append(rules, rule)
	}
	return rules, invalid
}
