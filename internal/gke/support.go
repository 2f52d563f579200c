package gke

import "time"

// ChannelExtended is the release channel in which a version stays in use until the end of extended support.
const ChannelExtended = "EXTENDED"

// ParseSupportDate reads an end of support. GKE gives a bare date, which is taken
// as the start of that day in UTC. Its API promises no format, so a full time is read too.
func ParseSupportDate(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day, nil
	}
	return time.Parse(time.RFC3339, text)
}
