package forecast

import (
	"time"

	fleet "github.com/providergke/provider-gke/apis/fleet/v1alpha1"
	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/connection"
)

// A Source says where the base came from. The base is Input.Before and Input.PoliciesBefore.
type Source uint8

// The sources.
const (
	// NoBase means that nothing is known from before the edit, so removals cannot be seen.
	NoBase Source = iota
	// Manifests means that the base is the files from before the edit.
	Manifests
	// ControlPlane means that the base is the objects stored in Kubernetes, with their records and status.
	ControlPlane
)

// Input is the edit to forecast.
type Input struct {
	// Objects are the manifests after the edit.
	Objects []shared.Managed
	// Before are the objects before the edit.
	Before []shared.Managed
	Source Source
	// IsOutside is asked about each object that is in Before and not in Objects. It reports whether
	// the object lies outside the edit. If it does not, or if IsOutside is nil, the edit deletes the object.
	IsOutside func(shared.Managed) bool
	// OnlyNamespace is set if Before holds just that namespace, because the caller may list no more.
	OnlyNamespace string

	// Policies are the RolloutPolicies among the manifests, and PoliciesBefore are those of the base.
	Policies, PoliciesBefore []*fleet.RolloutPolicy
	// PoliciesForbidden is set if the caller may not list the control plane's RolloutPolicies.
	PoliciesForbidden bool

	// Projects holds the project of each ProviderConfig.
	Projects map[connection.ConfigRef]string
	// Project is for an object that gets no project from its spec or its ProviderConfig.
	Project string
	// ForbiddenConfigs are the ProviderConfigs that the caller may not read.
	ForbiddenConfigs map[connection.ConfigRef]bool

	// ProtectPools is the provider's --protect-node-pools.
	ProtectPools bool
	// ProviderDrains says that the provider has the rights to drain, wherever an object's stored status does not tell.
	ProviderDrains bool
	// Now defaults to the present.
	Now time.Time
	// Progress, if set, is called from several goroutines as objects are finished.
	Progress func(done, total int)
}

// blindSpots says what a forecast cannot know with this kind of base.
func (in *Input) blindSpots() []string {
	if in.OnlyNamespace != "" {
		return []string{"Objects outside the namespace are unknown, as you may not list them. The change may move them, or they may manage the same resources."}
	}
	switch in.Source {
	case NoBase:
		return []string{"Removals are unknown: fields and objects that the change removes, and protections that it lifts. So is whether an object is new, or an edit has lowered a version. Give --base or --control-plane to see them."}
	case Manifests:
		return []string{"Halted rolls, failed calls and holds from earlier changes are unknown, as only the control plane remembers them. Give --control-plane to see them."}
	}
	return nil
}
