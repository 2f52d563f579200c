# The checks that take too long for a pull request.
name: Nightly

on:
  schedule:
  - cron: '17 2 * * *'
  workflow_dispatch:

permissions:
  contents: read

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        target: [test-race, test-oracle, test-install, test-release, test-fit, gauntlet, chaos, chaos-mutants, explore, explore-mutants]
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    # Without micromamba, test-oracle skips and test-install has no kube-controller-manager.
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - name: Allow the test its own network namespace
      if: matrix.target == 'test-install' || matrix.target == 'test-release'
      run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
    - run: make ${{ matrix.target }}
    - name: Say which tests were skipped
      if: always() && matrix.target == 'test-race'
      run: .ci/report-skipped
