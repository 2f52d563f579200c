package gke

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/fields"
)

// GKE's statuses of pools and clusters.
const (
	StatusProvisioning = "PROVISIONING"
	StatusRunning      = "RUNNING"
	StatusReconciling  = "RECONCILING"
	StatusStopping     = "STOPPING"
)

// The phases of a blue-green upgrade that decide what GKE allows.
const (
	PhaseSoaking      = "NODE_POOL_SOAKING"
	PhaseDeletingBlue = "DELETING_BLUE_POOL"
)

// A Pool is a node pool as GKE reported it. Callers share it and must not
// modify it.
type Pool struct {
	Name, Status, Etag, Version string
	// Problem joins GKE's conditions and status message into stable text.
	Problem string
	// Cause is set if Problem is.
	Cause       Cause
	MachineType string
	// ImageType and DiskType are those of the boot disk.
	ImageType, DiskType string
	// OwnLabels are the resource labels that the provider puts on a pool.
	OwnLabels map[string]string
	// Groups has the blue and the green groups too during a blue-green upgrade.
	Groups, BlueGroups, GreenGroups []GroupName
	// Strategy is that of its upgradeSettings.
	Strategy string
	// Phase is that of a blue-green upgrade.
	Phase string
	// SoakEnds is when its old nodes will start to go, if GKE says.
	SoakEnds time.Time
	JSON     json.RawMessage
}

// Doc returns a new copy of GKE's JSON, in which unset is not false.
func (p *Pool) Doc() (fields.Doc, error) { return decodeDoc(p.JSON) }

// IsBusy reports whether GKE says that it is busy with the pool.
func (p *Pool) IsBusy() bool {
	return p.Status == StatusProvisioning || p.Status == StatusReconciling || p.Status == StatusStopping
}

// A GroupSize is how many machines an instance group aims for, and how many of them run.
type GroupSize struct {
	Target, Running int64
	// Unstable is set while Compute is still working on it.
	Unstable bool
}

// A GroupError is why Compute last failed to start one of a group's machines.
type GroupError struct {
	Code  string
	Cause Cause
	At    time.Time
}

// IsRecent reports whether the error may still explain why its group lacks machines. Compute keeps errors for days.
func (e GroupError) IsRecent(now time.Time) bool { return now.Sub(e.At) < time.Hour }

// A ControlPlane is the version of one. During an upgrade in two steps it still
// acts as the older minor version, Emulated.
type ControlPlane struct{ Version, Emulated string }

// UpgradeInfo is what GKE says of one version in one cluster. Any of it may be empty.
type UpgradeInfo struct{ ControlPlaneVersion, AutoUpgradeTarget, EndOfStandardSupport, EndOfExtendedSupport string }

// A Cluster is a cluster as GKE reported it. Callers share it and must not
// modify it.
type Cluster struct {
	Name, Status, Etag string
	// Problem joins GKE's conditions and status message into stable text.
	Problem string
	// Cause is set if Problem is.
	Cause     Cause
	Autopilot bool
	// Channel is the release channel, if any.
	Channel      string
	ControlPlane ControlPlane
	Pools        []*Pool
	JSON         json.RawMessage
}

// Doc returns a new copy of GKE's JSON, in which unset is not false.
func (c *Cluster) Doc() (fields.Doc, error) { return decodeDoc(c.JSON) }

func decodeDoc(raw json.RawMessage) (fields.Doc, error) {
	var doc fields.Doc
	if err := json.Unmarshal(raw, &doc); err != nil {
		return nil, fmt.Errorf("cannot decode GKE's reply: %w", err)
	}
	return doc, nil
}

type conditionJSON struct {
	Code          string `json:"code"`
	CanonicalCode string `json:"canonicalCode"`
	Message       string `json:"message"`
}

// resourceJSON is what pools and clusters have in common.
type resourceJSON struct {
	Name          string          `json:"name"`
	Status        string          `json:"status"`
	Etag          string          `json:"etag"`
	StatusMessage string          `json:"statusMessage"`
	Conditions    []conditionJSON `json:"conditions"`
}

type poolJSON struct {
	resourceJSON

	Config struct {
		MachineType    string            `json:"machineType"`
		ImageType      string            `json:"imageType"`
		DiskType       string            `json:"diskType"`
		ResourceLabels map[string]string `json:"resourceLabels"`
	} `json:"config"`
	Version  string   `json:"version"`
	Groups   []string `json:"instanceGroupUrls"`
	Settings struct {
		Strategy string `json:"strategy"`
	} `json:"upgradeSettings"`
	UpdateInfo struct {
		BlueGreen struct {
			Phase    string   `json:"phase"`
			SoakEnds string   `json:"bluePoolDeletionStartTime"`
			Blue     []string `json:"blueInstanceGroupUrls"`
			Green    []string `json:"greenInstanceGroupUrls"`
		} `json:"blueGreenInfo"`
	} `json:"updateInfo"`
}

