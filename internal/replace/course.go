package replace

import "slices"

// A Course is where a replacement that we drain ourselves is heading. The journal stores these names.
type Course string

// The courses.
const (
	// AsSpecified goes where the spec points: on to the successor, or back if the edit has been reverted.
	AsSpecified Course = "AsSpecified"
	// Cancelled leaves both pools in service, with the pods where they are.
	Cancelled Course = "Cancelled"
	// Undone goes back to the old pool, and stays there although the spec asks for a new one.
	Undone Course = "Undone"
)

// A Turn is something that can change the course.
type Turn string

// The turns.
const (
	CancelOrdered   Turn = "CancelOrdered"
	RollbackOrdered Turn = "RollbackOrdered"
	// RegressionFound is for onRegression Halt, and UndoDue for Rollback.
	RegressionFound Turn = "RegressionFound"
	UndoDue         Turn = "UndoDue"
	// Resumed is a resume, or the acceptance of a regression.
	Resumed Turn = "Resumed"
	// Edited means that the spec asks for other values than when the course was set.
	Edited Turn = "Edited"
)

// A CourseChange is one row of CourseTable.
type CourseChange struct {
	From Course
	On   []Turn
	Next Course
}

// CourseTable is the state machine of the course. Only a person ends a cancel.
var CourseTable = []CourseChange{
	{AsSpecified, []Turn{CancelOrdered, RegressionFound}, Cancelled},
	{AsSpecified, []Turn{RollbackOrdered, UndoDue}, Undone},
	{Cancelled, []Turn{RollbackOrdered}, Undone},
	{Cancelled, []Turn{Resumed, Edited}, AsSpecified},
	{Undone, []Turn{CancelOrdered}, Cancelled},
	{Undone, []Turn{Resumed, Edited}, AsSpecified},
}

// After returns the course after a turn, and whether the table has a row for the two.
func (c Course) After(turn Turn) (next Course, found bool) {
	for _, row := range CourseTable {
		if row.From == c && slices.Contains(row.On, turn) {
			return row.Next, true
		}
	}
	return c, false
}
