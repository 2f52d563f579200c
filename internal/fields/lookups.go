package fields

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // The provider's image has no zone files.

	"k8s.io/apimachinery/pkg/util/validation"
)

// This file checks the names of things that GKE would look up, and not find.

var (
	// regionIn finds the region in a region or a zone.
	regionIn = regexp.MustCompile(`^[a-z-]+[0-9]+`)
	// locationIn finds the location in a cluster's full path.
	locationIn = regexp.MustCompile(`/(?:locations|zones)/([^/]+)/clusters/`)
)

func checkMachineType(wanted any) error {
	if name := asText(wanted); len(validation.IsDNS1035Label(name)) > 0 {
		return fmt.Errorf("%.80q is not a valid machine type; it must be a name in lower case, such as e2-standard-4", name)
	}
	return nil
}

func checkTimeZone(wanted any) error {
	if _, err := time.LoadLocation(asText(wanted)); err != nil {
		return fmt.Errorf("%.80q is not an IANA zone such as Europe/Stockholm", asText(wanted))
	}
	return nil
}

// zonesOutsideRegion is the Conflict of nodeLocations.
func zonesOutsideRegion(spec Doc) error {
	location := spec.Text("location")
	// A full path overrules the location.
	if match := locationIn.FindStringSubmatch(spec.Text("cluster")); match != nil {
		location = match[1]
	}
	region := regionIn.FindString(strings.ToLower(strings.TrimSpace(location)))
	for _, zone := range AsStrings(spec["nodeLocations"]) {
		if region != "" && regionIn.FindString(strings.ToLower(zone)) != region {
			return fmt.Errorf("%.80q is not a zone of the cluster's region, %s", zone, region)
		}
	}
	return nil
}
