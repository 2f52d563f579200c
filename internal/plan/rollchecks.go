package plan

import (
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/machines"
	"github.com/providergke/provider-gke/internal/observe"
)

// checkRolls holds back the rolls that would fail, or delete nodes that were never
// drained. Call it once the changes have their states.
func (p poolPlan) checkRolls() {
	p.noteShortLived()
	p.noteReleasedMachines()
	p.noteLostAccelerators()

	blueGreen := p.Changes.in(Due, Failing).where(func(c *Change) bool { return goesBlueGreen(c.Change, p.Live) })
	// New settings are sent before any roll, and a successor's nodes are not rolled at all.
	settingsChange := len(p.Changes.at([]string{rowUpgradeSettings.Path, rowAutoscaling.Path}).in(Due)) > 0
	replaced := p.rollsByReplacement() || (len(p.Changes.with(fields.Replace)) > 0 && p.in.replacesPool())
	if len(blueGreen) == 0 || settingsChange || replaced || !p.in.Policy.Update {
		return
	}
	if p.Live.Get(rowAutoscaledRollout.APIPath) != nil {
		p.checkAutoscaledRollout(blueGreen)
		return
	}
	if p.size == nil {
		return
	}
	if left := undrainedNodes(p.Live, p.size.Total()); left > 0 {
		blueGreen.set(Invalid, Stall(InvalidSpec,
			"%s: the soaks would reach GKE's limit of 7 days with %d nodes not yet drained, which GKE then deletes whatever their PodDisruptionBudgets say; shorten it, or make the batches larger",
			rowBatchSoak.Path, left))
	}
}

func (p poolPlan) checkAutoscaledRollout(rolls Changes) {
	const first = observe.FirstWithAutoscaledRollout
	switch cp := p.in.ControlPlane; {
	case !autoscaled(p.Live):
		rolls.set(Invalid, Stall(InvalidSpec, "%s: needs autoscaling, as only the autoscaler adds the new nodes", rowAutoscaledRollout.Path))
	case fields.VersionSatisfies(first, p.serving.Version, true):
		// A control plane is at least as new as its nodes.
	case cp == nil:
		rolls.set(Postponed, Finding{})
		p.report(controlPlaneUnread(rowAutoscaledRollout))
	case cp.Version != "" && !fields.VersionSatisfies(first, cp.Version, true):
		rolls.set(Postponed, Finding{})
		p.report(Finding{Severity: Stalled, Reason: WaitingForControlPlane, Field: rowAutoscaledRollout.Path, Message: fmt.Sprintf(
			"%s needs a control plane at %s or later, and this one is at %s; upgrade it, or choose another way to roll the nodes",
			rowAutoscaledRollout.Path, first, cp.Version)})
	}
}

// noteShortLived explains upgradeSettings that GKE overrules.
func (p poolPlan) noteShortLived() {
	wanted := p.in.Spec.For
	if p.Live.Text(rowStrategy.APIPath) != strategyShortLived || len(wanted.Object(rowUpgradeSettings.Path)) == 0 {
		return
	}
	if !strings.EqualFold(wanted.Text(rowStrategy.Path), strategyShortLived) {
		p.note(rowUpgradeSettings, "%s change nothing, as GKE lets the nodes of a flex-start or queued pool expire (%s)", rowUpgradeSettings.Path, strategyShortLived)
	}
}

// noteReleasedMachines tells of the rolls that give each machine up before they ask for the next.
// Only the version upgrade of an ordinary CPU pool keeps its machines.
func (p poolPlan) noteReleasedMachines() {
	if p.Live.Number(rowMaxUnavailable.APIPath) == 0 || p.rollsByReplacement() {
		return
	}
	machine := machineOf(p.Live)
	accelerated := machine.HasBuiltInGPUs() || machine.TPU() || len(p.Live.Items(rowGPUs.APIPath)) > 0
	ordinary := !accelerated && !p.Live.Flag(rowSpot.APIPath) && !p.Live.Flag(rowPreemptible.APIPath)
	rolls := p.Changes.in(Due, Failing).where(func(c *Change) bool {
		keepsMachines := ordinary && c.Row.Path == rowVersion.Path
		return c.Rolls() && c.Row.Reason != fields.ReasonZones && !keepsMachines
	})
	if len(rolls) > 0 {
		p.report(Finding{Severity: Note, Reason: SideEffect, Field: rolls[0].Row.Path, Message: fmt.Sprintf(
			"%s: With %s above 0, GKE gives each machine up before it asks for the new one, so a stock-out would leave the pool short",
			strings.Join(rolls.paths(), ", "), rowMaxUnavailable.Path)})
	}
}

// noteLostAccelerators tells of GPUs or TPUs that go with the machine type, which no field shows.
func (p poolPlan) noteLostAccelerators() {
	if len(p.Changes.at([]string{rowMachineType.Path})) == 0 {
		return
	}
	live, wanted := machineOf(p.Live), machines.Of(p.Spec.Text(rowMachineType.Path))
	losesGPUs := live.HasBuiltInGPUs() && !wanted.HasBuiltInGPUs() && p.Spec.Get(rowGPUs.Path) == nil
	losesTPUs := live.TPU() && !wanted.TPU()
	if wanted.Known && (losesGPUs || losesTPUs) {
		p.report(Finding{Severity: Note, Reason: SideEffect, Field: rowMachineType.Path, Message: fmt.Sprintf(
			"%s: The pool loses its accelerators, as they come with the machine type and %s has none", rowMachineType.Path, p.Spec.Text(rowMachineType.Path))})
	}
}
