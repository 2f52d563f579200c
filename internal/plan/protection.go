package plan

import (
	"slices"

	"github.com/providergke/provider-gke/internal/object"
)

// A protection is the deletion protection that keeps an object's resource.
type protection struct {
	on bool
	// where says whose protection it is, if not the object's own. It follows "deletionProtection is on".
	where string
	// howToLift follows "To destroy it,".
	howToLift string
}

// protection returns the object's own protection, or else that of a pool which would go with a Cluster.
func (p *Plan) protection() protection {
	in := &p.Input
	switch {
	case in.IsProtected() && in.IsPool():
		return protection{on: true, howToLift: "set spec.disruption.deletionProtection to false"}
	case in.IsProtected():
		return protection{on: true, howToLift: "set spec.forProvider.deletionProtection to false"}
	}
	pools := in.protectedPools()
	if len(pools) == 0 {
		return protection{}
	}

	managers := in.Managers[pools[0]]
	if at := slices.IndexFunc(managers, isProtected); at >= 0 {
		return protection{
			on:        true,
			where:     " in " + managers[at].Name + ", whose pool would go with it",
			howToLift: "first set spec.disruption.deletionProtection to false in " + managers[at].Name,
		}
	}
	return protection{
		on:        true,
		where:     " for pool " + pools[0] + ", whose NodePool has let go of it without lifting that",
		howToLift: "first delete that pool, or manage it with a NodePool that sets spec.disruption.deletionProtection to false",
	}
}

func isProtected(m object.Manager) bool { return m.Protected }

// protectedPools returns the pools that keep a Cluster's cluster from being deleted.
//
// The way to keep a protected pool is to let its NodePool go. That must not set off the deletion
// of the cluster, so a pool that has lost its NodePool stays as protected as it last was.
func (in *Input) protectedPools() []string {
	if in.Cluster == nil {
		return nil
	}
	var protected []string
	for _, pool := range in.Cluster.Pools {
		managers := in.Managers[pool.Name]
		wasLetGo := len(managers) == 0 && slices.Contains(in.Memory.ProtectedPools, pool.Name)
		if wasLetGo || slices.ContainsFunc(managers, isProtected) {
			protected = append(protected, pool.Name)
		}
	}
	return protected
}
