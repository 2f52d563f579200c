#!/usr/bin/env bash
# Hands NodePools and Clusters back to provider-gcp-container. See docs/migrating.md.
#
#   hand-back.sh prepare   before changing the Provider's package
#   hand-back.sh finish    once the new package is healthy
#
# Either may be run again after an interruption. Neither contacts GKE.
set -euo pipefail

kubectl=${KUBECTL:-kubectl}
# It marks what this script paused, so that an object which was paused already stays so.
mark=provider-gke/handing-back
usage_finalizer=finalizer.providerconfigusage.crossplane.io

# crds NAME... prints those that exist. A kind that was never activated has no CRD.
crds() {
	"$kubectl" get crd "$@" --ignore-not-found --output custom-columns=:metadata.name --no-headers
}

# rows KIND JSONPATH... prints a line for each object: namespace|name|value|value...
rows() {
	local kind=$1 template='{.metadata.namespace}|{.metadata.name}' path
	shift
	for path; do
		template+="|{$path}"
	done
	"$kubectl" get "$kind" --all-namespaces --output "jsonpath={range .items[*]}$template{\"\\n\"}{end}"
}

# each KIND FUNCTION JSONPATH... calls FUNCTION KIND NAMESPACE NAME VALUE... for each object.
each() {
	local kind=$1 function=$2 lines row
	lines=$(rows "$kind" "${@:3}")
	[[ -n $lines ]] || return 0
	while IFS='|' read -r -a row; do
		"$function" "$kind" "${row[@]}"
	done <<<"${lines//$'\n'/|$'\n'}|"
}

patch() {
	"$kubectl" patch "$1" --namespace "$2" "$3" --type "${5:-merge}" --patch "$4" >/dev/null
}

# Between the steps of a replacement there are two pools, and only one of them can be handed back.
check_idle() {
	local operation=$4 policy=$5 drifted=$6
	if [[ -n $operation || ($policy == CreateBeforeDelete && $drifted == True) ]]; then
		echo "$1 ${2:+$2/}$3 is being changed. Let that finish, or revert the edit, and try again." >&2
		busy=true
	fi
}

refuse_if_busy() {
	local kind busy=false
	for kind in $kinds; do
		each "$kind" check_idle .status.operation.name .spec.disruption.replacePolicy '.status.conditions[?(@.type=="Drifted")].status'
	done
	! $busy
}

# The write also stores the object in the CRD's present storage version.
pause() {
	local paused=$4 marked=$5
	if [[ $paused != true ]]; then
		patch "$1" "$2" "$3" "{\"metadata\":{\"annotations\":{\"crossplane.io/paused\":\"true\",\"$mark\":\"resume\"}}}"
	elif [[ -z $marked ]]; then
		patch "$1" "$2" "$3" "{\"metadata\":{\"annotations\":{\"$mark\":\"keep-paused\"}}}"
	fi
}

# Under its old external name a replaced pool would look deleted, and be created again.
use_real_name() {
	local external=$4 real=$5
	if [[ -n $real && $real != "$external" ]]; then
		patch "$1" "$2" "$3" "{\"metadata\":{\"annotations\":{\"crossplane.io/external-name\":\"$real\"}}}"
		echo "$1 ${2:+$2/}$3 was replaced: its external name is now $real. Put that in its manifest too."
	fi
}

# What provider-gke recorded would be out of date if it ever took over again.
resume() {
	local marked=$4 remove='' name
	[[ -n $marked ]] || return 0
	for name in pool cluster claim managed-fields journal; do
		remove+="\"provider-gke/$name\":null,"
	done
	[[ $marked != resume ]] || remove+='"crossplane.io/paused":null,'
	patch "$1" "$2" "$3" "{\"metadata\":{\"annotations\":{$remove\"$mark\":null}}}"
}

# No other provider of these kinds removes this finalizer, so the ProviderConfig could never be deleted.
release_usage() {
	local owner=$4 finalizers index
	[[ $owner == container.gcp.* ]] || return 0
	read -r -a finalizers <<<"$5"
	for index in "${!finalizers[@]}"; do
		if [[ ${finalizers[index]} == "$usage_finalizer" ]]; then
			local path="\"path\":\"/metadata/finalizers/$index\""
			patch "$1" "$2" "$3" "[{\"op\":\"test\",$path,\"value\":\"$usage_finalizer\"},{\"op\":\"remove\",$path}]" json
		fi
	done
}

prepare() {
	local kind
	refuse_if_busy
	for kind in $kinds; do
		each "$kind" pause '.metadata.annotations.crossplane\.io/paused' ".metadata.annotations.$mark"
	done
	if ! refuse_if_busy; then
		echo "That began while objects were being paused. Run '$0 finish' to resume them." >&2
		exit 1
	fi
	for kind in $kinds; do
		each "$kind" use_real_name '.metadata.annotations.crossplane\.io/external-name' .status.poolName
		# The API server will not drop a version that it still lists as stored.
		if [[ $kind == *.container.gcp.upbound.io ]]; then
			"$kubectl" patch crd "$kind" --subresource status --type merge --patch '{"status":{"storedVersions":["v1beta2"]}}' >/dev/null
		fi
	done
	echo "All objects are paused. Change the Provider's package, wait until it is healthy, and run '$0 finish'."
}

finish() {
	local kind usages
	usages=$(crds providerconfigusages.gcp.{,m.}upbound.io)
	for kind in $usages; do
		each "$kind" release_usage .resourceRef.apiVersion '.metadata.finalizers[*]'
	done
	for kind in $kinds; do
		each "$kind" resume ".metadata.annotations.$mark"
	done
	echo "The objects have been resumed."
}

if [[ $# -ne 1 || ($1 != prepare && $1 != finish) ]]; then
	echo "usage: $0 prepare | finish" >&2
	exit 2
fi
kinds=$(crds {nodepools,clusters}.container.gcp.{,m.}upbound.io)
"$1"
