package docs

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providergke/provider-gke/internal/replace"
	"github.com/providergke/provider-gke/internal/roll"
	"github.com/providergke/provider-gke/internal/rollout"
)

// The tables in the architecture page are the expected values of these tests, so the page
// cannot say anything that the code does not do.

// tableUnder returns the rows of the table that has a header, with each cell split at its commas.
func tableUnder(t *testing.T, header string) [][][]string {
	t.Helper()
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, rest, found := strings.Cut(string(page), header+"\n")
	if !found {
		t.Fatalf("the page has no table %s", header)
	}
	table, _, _ := strings.Cut(rest, "\n\n")

	var rows [][][]string
	for _, line := range strings.Split(table, "\n")[1:] {
		var cells [][]string
		for cell := range strings.SplitSeq(strings.Trim(line, "|"), "|") {
			cells = append(cells, strings.Split(strings.TrimSpace(cell), ", "))
		}
		rows = append(rows, cells)
	}
	return rows
}

func TestARollMovesAsItsTableSays(t *testing.T) {
	want, got := map[string]string{}, map[string]string{}
	for _, row := range tableUnder(t, "| Phase | Event | Next phase |") {
		for _, phase := range row[0] {
			for _, event := range row[1] {
				want[phase+" on "+event] = row[2][0]
			}
		}
	}
	for _, row := range roll.Table {
		for _, event := range row.On {
			for _, phase := range roll.Phases {
				next, found := roll.Next(phase, event)
				if !found && next == phase {
					continue
				}
				name := string(next)
				if next != roll.Over && next.IsHalted() {
					name = "**" + name + "**"
				}
				got[fmt.Sprint(phase, " on ", event)] = name
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-page +code:\n%s", diff)
	}
}

func TestAReplacementMovesAsItsTableSays(t *testing.T) {
	var want, got []replace.Transition
	for _, row := range tableUnder(t, "| Phase | Event | Action | Next phase |") {
		phase, event := replace.Phase(row[0][0]), replace.Event(row[1][0])
		want = append(want, replace.Transition{From: phase, On: event, Action: replace.Action(row[2][0]), Next: replace.Phase(row[3][0])})
	}
	for _, row := range replace.Table {
		got = append(got, replace.Next(row.From, row.On))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-page +code:\n%s", diff)
	}
}

func TestADrainsCourseChangesAsItsTableSays(t *testing.T) {
	var table []rollout.Transition[replace.Course, replace.Turn]
	for _, row := range replace.CourseTable {
		table = append(table, rollout.Transition[replace.Course, replace.Turn](row))
	}
	wantTable(t, "| Course | Turn | Next course |", table)
}

func TestHaltsAndProofsMoveAsTheirTablesSay(t *testing.T) {
	wantTable(t, "| Halt | Event | Next state |", rollout.HaltTable)
	wantTable(t, "| Proof | Event | Next state |", rollout.ProofTable)
}

func wantTable[State, Event ~string](t *testing.T, header string, table []rollout.Transition[State, Event]) {
	t.Helper()
	var want []rollout.Transition[State, Event]
	for _, row := range tableUnder(t, header) {
		transition := rollout.Transition[State, Event]{From: State(row[0][0]), Next: State(row[2][0])}
		for _, event := range row[1] {
			transition.On = append(transition.On, Event(event))
		}
		want = append(want, transition)
	}
	if diff := cmp.Diff(want, table); diff != "" {
		t.Errorf("-page +code:\n%s", diff)
	}
}
