package gke

import (
	"regexp"
	"slices"
	"strings"
)

// A Cause says why something failed, as far as it decides what to do next.
type Cause string

// The causes of a failure.
const (
	// StockOut means that a zone has no machines of the type left.
	StockOut Cause = "StockOut"
	// Quota means that the project may not have more of a resource. A rate
	// limit is not one: it passes by itself.
	Quota Cause = "Quota"
	// AddressesExhausted means that a range of node or pod addresses is full.
	AddressesExhausted Cause = "AddressesExhausted"
	// OrgPolicy means that an organization policy forbids it.
	OrgPolicy Cause = "OrgPolicy"
	// Cancelled means that somebody stopped the operation.
	Cancelled Cause = "Cancelled"
	// Other is any other failure.
	Other Cause = "Other"
)

// IsShortage reports whether the cause is that no machine could be had.
func (c Cause) IsShortage() bool { return c == StockOut || c == Quota || c == AddressesExhausted }

// causeSigns match Google's codes and its prose. Codes match in upper case
// only and prose has spaces, so a resource's name cannot pass for either. A
// cancel comes first: a person's stop must count whatever else went wrong.
var causeSigns = []struct {
	cause Cause
	sign  *regexp.Regexp
}{
	{Cancelled, regexp.MustCompile(`^CANCELLED$|(?i:operation was (aborted|cancell?ed))`)},
	{StockOut, regexp.MustCompile(`STOCKOUT|RESOURCE_POOL_EXHAUSTED|does not have enough resources available`)},
	{Quota, regexp.MustCompile(`QUOTA_EXCEEDED|^\w*QUOTA\w*$|(?i:insufficient (\w+ )?quota|quota '\w+' exceeded)`)},
	{AddressesExhausted, regexp.MustCompile(`IP_SPACE_EXHAUSTED|IP space of \S+ is exhausted`)},
	{OrgPolicy, regexp.MustCompile(`CONDITION_NOT_MET|ORG_POLICY|(?i:\borg(anization)? polic(y|ies)|\bconstraint \W?(constraints/|customConstraints/))`)},
}

// CauseOf returns the cause that Google's codes name, or else the one that its
// message does. Codes such as RESOURCE_EXHAUSTED fit several, and name none.
func CauseOf(message string, codes ...string) Cause {
	for _, texts := range [][]string{codes, {message}} {
		for _, s := range causeSigns {
			if slices.ContainsFunc(texts, s.sign.MatchString) {
				return s.cause
			}
		}
	}
	return Other
}

// causeOfConditions is CauseOf for a message and the conditions beside it.
func causeOfConditions(message string, conditions []conditionJSON) Cause {
	var codes []string
	for _, c := range conditions {
		codes, message = append(codes, c.Code, c.CanonicalCode), message+"\n"+c.Message
	}
	return CauseOf(message, codes...)
}

var namesZone = regexp.MustCompile(`(?:zones/|[zZ]one '?)([a-z]+-[a-z]+\d+-[a-z])\b`)

// Explain adds the cause, the zone and what to try to a failure in Google's words.
func (c Cause) Explain(message string) string {
	var zones []string
	for _, match := range namesZone.FindAllStringSubmatch(message, -1) {
		zones = append(zones, match[1])
	}
	if advice := c.Advice(zones...); advice != "" {
		return strings.TrimSuffix(message, ".") + ". " + advice
	}
	return message
}

// Advice names the cause and says what to try, or returns "".
func (c Cause) Advice(zones ...string) string {
	where := ""
	if len(zones) > 0 {
		where = " in " + strings.Join(slices.Compact(slices.Sorted(slices.Values(zones))), " and ")
	}
	switch c {
	case StockOut:
		return "The cause is a stock-out" + where + ": wait, or choose another zone or machine type"
	case Quota:
		return "The cause is a quota" + where + ": ask Google for more, or use fewer or smaller nodes or less surge"
	case AddressesExhausted:
		return "The cause is a lack of addresses" + where + ": add a pod range, widen the subnet, or lower maxPodsPerNode"
	case OrgPolicy:
		return "The cause is an organization policy" + where + ": meet the constraint that it names, or ask for an exception"
	}
	return ""
}
