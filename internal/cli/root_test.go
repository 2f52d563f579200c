package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/providergke/provider-gke/internal/cli"
)

func TestCommandLines(t *testing.T) {
	const (
		good = "{apiVersion: container.gcp.upbound.io/v1beta2, kind: NodePool, metadata: {name: web}, spec: {forProvider: {clusterRef: {name: c}}}}\n"
		bad  = "{apiVersion: container.gcp.upbound.io/v1beta2, kind: Cluster, metadata: {name: c}}\n"
	)
	// No kubeconfig is found, and neither is a pod's own.
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	env := map[string]string{"KUBECONFIG": filepath.Join(t.TempDir(), "none")}
	for _, tc := range []struct {
		line, stdin string
		code        int
		out, err    string
	}{
		{line: "kubectl-gke_pools", out: "kubectl gke-pools [command]"},
		{line: "kubectl-gke_pools --version", out: "version v"},
		{line: "kubectl-gke_pools valdate", code: 1, err: "Did you mean this?\n  validate"},
		{line: "kubectl-gke_pools validate --nope", code: 1, err: "see kubectl gke-pools validate --help"},
		{line: "kubectl-gke_pools validate", code: 1, err: "with -f"},
		{line: "kubectl-gke_pools validate -f -", stdin: good, out: "Checked 1 object, and found no problem."},
		{line: "kubectl-gke_pools validate -f -", stdin: "# none", out: "no object"},
		{line: "kubectl-gke_pools validate -f -", code: 1, out: "<stdin>: the input is empty", err: "Found 1 problem."},
		{line: "kubectl-gke_pools validate -f - none.yaml", stdin: good + "---\n" + bad, code: 1, out: "<stdin>:3: spec: Required value", err: "Found 2 problems."},
		{line: "kubectl-gke_pools status", code: 1, err: "there is no kubeconfig"},
		{line: "kubectl-gke_pools status --context nope", code: 1, err: "nope"},
		{line: "kubectl-gke_pools status -l a==b=c", code: 1, err: "is not a label selector"},
		{line: "kubectl-gke_pools roll", code: 1, err: "cancel|resume|rollback|complete NAME"},
		{line: "kubectl-gke_pools roll stop web", code: 1, err: `"stop" is not one of cancel,`},
		{line: "kubectl-gke_pools roll cancel", code: 1, err: "name one NodePool or Cluster"},
		{line: "kubectl-gke_pools roll cancel team-a/web", code: 1, err: "give a namespace with -n"},
		{line: "kubectl-gke_pools roll cancel nodepool/../web", code: 1, err: "is not the name of an object"},
		{line: "kubectl-gke_pools roll cancel web --all", code: 1, err: "only one of names, --all and -l"},
		{line: "kubectl-gke_pools roll cancel --selector=", code: 1, err: "the selector is empty"},
		{line: "kubectl-gke_pools stop", code: 1, err: "say what to stop"},
		{line: "kubectl-gke_pools stop --all -l a=b", code: 1, err: "not both"},
		{line: "kubectl-gke_pools stop --lift --selector=", code: 1, err: "the selector is empty"},
		{line: "kubectl-gke_pools resume", code: 1, err: "name a policy"},
		{line: "kubectl-gke_pools resume web machineType", code: 1, err: "is not a change's ID"},
		{line: "kubectl-gke_pools accept", code: 1, err: "name one NodePool or Cluster"},
		{line: "kubectl-gke_pools approve web", code: 1, err: "name a policy, a stage"},
		{line: "kubectl-gke_pools approve web prod machineType", code: 1, err: "is not a change's ID"},
		{line: "kubectl-gke_pools completion bash", out: "__start_kubectl-gke_pools"},
		{line: "kubectl-gke_pools completion zsh", out: "#compdef kubectl-gke_pools"},
		{line: "/bin/kubectl_complete-gke_pools roll res", out: "resume\t"},
		{line: "kubectl_complete-gke_pools.exe status --w", out: "--watch\t"},
	} {
		t.Run(tc.line, func(t *testing.T) {
			var out, errs strings.Builder
			code := cli.Run(t.Context(), cli.Args(strings.Fields(tc.line)), cli.Streams{In: strings.NewReader(tc.stdin), Out: &out, Err: &errs}, func(name string) string { return env[name] })
			if code != tc.code || !strings.Contains(out.String(), tc.out) || !strings.Contains(errs.String(), tc.err) {
				t.Errorf("got status %d, %q and %q; want %d, %q and %q", code, &out, &errs, tc.code, tc.out, tc.err)
			}
		})
	}
}
