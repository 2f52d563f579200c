package validate

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/budget"
	"github.com/providergke/provider-gke/internal/cli/input"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/manifest"
	"github.com/providergke/provider-gke/internal/plan"
)

const (
	forProvider  = "spec.forProvider."
	initProvider = "spec.initProvider."
)

// provider adds what admission lets through, and the provider or GKE then refuses.
func (c *check) provider() {
	mg, err := c.object.Managed()
	if unreadable, ok := errors.AsType[*input.Error](err); ok && len(c.problems) == 0 {
		c.report("", unreadable.Message)
	}
	if mg == nil {
		return
	}
	wanted, initial := mg.Parameters()
	wantedDoc, wantedErr := toDoc(wanted)
	initialDoc, initialErr := toDoc(initial)
	if err := errors.Join(wantedErr, initialErr); err != nil {
		c.report("spec", err.Error())
		return
	}
	spec := manifest.NewSpec(c.object.Table(), wantedDoc, initialDoc)
	for _, p := range manifest.Problems(c.object.Table(), spec) {
		side := forProvider
		if p.Initial {
			side = initProvider
		}
		c.reportAdmitted(side+p.Row.Path, p.Err.Error())
	}
	c.names(mg, wantedDoc, initialDoc)
	if shared.DisruptionOf(mg).RollBy == shared.RollByReplacement {
		if err := plan.CheckPodRangeForSuccessor(spec.AtCreation()); err != nil {
			c.reportAdmitted("spec.disruption.rollBy", "no roll could be made by a replacement, as "+err.Error()+"; set rollBy to GKE")
		}
	}
	c.budgets(shared.DisruptionOf(mg).Budgets)
	c.reportIf("spec.managementPolicies", managed.NewManagementPoliciesResolver(true, mg.GetManagementPolicies()).Validate())
}

func (c *check) reportIf(path string, err error) {
	if err != nil {
		c.reportAdmitted(path, err.Error())
	}
}

func (c *check) budgets(budgets []shared.Budget) {
	for i, b := range budgets {
		if err := budget.Check(b); err != nil {
			c.reportWithin(fmt.Sprintf("spec.disruption.budgets[%d]", i), err.Error())
		}
	}
}

// reportWithin is for a block, whose message starts with a field's name if it is on that one.
func (c *check) reportWithin(path, message string) {
	name, rest, _ := strings.Cut(message, " ")
	if strings.HasPrefix(rest, `"`) && c.schemaAt(append(strings.Split(indexes.ReplaceAllString(path, ""), "."), name)) != nil {
		path, message = path+"."+name, rest
	}
	c.reportAdmitted(path, message)
}

// reportAdmitted leaves out a field that admission has already refused.
func (c *check) reportAdmitted(path, message string) {
	if !c.full() && !c.refused(path) {
		c.add(Problem{Field: path, Message: message, Admitted: true})
	}
}

func (c *check) refused(path string) bool {
	plain := func(path string) string {
		// Rows have no index, and budgets are told apart by theirs.
		if !strings.HasPrefix(path, forProvider) && !strings.HasPrefix(path, initProvider) {
			return path
		}
		return indexes.ReplaceAllString(path, "")
	}
	return slices.ContainsFunc(c.problems, func(p Problem) bool { return !p.Admitted && within(plain(p.Field), plain(path)) })
}

func toDoc(parameters any) (fields.Doc, error) {
	data, err := json.Marshal(parameters)
	if err != nil {
		return nil, err
	}
	var doc fields.Doc
	err = json.Unmarshal(data, &doc)
	return doc, err
}
