// Package client calls GKE and Compute. A [Client] acts as one credential, and all
// Clients of a process have one [Shared]. Every failure comes back as a [gke.Error],
// whose kind tells the caller what to do.
//
// # Shared reads
//
// Each pool of a cluster needs the same list of pools, so one request serves them all.
// The caller says how old an answer may be. It gets the last answer if that is young
// enough, and otherwise waits for a request, along with everyone else who needs it. A
// maxAge of [gke.Fresh] demands a request that starts after the call. A failure is shared
// too, so that an outage costs one request for each cluster, not one for each pool.
// Credentials never share reads, since each may see different things. See sharedread.go.
//
// Reads never go backwards. After a write, or the end of an operation, no caller gets an
// answer about that cluster from a request that started earlier. See changes.go.
//
// # Cooldowns
//
// Some refusals would meet every caller alike. The client then repeats the refusal itself
// for a while, without asking Google, and marks it NotSent. That while is a cooldown.
//
//   - GKE says that another operation is in the way. Writes to the pool, or to its whole
//     cluster, get Busy. See busy.go.
//   - Google says to retry after some time. Calls about the cluster or zone, or all calls
//     that are charged to the project, get Throttled. See quota.go.
//   - The credential gives no access token. Every call gets that error. See tokens.go.
//
// # Limits
//
//   - Writes stay under a rate for each project that is charged for them. A write over the
//     rate gets Throttled, and a reservation that keeps its place. See writerate.go.
//   - Only so many callers may wait for one cluster, and for one credential. Further callers
//     get Pending at once, so a slow cluster cannot fill the memory. See concurrency.go.
//   - A request has a timeout, and a reply a largest size. See transport.go.
//
// Most waits are fractions or multiples of the poll interval. See timing.go.
package client
