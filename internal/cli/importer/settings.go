package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Settings are what every object of an import has, whatever its resource.
type Settings struct {
	// Namespace, if set, gives namespaced objects.
	Namespace string
	Labels    map[string]string
	// Policies, if empty, are Observe alone.
	Policies xpv2.ManagementPolicies
}

func (s Settings) managementPolicies() xpv2.ManagementPolicies {
	if len(s.Policies) == 0 {
		return xpv2.ManagementPolicies{xpv2.ManagementActionObserve}
	}
	return s.Policies
}

// AllowDeletion reports whether deleting an object would delete its resource.
func (s Settings) AllowDeletion() bool {
	return managed.NewManagementPoliciesResolver(true, s.managementPolicies()).ShouldDelete()
}

// ParseLabels reads Kubernetes labels, each written as KEY=VALUE.
func ParseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, value, isPair := strings.Cut(pair, "=")
		if !isPair {
			return nil, fmt.Errorf("%.100q is not KEY=VALUE", pair)
		}
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...); len(problems) > 0 {
			return nil, fmt.Errorf("%.100q is not a label: %s", pair, problems[0])
		}
		if earlier, isSet := labels[key]; isSet && earlier != value {
			return nil, fmt.Errorf("%s is given as both %q and %q", key, earlier, value)
		}
		labels[key] = value
	}
	return labels, nil
}

// ParsePolicies reads a combination of management policies that Crossplane supports.
func ParsePolicies(actions []string) (xpv2.ManagementPolicies, error) {
	var policies xpv2.ManagementPolicies
	for _, text := range actions {
		if action := xpv2.ManagementAction(strings.TrimSpace(text)); !slices.Contains(policies, action) {
			policies = append(policies, action)
		}
	}
	// Crossplane supports an empty list too, which would pause the objects.
	if len(policies) == 0 || managed.NewManagementPoliciesResolver(true, policies).Validate() != nil {
		return nil, fmt.Errorf("%.100q is not a combination that Crossplane supports: use Observe, Observe,Update or '*', for example", strings.Join(actions, ","))
	}
	return policies, nil
}
