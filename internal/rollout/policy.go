package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
)

// A Policy is a RolloutPolicy with its selectors, stages and budgets parsed.
type Policy struct {
	*v1alpha1.RolloutPolicy
	// Problem is the first part of the spec that cannot be applied, as a *FieldError.
	// A policy with a problem refuses every slot request.
	Problem error

	selector labels.Selector
	// stages is never empty. If the spec has no stages, all members share one unnamed stage.
	stages []stage
	limits []limit
}

// A stage is one entry of spec.stages.
type stage struct {
	name     string
	selector labels.Selector
	// soak is how long a member of this stage must run a value before later stages may.
	soak time.Duration
	// alwaysNeedsApproval is set if a value needs an approval even after it is proven.
	alwaysNeedsApproval bool
	// requiresWorkloads is set if a blind proof counts for nothing.
	requiresWorkloads bool
}

// A unit is what a limit counts.
type unit int

const (
	// unitRolls counts the members that hold a slot.
	unitRolls unit = iota
	// unitNodes counts the nodes that the holders of slots take out at once.
	unitNodes
)

// A limit is one cap from spec.budgets. A budget that sets both rolls and nodes gives two limits.
type limit struct {
	// budgetIndex is the budget's position in spec.budgets, for messages.
	budgetIndex int
	unit        unit
	// perCluster is set if the cap applies to each GKE cluster, and not to the whole fleet.
	perCluster bool
	// asPoolBudget is the limit in the form that package budget evaluates: a list
	// of one pool budget, whose Nodes field holds the cap whatever the unit is.
	asPoolBudget []shared.Budget
}

// A FieldError is a part of a policy's spec that cannot be applied.
type FieldError struct {
	Path string
	Err  error
}

func (e *FieldError) Error() string { return e.Path + ": " + e.Err.Error() }

// Compile parses a policy, and records in Problem what it cannot parse. The API
// server refuses most mistakes, but it cannot check some, such as a time zone.
func Compile(source *v1alpha1.RolloutPolicy) *Policy {
	p := &Policy{RolloutPolicy: source}
	p.selector = p.parseSelector("spec.selector", &source.Spec.Selector)
	if len(source.Spec.Stages) > 0 && slices.Contains(source.Spec.Namespaces, v1alpha1.AllNamespaces) {
		p.recordProblem("spec.namespaces", errors.New("a policy with stages must list its namespaces, or any tenant could prove a change"))
	}
	for i, s := range source.Spec.Stages {
		p.addStage(i, s)
	}
	if len(p.stages) == 0 {
		p.stages = []stage{{}}
	}
	for i, b := range source.Spec.Budgets {
		if b.Rolls != "" {
			p.addLimit(i, b, unitRolls, b.Rolls)
		}
		if b.Nodes != "" {
			p.addLimit(i, b, unitNodes, b.Nodes)
		}
	}
	return p
}

func (p *Policy) addStage(index int, s v1alpha1.Stage) {
	path := fmt.Sprintf("spec.stages[%d]", index)
	soak, err := time.ParseDuration(cmp.Or(s.Soak, "0"))
	if err != nil {
		p.recordProblem(path+".soak", err)
	}
	selector := p.parseSelector(path+".selector", s.Selector)
	p.stages = append(p.stages, stage{
		name:                s.Name,
		selector:            selector,
		soak:                soak,
		alwaysNeedsApproval: strings.EqualFold(s.Approval, v1alpha1.ApprovalAlways),
		requiresWorkloads:   s.RequireWorkloads,
	})
}

func (p *Policy) addLimit(index int, b v1alpha1.Budget, u unit, countOrPercent string) {
	poolBudget := b.WithCount(countOrPercent)
	if err := budget.Check(poolBudget); err != nil {
		p.recordProblem(fmt.Sprintf("spec.budgets[%d]", index), err)
	}
	p.limits = append(p.limits, limit{
		budgetIndex:  index,
		unit:         u,
		perCluster:   strings.EqualFold(b.Per, v1alpha1.PerCluster),
		asPoolBudget: []shared.Budget{poolBudget},
	})
}

// parseSelector treats a missing selector as one that selects every object. It does
// the same with an invalid selector, which could have been meant for any object:
// selecting nothing would let the intended members roll with no limit.
func (p *Policy) parseSelector(path string, s *metav1.LabelSelector) labels.Selector {
	if s == nil {
		return labels.Everything()
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		p.recordProblem(path, err)
		return labels.Everything()
	}
	return selector
}

// recordProblem sets Problem, unless an earlier part of the spec has set it.
func (p *Policy) recordProblem(path string, err error) {
	if p.Problem == nil {
		p.Problem = &FieldError{Path: path, Err: err}
	}
}

func (p *Policy) selects(objectLabels map[string]string) bool {
	return p.selector.Matches(labels.Set(objectLabels))
}

// StageOf returns the index of a member's stage: the first stage that selects the
// member, or else the last. It returns 0 for a policy without stages.
func (p *Policy) StageOf(objectLabels map[string]string) int {
	last := len(p.stages) - 1
	for i, s := range p.stages[:last] {
		if s.selector.Matches(labels.Set(objectLabels)) {
			return i
		}
	}
	return last
}

// stageNamed returns the index of the stage that has a name, or -1.
func (p *Policy) stageNamed(name string) int {
	return slices.IndexFunc(p.stages, func(s stage) bool { return s.name == name })
}

// A consent is what spec.approved says of one change ID in one stage.
type consent struct {
	given bool
	// skipped are the names of the stages that are waived outright.
	skipped []string
}

func (p *Policy) consentFor(stage int, id string) consent {
	var c consent
	for _, a := range p.Spec.Approved {
		if normalize(a.Stage) != p.stages[stage].name || normalize(a.Change) != id {
			continue
		}
		c.given = true
		for _, name := range a.Skip {
			c.skipped = append(c.skipped, normalize(name))
		}
	}
	return c
}

// Skipped returns the names of the earlier stages that a change ID skips on its way to a stage.
func (p *Policy) Skipped(stage int, id string) []string {
	skipped := p.consentFor(stage, id).skipped
	var names []string
	for _, s := range p.stages[:stage] {
		if slices.Contains(skipped, s.name) {
			names = append(names, s.name)
		}
	}
	return names
}

// normalize forgives letter case and stray white space in an approval, which people paste in.
func normalize(text string) string { return strings.ToLower(strings.TrimSpace(text)) }
