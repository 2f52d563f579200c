#!/bin/sh
# Raises an autoscaled pool's maximum, and fails if that changes the pool's size.
# The arguments name the pool to kubectl; without any it is the cluster-scoped example's.
set -eu

[ $# -gt 0 ] || set -- nodepools.container.gcp.upbound.io/autoscaled-nodes
kubectl=${KUBECTL:-kubectl}

size=$("$kubectl" get "$@" -o 'jsonpath={.status.capacity.nodes}')
if [ -z "$size" ]; then
	echo "The pool's size is unknown. Grant the provider roles/compute.viewer." >&2
	exit 1
fi
maximum=$(($("$kubectl" get "$@" -o 'jsonpath={.spec.forProvider.autoscaling.maxNodeCount}') + 2))

"$kubectl" patch "$@" --type merge -p "{\"spec\":{\"forProvider\":{\"autoscaling\":{\"maxNodeCount\":$maximum}}}}"
"$kubectl" wait "$@" --timeout 10m --for "jsonpath={.status.atProvider.autoscaling.maxNodeCount}=$maximum"
"$kubectl" wait "$@" --timeout 10m --for condition=Drifted=False

now=$("$kubectl" get "$@" -o 'jsonpath={.status.capacity.nodes}')
if [ "$now" != "$size" ]; then
	echo "Raising the maximum took the pool from $size nodes to $now." >&2
	exit 1
fi
echo "The maximum is $maximum and the pool still has $size nodes."
