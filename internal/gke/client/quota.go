package client

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/providergke/provider-gke/internal/gke"
)

// A quota stands for the calls that Google throttles together.
type quota struct {
	api api
	// project is charged for the calls. It is empty for a credential's own project, if that is unknown.
	project string
	// region is set for Compute, which counts each region's requests apart.
	region string
	// write is set for GKE's writes, which are counted apart from its reads.
	write bool
	// subject is the path of the cluster, location or zone that is asked about. It is
	// empty in the quota of all the project's subjects.
	subject string
}

// wholeProject returns the quota that q shares with the project's other subjects.
func (q quota) wholeProject() quota {
	q.subject = ""
	return q
}

// zoneQuota returns Compute's quota for a zone. Compute charges the project of
// the resource, whoever asks and whichever project the request names.
func zoneQuota(zone gke.ZoneName) quota {
	return quota{api: computeAPI, project: zone.Project, region: regionOf(zone.Zone), subject: zone.String()}
}

// regionOf returns us-central1 for us-central1-a.
func regionOf(zone string) string {
	lastDash := strings.LastIndex(zone, "-")
	if lastDash < 0 {
		return ""
	}
	return zone[:lastDash]
}

// readQuota returns GKE's quota for reads of a cluster, or of a location if the name has no Cluster.
func (c *Client) readQuota(name gke.ClusterName) quota {
	// GKE charges the credential's own project, unless the request names another.
	charged := cmp.Or(c.userProject(name.Project), c.config.OwnProject)
	return quota{api: containerAPI, project: charged, subject: name.String()}
}

// writeQuota returns GKE's quota for writes to a cluster and its pools.
func (c *Client) writeQuota(name gke.ClusterName) quota {
	q := c.readQuota(name)
	q.write = true
	return q
}

// userProject returns the project that a request about project asks Google to charge, or "".
func (c *Client) userProject(project string) string {
	if !c.config.UserProjectOverride {
		return ""
	}
	return cmp.Or(c.config.QuotaProject, project)
}

// throttleRefusal returns the refusal of a cooldown for q or for its whole project, or nil.
func (c *Client) throttleRefusal(q quota) *gke.Error {
	now := c.clock.Now()
	return cmp.Or(c.throttles.get(q.wholeProject()).refusal(now), c.throttles.get(q).refusal(now))
}

// recordThrottle starts a cooldown if Google has throttled a call and said for how long.
// One throttled cluster must not delay the others. So the cooldown covers the whole
// project only if Google says that the project's quota is spent.
func (c *Client) recordThrottle(q quota, failure *gke.Error) {
	if failure.Kind != gke.Throttled || failure.RetryAfter == 0 {
		return
	}
	if failure.QuotaSpent {
		q = q.wholeProject()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	until := c.clock.Now().Add(failure.RetryAfter)
	if until.After(c.throttles.get(q).until) {
		c.throttles.putLonger(q, cooldown{cause: failure, until: until}, failure.RetryAfter)
	}
}

// adviseEnabling says where a disabled API must be enabled. Google wants it in
// the project that is charged, and names that project only by its number.
func adviseEnabling(call apiCall) string {
	switch {
	case call.quota.api == computeAPI:
		return "enable compute.googleapis.com in project " + call.quota.project
	case call.userProject != "":
		return fmt.Sprintf("enable container.googleapis.com in project %s, to which the requests are charged", call.userProject)
	}
	ownProject := "the credentials' own project"
	if call.quota.project != "" {
		ownProject += ", " + call.quota.project
	}
	return fmt.Sprintf("enable container.googleapis.com in %s, to which the requests are charged; "+
		"or charge another project, with userProjectOverride in the ProviderConfig or GOOGLE_CLOUD_QUOTA_PROJECT for the plugin", ownProject)
}
