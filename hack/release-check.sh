#!/usr/bin/env bash
# Refuses a release that cannot be right, before anything is installed, built or pushed.
# make release runs it.
set -euo pipefail

fail() {
	echo "Cannot release: $*" >&2
	exit 1
}

# Semantic versioning, less the +build part, which a registry does not allow in a tag.
number='(0|[1-9][0-9]*)'
identifier="($number|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
semver="^v$number\.$number\.$number(-$identifier(\.$identifier)*)?$"

# A first part with no dot and no port would be taken for an account on a default registry.
host='(localhost|[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+)(:[0-9]+)?|[A-Za-z0-9-]+:[0-9]+'
registry="^($host)(/[a-z0-9]+([._-]+[a-z0-9]+)*)*/?$"

[[ -n $REGISTRY ]] || fail "say where to push, as in REGISTRY=registry.example.com/team."
[[ $REGISTRY =~ $registry ]] || fail "REGISTRY takes a host and a path in lower case, such as registry.example.com/team, not $REGISTRY."

changes=$(git status --porcelain --untracked-files=normal)
[[ -z $changes ]] || fail "commit or remove these changes first:"$'\n'"$changes"

[[ -n $VERSION ]] || fail "there is no VERSION. Tag this commit, as in git tag v1.2.3."
[[ $VERSION =~ $semver ]] || fail "VERSION takes a version such as v1.2.3 or v1.2.3-rc.1, not $VERSION."
tagged=$(git rev-parse --quiet --verify "refs/tags/$VERSION^{commit}") || fail "there is no tag $VERSION. Tag this commit with its version."
[[ $tagged == "$(git rev-parse HEAD)" ]] || fail "the tag $VERSION is on another commit. Check it out first."

[[ $TRANSPARENCY_LOG =~ ^(true|false)$ ]] || fail "TRANSPARENCY_LOG takes true or false, not $TRANSPARENCY_LOG."
if [[ -z $COSIGN_KEY ]]; then
	# Anywhere else, cosign would ask a person to sign in, and put their address in a public log.
	[[ -n ${ACTIONS_ID_TOKEN_REQUEST_URL:-} ]] || fail "give COSIGN_KEY, or run in a GitHub workflow that has id-token: write."
	[[ $TRANSPARENCY_LOG == true ]] || fail "a signature without a key can be verified only through the log. Leave TRANSPARENCY_LOG on."
elif [[ $COSIGN_KEY != *:* && ! -f $COSIGN_KEY ]]; then
	fail "COSIGN_KEY names no file: $COSIGN_KEY."
fi
