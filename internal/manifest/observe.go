package manifest

import "github.com/providergke/provider-gke/internal/fields"

// Observe reads a GKE resource into the shape of a Spec.
func Observe(t *fields.Table, resource fields.Doc) fields.Doc {
	if out := observe(t.Fields, resource); out != nil {
		return out
	}
	return fields.Doc{}
}

func observe(rows []*fields.Field, api fields.Doc) fields.Doc {
	var out fields.Doc
	for _, row := range rows {
		v := observeValue(row, api)
		if v == nil {
			continue
		}
		if out == nil {
			out = fields.Doc{}
		}
		out[row.Name] = v
	}
	return out
}

func observeValue(row *fields.Field, api fields.Doc) any {
	if row.Read != nil {
		return normalizeValue(row, row.Read(api))
	}
	if row.Type == fields.Block {
		return observeBlock(row, api)
	}
	if row.APIPath == "" {
		return nil
	}
	v := api.Get(row.APIPath)
	if v != nil && row.FromAPI != nil {
		v = row.FromAPI(v)
	}
	if v == nil {
		return nil
	}
	if row.Type == fields.List {
		v = mapItems(v, func(item fields.Doc) fields.Doc { return observe(row.Fields, item) })
	}
	return normalizeValue(row, v)
}

func observeBlock(row *fields.Field, api fields.Doc) any {
	object := api.Object(row.APIPath)
	if row.Switch != "" && !object.Flag(row.Switch) {
		return nil
	}
	if block := observe(row.Fields, api); block != nil {
		return map[string]any(block)
	}
	if object != nil && row.APIPath != "" {
		return map[string]any{}
	}
	return nil
}

// AtProvider turns an observation into status.atProvider. It spells out the
// zeros that GKE omits, because tools wait for a spec's value to show up at the
// same path, and it echoes the inputs that GKE never returns. It omits secrets.
func AtProvider(t *fields.Table, observed fields.Doc, spec Spec) fields.Doc {
	atProvider := mirror(t.Fields, observed, spec.For)
	omitSecrets(t, atProvider, spec)
	return atProvider
}

func mirror(rows []*fields.Field, observed, wanted fields.Doc) fields.Doc {
	out := make(fields.Doc, len(observed))
	for _, row := range rows {
		if v := mirrorValue(row, observed[row.Name], wanted[row.Name]); v != nil {
			out[row.Name] = v
		}
	}
	return out
}

func mirrorValue(row *fields.Field, live, wanted any) any {
	switch {
	case row.Refuse != "", row.Presence:
		return nil
	case row.Type == fields.Block:
		return mirrorBlock(row, fields.AsDoc(live), fields.AsDoc(wanted))
	case live != nil && row.Type == fields.List:
		return mapItems(live, func(item fields.Doc) fields.Doc { return mirror(row.Fields, item, nil) })
	case live != nil:
		return live
	case row.Effect == fields.Local, row.Effect == fields.CreateOnly && row.Type != fields.Int:
		return wanted
	case row.Type == fields.Bool, row.Absent != nil, wanted != nil && (row.Type == fields.Int || row.Type == fields.Float):
		return orAbsent(row, nil)
	}
	return nil
}

func mirrorBlock(row *fields.Field, live, wanted fields.Doc) any {
	presence := row.PresenceRow()
	showsPresence := presence != nil && wanted[presence.Name] != nil
	if live == nil && !showsPresence && (wanted == nil || row.Switch != "") {
		return nil
	}
	block := map[string]any(mirror(row.Fields, live, wanted))
	if showsPresence {
		block[presence.Name] = row.IsOn(live)
	}
	if row.Listed {
		return []any{block}
	}
	return block
}
