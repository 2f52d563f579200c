package steer

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/cli/kube"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/policy"
	"github.com/providergke/provider-gke/internal/status"
)

// Holds returns the findings of an object that a person may overrule.
func Holds(mg shared.Managed) []shared.Finding {
	return slices.DeleteFunc(slices.Clone(mg.SharedStatus().Findings), func(f shared.Finding) bool { return f.Accept == "" })
}

// Explanation returns the provider's words on what the holds keep back.
func Explanation(mg shared.Managed) string { return mg.GetCondition(status.TypeStalled).Message }

// Acceptable returns the holds that the choices name, each by its token or its reason. No
// choice means all holds. It fails if the status may not be about the spec as it is now.
func Acceptable(mg shared.Managed, choices []string) ([]shared.Finding, error) {
	holds := Holds(mg)
	if why := whyNotAcceptable(mg, holds); why != "" {
		return nil, fmt.Errorf("cannot accept anything on %s: %s", kube.ShortName(mg), why)
	}
	if len(choices) == 0 {
		return holds, nil
	}
	var chosen []shared.Finding
	for _, choice := range choices {
		choice = strings.TrimSpace(choice)
		named := slices.DeleteFunc(slices.Clone(holds), func(f shared.Finding) bool {
			return !strings.EqualFold(choice, f.Accept) && !strings.EqualFold(choice, f.Reason)
		})
		if len(named) == 0 {
			return nil, fmt.Errorf("%s has no hold %.80q; it has %s", kube.ShortName(mg), choice, strings.Join(Tokens(holds), ", "))
		}
		for _, f := range named {
			if !slices.Contains(chosen, f) {
				chosen = append(chosen, f)
			}
		}
	}
	return chosen, nil
}

func whyNotAcceptable(mg shared.Managed, holds []shared.Finding) string {
	stalled := mg.GetCondition(status.TypeStalled)
	switch {
	case policy.Of(mg, true).Paused:
		return "it is paused, so its status may be out of date; lift the pause first"
	case HasUnseenEdit(mg):
		return "its status is older than its spec; try again once the provider has seen the edit"
	case len(holds) == 0 && stalled.Message != "":
		return "nothing is held that a token would let through. It is stalled for another reason: " + stalled.Message
	case len(holds) == 0:
		return "nothing is held"
	}
	return ""
}

// HasUnseenEdit reports whether an object's spec is newer than the provider's last pass.
func HasUnseenEdit(mg shared.Managed) bool {
	return mg.GetCondition(xpv2.TypeSynced).ObservedGeneration != mg.GetGeneration()
}

// Tokens returns the tokens of some holds.
func Tokens(holds []shared.Finding) []string {
	tokens := make([]string, len(holds))
	for i, f := range holds {
		tokens[i] = f.Accept
	}
	return tokens
}

// Accept adds tokens to an object's annotation, keeps those that are there, and returns the
// annotation's value. It fails if one of the holds has changed since the caller has shown it.
func Accept(ctx context.Context, c client.Client, mg shared.Managed, tokens []string) (value string, err error) {
	err = retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		current, err := kube.Reread(ctx, c, mg)
		if err != nil {
			return err
		}
		given := plan.Tokens(current.GetAnnotations()[shared.AnnotationAccept])
		had := len(given)
		for _, token := range tokens {
			if !slices.ContainsFunc(given, func(t string) bool { return strings.EqualFold(t, token) }) {
				given = append(given, token)
			}
		}
		value = strings.Join(given, ",")
		if len(given) == had {
			// They have been accepted already, and the provider may have acted on them by now.
			return nil
		}
		if _, err := Acceptable(current, tokens); err != nil {
			return err
		}
		// Without the lock, the patch could drop a token that someone else has just added.
		return patch(ctx, c, current, func() {
			meta.AddAnnotations(current, map[string]string{shared.AnnotationAccept: value})
		}, client.MergeFromWithOptimisticLock{})
	})
	return value, err
}
