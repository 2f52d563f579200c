#!/usr/bin/env bash
# Builds, signs and pushes a release, and leaves the files for its page in _output/release.
# Run it with make release, which checks the input first.
set -euo pipefail

PATH=$RELEASE_TOOLS:$PATH
REGISTRY=${REGISTRY%/}
export SYFT_CHECK_FOR_APP_UPDATE=false

read -ra packages <<<"$XPKG_NAMES"
read -ra architectures <<<"$XPKG_ARCHES"
output=_output/release
work=$(mktemp -d)
files=$work/files
staging_pid=

clean_up() {
	[[ -z $staging_pid ]] || kill "$staging_pid" || true
	rm -rf "$work"
}
trap clean_up EXIT

fail() {
	echo "Cannot release: $*" >&2
	exit 1
}

signing=(--yes --use-signing-config=false)
[[ -z $COSIGN_KEY ]] || signing+=(--key "$COSIGN_KEY")
[[ $TRANSPARENCY_LOG == true ]] || signing+=(--tlog-upload=false)
# Crossplane reads only the .sig and .att tags, which cosign no longer writes by default.
package_signing=("${signing[@]}" --new-bundle-format=false)

# Scanners read the version that Go takes from git. In a clone with just this tag, that is
# VERSION even if the commit has other tags, and no ignored file can reach the build.
build() {
	git -c advice.detachedHead=false clone --quiet --depth 1 --no-tags --branch "$VERSION" "file://$PWD" "$work/source"
	make -C "$work/source" xpkg plugin-archives BUILDVCS=true \
		CROSSPLANE_CLI="$CROSSPLANE_CLI" XPKG_DIR="$work/xpkg" PLUGIN_DIR="$files"

	local recorded
	recorded=$(go version -m "$work/xpkg/provider-${architectures[0]}" | awk '$1 == "mod" {print $3}')
	[[ $recorded == "$VERSION" ]] || fail "Go recorded the version $recorded, not $VERSION. From v2 on, $MODULE must end in the major version."
}

# Crossplane's CLI can push only to a tag. So it pushes to a registry on loopback, from which
# the packages are copied by digest.
stage() {
	local log=$work/staging.log port='' package architecture package_files
	: >"$log"
	crane registry serve --address 127.0.0.1:0 >"$log" 2>&1 &
	staging_pid=$!
	while [[ -z $port ]]; do
		kill -0 "$staging_pid" || fail "the staging registry stopped: $(cat "$log")"
		sleep 0.2
		port=$(sed -n 's/.*serving on port \([0-9]*\).*/\1/p' "$log")
	done
	staging=127.0.0.1:$port

	for package in "${packages[@]}"; do
		package_files=()
		for architecture in "${architectures[@]}"; do
			package_files+=(--package-files "$work/xpkg/$package-$architecture.xpkg")
		done
		"$CROSSPLANE_CLI" xpkg push "$staging/$package:$VERSION" "${package_files[@]}"
	done
}

digest_of() { crane digest "$staging/$1:$VERSION"; }

sbom_of() { echo "$files/${1}_${VERSION}_linux_$2.spdx.json"; }

write_sboms() {
	local package architecture archive
	for package in "${packages[@]}"; do
		for architecture in "${architectures[@]}"; do
			SYFT_REGISTRY_INSECURE_USE_HTTP=true syft scan "registry:$staging/$package:$VERSION" --platform "linux/$architecture" \
				--source-name "$package" --source-version "$VERSION" --output "spdx-json=$(sbom_of "$package" "$architecture")"
		done
	done
	while read -r _ archive; do
		syft scan "file:$files/$archive" --source-name "$archive" --source-version "$VERSION" --output "spdx-json=$files/$archive.spdx.json"
	done <"$files/checksums.txt"
}

sign_files() {
	(cd "$files" && shasum -a 256 -- *.spdx.json gke-pools.yaml >>checksums.txt)
	cosign sign-blob "${signing[@]}" --bundle "$files/checksums.txt.sigstore.json" "$files/checksums.txt"
}

# A tag that has the same digest is from an earlier run, which this one finishes.
push_by_digest() {
	local repository=$REGISTRY/$1 digest tags
	digest=$(digest_of "$1")
	crane copy "$staging/$1@$digest" "$repository@$digest"
	tags=$(crane ls "$repository")
	if grep -qxF "$VERSION" <<<"$tags" && [[ $(crane digest "$repository:$VERSION") != "$digest" ]]; then
		fail "$repository:$VERSION already exists, with other contents. Choose a new version."
	fi
}

# The SBOM of every architecture goes on the digest of the whole package, which is what Crossplane checks.
sign_package() {
	local image architecture
	image=$REGISTRY/$1@$(digest_of "$1")
	cosign sign "${package_signing[@]}" --recursive "$image"
	for architecture in "${architectures[@]}"; do
		cosign attest "${package_signing[@]}" --type spdxjson --predicate "$(sbom_of "$1" "$architecture")" "$image"
	done
}

# Until here, a failure leaves the files of the last release in place.
keep_files() {
	rm -rf "$output"
	mkdir -p "$output"
	cp "$files"/* "$output"
}

tag_package() {
	local digest
	digest=$(digest_of "$1")
	crane tag "$REGISTRY/$1@$digest" "$VERSION"
	echo "Released $REGISTRY/$1:$VERSION@$digest"
}

build
stage
write_sboms
# The files are signed before the first push, so that a wrong key or password leaves REGISTRY untouched.
sign_files
for package in "${packages[@]}"; do push_by_digest "$package"; done
for package in "${packages[@]}"; do sign_package "$package"; done
keep_files
# The tags come last, so that a failure leaves users no version that is unsigned.
for package in "${packages[@]}"; do tag_package "$package"; done
echo "The plugin, the SBOMs and their signed checksums are in $output"
