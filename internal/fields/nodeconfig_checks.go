package fields

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Limits that GKE and Compute Engine document.
const (
	maxNodeLabelChars     = 1024
	maxResourceLabels     = 64
	maxNetworkTags        = 64
	maxMetadataValueBytes = 32 << 10
	maxMetadataBytes      = 512 << 10
)

var (
	// Lengths are checked apart: a counted Unicode class compiles to megabytes.
	resourceLabelKey   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	resourceLabelValue = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
	metadataKey        = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,127}$`)
)

func checkDuration(wanted any) error {
	if d, err := time.ParseDuration(asText(wanted)); err != nil || d < 0 {
		return fmt.Errorf("must be a duration such as 90s or 1h30m, not %.64q", asText(wanted))
	}
	return nil
}

func durationWithin(low, high time.Duration) func(any) error {
	return func(wanted any) error {
		if d, err := time.ParseDuration(asText(wanted)); err == nil && (d < low || d > high) {
			return fmt.Errorf("must be from %v to %v, not %v", low, high, d)
		}
		return checkDuration(wanted)
	}
}

func between(low, high float64) func(any) error {
	return func(wanted any) error {
		if n, _ := AsNumber(wanted); n < low || n > high {
			return fmt.Errorf("must be from %.0f to %.0f, not %.0f", low, high, n)
		}
		return nil
	}
}

func checkAddress(wanted any) error {
	if _, err := netip.ParseAddr(asText(wanted)); err != nil {
		return fmt.Errorf("must be an IPv4 or IPv6 address, not %.64q", asText(wanted))
	}
	return nil
}

func atMost(limit float64) func(any) error {
	return func(wanted any) error {
		if n, _ := AsNumber(wanted); n > limit {
			return fmt.Errorf("must be at most %v, not %v", limit, n)
		}
		return nil
	}
}

// checkEntries checks a Map in key order, so that the message is stable, and
// returns the length of all keys and values together.
func checkEntries(wanted any, check func(key, value string) error) (int, error) {
	entries, size := AsDoc(wanted), 0
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		value := asText(entries[key])
		if err := check(key, value); err != nil {
			return 0, err
		}
		size += len(key) + len(value)
	}
	return size, nil
}

func checkNodeLabels(wanted any) error {
	size, err := checkEntries(wanted, checkKubernetesLabel)
	if size > maxNodeLabelChars {
		return fmt.Errorf("must have at most %d characters in all keys and values, not %d", maxNodeLabelChars, size)
	}
	return err
}

func checkKubernetesLabel(key, value string) error {
	if len(validation.IsQualifiedName(key)) > 0 {
		return fmt.Errorf("key %.100q must be up to 63 letters, digits, '-', '_' and '.', start and end with a letter or digit, and may follow a prefix such as example.com/", key)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		return fmt.Errorf("the value of %q must be up to 63 letters, digits, '-', '_' and '.', and start and end with a letter or digit", key)
	}
	return nil
}

func checkTaints(wanted any) error {
	items, _ := wanted.([]any)
	seen := map[[2]string]bool{}
	for _, item := range items {
		taint := AsDoc(item)
		key, effect := taint.Text("key"), strings.ToUpper(taint.Text("effect"))
		if err := checkKubernetesLabel(key, taint.Text("value")); err != nil {
			return err
		}
		if effect == "" {
			return fmt.Errorf("%q needs an effect", key)
		}
		if seen[[2]string{key, effect}] {
			return fmt.Errorf("%q is listed twice with effect %s; remove one", key, effect)
		}
		seen[[2]string{key, effect}] = true
	}
	return nil
}

func checkResourceLabels(wanted any) error {
	if n := len(AsDoc(wanted)); n > maxResourceLabels {
		return fmt.Errorf("must have at most %d labels, not %d", maxResourceLabels, n)
	}
	_, err := checkEntries(wanted, func(key, value string) error {
		if !resourceLabelKey.MatchString(key) || utf8.RuneCountInString(key) > 63 {
			return fmt.Errorf("key %.100q must be 1 to 63 lower-case letters, digits, '-' and '_', and start with a letter", key)
		}
		if !resourceLabelValue.MatchString(value) || utf8.RuneCountInString(value) > 63 {
			return fmt.Errorf("the value of %q must be up to 63 lower-case letters, digits, '-' and '_'", key)
		}
		return nil
	})
	return err
}

func checkNetworkTags(wanted any) error {
	tags := AsStrings(wanted)
	if len(tags) > maxNetworkTags {
		return fmt.Errorf("must have at most %d tags, not %d", maxNetworkTags, len(tags))
	}
	for _, tag := range tags {
		if tag != "" && len(validation.IsDNS1035Label(tag)) > 0 {
			return fmt.Errorf("tag %.100q must be 1 to 63 lower-case letters, digits and '-', start with a letter and not end with '-'", tag)
		}
	}
	return nil
}

// checkMetadata never quotes a value: people keep secrets there.
func checkMetadata(wanted any) error {
	size, err := checkEntries(wanted, func(key, value string) error {
		if !metadataKey.MatchString(key) {
			return fmt.Errorf("key %.100q must be 1 to 127 letters, digits, '-' and '_'", key)
		}
		if len(value) > maxMetadataValueBytes {
			return fmt.Errorf("the value of %q must be at most %d bytes, not %d", key, maxMetadataValueBytes, len(value))
		}
		return nil
	})
	if size > maxMetadataBytes {
		return fmt.Errorf("must be at most %d bytes in all, not %d", maxMetadataBytes, size)
	}
	return err
}
