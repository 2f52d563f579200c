#!/usr/bin/env bash
# Builds an archive of the kubectl plugin for each platform, their checksums, and a
# krew manifest. Run it with make plugin-archives.
set -euo pipefail

usage='usage: plugin-archives.sh DIR VERSION URL OS/ARCH...'
dir=${1:?$usage} version=${2:?$usage} url=${3:?$usage}
: "${4:?$usage}"
shift 3
[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$ ]] || { echo "krew needs a version such as v1.2.3, not $version" >&2; exit 1; }

mkdir -p "$dir"
dir=$(cd "$dir" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

manifest=$dir/gke-pools.yaml
sed -e "s|\${VERSION}|$version|" -e "s|\${HOMEPAGE}|$HOMEPAGE|" hack/krew.yaml >"$manifest"
: >"$dir/checksums.txt"
cp LICENSE "$stage"

for platform; do
	os=${platform%/*} arch=${platform#*/} binary=kubectl-gke_pools
	archive=${binary}_${version}_${os}_$arch.tar.gz
	if [[ $os == windows ]]; then
		binary+=.exe archive=${archive%.tar.gz}.zip
	fi
	GOOS=$os GOARCH=$arch go build -buildvcs="$BUILDVCS" -ldflags "$LDFLAGS" -o "$stage/$binary" ./cmd/kubectl-gke_pools

	rm -f "$dir/$archive"
	if [[ $os == windows ]]; then
		(cd "$stage" && zip -qX "$dir/$archive" "$binary" LICENSE)
	else
		tar -czf "$dir/$archive" -C "$stage" "$binary" LICENSE
	fi
	sum=$(cd "$dir" && shasum -a 256 "$archive")
	echo "$sum" >>"$dir/checksums.txt"
	cat >>"$manifest" <<-END
		  - selector:
		      matchLabels: {os: $os, arch: $arch}
		    uri: $url/$archive
		    sha256: "${sum%% *}"
		    bin: $binary
	END
done
