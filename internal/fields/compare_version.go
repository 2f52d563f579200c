package fields

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var versionSyntax = regexp.MustCompile(`^(\d{1,9})(?:\.(\d{1,9})(?:\.(\d{1,9})(?:-gke\.(\d{1,9})(?:\+[0-9a-z.-]+)?)?)?)?\.?$`)

var (
	// versionFloor never asks for a downgrade.
	versionFloor = &Comparison{
		Doc:       "by dotted prefix; a newer version matches too",
		Equal:     byText(func(wanted, live string) bool { return VersionSatisfies(wanted, live, true) }),
		Canonical: textForm(canonicalVersion),
	}

	// sameNodeVersion is a floor under auto-upgrade, or every automatic upgrade
	// would be followed by a downgrade that rebuilds the nodes again.
	sameNodeVersion = &Comparison{
		Doc: "by dotted prefix; with auto-upgrade on, a newer version matches too, unless an edit lowers it under a pool's maintenance exclusion",
		Equal: func(wanted, live any, s Sides) bool {
			floor := s.Live.Flag("management.autoUpgrade") || s.Spec.Flag("management.autoUpgrade")
			return VersionSatisfies(asText(wanted), asText(live), floor && !s.ExactVersion)
		},
		Canonical: textForm(canonicalVersion),
	}
)

// canonicalVersion drops what comparisons overlook: a trailing dot, leading zeros and a build suffix.
func canonicalVersion(version string) string {
	if IsVersionAlias(version) {
		return "latest"
	}
	numbers := parseVersion(version)
	if numbers == nil {
		return version
	}
	separators := []string{"", ".", ".", "-gke."}
	var text strings.Builder
	for i, n := range numbers {
		text.WriteString(separators[i] + strconv.Itoa(n))
	}
	return text.String()
}

// IsVersionAlias reports whether version leaves the choice to GKE.
func IsVersionAlias(version string) bool { return version == "latest" || version == "-" }

// VersionSatisfies reports whether live is the wanted version or starts with its
// numbers. With floor, a newer version will do too. Anything satisfies an alias.
func VersionSatisfies(wanted, live string, floor bool) bool {
	if IsVersionAlias(wanted) || wanted == live {
		return true
	}
	w, l := parseVersion(wanted), parseVersion(live)
	if w == nil || l == nil {
		return false
	}
	order := slices.Compare(l[:min(len(l), len(w))], w)
	return order == 0 || floor && order > 0
}

// MinorVersion returns the 33 of 1.33.4, or 0 if there is none.
func MinorVersion(version string) int {
	if numbers := parseVersion(version); len(numbers) > 1 {
		return numbers[1]
	}
	return 0
}

// parseVersion returns up to four numbers, or nil if version is not one.
func parseVersion(version string) []int {
	match := versionSyntax.FindStringSubmatch(version)
	if match == nil {
		return nil
	}
	var numbers []int
	for _, part := range match[1:] {
		if n, err := strconv.Atoi(part); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func checkVersion(wanted any) error {
	version := asText(wanted)
	if IsVersionAlias(version) || parseVersion(version) != nil {
		return checkLostZero(version)
	}
	if bare := strings.TrimPrefix(version, "v"); parseVersion(bare) != nil {
		return fmt.Errorf("must not start with v: write %q", bare)
	}
	return fmt.Errorf(`must look like 1.33, 1.33.4 or 1.33.4-gke.100, or be "latest" or "-", not %.64q`, version)
}

// checkLostZero refuses a version such as 1.3. GKE has no such version, but YAML
// reads an unquoted 1.30 as that number. Taken as a minimum, it would match every
// live version, and the upgrade that was meant would never happen.
func checkLostZero(version string) error {
	numbers := parseVersion(version)
	if len(numbers) != 2 || numbers[0] != 1 || numbers[1] == 0 || numbers[1] > 9 {
		return nil
	}
	return fmt.Errorf(`GKE has no version %s; YAML and Helm make that of an unquoted 1.%[2]d0, so write "1.%[2]d0" in quotes where the value is set`, version, numbers[1])
}
