package cli

import (
	"testing"
	"time"
)

func TestSinceIsAnAgeOrATime(t *testing.T) {
	now := time.Date(2027, 1, 8, 12, 0, 0, 0, time.UTC)
	const refused = ""
	for since, want := range map[string]string{
		"7d":                        "2027-01-01T12:00:00Z",
		"1h30m":                     "2027-01-08T10:30:00Z",
		"2027-01-04":                "2027-01-04T00:00:00Z",
		"2027-01-04T10:00:00+02:00": "2027-01-04T08:00:00Z",
		"7":                         refused,
		"-1h":                       refused,
		"yesterday":                 refused,
	} {
		got := refused
		if at, err := parseSince(since, now); err == nil {
			got = at.UTC().Format(time.RFC3339)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", since, got, want)
		}
	}
}
