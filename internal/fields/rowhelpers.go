package fields

import "slices"

// secondsRow is a duration that the API holds as seconds.
func secondsRow(name, doc string) *Field {
	return &Field{Name: name, Type: String, Doc: doc, Compare: sameDuration, ToAPI: toSeconds, Check: checkDuration}
}

// updatedBy gives a row a call of its own.
func (f *Field) updatedBy(effect Effect, call *Call) *Field {
	f.Effect, f.Call = effect, call
	return f
}

// featureBlock is a block that holds enabled, and any more rows.
func featureBlock(name, doc string, more ...*Field) *Field {
	enabled := &Field{Name: "enabled", Type: Bool, Doc: "Whether this is on."}
	return &Field{Name: name, Type: Block, Doc: doc, Fields: append([]*Field{enabled}, more...)}
}

// enumRow returns an enum whose UNSPECIFIED value means no opinion.
func enumRow(name, doc string, values ...string) *Field {
	return &Field{Name: name, Type: String, Doc: doc, Enum: values, Ignore: isUnspecified}
}

// atAPI sets a row's API path.
func atAPI(api string, f *Field) *Field {
	f.API = api
	return f
}

// whenOmitted sets what it means when GKE omits a row.
func whenOmitted(value any, f *Field) *Field {
	f.Absent = value
	return f
}

// immutableRow marks a row that no call can change.
func immutableRow(f *Field) *Field {
	f.Effect = Replace
	return f
}

// finishing adds a Finish to a row's call.
func finishing(finish func(body, live, desired Doc), f *Field) *Field {
	f.Call.Finish = finish
	return f
}

// keepOneOf is the Complete of a block whose named rows exclude each other: once
// the manifest picks one, live values of the others are dropped.
func keepOneOf(names ...string) func(api, wanted Doc) {
	return func(api, wanted Doc) {
		picked := func(name string) bool { return wanted[name] != nil && !isZero(wanted[name], Sides{}) }
		if !slices.ContainsFunc(names, picked) {
			return
		}
		deleteKeys(api, slices.DeleteFunc(slices.Clone(names), picked)...)
	}
}
