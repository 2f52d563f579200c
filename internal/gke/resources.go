package gke

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/config/fields"
)

// GKE's statuses of pools and clusters.
const (
	StatusProvisioning = "PROVISIONING"
	StatusRunning      = "RUNNING"
	StatusReconciling  = "RECONCILING"
	StatusStopping     = "STOPPING"
)

// A Pool is a node pool as GKE reported it. Callers share it and must not
// modify it.
type Pool struct {
	Name, Status, Etag string
	// Problem joins GKE's conditions and status message into stable text.
	Problem        string
	MachineType    string
	ResourceLabels map[string]string
	// Groups holds the blue and the green groups too during a blue-green upgrade.
	Groups, BlueGroups, GreenGroups []GroupName
	// Phase is that of a blue-green upgrade.
	Phase string
	JSON  json.RawMessage
}

// Doc returns a new copy of GKE's JSON, in which unset is not false.
func (p *Pool) Doc() (fields.Doc, error) { return decodeDoc(p.JSON) }

// Working reports whether GKE says that it is busy with the pool.
func (p *Pool) Working() bool {
	return p.Status == StatusProvisioning || p.Status == StatusReconciling || p.Status == StatusStopping
}

// A Cluster is a cluster as GKE reported it. Callers share it and must not
// modify it.
type Cluster struct {
	Name, Status, Etag string
	// Problem joins GKE's conditions and status message into stable text.
	Problem   string
	Autopilot bool
	Pools     []*Pool
	JSON      json.RawMessage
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
		ResourceLabels map[string]string `json:"resourceLabels"`
	} `json:"config"`
	Groups     []string `json:"instanceGroupUrls"`
	UpdateInfo struct {
		BlueGreen struct {
			Phase string   `json:"phase"`
			Blue  []string `json:"blueInstanceGroupUrls"`
			Green []string `json:"greenInstanceGroupUrls"`
		} `json:"blueGreenInfo"`
	} `json:"updateInfo"`
}

func (p *poolJSON) pool(raw json.RawMessage) *Pool {
	upgrade := p.UpdateInfo.BlueGreen
	return &Pool{
		Name: p.Name, Status: p.Status, Etag: p.Etag, Problem: problem(p.StatusMessage, p.Conditions),
		MachineType: p.Config.MachineType, ResourceLabels: p.Config.ResourceLabels,
		Groups: parseGroups(p.Groups), BlueGroups: parseGroups(upgrade.Blue), GreenGroups: parseGroups(upgrade.Green),
		Phase: upgrade.Phase, JSON: raw,
	}
}

// decodePools decodes a list of pools. Most are as they were on the last poll,
// and those are not decoded again.
func decodePools(list []json.RawMessage, previous []*Pool) ([]*Pool, error) {
	pools := make([]*Pool, len(list))
	for i, raw := range list {
		if i < len(previous) && string(previous[i].JSON) == string(raw) {
			pools[i] = previous[i]
			continue
		}
		var p poolJSON
		if json.Unmarshal(raw, &p) != nil || p.Name == "" {
			return nil, unavailable("GKE's reply holds a node pool that cannot be decoded")
		}
		pools[i] = p.pool(raw)
	}
	return pools, nil
}

func parseGroups(links []string) []GroupName {
	var groups []GroupName
	for _, link := range links {
		groups = append(groups, parseGroup(link))
	}
	return groups
}

// problem joins what GKE says is wrong, sorted and with nothing said twice.
func problem(message string, conditions []conditionJSON) string {
	if message == "" && len(conditions) == 0 {
		return ""
	}
	var parts []string
	for _, c := range conditions {
		text := stable(c.Message)
		if c.Code != "UNKNOWN" && !strings.Contains(text, c.Code) {
			text = strings.TrimSuffix(c.Code+": "+text, ": ")
		}
		if text = cmp.Or(text, c.CanonicalCode); text != "" {
			parts = append(parts, text)
		}
	}
	message = stable(message)
	if message != "" && !slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(p, message) }) {
		parts = append(slices.DeleteFunc(parts, func(p string) bool { return strings.Contains(message, p) }), message)
	}
	slices.Sort(parts)
	return shorten(strings.Join(slices.Compact(parts), "; "), maxMessage)
}
