// Package harness runs end-to-end tests against one shared stack: a real API
// server, the provider as a process with Crossplane's restricted role, and the
// GKE simulator. Each test gets a GKE project, a cluster, a namespace and
// ProviderConfigs of its own, so most can run in parallel.
//
//	func TestLabelsReachGKE(t *testing.T) {
//		t.Parallel()
//		e := harness.New(t)
//		pool := e.NodePool("web", `{forProvider: {nodeCount: 1}}`)
//		pool.WaitSettled()
//
//		pool.PatchSpec(`{forProvider: {nodeConfig: {labels: {team: a}}}}`)
//		pool.WaitSettled()
//		pool.Want("status.atProvider.nodeConfig.labels.team", "a")
//		pool.Quiet()
//	}
//
// Every YAML argument may be indented with tabs and may hold the placeholders
// ${id}, ${project}, ${location}, ${cluster}, ${clusterPath}, ${namespace} and
// ${config}. Give cluster-scoped objects a name that starts with ${id}.
//
// A pool with nothing to do is polled without going through the engine. So
// [Object.Quiet] and [Object.ForcePasses] make passes happen, and
// [Object.WaitPolls] and [Env.NoWrites] only let polls go by.
//
// A test that stops the provider or changes its flags uses [Env.Provider] and
// does not call t.Parallel. One that alters the control plane uses [Private].
//
// A failed test prints its objects, their events, its GKE writes and its part
// of the provider's log. These variables tune a run:
//
//	PROVIDER_GKE_POLL    the provider's --poll (500ms)
//	PROVIDER_GKE_WAIT    how long any one wait may take (2m)
//	PROVIDER_GKE_BINARY  a provider to run instead of building one
package harness
