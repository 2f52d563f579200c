package fields

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

var (
	anyCase = &Comparison{Doc: "without regard to letter case", Equal: byText(strings.EqualFold), Canonical: textForm(strings.ToUpper)}

	asSet = &Comparison{
		Doc:       "as a set",
		Equal:     bySet(func(wanted, live string) bool { return wanted == live }),
		Canonical: setForm(func(member string) string { return member }),
	}

	asSetInAnyCase = &Comparison{Doc: "as a set, without regard to letter case", Equal: bySet(strings.EqualFold), Canonical: setForm(strings.ToUpper)}

	sameDuration = &Comparison{Doc: "as a length of time", Equal: byText(equalDurations), Canonical: toSeconds}

	sameResource = &Comparison{Doc: "as a resource, given by its name, path or URL", Equal: byText(equalResources), Canonical: textForm(path.Base)}

	sameResources = &Comparison{
		Doc: "as a set of resources, given by their names, paths or URLs", Equal: bySet(equalResources), Canonical: setForm(path.Base),
	}

	sameCIDR = &Comparison{Doc: "as a range; a bare size such as /14 matches any range of that size", Equal: byText(equalCIDRs)}

	// GKE keeps fractions in 32 bits, so it echoes 0.3333333333 as 0.33333334.
	sameFraction = &Comparison{
		Doc:       "to about seven digits",
		Equal:     func(wanted, live any, _ Sides) bool { return inSinglePrecision(wanted) == inSinglePrecision(live) },
		Canonical: inSinglePrecision,
	}
)

func inSinglePrecision(value any) any {
	n, _ := AsNumber(value)
	return float64(float32(n))
}

// textForm returns the Canonical of a string.
func textForm(form func(string) string) func(any) any {
	return func(value any) any { return form(asText(value)) }
}

// setForm returns the Canonical of a set: its members' forms, sorted and without repeats.
func setForm(form func(string) string) func(any) any {
	return func(value any) any {
		members := AsStrings(value)
		for i, member := range members {
			members[i] = form(member)
		}
		slices.Sort(members)
		set := []any{}
		for _, member := range slices.Compact(members) {
			set = append(set, member)
		}
		return set
	}
}

// orOmitted is anyCase for a field whose default GKE may leave out of a reply.
func orOmitted(fallback string) *Comparison {
	return &Comparison{
		Doc: "without regard to letter case; no value in GKE counts as " + fallback,
		Equal: byText(func(wanted, live string) bool {
			return strings.EqualFold(wanted, live) || live == "" && strings.EqualFold(wanted, fallback)
		}),
		Canonical: anyCase.Canonical,
	}
}

func byText(equal func(wanted, live string) bool) func(any, any, Sides) bool {
	return func(wanted, live any, _ Sides) bool { return equal(asText(wanted), asText(live)) }
}

// bySet ignores order and repeats.
func bySet(equal func(wanted, live string) bool) func(any, any, Sides) bool {
	return func(wanted, live any, _ Sides) bool {
		ws, ls := AsStrings(wanted), AsStrings(live)
		for _, w := range ws {
			if !slices.ContainsFunc(ls, func(l string) bool { return equal(w, l) }) {
				return false
			}
		}
		for _, l := range ls {
			if !slices.ContainsFunc(ws, func(w string) bool { return equal(w, l) }) {
				return false
			}
		}
		return true
	}
}

func asText(v any) string {
	s, _ := v.(string)
	return s
}

func equalDurations(wanted, live string) bool {
	if live == "" {
		live = "0s"
	}
	w, errWanted := time.ParseDuration(wanted)
	l, errLive := time.ParseDuration(live)
	if errWanted != nil || errLive != nil {
		return wanted == live
	}
	return w == l
}

// equalResources holds when the shorter form is the end of the longer one.
func equalResources(wanted, live string) bool {
	w, l := "/"+resourcePath(wanted), "/"+resourcePath(live)
	return strings.HasSuffix(w, l) || strings.HasSuffix(l, w)
}

// resourcePath drops the host and API version, which vary between links to one resource.
func resourcePath(link string) string {
	if i := strings.Index(link, "/projects/"); i >= 0 && strings.Contains(link[:i], "//") {
		return link[i+1:]
	}
	return strings.TrimPrefix(link, "/")
}

func equalCIDRs(wanted, live string) bool {
	return wanted == live || strings.HasPrefix(wanted, "/") && strings.HasSuffix(live, wanted)
}

// textToBool and boolToText convert the booleans that manifests spell TRUE and FALSE.
func textToBool(v any) any { return strings.EqualFold(asText(v), "TRUE") }

func boolToText(v any) any {
	if on, _ := v.(bool); on {
		return "TRUE"
	}
	return "FALSE"
}

// toSeconds writes a duration such as 1h30m in seconds, the only unit GKE reads.
func toSeconds(v any) any {
	d, err := time.ParseDuration(asText(v))
	if err != nil {
		return v
	}
	return strconv.FormatFloat(float64(d)/float64(time.Second), 'f', -1, 64) + "s"
}

// spelledAs restores the letter case of an Enum that GKE does not spell in capitals.
func spelledAs(spellings []string) func(any) any {
	return func(v any) any {
		for _, s := range spellings {
			if strings.EqualFold(s, asText(v)) {
				return s
			}
		}
		return v
	}
}

// isZero is the Ignore of a number for which GKE reads 0 as not given.
func isZero(wanted any, _ Sides) bool {
	n, ok := AsNumber(wanted)
	return ok && n == 0
}

// isUnspecified is the Ignore of an Enum whose UNSPECIFIED value GKE never echoes.
func isUnspecified(wanted any, _ Sides) bool {
	return strings.HasSuffix(strings.ToUpper(asText(wanted)), "UNSPECIFIED")
}
