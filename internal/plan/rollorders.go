package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
)

// An order is one of the annotations with which a person steers a roll. Its value names the
// roll's operation, so that an annotation which stays in Git cannot touch a later roll.
var orders = []string{shared.AnnotationCancel, shared.AnnotationResume, shared.AnnotationRollback, shared.AnnotationComplete}

// operationNamedBy returns the value of an order's annotation, in lower case.
func (r *roller) operationNamedBy(order string) string {
	return strings.ToLower(strings.TrimSpace(r.Input.Annotations[order]))
}

// isOrdered reports whether an annotation names the roll's operation, and may be obeyed.
func (r *roller) isOrdered(order string) bool {
	named := r.operationNamedBy(order)
	return r.record != nil && r.Input.Policy.Update && named != "" && named == strings.ToLower(r.record.Operation)
}

// outcomeOf returns what has become of the value that an annotation has now, or "" if that value is new.
func (r *roller) outcomeOf(order string) journal.Outcome {
	if handled := r.record.Handled[order]; handled.Operation == r.operationNamedBy(order) {
		return handled.Outcome
	}
	return ""
}

// handle stores what has become of the value that an annotation has now, in place of any earlier outcome.
func (r *roller) handle(order string, outcome journal.Outcome) {
	if r.record.Handled == nil {
		r.record.Handled = map[string]journal.Handled{}
	}
	r.record.Handled[order] = journal.Handled{Operation: r.operationNamedBy(order), Outcome: outcome}
}

// obeyed returns the record of an order that the roll's next operation carries out.
func (r *roller) obeyed(order string) journal.Handled {
	return journal.Handled{Operation: r.operationNamedBy(order), Outcome: journal.Obeyed}
}

// forgetWithdrawnOrders drops the record of each annotation that has been removed or changed.
// Setting the annotation again is then a new order.
func (r *roller) forgetWithdrawnOrders() {
	maps.DeleteFunc(r.record.Handled, func(order string, handled journal.Handled) bool {
		return handled.Operation != r.operationNamedBy(order)
	})
}

// ignore reports why an annotation has no effect.
func (r *roller) ignore(order, format string, args ...any) {
	message := "The annotation " + order + " changes nothing: " + fmt.Sprintf(format, args...)
	r.report(Finding{Severity: Note, Reason: AnnotationIgnored, Field: order, Message: message})
}

// noteStrayOrders reports the annotations that are set, and cannot act on the roll.
func (r *roller) noteStrayOrders() {
	for _, order := range orders {
		_, isSet := r.Input.Annotations[order]
		switch {
		case !isSet, r.isOrdered(order):
		case r.outcomeOf(order) == journal.Obeyed, r.wasObeyed(order):
			// Obeying the order is what gave the roll another operation.
		case !r.Input.Policy.Update:
			r.ignore(order, "it needs Update in managementPolicies")
		default:
			r.ignore(order, "it does not name the roll's operation, %s", r.record.Operation)
		}
	}
}

// noteOrdersWithoutRoll reports the annotations that are set while there is no roll, unless they have steered the last one.
func (r *roller) noteOrdersWithoutRoll() {
	if r.Journal.Roll != nil {
		return
	}
	for _, order := range orders {
		if r.operationNamedBy(order) != "" && !r.isIgnored(order) && !r.isOrdered(order) && !r.wasObeyed(order) {
			r.ignore(order, "%s", r.whyNothingToSteer())
		}
	}
}

func (r *roller) whyNothingToSteer() string {
	switch {
	case !r.isDrainSteerable():
		return "there is no roll; remove it"
	case !r.Input.Policy.Update:
		return "it needs Update in managementPolicies"
	}
	return "it does not name status.replacement.id, " + r.Journal.Drain.ID
}

// isIgnored reports whether the plan has said that an annotation changes nothing.
func (r *roller) isIgnored(order string) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Field == order })
}

// wasObeyed reports whether an earlier pass, or a replacement in this one, has acted on the value that an annotation has now.
func (r *roller) wasObeyed(order string) bool {
	named := r.operationNamedBy(order)
	return named != "" && (r.Input.Memory.Orders[order] == named || slices.Contains(r.drainOrders, order))
}

// rememberObeyedOrders keeps, past the end of the roll, which annotations have been obeyed. The plugin
// leaves its annotations in place, and so does Git.
func (r *roller) rememberObeyedOrders() {
	obeyed := map[string]string{}
	for _, order := range orders {
		obeyedByRoll := r.record != nil && r.outcomeOf(order) == journal.Obeyed
		if r.wasObeyed(order) || obeyedByRoll || (r.isOrdered(order) && !r.isIgnored(order)) {
			obeyed[order] = r.operationNamedBy(order)
		}
	}
	r.Memory.Orders = obeyed
}

// howToResume completes "To go on,".
func (r *roller) howToResume() string {
	verb := "set"
	if r.isOrdered(shared.AnnotationResume) {
		verb = "remove, and then set again,"
	}
	return verb + " the annotation " + shared.AnnotationResume + "=" + r.record.Operation
}
