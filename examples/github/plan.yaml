# Posts the plan of a pull request as one comment, and edits it on each push.
# Copy this to .github/workflows/, and fill in the values under env.
name: Plan

on:
  pull_request:
    paths: ['gke/**']

permissions:
  contents: read
  id-token: write
  pull-requests: write

concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  MANIFESTS: gke
  PROJECT: my-project
  # Give this account a custom role with just the reads that a plan makes:
  #   gcloud iam roles create gkePlanner --project my-project --permissions \
  #     container.clusters.get,container.operations.get,container.operations.list,compute.instanceGroupManagers.get,compute.instanceGroupManagers.list,compute.machineTypes.get
  # roles/container.clusterViewer cannot read operations. roles/container.viewer can, but it would
  # also let every pull request read the pods and ConfigMaps of every cluster.
  # To see what a change does to workloads, the role also needs the permissions below. Without them, the plan says
  # that it is blind. They let whoever can open a pull request read the pods' specs, with their environment variables.
  #     container.clusters.connect,container.nodes.list,container.pods.list,container.podDisruptionBudgets.list,container.persistentVolumes.list,container.persistentVolumeClaims.list,container.daemonSets.list
  SERVICE_ACCOUNT: planner@my-project.iam.gserviceaccount.com
  IDENTITY_PROVIDER: projects/123456789/locations/global/workloadIdentityPools/github/providers/github
  # The release that your provider runs.
  PLUGIN_VERSION: latest

jobs:
  plan:
    # A fork's pull request gets no credentials.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
    # This is the merge, whose first parent is the branch before the change.
    - uses: actions/checkout@v5
      with:
        fetch-depth: 2
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version: stable
        cache: false
    - run: go install "github.com/providergke/provider-gke/cmd/kubectl-gke_pools@$PLUGIN_VERSION"
    - uses: google-github-actions/auth@v3
      with:
        workload_identity_provider: ${{ env.IDENTITY_PROVIDER }}
        service_account: ${{ env.SERVICE_ACCOUNT }}
    # This fails for every line with a ! in the plan, except that of a plain roll. To fail for that too, give --fail-on any.
    - name: Plan
      run: |
        git worktree add --detach "$RUNNER_TEMP/base" HEAD^1
        mkdir -p "$MANIFESTS" "$RUNNER_TEMP/base/$MANIFESTS"
        kubectl-gke_pools plan -f "$MANIFESTS" --base "$RUNNER_TEMP/base/$MANIFESTS" --project "$PROJECT" \
          -o markdown --fail-on remove,replace,delete,blocked,impact,protection,control-plane >"$RUNNER_TEMP/plan.md"
    - name: Comment
      if: ${{ !cancelled() }}
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        marker='<!-- gke-pools-plan -->'
        body="$RUNNER_TEMP/plan.md"
        # An earlier push's plan must not stand for this one.
        [ -s "$body" ] || printf '%s\nThere is no plan; the log of the Plan workflow says why.\n' "$marker" >"$body"
        issues="repos/$GITHUB_REPOSITORY/issues"
        id=$(gh api --paginate "$issues/$NUMBER/comments" \
          --jq ".[] | select(.user.login == \"github-actions[bot]\" and (.body | startswith(\"$marker\"))) | .id" | tail -n 1)
        if [ -n "$id" ]; then
          gh api --silent --method PATCH "$issues/comments/$id" -F "body=@$body"
        else
          gh api --silent "$issues/$NUMBER/comments" -F "body=@$body"
        fi