// DecodePool decodes a node pool's JSON. The result keeps raw.
func DecodePool(raw []byte) (*Pool, error) {
	var p poolJSON
	if json.Unmarshal(raw, &p) != nil || p.Name == "" {
		return nil, undecodable("a node pool")
	}
	upgrade := p.UpdateInfo.BlueGreen
	pool := &Pool{
		Name: p.Name, Status: p.Status, Etag: p.Etag, Version: p.Version,
		MachineType: p.Config.MachineType, ImageType: p.Config.ImageType, DiskType: p.Config.DiskType, OwnLabels: ownLabels(p.Config.ResourceLabels),
		Groups: parseGroups(p.Groups), BlueGroups: parseGroups(upgrade.Blue), GreenGroups: parseGroups(upgrade.Green),
		Strategy: p.Settings.Strategy, Phase: upgrade.Phase, JSON: raw,
	}
	if upgrade.SoakEnds != "" {
		pool.SoakEnds, _ = time.Parse(time.RFC3339Nano, upgrade.SoakEnds) // Without it, status shows none.
	}
	pool.Problem, pool.Cause = p.problem()
	return pool, nil
}

func ownLabels(all map[string]string) (own map[string]string) {
	for key, value := range all {
		if strings.HasPrefix(key, "provider-gke-") {
			if own == nil {
				own = map[string]string{}
			}
			own[key] = value
		}
	}
	return own
}

// DecodePools decodes the items of a list of pools. Most are as they were in
// the previous list, and those are not decoded again.
func DecodePools(list []json.RawMessage, previous []*Pool) (pools []*Pool, err error) {
	pools = make([]*Pool, len(list))
	for i, raw := range list {
		if i < len(previous) && bytes.Equal(previous[i].JSON, raw) {
			pools[i] = previous[i]
		} else if pools[i], err = DecodePool(raw); err != nil {
			return nil, err
		}
	}
	return pools, nil
}

// SamePools reports whether a reply is the list of exactly these pools, which most
// are. That spares parsing it.
func SamePools(reply []byte, pools []*Pool) bool {
	rest, same := bytes.CutPrefix(reply, []byte(`{"nodePools":`))
	separator := "["
	for _, pool := range pools {
		if !same || !bytes.HasPrefix(rest, []byte(separator)) {
			return false
		}
		rest, same = bytes.CutPrefix(rest[1:], pool.JSON)
		separator = ","
	}
	return same && string(rest) == "]}"
}

// DecodeCluster decodes a cluster's JSON. The result keeps raw.
func DecodeCluster(raw []byte) (*Cluster, error) { return DecodeClusterReusing(raw, nil) }

// DecodeClusterReusing is DecodeCluster that reuses pools as DecodePools does.
func DecodeClusterReusing(raw []byte, previous []*Pool) (*Cluster, error) {
	var c struct {
		resourceJSON

		Autopilot struct {
			Enabled bool `json:"enabled"`
		} `json:"autopilot"`
		ReleaseChannel struct {
			Channel string `json:"channel"`
		} `json:"releaseChannel"`
		Version   string            `json:"currentMasterVersion"`
		Emulated  string            `json:"currentEmulatedVersion"`
		NodePools []json.RawMessage `json:"nodePools"`
	}
	if json.Unmarshal(raw, &c) != nil || c.Name == "" {
		return nil, undecodable("a cluster")
	}
	pools, err := DecodePools(c.NodePools, previous)
	if err != nil {
		return nil, err
	}
	cluster := &Cluster{Name: c.Name, Status: c.Status, Etag: c.Etag, Autopilot: c.Autopilot.Enabled, Pools: pools, JSON: raw}
	cluster.Channel = c.ReleaseChannel.Channel
	cluster.ControlPlane = ControlPlane{Version: c.Version, Emulated: c.Emulated}
	cluster.Problem, cluster.Cause = c.problem()
	return cluster, nil
}

func undecodable(what string) error {
	return Unavailablef("GKE's reply holds %s that cannot be decoded", what)
}

func parseGroups(links []string) []GroupName {
	var groups []GroupName
	for _, link := range links {
		groups = append(groups, parseGroup(link))
	}
	return groups
}

// problem joins what GKE says is wrong, sorted and with nothing said twice.
func (r *resourceJSON) problem() (string, Cause) {
	var parts []string
	for _, c := range r.Conditions {
		text := StableText(c.Message)
		if c.Code != "UNKNOWN" && !strings.Contains(text, c.Code) {
			text = strings.TrimSuffix(c.Code+": "+text, ": ")
		}
		if text = cmp.Or(text, c.CanonicalCode); text != "" {
			parts = append(parts, text)
		}
	}
	message := StableText(r.StatusMessage)
	if message != "" && !slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(p, message) }) {
		parts = append(slices.DeleteFunc(parts, func(p string) bool { return strings.Contains(message, p) }), message)
	}
	if len(parts) == 0 {
		return "", ""
	}
	slices.Sort(parts)
	return shorten(strings.Join(slices.Compact(parts), "; "), maxMessage), causeOfConditions(r.StatusMessage, r.Conditions)
}
