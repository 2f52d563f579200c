package judge

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

const (
	// Poll is the provider's poll interval.
	Poll = time.Minute
	// FreezeLength is how long a freeze lasts. It begins at midnight UTC, as virtual time does.
	FreezeLength = 4 * time.Minute

	// Admin may do anything in GKE.
	Admin = "admin@example.com"
	// Outsider may do nothing in GKE.
	Outsider = "outsider@example.com"

	defaultPool = "default-pool"
)

var (
	// Project holds all that a run creates.
	Project = gkesim.Ref{Project: "p"}
	// HostCluster holds the pools of all NodePools.
	HostCluster = gkesim.Ref{Project: "p", Location: "us-central1", Cluster: "c"}

	// Releases are all the versions that a run uses, oldest first.
	Releases = []string{"1.32.4-gke.100", "1.32.10-gke.50", "1.33.1-gke.1100", gkesim.DefaultVersion, "1.34.3-gke.1300"}
)

// IsOlder reports whether release a comes before release b.
func IsOlder(a, b string) bool {
	return a != "" && slices.Index(Releases, a) < slices.Index(Releases, b)
}

// A Manifest is what a person has written of a NodePool or a Cluster. A zero leaves a field out.
type Manifest struct {
	IsCluster             bool
	ExternalName, Account string
	Location              string

	Machine, Label string
	Pods, Zones    int
	NodeCount      int
	// Version pins a pool's nodes, or is a Cluster's minMasterVersion.
	Version string
	// MaxNodes turns autoscaling on, in initProvider if SeedOnly.
	MaxNodes int
	SeedOnly bool

	Replace, Protected bool
	BlueGreen          bool
	Attempts           int64
	// Budget is a number of nodes, or "".
	Budget string
	// Freezes adds a budget of no nodes that applies for FreezeLength.
	Freezes bool
	// HaltsOnRegression and StartupGrace are from spec.disruption.workloads.
	HaltsOnRegression bool
	StartupGrace      time.Duration
	// Accept is the annotation that overrules holds.
	Accept string

	Create, Update, Delete, Paused bool
}

// Names returns the resource that the manifest names.
func (m Manifest) Names() gkesim.Ref {
	if m.IsCluster {
		return gkesim.Ref{Project: Project.Project, Location: m.Location, Cluster: m.ExternalName}
	}
	return HostCluster.WithPool(m.ExternalName)
}

// PoolWithPods returns the pool that has the manifest's machine type, until it is replaced.
func (m Manifest) PoolWithPods() gkesim.Ref {
	if m.IsCluster {
		return m.Names().WithPool(defaultPool)
	}
	return m.Names()
}

// NodeLocations are zones of the manifest's own region.
func (m Manifest) NodeLocations() []any {
	return []any{m.Location + "-a", m.Location + "-b", m.Location + "-c"}[:m.Zones]
}

// MayWrite reports whether the object may change or delete its resource.
func (m Manifest) MayWrite() bool { return m.Update || m.Delete }

// MayInherit reports whether the object would keep a deleted object's resource from being deleted.
func (m Manifest) MayInherit() bool { return m.MayWrite() || m.Create }

// WantsAutoscaler reports whether forProvider asks for an autoscaler.
func (m Manifest) WantsAutoscaler() bool { return m.MaxNodes > 0 && !m.SeedOnly }

// Tokens returns the tokens that the manifest accepts.
func (m Manifest) Tokens() []string {
	return strings.FieldsFunc(m.Accept, func(r rune) bool { return r == ',' })
}

// FreezeEnds returns the end of today's freeze.
func FreezeEnds() time.Time { return time.Now().Truncate(24 * time.Hour).Add(FreezeLength) }

// allowance returns how many nodes the manifest's budgets allow out now.
func (m Manifest) allowance() (nodes int64, isLimited bool) {
	if m.Freezes && time.Now().Before(FreezeEnds()) {
		return 0, true
	}
	nodes, err := strconv.ParseInt(m.Budget, 10, 64)
	return nodes, err == nil
}

// String lists the fields that are set.
func (m Manifest) String() string {
	type withoutMethods Manifest
	all := strings.Fields(strings.Trim(fmt.Sprintf("%+v", withoutMethods(m)), "{}"))
	set := slices.DeleteFunc(all, func(field string) bool {
		_, value, _ := strings.Cut(field, ":")
		return value == "" || value == "0" || value == "0s" || value == "false"
	})
	return strings.ReplaceAll(strings.Join(set, " "), ":true", "")
}
