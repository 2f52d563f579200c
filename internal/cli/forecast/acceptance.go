package forecast

import (
	"context"
	"slices"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
)

// maxAcceptances is more than the number of holds that can lie one behind the other.
const maxAcceptances = 8

// Tokens returns what a person must add to the accept annotation for the object to go ahead.
func (o *Object) Tokens() (tokens []string) {
	for _, h := range o.Holds {
		if h.Accept != "" {
			tokens = append(tokens, h.Accept)
		}
	}
	return tokens
}

// foreseeAcceptance forecasts a cluster again as if the manifests had the tokens of their holds.
// subjects have their forecasts, and fresh are the same objects before their first pass.
func (f *forecaster) foreseeAcceptance(ctx context.Context, name gke.ClusterName, subjects, fresh []*subject) {
	var outcomes []*subject
	for range maxAcceptances {
		if !giveTokens(subjects, fresh) {
			break
		}
		outcomes = f.play(ctx, name, fresh)
		// A step that was held can lead to another hold, whose token belongs in the same commit.
		for i, outcome := range outcomes {
			if outcome != nil && !subjects[i].staying {
				subjects[i].addHoldsOf(outcome.Object)
			}
		}
	}
	for i, outcome := range outcomes {
		s := subjects[i]
		if outcome == nil || outcome.Err != nil || s.staying {
			continue
		}
		if len(s.Tokens()) > 0 || !sameOutcome(s.Object, outcome.Object) {
			s.OnceAccepted = outcome.Object
		}
	}
}

// giveTokens annotates each fresh object with its subject's tokens, and reports whether any is new.
func giveTokens(subjects, fresh []*subject) (gave bool) {
	for i, s := range subjects {
		if s.staying {
			continue
		}
		for _, token := range s.Tokens() {
			if !slices.Contains(fresh[i].assumedTokens, token) {
				fresh[i].assumedTokens = append(fresh[i].assumedTokens, token)
				fresh[i].object.Annotations[shared.AnnotationAccept] += "," + token
				gave = true
			}
		}
	}
	return gave
}

func (s *subject) addHoldsOf(later *Object) {
	for _, h := range later.Holds {
		if h.Accept != "" && !slices.Contains(s.Tokens(), h.Accept) {
			s.Action = Blocked
			s.Holds = append(s.Holds, h)
			s.Blockers = append(s.Blockers, h.Message)
		}
	}
}
