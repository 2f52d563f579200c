package client

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/providergke/provider-gke/internal/gke"
)

// A quota is something that Google can throttle separately.
type quota struct {
	api api
	// project is the one that is charged. It is empty for a credential's own project, if that is unknown.
	project string
	// region is set for Compute, which counts each region's requests apart.
	region string
	write  bool
	// subject is the path of the cluster, location or zone that is asked about.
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
	region := zone.Zone[:max(strings.LastIndex(zone.Zone, "-"), 0)]
	return quota{api: computeAPI, project: zone.Project, region: region, subject: zone.String()}
}

// clusterQuota returns the quota for a cluster, or for its location if the name
// has no Cluster.
func (c *Client) clusterQuota(name gke.ClusterName, write bool) quota {
	return quota{api: containerAPI, project: c.billed(name.Project), write: write, subject: name.String()}
}

// billed returns the project whose quota a GKE request about project uses. That
// is the credential's own project, unless the request names another.
func (c *Client) billed(project string) string {
	return cmp.Or(c.userProject(project), c.config.OwnProject)
}

// userProject returns the project that a request about project asks Google to charge, or "".
func (c *Client) userProject(project string) string {
	if !c.config.UserProjectOverride {
		return ""
	}
	return cmp.Or(c.config.QuotaProject, project)
}

// adviseEnabling says where a disabled API must be enabled. Google wants it in
// the project that is charged, and names that project only by its number.
func adviseEnabling(k call) string {
	switch {
	case k.quota.api == computeAPI:
		return "enable compute.googleapis.com in project " + k.quota.project
	case k.userProject != "":
		return fmt.Sprintf("enable container.googleapis.com in project %s, to which the requests are charged", k.userProject)
	}
	own := "the credentials' own project"
	if k.quota.project != "" {
		own += ", " + k.quota.project
	}
	return fmt.Sprintf("enable container.googleapis.com in %s, to which the requests are charged; "+
		"or charge another project, with userProjectOverride in the ProviderConfig or GOOGLE_CLOUD_QUOTA_PROJECT for the plugin", own)
}

// untilComputeRefills returns the time until the next clock minute, when Compute's rate quotas start afresh.
func untilComputeRefills() time.Duration {
	return time.Until(time.Now().Truncate(time.Minute).Add(time.Minute))
}

func (c *Client) throttled(q quota) *gke.Error {
	return cmp.Or(c.throttles.get(q.wholeProject()).refusal(), c.throttles.get(q).refusal())
}

// noteThrottle honours Retry-After. One throttled cluster must not delay the
// others, so they wait only if Google says that the project's quota is spent.
func (c *Client) noteThrottle(q quota, e *gke.Error) {
	if e.Kind != gke.Throttled || e.RetryAfter == 0 {
		return
	}
	if e.QuotaSpent {
		q = q.wholeProject()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := time.Now().Add(e.RetryAfter); until.After(c.throttles.get(q).until) {
		c.throttles.putLonger(q, cooldown{cause: e, until: until}, e.RetryAfter)
	}
}

// A turn can be had up to maxTurnWait ahead, and is good for turnLife.
const maxTurnWait, turnLife = 10 * time.Minute, maxTimeout

// limit refuses a write that would exceed a project's rate, and counts one that would
// not if spend is set. A target that is refused gets a turn, and so keeps its place.
func (s *Shared) limit(project string, target gke.Name, spend bool) *gke.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	perMinute := s.options.WritesPerMinute
	// The burst comes on top of the rate: 480 and 96 stay under 600.
	l := cmp.Or(s.writeRates.get(project), rate.NewLimiter(rate.Limit(perMinute)/60, max(perMinute/5, 1)))
	wait := time.Until(s.turns.get(target))
	hasTurn := wait > -turnLife
	if !hasTurn {
		wait = time.Duration((1 - l.Tokens()) * float64(time.Minute) / float64(perMinute))
	}
	switch {
	case wait <= 0 && !spend:
	case wait <= 0 && hasTurn:
		s.turns.remove(target)
	case !hasTurn && wait <= maxTurnWait:
		l.Reserve()
		if s.writeRates.putLonger(project, l, max(wait, 0)); wait > 0 {
			s.turns.putLonger(target, time.Now().Add(wait), wait)
		}
	}
	if wait <= 0 {
		return nil
	}
	charged := "the credentials' own project"
	if project != "" {
		charged = "project " + project
	}
	return &gke.Error{
		Kind: gke.Throttled, RetryAfter: max(wait, s.timing.step()), NotSent: true,
		Message: fmt.Sprintf("waiting to stay within %d GKE writes a minute, charged to %s", perMinute, charged),
	}
}
