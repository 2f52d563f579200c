// Package inventory says what runs in GKE, from what the objects' status holds. It does no I/O.
package inventory

import (
	"k8s.io/utils/ptr"

	clusterscoped "github.com/providergke/provider-gke/apis/cluster/container/v1beta2"
	namespaced "github.com/providergke/provider-gke/apis/namespaced/container/v1beta1"
	"github.com/providergke/provider-gke/apis/shared"
)

// A Build is what a pool or a control plane is made of. A control plane has only a version.
type Build struct {
	Version     string `json:"version,omitempty"`
	MachineType string `json:"machineType,omitempty"`
	ImageType   string `json:"imageType,omitempty"`
}

// BuildOf returns what GKE last showed of an object's resource. It reads the generated
// types directly, since every pass calls it and a conversion would allocate.
func BuildOf(mg shared.Managed) Build {
	var version, machineType, imageType *string
	switch seen := mg.Observation().(type) {
	case *clusterscoped.ClusterObservation:
		version = seen.MasterVersion
	case *namespaced.ClusterObservation:
		version = seen.MasterVersion
	case *clusterscoped.NodePoolObservation:
		version = seen.Version
		if config := seen.NodeConfig; config != nil {
			machineType, imageType = config.MachineType, config.ImageType
		}
	case *namespaced.NodePoolObservation:
		version = seen.Version
		if config := seen.NodeConfig; config != nil {
			machineType, imageType = config.MachineType, config.ImageType
		}
	}
	return Build{Version: ptr.Deref(version, ""), MachineType: ptr.Deref(machineType, ""), ImageType: ptr.Deref(imageType, "")}
}
