package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
)

// maxNamedPools keeps a message readable in a cluster with hundreds of pools.
const maxNamedPools = 10

// followDNS reports the pools whose nodes were built before the cluster's DNS settings changed.
// GKE shows only the new settings, so the old ones are remembered from pass to pass.
// Autopilot decides its own DNS, and rebuilds its own nodes.
func (p clusterPlan) followDNS() {
	last := p.Memory.DNS
	current := fields.NodeResolver(p.Live)
	outdated := map[string]journal.PoolDNS{}
	for _, pool := range p.in.Cluster.Pools {
		if built := resolverOf(pool, last); built.Resolver != "" && built.Resolver != current {
			outdated[pool.Name] = built
		}
	}

	p.Memory.DNS = nil
	managed := p.Spec[rowDNSConfig.Path] != nil
	if p.in.Cluster.Autopilot || (!managed && len(outdated) == 0) {
		return
	}
	p.Memory.DNS = &journal.DNS{Resolver: current, Outdated: outdated}
	if len(outdated) == 0 {
		return
	}
	names := slices.Sorted(maps.Keys(outdated))
	if len(names) > maxNamedPools {
		names = append(names[:maxNamedPools], fmt.Sprintf("and %d more", len(outdated)-maxNamedPools))
	}
	p.report(Finding{Severity: Note, Reason: NodesNeedRebuilding, Field: rowDNSConfig.Path, Message: fmt.Sprintf(
		"The nodes of these pools keep the old DNS settings, and need rebuilding: %s. Give each pool a newer version, another machine type or another image type, or replace it",
		strings.Join(names, ", "))})
}

// resolverOf returns the DNS settings that a pool's nodes have, as far as the last pass could tell.
func resolverOf(pool *gke.Pool, last *journal.DNS) journal.PoolDNS {
	if last == nil {
		return journal.PoolDNS{}
	}
	build := buildOf(pool)
	// A pool that is being rolled may show its new version while old nodes still run.
	if old, found := last.Outdated[pool.Name]; found && (old.Build == build || pool.Status != gke.StatusRunning) {
		return old
	}
	return journal.PoolDNS{Resolver: last.Resolver, Build: build}
}

// buildOf identifies a pool's nodes by settings that cannot change unless every node is rebuilt.
func buildOf(pool *gke.Pool) string {
	live, _ := pool.Doc() // It has been decoded as part of the cluster.
	return journal.HashText(strings.Join([]string{pool.Version, pool.MachineType, live.Text(rowImageType.APIPath)}, " "))
}
