package report

import (
	"encoding/json"
	"io"
	"time"

	"github.com/providergke/provider-gke/internal/cli/forecast"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/plan"
)

// formatVersion changes only if a key goes or changes its meaning.
const formatVersion = 1

type reportJSON struct {
	FormatVersion int                 `json:"formatVersion"`
	Summary       summary             `json:"summary"`
	Objects       []objectJSON        `json:"objects"`
	Rollouts      []*forecast.Rollout `json:"rollouts,omitempty"`
	Unknown       []string            `json:"unknown,omitempty"`
}

type objectJSON struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Resource  string `json:"resource,omitempty"`
	// An object has an action or an error, so that a failure cannot be read as None.
	Action forecast.Action `json:"action,omitempty"`
	Error  string          `json:"error,omitempty"`

	MovedFrom            *forecast.Place `json:"movedFrom,omitempty"`
	Adopts               bool            `json:"adopts,omitempty"`
	Outside              bool            `json:"outsideFiles,omitempty"`
	MovedByCluster       bool            `json:"movedByCluster,omitempty"`
	UpgradesControlPlane bool            `json:"upgradesControlPlane,omitempty"`
	RebuildsControlPlane bool            `json:"rebuildsControlPlane,omitempty"`

	NodesRolled    int64         `json:"nodesRolled"`
	NodesRemoved   int64         `json:"nodesRemoved"`
	NodesEvicted   int64         `json:"nodesEvicted,omitempty"`
	NodesOut       int64         `json:"nodesOutAtOnce"`
	PeakExtraNodes int64         `json:"peakExtraNodes"`
	Uncounted      bool          `json:"nodesUncounted,omitempty"`
	Before         *capacityJSON `json:"capacityBefore,omitempty"`
	After          *capacityJSON `json:"capacityAfter,omitempty"`

	Fields          []fieldJSON          `json:"fields"`
	Calls           []string             `json:"calls"`
	Drains          []drainJSON          `json:"drains,omitempty"`
	Impact          []impactJSON         `json:"impact,omitempty"`
	WorkloadsUnseen string               `json:"workloadsUnseen,omitempty"`
	Holds           []holdJSON           `json:"holds,omitempty"`
	Blockers        []string             `json:"blockers,omitempty"`
	ProtectionsOff  []string             `json:"protectionsOff,omitempty"`
	Loosened        []forecast.Loosening `json:"loosened,omitempty"`
	Notes           []string             `json:"notes,omitempty"`
	Unknown         []string             `json:"unknown,omitempty"`

	OnceAccepted *objectJSON `json:"onceAccepted,omitempty"`
}

type fieldJSON struct {
	Path   string        `json:"path"`
	Live   string        `json:"live"`
	Wanted string        `json:"wanted"`
	Effect fields.Effect `json:"effect"`
}

type capacityJSON struct {
	Nodes       int64 `json:"nodes"`
	CPUs        int64 `json:"cpus"`
	MemoryBytes int64 `json:"memoryBytes"`
}

type holdJSON struct {
	Reason  plan.Reason `json:"reason"`
	Message string      `json:"message"`
	Until   time.Time   `json:"until,omitzero"`
	Accept  string      `json:"accept,omitempty"`
}

// JSON writes a forecast for programs, with every object in it.
func JSON(w io.Writer, f *forecast.Forecast) error {
	r := reportJSON{FormatVersion: formatVersion, Summary: summaryOf(f.Objects), Objects: []objectJSON{}, Rollouts: f.Rollouts, Unknown: f.Unknown}
	for _, o := range f.Objects {
		r.Objects = append(r.Objects, jsonOf(o))
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

func jsonOf(o *forecast.Object) objectJSON {
	j := objectJSON{
		Kind: o.Kind, Namespace: o.Managed.GetNamespace(), Name: o.Managed.GetName(), Action: o.Action,
		MovedFrom: o.MovedFrom, Adopts: o.Adopts, Outside: o.Outside, MovedByCluster: o.MovedByCluster,
		UpgradesControlPlane: o.UpgradesControlPlane(), RebuildsControlPlane: o.RebuildsControlPlane,
		NodesRolled: o.NodesRolled, NodesRemoved: o.NodesRemoved, NodesEvicted: o.NodesEvicted,
		NodesOut: o.NodesOut, PeakExtraNodes: o.PeakExtraNodes, Uncounted: o.Uncounted,
		Before: (*capacityJSON)(o.Before), After: (*capacityJSON)(o.After),
		Drains: drainsJSON(o.Drains), Impact: impactsJSON(o.Workloads), WorkloadsUnseen: o.WorkloadsUnseen,
		Fields: []fieldJSON{}, Calls: methods(o), Blockers: o.Blockers, ProtectionsOff: o.ProtectionsOff, Loosened: o.Loosened, Notes: o.Notes, Unknown: o.Unknown,
	}
	if o.Resource != nil {
		j.Resource = o.Resource.String()
	}
	if o.Err != nil {
		j.Action, j.Error = "", o.Err.Error()
	}
	for _, f := range o.Fields {
		j.Fields = append(j.Fields, fieldJSON{Path: f.Path, Live: f.Live, Wanted: f.Wanted, Effect: f.Effect})
	}
	for _, h := range o.Holds {
		j.Holds = append(j.Holds, holdJSON{Reason: h.Reason, Message: h.Message, Until: h.Until.UTC(), Accept: h.Accept})
	}
	if o.OnceAccepted != nil {
		j.OnceAccepted = new(jsonOf(o.OnceAccepted))
	}
	return j
}
