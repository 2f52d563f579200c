package client

import (
	"cmp"
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

const (
	// upgradeInfoMaxAge is how long GKE's answer is used, or its refusal to answer.
	upgradeInfoMaxAge = 24 * time.Hour
	// upgradeInfoRetention keeps an answer beyond that age, for when the next request fails.
	upgradeInfoRetention = 2 * upgradeInfoMaxAge
	// pollsBeforeUpgradeInfoRetry is the wait after a failure that may pass by itself.
	pollsBeforeUpgradeInfoRetry = 15
)

// An upgradeKey stands for a cluster's control plane at one version, or for all of the
// cluster's pools that are at one version.
type upgradeKey struct {
	gke.ClusterName

	version string
	ofPools bool
}

type upgradeEntry struct {
	info gke.UpgradeInfo
	// askAbout is the cluster or pool that the next request names. Any pool at the key's version will do.
	askAbout  gke.Name
	refreshAt time.Time
}

// UpgradeInfo returns what GKE says of a resource's version. It asks about once a
// day for each cluster and version, and leaves out what it cannot learn.
func (c *Client) UpgradeInfo(ctx context.Context, name gke.Name, version string) gke.UpgradeInfo {
	key := upgradeKey{ClusterName: name.InCluster(), version: version, ofPools: name.PoolID() != ""}
	entry := c.upgrades.get(key)
	isDue := !c.clock.Now().Before(entry.refreshAt)
	if isDue && name.Validate() == nil {
		c.setAskAbout(key, name)
		c.upgradeRefreshes.read(ctx, key, c.poll, beforeAll)
		entry = c.upgrades.get(key)
	}
	info := entry.info
	controlPlane := c.controlPlanes.get(key.ClusterName)
	info.ControlPlaneVersion = controlPlane.version
	// GKE gives this date in every channel, but waits for it only in the Extended channel.
	if controlPlane.channel != gke.ChannelExtended {
		info.EndOfExtendedSupport = ""
	}
	return info
}

func (c *Client) setAskAbout(key upgradeKey, name gke.Name) {
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.upgrades.get(key)
	entry.askAbout = name
	c.upgrades.putLonger(key, entry, upgradeInfoRetention)
}

// refreshUpgradeInfo asks GKE, and stores the answer in c.upgrades with the time of the next
// refresh. After a failure the older answer stays, so it returns no error.
func (c *Client) refreshUpgradeInfo(ctx context.Context, key upgradeKey, _ struct{}) (struct{}, error) {
	entry := c.upgrades.get(key)
	if entry.askAbout == nil {
		return struct{}{}, nil // The clock has jumped past the entry's expiry. A later call asks again.
	}
	var clusterErr error
	if key.ofPools {
		clusterErr = c.refreshControlPlane(ctx, key.ClusterName)
	}
	info, err := c.getUpgradeInfo(ctx, entry.askAbout)
	if err == nil {
		entry.info = info
	} else if gke.AsError(err).NoMethod {
		err = nil // It is classified as Unavailable, but asking again soon will not help.
	}

	wait := upgradeInfoMaxAge
	switch gke.KindOf(cmp.Or(err, clusterErr)) {
	case gke.Unavailable, gke.Throttled, gke.Pending, gke.Unauthenticated:
		wait = pollsBeforeUpgradeInfoRetry * c.poll
	}
	entry.refreshAt = c.clock.Now().Add(wait)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.upgrades.putLonger(key, entry, upgradeInfoRetention)
	return struct{}{}, nil
}

type upgradeInfoJSON struct {
	MinorTarget          string `json:"minorTargetVersion"`
	PatchTarget          string `json:"patchTargetVersion"`
	EndOfStandardSupport string `json:"endOfStandardSupportTimestamp"`
	EndOfExtendedSupport string `json:"endOfExtendedSupportTimestamp"`
}

func (c *Client) getUpgradeInfo(ctx context.Context, name gke.Name) (gke.UpgradeInfo, error) {
	collection, method := "clusters", "fetchClusterUpgradeInfo"
	if name.PoolID() != "" {
		collection, method = "nodePools", "fetchNodePoolUpgradeInfo"
	}
	call := c.containerCall(collection+"."+method, name.InCluster(), name.String()+":"+method)
	info, err := send(ctx, c, call, decodeObject[upgradeInfoJSON])
	if err != nil {
		return gke.UpgradeInfo{}, err
	}
	return gke.UpgradeInfo{
		AutoUpgradeTarget:    cmp.Or(info.MinorTarget, info.PatchTarget),
		EndOfStandardSupport: formatSupportDate(info.EndOfStandardSupport),
		EndOfExtendedSupport: formatSupportDate(info.EndOfExtendedSupport),
	}, nil
}

// formatSupportDate returns an end of support in RFC 3339, as status documents it, or "" if text is no date.
func formatSupportDate(text string) string {
	date, err := gke.ParseSupportDate(text)
	if err != nil {
		return ""
	}
	return date.UTC().Format(time.RFC3339)
}

// A controlPlane is what a pool's upgrade information needs from the pool's cluster.
// A read of the pool does not show it.
type controlPlane struct{ version, channel string }

func controlPlaneOf(cluster *gke.Cluster) controlPlane {
	return controlPlane{version: cluster.ControlPlane.Version, channel: cluster.Channel}
}

// refreshControlPlane reads a cluster, and stores its control plane even if that has not
// changed, so that the entry lasts as long as the upgrade information does.
func (c *Client) refreshControlPlane(ctx context.Context, name gke.ClusterName) error {
	cluster, err := c.Cluster(ctx, name, c.poll)
	if err != nil {
		return err
	}
	c.controlPlanes.putLonger(name, controlPlaneOf(cluster), upgradeInfoRetention)
	return nil
}

// recordControlPlane stores the control plane of a cluster that has been read, if it has
// changed. A put on every poll would cost memory for days.
func (c *Client) recordControlPlane(name gke.ClusterName, cluster *gke.Cluster) {
	current := controlPlaneOf(cluster)
	if c.controlPlanes.get(name) != current {
		c.controlPlanes.putLonger(name, current, upgradeInfoRetention)
	}
}
