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
      - linters: [staticcheck]
        text: 'SA1019: .*(LegacyManaged|LegacyManagementPoliciesResolver|GetEventRecorderFor|oauth2/jws)'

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
