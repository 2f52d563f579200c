package journal

// DNS is what has been seen of a cluster's DNS settings. A node keeps those that it was built with.
type DNS struct {
	// Resolver names the cluster's settings at the last pass.
	Resolver string `json:"resolver"`
	// Outdated holds, by name, the pools that were built with other settings.
	Outdated map[string]PoolDNS `json:"outdated,omitempty"`
}

// PoolDNS is the DNS settings that a pool's nodes were built with.
type PoolDNS struct {
	Resolver string `json:"resolver"`
	// Build is a hash of the pool's version, machine type and image type at that time.
	Build string `json:"build"`
}
