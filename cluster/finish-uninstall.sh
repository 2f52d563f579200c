#!/usr/bin/env bash
# Lets the objects of a deleted Provider go, and with them its CRDs. See docs/install.md.
#
# Crossplane removes the provider's pod at the same time as the CRDs, so nothing is left
# to remove the objects' finalizers. This touches only kinds whose CRD is being deleted,
# and never contacts GKE: every pool and cluster stays. It needs kubectl and jq.
set -euo pipefail

kubectl=${KUBECTL:-kubectl}
kinds=(
	{nodepools,clusters}.container.gcp.{,m.}upbound.io
	{providerconfigusages,providerconfigs}.gcp.{,m.}upbound.io
	clusterproviderconfigs.gcp.m.upbound.io
)

# NAMESPACE|NAME|PATCH for each object that has a finalizer of the provider. Others' finalizers stay.
releases='
	["finalizer.managedresource.crossplane.io", "finalizer.providerconfigusage.crossplane.io", "in-use.crossplane.io"] as $ours
	| .items[].metadata | (.finalizers // []) as $all | select($all - $ours != $all)
	| "\(.namespace // "")|\(.name)|\({metadata: {finalizers: ($all - $ours)}} | tojson)"'

terminating=$("$kubectl" get crd "${kinds[@]}" --ignore-not-found --output json |
	jq --raw-output '.items[].metadata | select(.deletionTimestamp) | .name')
if [[ -z $terminating ]]; then
	echo "No CRD of provider-gke is being deleted, so nothing was changed."
	exit 0
fi

for kind in $terminating; do
	objects=$("$kubectl" get "$kind" --all-namespaces --output json | jq --raw-output "$releases")
	[[ -n $objects ]] || continue
	while IFS='|' read -r namespace name patch; do
		"$kubectl" patch "$kind" --namespace "$namespace" "$name" --type merge --patch "$patch"
	done <<<"$objects"
done
echo "The objects have been released. Their pools and clusters stay in GKE."
