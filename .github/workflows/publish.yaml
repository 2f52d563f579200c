# Releases a version when it is tagged: pushes both packages, signed, and attaches the kubectl
# plugin and the SBOMs to the release's page.
#
# The repository variable XPKG_REGISTRY says where, as HOST/ORGANIZATION. GitHub's own registry
# needs nothing more. Any other needs the secrets XPKG_USERNAME and XPKG_PASSWORD.
#
# There is no key: the signatures name this file and the tag. Renaming the file would fail
# every user's verification. See docs/verify.md.
name: Publish

on:
  push:
    tags: ['v[0-9]+.[0-9]+.[0-9]+*']

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.XPKG_REGISTRY }}

jobs:
  # The tests have a job of their own, so that nothing they run can sign or push.
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
    - name: Check the settings
      run: ': "${REGISTRY:?set the repository variable XPKG_REGISTRY}"'
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
    - run: .ci/run

  release:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    permissions:
      contents: write
      id-token: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version-file: go.mod
        # A release is built from source alone.
        cache: false
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - name: Sign in to the registry
      env:
        USERNAME: ${{ secrets.XPKG_USERNAME || github.actor }}
        PASSWORD: ${{ secrets.XPKG_PASSWORD || github.token }}
      run: printf %s "$PASSWORD" | docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin
    - run: make release PLUGIN_URL="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$VERSION"
    - name: Attach the files to the release
      env:
        GH_TOKEN: ${{ github.token }}
        PRERELEASE: ${{ contains(github.ref_name, '-') }}
      run: |
        gh release view "$VERSION" >/dev/null 2>&1 || gh release create "$VERSION" --verify-tag --generate-notes --prerelease="$PRERELEASE"
        gh release upload "$VERSION" _output/release/* --clobber
