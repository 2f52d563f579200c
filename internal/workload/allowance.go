package workload

// An Allowance is how many evictions a PodDisruptionBudget allows.
type Allowance struct {
	// Name is the budget's namespace/name.
	Name string
	// Pods is how many Ready pods may go now.
	Pods int
	// NeverAllows is set if none could go even if all were Ready.
	NeverAllows bool
}

// Allowances returns those of the budgets that select each group. Groups under one budget share its Allowance.
func (s *Summary) Allowances() map[*PodGroup][]*Allowance {
	byBudget, byGroup := map[*countedBudget]*Allowance{}, map[*PodGroup][]*Allowance{}
	for group, budgets := range s.budgetsByGroup() {
		for _, b := range budgets {
			if byBudget[b] == nil {
				byBudget[b] = &Allowance{Name: b.String(), Pods: max(b.ready-b.mustStay(), 0), NeverAllows: b.mustStay() >= b.expected()}
			}
			byGroup[group] = append(byGroup[group], byBudget[b])
		}
	}
	return byGroup
}
