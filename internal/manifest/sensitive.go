package manifest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
)

// Whoever can read an object can read its status, and may have no right to read the resource in GKE.
// So status repeats a value of a Sensitive row only if the object's own spec has that very value.

// hiddenValue stands in for a value that must not be shown.
const hiddenValue = "(hidden)"

// A sensitiveValue is one entry of a Sensitive map, or a whole Sensitive list, whose key is then "".
// It has the row's name and not its path, because a Cluster shows its default pool at two paths.
type sensitiveValue struct{ row, key, value string }

func sensitiveValues(row *fields.Field, v any) []sensitiveValue {
	if row.Type != fields.Map {
		return []sensitiveValue{{row: row.Name, value: strings.Join(fields.AsStrings(v), "\n")}}
	}
	var values []sensitiveValue
	for key := range fields.AsDoc(v) {
		value, _ := fields.AsDoc(v)[key].(string)
		values = append(values, sensitiveValue{row: row.Name, key: key, value: value})
	}
	return values
}

// inSpecShape visits each Sensitive row that has a value in a spec or in status.atProvider. block holds that value, under the row's Name.
func inSpecShape(rows []*fields.Field, block fields.Doc, visit func(row *fields.Field, block fields.Doc)) {
	for _, row := range rows {
		switch v := block[row.Name]; {
		case v == nil:
		case row.Sensitive:
			visit(row, block)
		case len(row.Fields) == 0:
		case fields.AsDoc(v) != nil:
			inSpecShape(row.Fields, fields.AsDoc(v), visit)
		default:
			for _, item := range block.Items(row.Name) {
				inSpecShape(row.Fields, fields.AsDoc(item), visit)
			}
		}
	}
}

// inAPIShape visits each Sensitive row that has a value in GKE's JSON. api holds that value, at the row's APIPath.
func inAPIShape(rows []*fields.Field, api fields.Doc, visit func(row *fields.Field, api fields.Doc)) {
	for _, row := range rows {
		switch {
		case row.Type == fields.Block:
			inAPIShape(row.Fields, api, visit)
		case row.Type == fields.List:
			for _, item := range api.Items(row.APIPath) {
				inAPIShape(row.Fields, fields.AsDoc(item), visit)
			}
		case row.Sensitive && api.Get(row.APIPath) != nil:
			visit(row, api)
		}
	}
}

// ownValues are the sensitive values that a spec has, in forProvider or initProvider.
type ownValues map[sensitiveValue]bool

func ownValuesOf(t *fields.Table, spec Spec) ownValues {
	own := ownValues{}
	for _, parameters := range []fields.Doc{spec.For, spec.Init} {
		inSpecShape(t.Fields, parameters, func(row *fields.Field, block fields.Doc) {
			for _, value := range sensitiveValues(row, block[row.Name]) {
				own[value] = true
			}
		})
	}
	return own
}

// secretsIn returns those of a row's values in GKE that status must not repeat.
func (own ownValues) secretsIn(row *fields.Field, live any) []sensitiveValue {
	return slices.DeleteFunc(sensitiveValues(row, live), func(v sensitiveValue) bool {
		return own[v] || row.Public[v.key] == v.value
	})
}

// omitSecrets takes the sensitive values that the spec does not have out of status.atProvider. It
// leaves no marker, since a Composition might copy that into another object's spec.
func omitSecrets(t *fields.Table, atProvider fields.Doc, spec Spec) {
	own := ownValuesOf(t, spec)
	inSpecShape(t.Fields, atProvider, func(row *fields.Field, block fields.Doc) {
		secrets := own.secretsIn(row, block[row.Name])
		if len(secrets) == 0 {
			return
		}
		if row.Type != fields.Map {
			delete(block, row.Name)
			return
		}
		// The map is shared with the observation that plans go by.
		shown := block.Object(row.Name).Clone()
		for _, secret := range secrets {
			delete(shown, secret.key)
		}
		block.Set(row.Name, shown)
	})
}

// minSecretLength spares values such as "true", which are no secret and are common words in a message.
const minSecretLength = 6

// HideSecrets puts a marker in place of each sensitive value of a spec that a text quotes.
func HideSecrets(t *fields.Table, spec Spec, text string) string {
	var secrets []string
	for own := range ownValuesOf(t, spec) {
		secrets = append(secrets, own.value)
		if isList := own.key == ""; isList {
			secrets = append(secrets, strings.Split(own.value, "\n")...)
		}
	}
	// The longest go first, as one may contain another.
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, secret := range secrets {
		if len(secret) >= minSecretLength {
			text = strings.ReplaceAll(text, secret, hiddenValue)
		}
	}
	return text
}

// MaskSecrets puts a marker in place of each sensitive value of a resource that the spec does not have.
// It changes the resource, which is in GKE's JSON.
func MaskSecrets(t *fields.Table, resource fields.Doc, spec Spec) {
	own := ownValuesOf(t, spec)
	inAPIShape(t.Fields, resource, func(row *fields.Field, api fields.Doc) {
		for _, secret := range own.secretsIn(row, api.Get(row.APIPath)) {
			if row.Type == fields.Map {
				api.Object(row.APIPath)[secret.key] = hiddenValue
			} else {
				api.Set(row.APIPath, []any{hiddenValue})
			}
		}
	})
}

// Masked returns the paths at which a resource still has the marker of MaskSecrets, sorted.
func Masked(t *fields.Table, resource fields.Doc) []string {
	var paths []string
	inAPIShape(t.Fields, resource, func(row *fields.Field, api fields.Doc) {
		for _, v := range sensitiveValues(row, api.Get(row.APIPath)) {
			switch {
			case v.value != hiddenValue:
			case row.Type == fields.Map:
				paths = append(paths, row.Path+"["+v.key+"]")
			default:
				paths = append(paths, row.Path)
			}
		}
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}
