#!/usr/bin/env bash
# uptest's setup script: makes the default ProviderConfig of each scope, which the examples use.
#
#   UPTEST_CLOUD_CREDENTIALS   a service account key, as JSON
#   UPTEST_GCP_PROJECT         the project in which to create clusters
set -euo pipefail

: "${UPTEST_CLOUD_CREDENTIALS:?set it to the JSON of a service account key}"
: "${UPTEST_GCP_PROJECT:?set it to the project in which to create clusters}"
kubectl=${KUBECTL:-kubectl}
namespace=${CROSSPLANE_NAMESPACE:-crossplane-system}

if [[ ! $UPTEST_GCP_PROJECT =~ ^[a-z][a-z0-9.:-]*$ ]]; then
	echo "UPTEST_GCP_PROJECT must be a project ID, such as my-project." >&2
	exit 1
fi

# The key goes through a pipe, since any user of the machine can read a command's arguments.
printf %s "$UPTEST_CLOUD_CREDENTIALS" |
	"$kubectl" create secret generic uptest --namespace "$namespace" --from-file=credentials.json=/dev/stdin --dry-run=client --output yaml |
	"$kubectl" apply --server-side --force-conflicts --filename -

config() {
	"$kubectl" apply --server-side --force-conflicts --filename - <<EOF
apiVersion: $1/v1beta1
kind: $2
metadata:
  name: default
spec:
  projectID: "$UPTEST_GCP_PROJECT"
  credentials:
    source: Secret
    secretRef: {namespace: "$namespace", name: uptest, key: credentials.json}
EOF
}
config gcp.upbound.io ProviderConfig
config gcp.m.upbound.io ClusterProviderConfig
