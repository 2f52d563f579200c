version: "2"

run:
  tests: true
  timeout: 20m

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - gocritic
    - godox
    - govet
    - ineffassign
    - misspell
    - nilerr
    - nolintlint
    - revive
    - staticcheck
    - unconvert
    - unparam
    - unused
    - usestdlibvars
  settings:
    depguard:
      rules:
        development-tools:
          files: ["**/internal/**", "**/cmd/provider/*.go", "**/cmd/kubectl-gke_pools/*.go", "**/apis/**", "**/config/**", "!**/internal/dev/**", "!$test"]
          deny:
            - pkg: github.com/providergke/provider-gke/internal/dev
              desc: The provider and the plugin must not link the development tools.
        simulator:
          files: ["**/internal/dev/gkesim/*.go", "!$test"]
          deny:
            - pkg: github.com/providergke/provider-gke
              desc: The simulator shares no code with the provider, so that it can contradict it.
        judge:
          files: ["**/test/explore/judge/*.go", "**/test/explore/pods/*.go"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/dev/gkesim$
            - github.com/providergke/provider-gke/test/explore/pods$
          deny:
            - pkg: github.com/providergke/provider-gke
              desc: The explorer's judge goes by the simulator and the model of pods alone, so that it can contradict the provider.
        no-io:
          files: ["**/internal/rollout/*.go", "**/internal/status/*.go", "**/internal/engine/*.go", "**/internal/plan/*.go", "**/internal/observe/*.go", "**/internal/object/*.go", "**/internal/roll/*.go", "**/internal/replace/*.go", "**/internal/gate/*.go", "**/internal/manifest/*.go", "**/internal/journal/*.go", "**/internal/budget/*.go", "**/internal/capacity/*.go", "**/internal/workload/*.go", "**/internal/health/*.go", "**/internal/drain/*.go", "**/internal/gke/*.go", "!$test"]
          deny:
            - {pkg: net/http, desc: Only gke/client calls Google.}
            - {pkg: k8s.io/client-go, desc: Nothing from the engine down has a Kubernetes client.}
            - {pkg: sigs.k8s.io/controller-runtime, desc: Nothing from the engine down has a Kubernetes client.}
        # Each layer may import only what its rule lists.
        base:
          files: ["**/internal/gke/*.go", "**/internal/backoff/*.go", "**/internal/budget/*.go", "**/internal/machines/*.go", "**/internal/fields/*.go", "**/internal/roll/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/machines$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        workload:
          files: ["**/internal/workload/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/machines$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        health-and-drain:
          files: ["**/internal/health/*.go", "**/internal/drain/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/workload$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        formats:
          files: ["**/internal/journal/*.go", "**/internal/capacity/*.go", "**/internal/gate/*.go", "**/internal/manifest/*.go", "**/internal/replace/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/backoff$
            - github.com/providergke/provider-gke/internal/budget$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/drain$
            - github.com/providergke/provider-gke/internal/health$
            - github.com/providergke/provider-gke/internal/journal$
            - github.com/providergke/provider-gke/internal/replace$
            - github.com/providergke/provider-gke/internal/roll$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        client:
          files: ["**/internal/gke/client/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/backoff$
            - github.com/providergke/provider-gke/internal/gate$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/version$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        cluster-client:
          files: ["**/internal/workload/client/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/gate$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/gke/client$
            - github.com/providergke/provider-gke/internal/drain$
            - github.com/providergke/provider-gke/internal/health$
            - github.com/providergke/provider-gke/internal/workload$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        object:
          files: ["**/internal/object/*.go", "**/internal/observe/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/budget$
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/gate$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/history$
            - github.com/providergke/provider-gke/internal/journal$
            - github.com/providergke/provider-gke/internal/manifest$
            - github.com/providergke/provider-gke/internal/object$
            - github.com/providergke/provider-gke/internal/policy$
            - github.com/providergke/provider-gke/internal/replace$
            - github.com/providergke/provider-gke/internal/drain$
            - github.com/providergke/provider-gke/internal/health$
            - github.com/providergke/provider-gke/internal/workload$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        plan:
          files: ["**/internal/plan/*.go", "**/internal/rollout/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/budget$
            - github.com/providergke/provider-gke/internal/capacity$
            - github.com/providergke/provider-gke/internal/gate$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/history$
            - github.com/providergke/provider-gke/internal/journal$
            - github.com/providergke/provider-gke/internal/machines$
            - github.com/providergke/provider-gke/internal/manifest$
            - github.com/providergke/provider-gke/internal/object$
            - github.com/providergke/provider-gke/internal/observe$
            - github.com/providergke/provider-gke/internal/replace$
            - github.com/providergke/provider-gke/internal/roll$
            - github.com/providergke/provider-gke/internal/drain$
            - github.com/providergke/provider-gke/internal/health$
            - github.com/providergke/provider-gke/internal/workload$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        engine:
          files: ["**/internal/engine/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/drain$
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/gate$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/history$
            - github.com/providergke/provider-gke/internal/health$
            - github.com/providergke/provider-gke/internal/journal$
            - github.com/providergke/provider-gke/internal/manifest$
            - github.com/providergke/provider-gke/internal/object$
            - github.com/providergke/provider-gke/internal/observe$
            - github.com/providergke/provider-gke/internal/plan$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        status:
          files: ["**/internal/status/*.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/providergke/provider-gke/internal/fields$
            - github.com/providergke/provider-gke/internal/engine$
            - github.com/providergke/provider-gke/internal/gate$
            - github.com/providergke/provider-gke/internal/gke$
            - github.com/providergke/provider-gke/internal/history$
            - github.com/providergke/provider-gke/internal/health$
            - github.com/providergke/provider-gke/internal/journal$
            - github.com/providergke/provider-gke/internal/manifest$
            - github.com/providergke/provider-gke/internal/object$
            - github.com/providergke/provider-gke/internal/observe$
            - github.com/providergke/provider-gke/internal/plan$
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        adapter:
          files: ["**/internal/controller/adapter/*.go", "!$test"]
          list-mode: lax
          deny:
            - pkg: github.com/providergke/provider-gke/internal
              desc: Imports point down; see docs/architecture.md.
        services:
          files: ["**/internal/orphans/*.go", "**/internal/claims/*.go", "**/internal/objectindex/*.go", "**/internal/connection/*.go", "**/internal/credentials/*.go", "**/internal/policy/*.go", "**/internal/changelog/*.go", "**/internal/metrics/*.go", "!$test"]
          deny:
            - pkg: github.com/providergke/provider-gke/internal/controller
              desc: Imports point down; see docs/architecture.md.
            - pkg: github.com/providergke/provider-gke/internal/provider
              desc: Imports point down; see docs/architecture.md.
        plugin:
          files: ["**/internal/cli/**", "**/cmd/kubectl-gke_pools/*.go", "!$test"]
          deny:
            - pkg: github.com/providergke/provider-gke/internal/controller
              desc: The plugin runs the engine, and no controller; see docs/architecture.md.
            - pkg: github.com/providergke/provider-gke/internal/provider
              desc: The plugin runs the engine, and no controller; see docs/architecture.md.
        without-plugin:
          files: ["**/internal/**", "**/cmd/provider/*.go", "**/apis/**", "**/config/**", "!**/internal/cli/**", "!**/internal/dev/**", "!$test"]
          deny:
            - pkg: github.com/providergke/provider-gke/internal/cli
              desc: The provider must not link the plugin.
            - pkg: sigs.k8s.io/kustomize
              desc: Only the plugin builds kustomizations.
        tests:
          deny:
            - pkg: github.com/stretchr/testify
              desc: Use table tests and go-cmp.
            - pkg: github.com/onsi
              desc: Use table tests and go-cmp.
    errcheck:
      exclude-functions:
        # Nothing useful can be done when a report to a terminal or a buffer fails.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    rules:
      # Cluster-scoped kinds are the runtime's "legacy" ones, Crossplane grants only
      # core/v1 events, and the frozen jws package is enough to check our own keys.
      # upjet's successor to OverrideFieldNames reads older generated types, which a clean generation lacks.
      - linters: [staticcheck]
        text: 'SA1019: .*(LegacyManaged|LegacyManagementPoliciesResolver|GetEventRecorderFor|oauth2/jws|OverrideFieldNames)'

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes:
        - github.com/providergke/provider-gke

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
