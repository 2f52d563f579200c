#!/usr/bin/env bash
# Runs a command and fails if it adds, changes or removes a file that Git does not ignore.
# Uncommitted work is no obstacle: the tree is compared with itself, not with HEAD.
set -euo pipefail

# snapshot prints a Git tree of the files as they are now, leaving the real index alone.
snapshot() {
	GIT_INDEX_FILE=$scratch/index git add --all .
	GIT_INDEX_FILE=$scratch/index git write-tree
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

before=$(snapshot)
"$@"
after=$(snapshot)
if [[ $before != "$after" ]]; then
	git --no-pager diff --stat "$before" "$after" >&2
	echo "'$*' changed the files above. Commit them." >&2
	exit 1
fi
