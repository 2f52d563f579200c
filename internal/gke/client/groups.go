package client

import (
	"context"
	"net/url"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	// computePageSize is the most items that Compute puts on one page of a list.
	computePageSize = "500"
	// maxGroupPages ends a list of groups that would otherwise never end.
	maxGroupPages = 200
	// maxParallelGets bounds the requests of one fresh read of sizes.
	maxParallelGets = 8
	// groupFields asks Compute for only the fields of groupJSON.
	groupFields = "name,targetSize,currentActions/none,status/isStable"
)

type groupJSON struct {
	Name       string `json:"name"`
	TargetSize int64  `json:"targetSize"`
	Actions    struct {
		// None counts the machines to which Compute is doing nothing. Those are running, though their
		// Kubernetes nodes need not be Ready.
		None int64 `json:"none"`
	} `json:"currentActions"`
	Status struct {
		Stable *bool `json:"isStable"`
	} `json:"status"`
}

func (g groupJSON) size() gke.GroupSize {
	// Only a plain "false" counts, since an unstable group costs a request for its errors.
	saysUnstable := g.Status.Stable != nil && !*g.Status.Stable
	return gke.GroupSize{Target: g.TargetSize, Running: g.Actions.None, Unstable: saysUnstable}
}

// sizesByGroup holds the sizes of a zone's instance groups under their short names.
type sizesByGroup map[string]gke.GroupSize

type sizeResult = readResult[gke.GroupSize]

// GroupSizes returns the size of each instance group, no older than maxAge. A group that
// does not exist is left out. Credentials need the permission to list groups or to get them, and
// not both. Only a get can show that a group does not exist, so without that permission such a group is an error.
func (c *Client) GroupSizes(ctx context.Context, groups []gke.GroupName, maxAge time.Duration) (map[gke.GroupName]gke.GroupSize, error) {
	for _, group := range groups {
		if err := group.Validate(); err != nil {
			return nil, err
		}
	}
	if maxAge == gke.Fresh {
		results := c.freshSizes(ctx, groups)
		return collectSizes(groups, func(i int) sizeResult { return results[i] })
	}
	if len(groups) > 1 {
		// A large zone's pages take seconds, so all zones are listed at once.
		for _, group := range groups {
			c.groupLists.prefetch(ctx, group.InZone(), maxAge)
		}
	}
	return collectSizes(groups, func(i int) sizeResult { return c.sizeFromList(ctx, groups[i], maxAge) })
}

// collectSizes gathers the result for each index of groups. It stops at the first failure
// other than NotFound.
func collectSizes(groups []gke.GroupName, resultAt func(i int) sizeResult) (map[gke.GroupName]gke.GroupSize, error) {
	sizes := make(map[gke.GroupName]gke.GroupSize, len(groups))
	for i, group := range groups {
		result := resultAt(i)
		if gke.KindOf(result.err) == gke.NotFound {
			continue
		}
		if result.err != nil {
			return nil, result.err
		}
		sizes[group] = result.value
	}
	return sizes, nil
}

// freshSizes gets each group by itself, since a zone's list can hold thousands. It asks in
// parallel, since a write is waiting for the answers.
func (c *Client) freshSizes(ctx context.Context, groups []gke.GroupName) []sizeResult {
	results := make([]sizeResult, len(groups))
	var gets errgroup.Group
	gets.SetLimit(maxParallelGets)
	for i, group := range groups {
		gets.Go(func() error {
			results[i] = c.sizeFromGet(ctx, group, gke.Fresh, beforeAll)
			return nil
		})
	}
	_ = gets.Wait() // The errors are in the results.
	return results
}

// sizeFromList answers from the zone's list of groups. If the list lacks the group or is
// outdated for it, the one group is fetched, which costs far less than a new list.
func (c *Client) sizeFromList(ctx context.Context, group gke.GroupName, maxAge time.Duration) sizeResult {
	// A write to a pool marks its groups as changed. That is no reason to list the whole zone again,
	// so any list that is young enough will do here.
	lastChange := c.groupChanges.get(group)
	list := c.groupLists.read(ctx, group.InZone(), maxAge, beforeAll)
	if gke.KindOf(list.err) == gke.Denied {
		return c.sizeWhenListDenied(ctx, group, maxAge, lastChange)
	}
	if list.err != nil {
		return sizeResult{err: list.err}
	}
	lastGet := c.groups.peek(group)
	size, listed := list.value[group.Name]
	listIsNewest := list.began > lastChange && list.began > lastGet.began
	if listed && listIsNewest {
		return sizeResult{value: size}
	}
	if !listed && lastGet.err == nil {
		// The group may be new, or have been deleted. If an earlier get found it, that answer must
		// not be reused, so only a get that began after the list will do.
		return c.groups.read(ctx, group, maxAge, max(lastChange, list.began))
	}
	return c.sizeFromGet(ctx, group, maxAge, lastChange)
}

// sizeFromGet gets one group. If the credentials are not allowed to, it looks in the zone's list.
func (c *Client) sizeFromGet(ctx context.Context, group gke.GroupName, maxAge time.Duration, lastChange sequenceNumber) sizeResult {
	result := c.groups.read(ctx, group, maxAge, lastChange)
	if gke.KindOf(result.err) != gke.Denied {
		return result
	}
	list := c.groupLists.read(ctx, group.InZone(), maxAge, lastChange)
	if size, listed := list.value[group.Name]; listed {
		return sizeResult{value: size}
	}
	return result
}

// sizeWhenListDenied gets one group for credentials that are not allowed to list. If the get
// is denied too, that denial stands for the whole zone. Each group would otherwise cost a
// denied request on every poll.
func (c *Client) sizeWhenListDenied(ctx context.Context, group gke.GroupName, maxAge time.Duration, lastChange sequenceNumber) sizeResult {
	if denial := c.groupDenials.get(group.InZone()); denial.reusable(c.timing, maxAge, beforeAll) {
		return denial
	}
	result := c.groups.read(ctx, group, maxAge, lastChange)
	if gke.KindOf(result.err) == gke.Denied {
		c.groupDenials.put(group.InZone(), result)
	}
	return result
}

func (c *Client) getGroup(ctx context.Context, group gke.GroupName, _ gke.GroupSize) (gke.GroupSize, error) {
	call := c.computeCall("instanceGroupManagers.get", group.InZone(), group.String(), url.Values{"fields": {groupFields}})
	found, err := send(ctx, c, call, decodeNamed(group.Name, decodeObject[groupJSON], func(found groupJSON) string { return found.Name }))
	if err != nil {
		return gke.GroupSize{}, explainDenial(err, call.method, group.Project)
	}
	return found.size(), nil
}

type groupPageJSON struct {
	Items         []groupJSON `json:"items"`
	NextPageToken string      `json:"nextPageToken"`
}

func (c *Client) listGroups(ctx context.Context, zone gke.ZoneName, previous sizesByGroup) (sizesByGroup, error) {
	sizes := make(sizesByGroup, len(previous))
	query := url.Values{"fields": {"items(" + groupFields + "),nextPageToken"}, "maxResults": {computePageSize}}
	for range maxGroupPages {
		call := c.computeCall("instanceGroupManagers.list", zone, zone.String()+"/instanceGroupManagers", query)
		page, err := send(ctx, c, call, decodeObject[groupPageJSON])
		if err != nil {
			return nil, explainDenial(err, call.method, zone.Project)
		}
		for _, group := range page.Items {
			sizes[group.Name] = group.size()
		}
		if page.NextPageToken == "" {
			return sizes, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
	return nil, gke.Unavailablef("Compute's list of the instance groups in %s does not end", zone.Zone)
}
