package fields

// released marks a row whose live value stays when it leaves the manifest.
func released(f *Field) *Field {
	f.Removal = Release
	return f
}

// protection marks a row that guards something. It is released, since a line that is
// lost in a merge must not open anything. The row needs a value that turns it off,
// or else its Block needs a presenceRow.
func protection(f *Field) *Field { return released(f) }

// offByDefault returns a boolean that goes back to false when it is removed.
func offByDefault(name, doc string) *Field {
	return &Field{Name: name, Type: Bool, Doc: doc, Removal: Reset, ResetTo: false}
}

// offWithinBlock is offByDefault inside a Block that is itself released.
func offWithinBlock(name, doc string) *Field {
	row := offByDefault(name, doc)
	row.RemovalIf = blockStays
	return row
}

var blockStays = &Condition{Doc: "its block stays in the manifest", Holds: func(block Doc) bool { return block != nil }}

const presenceName = "enabled"

// presenceRow is the way to turn off a Block or List item that has no switch of its own.
func presenceRow(what string) *Field {
	return &Field{
		Name: presenceName, Type: Bool, API: NoAPI, Presence: true, Removal: Release,
		Doc: "False " + what + ", whatever the fields beside this one say.",
	}
}

// PresenceRow returns the Presence row of a Block or List, or nil.
func (f *Field) PresenceRow() *Field {
	if row := f.Child(presenceName); row != nil && row.Presence {
		return row
	}
	return nil
}

// TurnedOff reports whether a manifest's Block or List item asks for there to be none.
func (f *Field) TurnedOff(wanted Doc) bool {
	return saysNo(wanted, presenceName) && f.PresenceRow() != nil
}

// IsOn reports whether GKE has a Block, given the Block as it was observed.
func (f *Field) IsOn(observed Doc) bool {
	if f.Switch != "" {
		return observed != nil
	}
	return len(observed) > 0
}

// RemovalFrom returns what happens when the field leaves a Block of the manifest.
// block is what remains of that Block, or nil.
func (f *Field) RemovalFrom(block Doc) Removal {
	if f.RemovalIf != nil && !f.RemovalIf.Holds(block) {
		return Release
	}
	return f.Removal
}
