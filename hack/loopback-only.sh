#!/usr/bin/env bash
# Runs a command in a network namespace that has nothing but loopback. Crossplane and the
# packaged provider listen on every interface, at fixed ports.
set -euo pipefail

unshare=(unshare --net)
[[ $EUID -eq 0 ]] || unshare+=(--map-root-user)
if ! "${unshare[@]}" ip link set lo up; then
	echo "Cannot make a network namespace. That takes Linux, unshare and ip, and either root or user namespaces." >&2
	exit 1
fi
exec "${unshare[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
