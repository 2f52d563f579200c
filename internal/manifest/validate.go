package manifest

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// A fault is a value that cannot be sent. Admission refuses most of them, but
// objects stored under another provider's CRDs never went through ours.
type fault struct {
	row *fields.Field
	err error
}

func (f fault) String() string { return f.row.Path + ": " + f.err.Error() }

// concerns reports whether the fault lies at, above or below a row.
func (f fault) concerns(row *fields.Field) bool { return Related(f.row.Path, row.Path) }

func faultsOf(rows []*fields.Field, spec fields.Doc) []fault { return faultsIn(rows, spec, spec) }

// faultsIn judges doc, which is the spec or a part of it.
func faultsIn(rows []*fields.Field, doc, spec fields.Doc) []fault {
	var out []fault
	for _, row := range rows {
		v := doc[row.Name]
		if v == nil {
			continue
		}
		err := check(row, v)
		if err == nil && row.Conflict != nil {
			err = row.Conflict(spec)
		}
		if err != nil {
			out = append(out, fault{row, err})
			continue
		}
		if row.Type == fields.Block {
			out = append(out, faultsIn(row.Fields, fields.AsDoc(v), spec)...)
		}
		if row.Type == fields.List {
			for _, item := range doc.Items(row.Name) {
				out = append(out, faultsIn(row.Fields, fields.AsDoc(item), spec)...)
			}
		}
	}
	return out
}

// These are above what GKE takes of any map or list, and keep the record of the
// keys well within what Kubernetes allows an object's annotations.
const maxEntries, maxKeyBytes = 2000, 32 << 10

func checkSize(row *fields.Field, v any) error {
	items, _ := v.([]any)
	if n := len(items) + len(fields.AsDoc(v)); row.Type != fields.Block && n > maxEntries {
		return fmt.Errorf("has %d entries, and the limit is %d", n, maxEntries)
	}
	if !byKey(row) {
		return nil
	}
	var n int
	for _, e := range entriesOf(row, v) {
		n += len(e.key)
	}
	if n > maxKeyBytes {
		return fmt.Errorf("has %d bytes of keys, and the limit is %d", n, maxKeyBytes)
	}
	return nil
}

func check(row *fields.Field, v any) error {
	if err := checkSize(row, v); err != nil {
		return err
	}
	if row.Refuse != "" && row.Type != fields.Block {
		return errors.New(strings.TrimSuffix(row.Refuse, "."))
	}
	if lacksValues(row, fields.AsDoc(v)) {
		return errors.New("enabled: true does not say enough; set the block's other fields")
	}
	if n, ok := v.(float64); ok {
		if row.Type == fields.Int && n != math.Trunc(n) {
			return fmt.Errorf("%v is not a whole number", n)
		}
		if n < 0 {
			return fmt.Errorf("%v is negative", n)
		}
	}
	if len(row.Enum) > 0 {
		values := fields.AsStrings(v)
		if s, ok := v.(string); ok {
			values = []string{s}
		}
		for _, s := range values {
			if !slices.ContainsFunc(row.Enum, func(e string) bool { return strings.EqualFold(e, s) }) {
				return fmt.Errorf("%q is not one of %s", Clip(s, maxValueLength), strings.Join(row.Enum, ", "))
			}
		}
	}
	if row.Check != nil {
		return row.Check(v)
	}
	return nil
}

// lacksValues reports whether a block asks to be on, and gives GKE nothing to turn it on with.
func lacksValues(row *fields.Field, wanted fields.Doc) bool {
	presence := row.PresenceRow()
	return presence != nil && row.Switch == "" && len(wanted) == 1 && wanted.Flag(presence.Name)
}

func faultError(faults []fault) error {
	if len(faults) == 0 {
		return nil
	}
	texts := make([]string, len(faults))
	for i, f := range faults {
		texts[i] = f.String()
	}
	slices.Sort(texts)
	return errors.New("invalid spec: " + strings.Join(slices.Compact(texts), "; "))
}
