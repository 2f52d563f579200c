#!/bin/sh
# uptest gives a hook no arguments, so this one names the namespaced example's pool.
exec "$(dirname "$0")/raise-maximum.sh" --namespace default nodepools.container.gcp.m.upbound.io/ns-autoscaled-nodes
