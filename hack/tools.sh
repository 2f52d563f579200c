#!/usr/bin/env bash
# Prints where a development tool is, installing it under .cache/tools first if need be.
#
#   tools.sh control-plane   the folder with kube-apiserver, etcd and kubectl
#   tools.sh lab             the same, with kube-scheduler and kube-controller-manager if they can be had
#   tools.sh golangci-lint   the linter
#   tools.sh promtool        Prometheus's rule checker; nothing if it cannot be had
#   tools.sh release         the folder with cosign, syft and crane
set -euo pipefail

KUBERNETES_VERSION=1.34
SETUP_ENVTEST_VERSION=v0.25.3
GOLANGCI_LINT_VERSION=2.12.2
COSIGN_VERSION=3.0.4
SYFT_VERSION=1.44.0
CRANE_VERSION=0.21.6

CONTROL_PLANE_PACKAGES=("kubernetes-server=$KUBERNETES_VERSION" "kubernetes-client=$KUBERNETES_VERSION" etcd)

tools=$(cd "$(dirname "$0")/.." && pwd)/.cache/tools

# from_conda PREFIX PACKAGE... fails, leaving nothing, if micromamba or a package is missing.
from_conda() {
	local prefix=$1
	shift
	command -v micromamba >/dev/null || return 1
	echo "Installing $* from conda-forge" >&2
	rm -rf "$prefix"
	if ! micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2; then
		rm -rf "$prefix"
		return 1
	fi
}

# missing_from DIR prints the first control plane program that DIR lacks.
missing_from() {
	local program
	for program in kube-apiserver etcd kubectl; do
		if [[ ! -x $1/$program ]]; then
			echo "$program"
			return
		fi
	done
}

control_plane() {
	local prefix=$tools/control-plane assets missing
	local dir=${KUBEBUILDER_ASSETS:-$prefix/bin}
	if [[ -z ${KUBEBUILDER_ASSETS:-} && -n $(missing_from "$dir") ]] &&
		! from_conda "$prefix" "${CONTROL_PLANE_PACKAGES[@]}"; then
		echo "Installing Kubernetes $KUBERNETES_VERSION with setup-envtest" >&2
		assets=$(go run "sigs.k8s.io/controller-runtime/tools/setup-envtest@$SETUP_ENVTEST_VERSION" \
			use "$KUBERNETES_VERSION.x" --bin-dir "$tools/envtest" --print path)
		rm -rf "$prefix"
		mkdir -p "$prefix"
		ln -s "$assets" "$dir"
		# setup-envtest leaves its folder read-only, which would defeat `make clean`.
		chmod u+w "$assets"
	fi
	missing=$(missing_from "$dir")
	if [[ -n $missing ]]; then
		echo "$dir has no $missing. Correct KUBEBUILDER_ASSETS, or unset it to have the control plane installed." >&2
		exit 1
	fi
	(cd "$dir" && pwd)
}

# Only conda-forge has the lab's two programs, so a control plane from setup-envtest is replaced once micromamba is there.
lab() {
	local prefix=$tools/control-plane
	if [[ -z ${KUBEBUILDER_ASSETS:-} && -d $prefix/bin && ! -x $prefix/bin/kube-scheduler ]]; then
		from_conda "$prefix" "${CONTROL_PLANE_PACKAGES[@]}" || true
	fi
	control_plane
}

golangci_lint() {
	local prefix=$tools/golangci-lint-$GOLANGCI_LINT_VERSION
	if [[ ! -x $prefix/bin/golangci-lint ]] && ! from_conda "$prefix" "golangci-lint=$GOLANGCI_LINT_VERSION"; then
		echo "Building golangci-lint $GOLANGCI_LINT_VERSION" >&2
		GOBIN=$prefix/bin go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$GOLANGCI_LINT_VERSION" >&2
	fi
	echo "$prefix/bin/golangci-lint"
}

# conda-forge's Prometheus has no promtool. Debian's is unpacked, which needs no root.
promtool() {
	local prefix=$tools/promtool
	type -P promtool && return
	if [[ ! -x $prefix/usr/bin/promtool ]] && command -v apt-get >/dev/null; then
		echo "Installing promtool from Debian" >&2
		mkdir -p "$prefix/lists/partial"
		local apt=(apt-get --quiet=2 --option "Dir::State::Lists=$prefix/lists" --option "Dir::Cache=$prefix")
		# Older releases have it in the server's package.
		(cd "$prefix" && "${apt[@]}" update && { "${apt[@]}" download promtool 2>/dev/null || "${apt[@]}" download prometheus; } && dpkg-deb --extract ./*.deb .) >&2 || true
	fi
	[[ ! -x $prefix/usr/bin/promtool ]] || echo "$prefix/usr/bin/promtool"
}

release() {
	local prefix=$tools/release-$COSIGN_VERSION-$SYFT_VERSION-$CRANE_VERSION
	if [[ ! -x $prefix/bin/cosign ]] &&
		! from_conda "$prefix" "cosign=$COSIGN_VERSION" "syft=$SYFT_VERSION" "crane=$CRANE_VERSION"; then
		echo "Cannot install cosign, syft and crane. That takes micromamba and conda-forge." >&2
		exit 1
	fi
	echo "$prefix/bin"
}

case ${1:-} in
release) release ;;
promtool) promtool ;;
control-plane) control_plane ;;
lab) lab ;;
golangci-lint) golangci_lint ;;
*)
	echo "usage: $0 control-plane | lab | golangci-lint | promtool | release" >&2
	exit 2
	;;
esac
