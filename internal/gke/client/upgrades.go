package client

import (
	"cmp"
	"context"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// upgradeInfoAge is how long an answer is used, or a refusal.
const upgradeInfoAge = 24 * time.Hour

// An upgradeKey stands for a control plane, or for all of a cluster's pools, at one version.
type upgradeKey struct {
	gke.ClusterName

	version string
	ofPools bool
}

type upgradeEntry struct {
	info gke.UpgradeInfo
	// subject is the resource to ask about, and due when.
	subject gke.Name
	due     time.Time
}

// UpgradeInfo returns what GKE says of a resource's version. It asks about once a
// day for each cluster and version, and leaves out what it cannot learn.
func (c *Client) UpgradeInfo(ctx context.Context, name gke.Name, version string) gke.UpgradeInfo {
	key := upgradeKey{name.InCluster(), version, name.PoolID() != ""}
	e := c.upgrades.get(key)
	if !time.Now().Before(e.due) && name.Validate() == nil {
		c.mu.Lock()
		e = c.upgrades.get(key)
		e.subject = name
		c.upgrades.putLonger(key, e, upgradeInfoAge)
		c.mu.Unlock()
		c.upgradeReads.read(ctx, key, c.timing.poll, 0)
		e = c.upgrades.get(key)
	}
	cluster := c.controlPlanes.get(key.ClusterName)
	e.info.ControlPlaneVersion = cluster.version
	// GKE gives this date in every channel, but waits for it only in the Extended one.
	if cluster.channel != gke.ChannelExtended {
		e.info.EndOfExtendedSupport = ""
	}
	return e.info
}

func (c *Client) fetchUpgradeInfo(ctx context.Context, key upgradeKey, _ struct{}) (struct{}, error) {
	e, method, verb := c.upgrades.get(key), "clusters.", "fetchClusterUpgradeInfo"
	var clusterErr error
	if key.ofPools {
		method, verb = "nodePools.", "fetchNodePoolUpgradeInfo"
		var cluster *gke.Cluster
		if cluster, clusterErr = c.Cluster(ctx, key.ClusterName, c.timing.poll); clusterErr == nil {
			c.controlPlanes.putLonger(key.ClusterName, controlPlaneOf(cluster), 2*upgradeInfoAge)
		}
	}
	type infoJSON struct {
		Minor    string `json:"minorTargetVersion"`
		Patch    string `json:"patchTargetVersion"`
		Standard string `json:"endOfStandardSupportTimestamp"`
		Extended string `json:"endOfExtendedSupportTimestamp"`
	}
	info, err := send(ctx, c, c.containerCall(method+verb, key.ClusterName, e.subject.String()+":"+verb), decodeObject[infoJSON])
	if err == nil {
		e.info = gke.UpgradeInfo{
			AutoUpgradeTarget:    cmp.Or(info.Minor, info.Patch),
			EndOfStandardSupport: supportEnd(info.Standard),
			EndOfExtendedSupport: supportEnd(info.Extended),
		}
	}
	if e.due = time.Now().Add(upgradeInfoAge); err != nil && gke.AsError(err).NoMethod {
		err = nil
	}
	switch gke.KindOf(cmp.Or(err, clusterErr)) {
	case gke.Unavailable, gke.Throttled, gke.Pending, gke.Unauthenticated:
		e.due = time.Now().Add(15 * c.timing.poll)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.upgrades.putLonger(key, e, 2*upgradeInfoAge)
	return struct{}{}, nil
}

// supportEnd returns an end of support in RFC 3339, as status documents it, or "" if it is no date.
func supportEnd(text string) string {
	end, err := gke.ParseSupportDate(text)
	if err != nil {
		return ""
	}
	return end.UTC().Format(time.RFC3339)
}

// A controlPlane is what pools need to know of their cluster, and their own reads do not show.
type controlPlane struct{ version, channel string }

func controlPlaneOf(cluster *gke.Cluster) controlPlane {
	return controlPlane{version: cluster.ControlPlane.Version, channel: cluster.Channel}
}

// noteControlPlane remembers a cluster's version and channel for its pools.
func (c *Client) noteControlPlane(name gke.ClusterName, cluster *gke.Cluster) {
	if now := controlPlaneOf(cluster); c.controlPlanes.get(name) != now {
		c.controlPlanes.putLonger(name, now, 2*upgradeInfoAge)
	}
}
