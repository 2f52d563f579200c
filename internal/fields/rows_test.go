package fields_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/fields"
)

func forEachTable(t *testing.T, test func(*testing.T, *fields.Table)) {
	t.Helper()
	for _, table := range fields.Tables() {
		t.Run(table.Kind, func(t *testing.T) { test(t, table) })
	}
}

func converted(row *fields.Field) bool {
	return row.FromAPI != nil || row.Read != nil && (row.ToAPI != nil || row.Effect == fields.Output)
}

// sent reports whether a row is a value that the planner updates by itself.
func sent(row *fields.Field) bool {
	return row.Updatable() && row.Type != fields.Block && row.Refuse == "" && !strings.Contains(row.Path, "[]")
}

func within(path, root string) bool { return path == root || strings.HasPrefix(path, root+".") }

func TestRowsExistInTheAPI(t *testing.T) {
	d := loadDiscovery(t)
	forEachTable(t, func(t *testing.T, table *fields.Table) {
		checked := 0
		d.walkAPI(table, table.Fields, nil, func(row *fields.Field, at *schema) {
			checked++
			switch {
			case at == nil:
				t.Errorf("%s: the API has no %s", row.Path, row.APIPath)
			case !converted(row) && d.rowType(at) != row.Type:
				t.Errorf("%s: type %d does not hold the API's %s", row.Path, row.Type, d.shape(at))
			case row.Switch != "" && d.at(at, row.Switch) == nil:
				t.Errorf("%s: the API has no switch %s", row.Path, row.Switch)
			}
		})
		if checked < 200 {
			t.Errorf("only %d rows were checked", checked)
		}
	})
}

func TestEnumsExistInTheAPI(t *testing.T) {
	d := loadDiscovery(t)
	forEachTable(t, func(t *testing.T, table *fields.Table) {
		d.walkAPI(table, table.Fields, nil, func(row *fields.Field, at *schema) {
			if at != nil && at.Items != nil {
				at = at.Items
			}
			if at == nil || len(at.Enum) == 0 || row.Effect == fields.Output {
				return
			}
			if len(row.Enum) == 0 && row.ToAPI == nil {
				t.Errorf("%s: no Enum, though the API takes only %v", row.Path, at.Enum)
			}
			for _, value := range row.Enum {
				if row.Ignore != nil && row.Ignore(value, fields.Sides{}) {
					continue
				}
				if got := enumToAPI(row, value); !slices.Contains(at.Enum, got) {
					t.Errorf("%s: %s is sent as %q, but the API takes only %v", row.Path, value, got, at.Enum)
				}
			}
		})
	})
}

func enumToAPI(row *fields.Field, value string) string {
	value = strings.ToUpper(value)
	switch {
	case row.ToAPI == nil:
		return value
	case row.Type == fields.Strings:
		return strings.Join(fields.AsStrings(row.ToAPI([]any{value})), ",")
	}
	text, _ := row.ToAPI(value).(string)
	return text
}

func TestSendsBelongToTheirRequests(t *testing.T) {
	d := loadDiscovery(t)
	forEachTable(t, func(t *testing.T, table *fields.Table) {
		calls := map[string]*fields.Call{}
		for row := range table.Rows() {
			call := row.Call
			if call == nil || calls[call.Name] == call {
				continue
			}
			if calls[call.Name] != nil || call.Name == "" {
				t.Errorf("%s: call name %q is not unique", row.Path, call.Name)
			}
			calls[call.Name] = call
			for _, send := range call.Sends {
				from, to := d.at(resourceOf(table, row), send.From), d.at(d.request(call.Method), send.To)
				switch {
				case from == nil:
					t.Errorf("call %s: the resource has no %s", call.Name, send.From)
				case to == nil:
					t.Errorf("call %s: a %s request has no %s", call.Name, call.Method, send.To)
				case d.shape(from) != d.shape(to):
					t.Errorf("call %s: %s is a %s, but %s is a %s", call.Name, send.From, d.shape(from), send.To, d.shape(to))
				}
			}
		}
	})
}

func TestEveryUpdatableRowIsSent(t *testing.T) {
	forEachTable(t, func(t *testing.T, table *fields.Table) {
		for row := range table.Rows() {
			// A Presence row is sent as the block around it.
			if !sent(row) || row.Presence {
				continue
			}
			if row.Call == nil {
				t.Errorf("%s has no Call", row.Path)
				continue
			}
			covers := func(s fields.Send) bool { return within(row.APIPath, s.From) || within(s.From, row.APIPath) }
			// Calls that build their own body are proven in test/rows.
			byHand := len(row.Call.Sends) == 0 && row.Call.Finish != nil
			if !byHand && !slices.ContainsFunc(row.Call.Sends, covers) {
				t.Errorf("%s: call %s does not send %s", row.Path, row.Call.Name, row.APIPath)
			}
		}
	})
}

func TestRowsAreComplete(t *testing.T) {
	rules := map[string]func(*fields.Field) bool{
		"needs a Doc of one sentence": func(f *fields.Field) bool {
			return strings.HasSuffix(f.Doc, ".") && !strings.Contains(f.Doc, ". ")
		},
		"needs an Effect":                func(f *fields.Field) bool { return f.Effect != "" || f.Type == fields.Block },
		"rolls nodes, so needs a Reason": func(f *fields.Field) bool { return f.Effect != fields.RollsNodes || f.Reason != "" },
		"must have rows if and only if it is a Block or List": func(f *fields.Field) bool {
			return (len(f.Fields) > 0) == (f.Type == fields.Block || f.Type == fields.List) || f.Switch != ""
		},
		"is reset, so needs a ResetTo": func(f *fields.Field) bool {
			return f.Removal != fields.Reset || f.ResetTo != nil || f.Type == fields.Block
		},
		"is a shared List, so needs a Key": func(f *fields.Field) bool { return f.Type != fields.List || !f.Shared || len(f.Key) > 0 },
		"has a Key that names no row": func(f *fields.Field) bool {
			return !slices.ContainsFunc(f.Key, func(name string) bool { return f.Child(name) == nil })
		},
	}
	forEachTable(t, func(t *testing.T, table *fields.Table) {
		for row := range table.Rows() {
			if table.Row(row.Path) != row {
				t.Errorf("%s has two rows", row.Path)
			}
			for complaint, holds := range rules {
				if !holds(row) {
					t.Errorf("%s %s", row.Path, complaint)
				}
			}
		}
	})
}
