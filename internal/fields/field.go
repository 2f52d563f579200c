// Package fields holds the field tables: one row for each field of a NodePool
// or a Cluster. API types, CRDs, the field reference, requests, observation and
// comparison all follow from the rows, so adding a GKE field is adding a row.
package fields

// Type is the shape of a field in a manifest.
type Type uint8

// The types. GKE sends an Int as a number or, if it is 64 bits wide, as a
// string; rows need not say which.
const (
	String Type = iota + 1
	Bool
	Int
	Float
	Strings
	Map   // of strings; managed key by key
	Block // an object; a one-item list in the list-shaped v1beta1
	List  // of objects, whose rows are in Fields
)

// Effect is what it takes to change a field.
type Effect string

// The effects.
const (
	InPlace    Effect = "InPlace"
	RollsNodes Effect = "RollsNodes"
	// EvictsPods is the effect of some changes, and of no row as a whole. The nodes
	// stay, but all of them lose pods at once.
	EvictsPods Effect = "EvictsPods"
	// Replace fields cannot be changed. A difference is reported as blocked.
	Replace Effect = "Replace"
	// CreateOnly fields are input to creation and are never compared.
	CreateOnly Effect = "CreateOnly"
	// Output fields exist only in status.atProvider.
	Output Effect = "Output"
	// Local fields steer the provider. GKE has no such field.
	Local Effect = "Local"
)

// Reason is the name under which disruption budgets match a change.
type Reason string

// The reasons. Drifted is the parent of all but Resize.
const (
	ReasonVersion     Reason = "Version"
	ReasonImage       Reason = "Image"
	ReasonMachineType Reason = "MachineType"
	ReasonDisk        Reason = "Disk"
	ReasonNetwork     Reason = "Network"
	ReasonNodeConfig  Reason = "NodeConfig"
	ReasonZones       Reason = "Zones"
	ReasonReplacement Reason = "Replacement"
	ReasonDrifted     Reason = "Drifted"
	ReasonResize      Reason = "Resize"
)

// Reasons lists every Reason.
func Reasons() []Reason {
	return []Reason{
		ReasonVersion, ReasonImage, ReasonMachineType, ReasonDisk, ReasonNetwork,
		ReasonNodeConfig, ReasonZones, ReasonReplacement, ReasonDrifted, ReasonResize,
	}
}

// Removal is what happens when a field that we managed leaves the manifest.
type Removal string

// The removals.
const (
	// Release leaves the live value alone. It is the default, and the only
	// choice for a protection, and for a field that GKE fills in again.
	Release Removal = "Release"
	// Clear drops the value from the next request, or sends an empty
	// collection. It is done once GKE shows nothing, a zero or Absent.
	Clear Removal = "Clear"
	// Reset makes the row's ResetTo the wanted value.
	Reset Removal = "Reset"
)

// Values of Field.API other than a path.
const (
	// NoAPI marks a row that has no place in GKE's resource.
	NoAPI = "-"
	// SameObject marks a block whose rows sit in its parent's API object.
	SameObject = "."
)

