package fields

// A Caveat is something that a change does, or fails to do, which its Effect does not tell.
type Caveat struct {
	Kind CaveatKind
	// Doc is one or more sentences that stand alone. The reference and the plan both show it.
	Doc string
	// Applies is given a change's values in manifest shape; live may be a zero value.
	// If it is nil, the caveat applies to every change.
	Applies func(wanted, live any, s Sides) bool
}

// A CaveatKind says what the provider does about a Caveat.
type CaveatKind uint8

// The kinds of caveat.
const (
	// Remark is only reported.
	Remark CaveatKind = iota
	// RebuildsControlPlane is reported as a disruption of the control plane.
	RebuildsControlPlane
	// Irreversible changes are held until a person accepts them.
	Irreversible
)

// CaveatsOf returns the caveats that apply to a change of the field.
func (f *Field) CaveatsOf(wanted, live any, s Sides) []Caveat {
	var applying []Caveat
	for _, c := range f.Caveats {
		if c.Applies == nil || c.Applies(wanted, live, s) {
			applying = append(applying, c)
		}
	}
	return applying
}

// withCaveats gives a row its caveats.
func (f *Field) withCaveats(caveats ...Caveat) *Field {
	f.Caveats = caveats
	return f
}

func turnsOn(wanted, _ any, _ Sides) bool { return wanted == true }
