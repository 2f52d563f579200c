#!/usr/bin/env bash
# Hands NodePools and Clusters back to provider-gcp-container. See docs/migrating.md.
#
#   hand-back.sh prepare   before changing the Provider's package
#   hand-back.sh finish    once the new package is healthy
#
# Either may be run again after an interruption. Neither contacts GKE. It needs
# kubectl, jq 1.6 or later, and the .jq files beside it.
set -euo pipefail

kubectl=${KUBECTL:-kubectl}
here=$(dirname "${BASH_SOURCE[0]}")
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

# inspect KIND FILTER runs a filter of hand-back.jq over the objects, with their blocks as objects.
inspect() {
	local version=v1beta2
	[[ $1 == *.container.gcp.upbound.io ]] || version=v1beta1
	"$kubectl" get "${1/./.$version.}" --all-namespaces --output json | jq --raw-output -L "$here" "include \"hand-back\"; $2"
}

# Between the steps of a replacement there are two pools, and only one of them can be handed back.
check_idle() {
	local operation=$4 replacement=$5 policy=$6 drifted=$7
	if [[ -n $operation || -n $replacement || ($policy == CreateBeforeDelete && $drifted == True) ]]; then
		echo "$1 ${2:+$2/}$3 is being changed. Let that finish, or revert the edit, and try again." >&2
		unsafe=true
	fi
}

# check sets unsafe if any object is. It is not called as a condition, where a failed read would go unnoticed.
check() {
	local kind harm
	unsafe=false
	for kind in $kinds; do
		each "$kind" check_idle .status.operation.name .status.replacement.step .spec.disruption.replacePolicy '.status.conditions[?(@.type=="Drifted")].status'
		harm=$(inspect "$kind" harm)
		if [[ -n $harm ]]; then
			printf '%s\n\n' "$harm" >&2
			unsafe=true
		fi
	done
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

# Removing these labels would roll the nodes. They enter the spec only once the
# object is paused, so that provider-gke never takes them for the user's.
keep_own_labels() {
	local lines namespace name edit
	lines=$(inspect "$1" own_labels)
	[[ -n $lines ]] || return 0
	while IFS='|' read -r namespace name edit; do
		patch "$1" "$namespace" "$name" "$edit"
		echo "$1 ${namespace:+$namespace/}$name now keeps provider-gke's resource labels. Put this in its manifest too: $edit"
	done <<<"$lines"
}

# No other provider would ever update these, and a GitOps tool would go on believing them.
drop_conditions() {
	local marked=$4 types index operations=''
	[[ -n $marked ]] || return 0
	read -r -a types <<<"$5"
	for ((index = ${#types[@]} - 1; index >= 0; index--)); do
		case ${types[index]} in Drifted | UpToDate | Reconciling | Stalled)
			operations+="{\"op\":\"test\",\"path\":\"/status/conditions/$index/type\",\"value\":\"${types[index]}\"},"
			operations+="{\"op\":\"remove\",\"path\":\"/status/conditions/$index\"},"
			;;
		esac
	done
	[[ -z $operations ]] || "$kubectl" patch "$1" --namespace "$2" "$3" --subresource status --type json --patch "[${operations%,}]" >/dev/null
	"$kubectl" patch "$1" --namespace "$2" "$3" --subresource status --type merge --patch '{"status":{"observedGeneration":null,"findings":null,"history":null,"records":null,"lastObserved":null,"rollout":null}}' >/dev/null
}

# What provider-gke recorded would be out of date if it ever took over again.
resume() {
	local marked=$4 remove='' name
	[[ -n $marked ]] || return 0
	for name in pool cluster claim managed-fields journal memory history origin records; do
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
	local kind unsafe
	if ! command -v jq >/dev/null; then
		echo "Install jq: it is needed to check the objects." >&2
		exit 1
	fi
	for kind in $kinds; do
		inspect "$kind" unknown_fields
	done
	check
	if $unsafe; then
		echo "Nothing was changed. Make each edit, in the object's manifest too, and run '$0 prepare' again." >&2
		exit 1
	fi
	for kind in $kinds; do
		inspect "$kind" unread
		each "$kind" pause '.metadata.annotations.crossplane\.io/paused' ".metadata.annotations.$mark"
	done
	check
	if $unsafe; then
		echo "That began while objects were being paused. Run '$0 finish' to resume them." >&2
		exit 1
	fi
	for kind in $kinds; do
		each "$kind" use_real_name '.metadata.annotations.crossplane\.io/external-name' .status.poolName
		keep_own_labels "$kind"
		# The API server will not drop a version that it still lists as stored.
		if [[ $kind == *.container.gcp.upbound.io ]]; then
			"$kubectl" patch crd "$kind" --subresource status --type merge --patch '{"status":{"storedVersions":["v1beta2"]}}' >/dev/null
		fi
	done
	echo "All objects are paused. Remove spec.disruption from your manifests."
	echo "Then change the Provider's package, wait until it is healthy, and run '$0 finish'."
}

finish() {
	local kind usages
	usages=$(crds providerconfigusages.gcp.{,m.}upbound.io)
	for kind in $usages; do
		each "$kind" release_usage .resourceRef.apiVersion '.metadata.finalizers[*]'
	done
	for kind in $kinds; do
		each "$kind" drop_conditions ".metadata.annotations.$mark" '.status.conditions[*].type'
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