// A Field is one row. Effect, Reason, Call, Removal, Refuse, Sensitive and
// OfDefaultPool are inherited from the parent when left unset; Effect Output
// always is. A row whose Effect is not InPlace or RollsNodes inherits no Call
// and no Removal.
//
// Values are as encoding/json decodes them: string, bool, float64, []any and
// map[string]any. An empty string, list or map in a manifest means unset.
type Field struct {
	// Name is the field's name in a manifest.
	Name string
	Type Type
	// Doc is one sentence. What a change does is added from the row.
	Doc string
	// API is the dotted path from the parent's API object, and defaults to
	// Name. A leading slash starts at the resource or the enclosing list item.
	API string
	// Fields are the rows of a Block or of a List's items.
	Fields []*Field

	Effect Effect
	Reason Reason
	// Caveats are what else to know of a change. They are not inherited, and only
	// a Cluster's plan acts on them.
	Caveats []Caveat
	// Escalation gives some changes a graver Effect, by their values or by the pool.
	Escalation *Escalation
	// Call updates the field. A List is one value: the Call, Effect and Reason
	// of the List count, and those of its rows do not.
	Call    *Call
	Removal Removal
	ResetTo any
	// RemovalIf limits the Removal to some manifests. In any other the field is released.
	RemovalIf *Condition
	// AfterCreation keeps the field out of the create request, as GKE takes it
	// only in an update.
	AfterCreation bool

	// Compare decides whether GKE's value satisfies the manifest's. Without
	// one, scalars must be equal, Enum values may differ in letter case, and
	// Strings must be equal in order. For Strings it is given the whole lists.
	Compare *Comparison
	// Absent is what it means when GKE omits the field, if not the zero value.
	Absent any
	// Implied is what forProvider asks of the field by giving its Block without it.
	Implied any
	// Sibling is sent when a block that GKE does not have yet is sent without
	// this field, where omitting it would turn off what GKE leaves on.
	Sibling any

	// Key names the rows that identify an item of a List. Items are then matched
	// by key rather than by position.
	Key []string
	// Shared makes a keyed List, or Strings, behave like a Map: items that we
	// never managed are kept and are no difference.
	Shared bool
	// Owned reports whether GKE itself adds an entry to a Map or a Shared
	// collection. Such entries are never compared and never sent. It is given
	// a Map's key, a string, or a List item in manifest shape.
	Owned func(entry any, s Sides) bool
	// Ignore reports that a manifest's value is something GKE chose, such as a
	// stock image that another provider copied into the spec. It is then treated
	// as unset. It is given a whole Block or List, too.
	Ignore func(wanted any, s Sides) bool

	// ToAPI and FromAPI convert a value that GKE spells differently. On a List
	// they convert between a list of API items and what GKE holds. Enum values
	// are upper-cased before ToAPI. Neither is given nil.
	ToAPI, FromAPI func(value any) any
	// Read observes a field that is not simply at its API path, in manifest
	// shape. It is given the resource or list item, and returns nil for unset.
	Read func(api Doc) any
	// Switch names the API boolean that a Block's mere presence turns on.
	Switch string
	// Presence marks a boolean that stands for the Block or List item around it, so
	// that a manifest can ask for there to be none. False removes that object from
	// GKE, whatever its other rows say. It is never part of an observation.
	Presence bool
	// Complete settles rules that span a Block's rows, after they were written
	// to its API object. It is given the Block as the manifest has it.
	Complete func(api, wanted Doc)
	// Check refuses a manifest's value, Blocks included, that the schema cannot.
	// Its error follows the field's path in a message.
	Check func(wanted any) error
	// Conflict is a Check on a value that other fields rule out. It is given the whole spec.
	Conflict func(spec Doc) error
	// Excuse says why a difference is a note and causes no request, or returns "".
	// Its text follows the field's path in a message. live is in manifest shape.
	Excuse func(live any, s Sides) string

	// Enum lists the allowed values of a String or Strings, in any letter case.
	Enum []string
	// Rules are CEL rules on the field in forProvider. On a Block, self is the
	// object in every API version.
	Rules []Rule
	// Refuse says why the field cannot be honoured. Setting it is an error.
	Refuse string
	// Sensitive values never appear in drift, conditions or events. The rest of status has only those that the spec has too.
	Sensitive bool
	// Public are the entries of a Sensitive map that GKE gives every resource, and so are no secret.
	Public Doc
	// Identity fields are left out of initProvider.
	Identity bool
	// Listed marks a Block that is a one-item list in every API version.
	Listed bool
	// Ref adds the Ref and Selector fields that can fill this one.
	Ref *Reference
	// OfDefaultPool marks Cluster rows that describe the cluster's first pool.
	// Their API paths and calls are those of a node pool.
	OfDefaultPool bool

	// Path is the row's path in forProvider, such as nodeConfig.taint[].key. A
	// Listed block has no brackets. NewTable sets it.
	Path string
	// APIPath is API from the resource or the enclosing list item; empty if
	// there is none. NewTable sets it.
	APIPath string
}

// Sides are the two things being compared.
type Sides struct {
	// Spec is forProvider; at creation, merged with initProvider.
	Spec Doc
	// Live is GKE's resource. It is nil at creation.
	Live Doc
	// ExactVersion is set while a downgrade is asked for, so that a newer node version will not do.
	ExactVersion bool
}

// A Comparison is a way in which two values can mean the same.
type Comparison struct {
	// Doc completes the sentence "Compared ...".
	Doc string
	// Equal is given both values in manifest shape; live may be a zero value.
	Equal func(wanted, live any, s Sides) bool
	// Canonical returns the same form for any two values that satisfy each other.
	// It is never given nil. Leave it out if a value has only one spelling.
	Canonical func(value any) any
}

// A Condition is a test of the Block around a field, as the manifest has it.
type Condition struct {
	// Doc completes the sentence "Removing it clears it if ...".
	Doc string
	// Holds is given nil if the Block has left the manifest too.
	Holds func(block Doc) bool
}

// A Rule is a CEL validation rule.
type Rule struct{ CEL, Message string }

// A Reference names the kind that a Ref or Selector points at.
type Reference struct {
	// Group is the first label of the API group, such as compute.
	Group, Kind string
	// From is the path of the value in the object; empty for its external name.
	From string
}

// Updatable reports whether some call can change the field.
func (f *Field) Updatable() bool {
	return f.Effect == InPlace || f.Effect == EvictsPods || f.Effect == RollsNodes
}

// Child returns the row called name directly below f, or nil.
func (f *Field) Child(name string) *Field {
	for _, c := range f.Fields {
		if c.Name == name {
			return c
		}
	}
	return nil
}
