package lab

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// An app is one workload of a scenario.
type app struct {
	name string
	// replicas is 0 for a DaemonSet.
	replicas int
	// requests and spec are YAML flow mappings, without their braces. spec has fields of the pod.
	requests, spec string
	// withDisk makes it a StatefulSet with a volume for each pod.
	withDisk bool
	// guarded gives it a PodDisruptionBudget that lets one pod go at a time.
	guarded bool
}

const (
	onLinux = `nodeSelector: {kubernetes.io/os: linux}`
	// In these, SELF stands for a selector of the app's own pods.
	apart   = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: SELF}]}}`
	spread  = `topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: SELF}]`
	oneZone = `affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: topology.kubernetes.io/zone, labelSelector: SELF}]}}`

	// Node agents have this priority, as GKE's own do. Without it, whether an agent gets its room on a new node is a race.
	agent = `priorityClassName: system-node-critical, tolerations: [{operator: Exists}]`
)

// charts have the requests and scheduling rules of well-known Helm charts.
var charts = []app{
	{name: "ingress-nginx", replicas: 2, requests: `cpu: 100m, memory: 90Mi`, spec: onLinux, guarded: true},
	{name: "cert-manager", replicas: 1, spec: onLinux},
	{name: "metrics-server", replicas: 1, requests: `cpu: 100m, memory: 200Mi`, spec: `priorityClassName: system-cluster-critical`},
	{name: "istiod", replicas: 1, requests: `cpu: 500m, memory: 2048Mi`, spec: `tolerations: [{key: cni.istio.io/not-ready, operator: Exists}]`},
	{name: "gitlab-webservice", replicas: 2, requests: `cpu: 300m, memory: 2.5G`, guarded: true},
	{name: "gitlab-sidekiq", replicas: 1, requests: `cpu: 900m, memory: 2G`},
	{name: "postgresql", replicas: 1, requests: `cpu: 100m, memory: 128Mi, ephemeral-storage: 50Mi`, withDisk: true},
	{name: "elasticsearch", replicas: 3, requests: `cpu: 1, memory: 2Gi`, spec: apart, withDisk: true, guarded: true},
	{name: "jupyter-user", replicas: 2, requests: `memory: 1Gi`, spec: `tolerations: [{key: hub.jupyter.org/dedicated, value: user, effect: NoSchedule}]`},
}

func newApps(d dice, pools []pool) []app {
	var apps []app
	if d.oneIn(3) {
		apps = append(apps, app{name: "agent", requests: fmt.Sprintf("cpu: %dm, memory: %dMi", d.between(50, 300), d.between(64, 512)), spec: agent})
	}
	for _, i := range d.Perm(len(charts))[:d.between(1, 2)] {
		apps = append(apps, charts[i])
	}
	// Each pool has an app made for it, and some have two.
	for i := range len(pools) + d.between(0, 1) {
		apps = append(apps, appFor(d, fmt.Sprintf("app%d", i), pools[i%len(pools)]))
	}
	return apps
}

// appFor makes an app whose pods each take up to three fifths of one of a pool's machines.
func appFor(d dice, name string, home pool) app {
	size := machineOf(home.machineType)
	a := app{
		name: name, replicas: d.between(1, min(home.perZone*len(home.zones)+1, 3)), withDisk: d.oneIn(5), guarded: d.oneIn(8),
		requests: fmt.Sprintf("cpu: %dm, memory: %dMi", int(size.CPUs)*10*d.between(3, 60), int(size.MemoryMiB)*d.between(3, 50)/100),
	}
	if d.oneIn(8) {
		a.requests += fmt.Sprintf(", ephemeral-storage: %dGi", d.between(2, 20))
	}
	if home.gpus > 0 {
		a.requests += fmt.Sprintf(", nvidia.com/gpu: %d", d.between(1, home.gpus))
	}
	spec := []string{placementFor(d, home), tolerationsFor(d, home)}
	if d.oneIn(12) {
		spec = append(spec, "priorityClassName: important")
	}
	a.spec = strings.Join(spec, ", ")
	return a
}

func placementFor(d dice, home pool) string {
	selector := func(key, value string) string { return fmt.Sprintf("nodeSelector: {%s: %q}", key, value) }
	affinity := func(key, operator string, values ...string) string {
		return fmt.Sprintf("affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: "+
			"[{matchExpressions: [{key: %s, operator: %s, values: [%s]}]}]}}}", key, operator, strings.Join(values, ", "))
	}
	switch {
	case d.oneIn(3):
		return onLinux
	case d.oneIn(7):
		return pick(d, apart, spread, oneZone)
	case home.gpus > 0:
		return selector("cloud.google.com/gke-accelerator", "nvidia-tesla-t4")
	case home.isArm():
		return selector("kubernetes.io/arch", "arm64")
	case home.spot:
		return selector("cloud.google.com/gke-spot", "true")
	case home.taints != nil:
		return selector("dedicated", "data")
	}
	family, _, _ := strings.Cut(home.machineType, "-")
	return pick(d,
		selector("tier", home.labels["tier"]),
		selector("cloud.google.com/gke-nodepool", home.name),
		selector("kubernetes.io/arch", "amd64"),
		selector("cloud.google.com/gke-os-distribution", "cos"),
		affinity("tier", "Exists"),
		affinity("cloud.google.com/gke-spot", "DoesNotExist"),
		affinity("cloud.google.com/machine-family", "In", family, "c3"),
		affinity("topology.kubernetes.io/zone", "In", pick(d, home.zones...)),
	)
}

func tolerationsFor(d dice, home pool) string {
	var tolerations []string
	if home.taints != nil {
		tolerations = append(tolerations, "{key: dedicated, value: data, effect: NoSchedule}")
	}
	if home.isArm() || d.oneIn(4) {
		tolerations = append(tolerations, "{key: kubernetes.io/arch, value: arm64}")
	}
	if d.oneIn(4) {
		tolerations = append(tolerations, pick(d, "{key: team, operator: Exists}", "{key: team, value: ml, effect: NoSchedule}", "{key: team, value: web}"))
	}
	return "tolerations: [" + strings.Join(tolerations, ", ") + "]"
}

// template returns the app's pod, confined to a scenario's Nodes.
func (a app) template(scenario string) (corev1.PodTemplateSpec, error) {
	var t corev1.PodTemplateSpec
	t.Labels = map[string]string{"app": a.name}
	spec := strings.ReplaceAll(a.spec, "SELF", "{matchLabels: {app: "+a.name+"}}")
	// Kubernetes wants a limit for each GPU that is requested.
	text := fmt.Sprintf("{terminationGracePeriodSeconds: 0, containers: [{name: c, image: i, resources: {requests: {%[1]s}, limits: {%[1]s}}}], %[2]s}", a.requests, spec)
	if err := yaml.UnmarshalStrict([]byte(text), &t.Spec); err != nil {
		return t, fmt.Errorf("cannot read the pod of %s: %w", a.name, err)
	}
	if t.Spec.NodeSelector == nil {
		t.Spec.NodeSelector = map[string]string{}
	}
	t.Spec.NodeSelector[scenarioLabel] = scenario
	return t, nil
}

// dependsOnOtherPods reports whether the app has pod affinity, anti-affinity or spread rules.
func (a app) dependsOnOtherPods() bool { return strings.Contains(a.spec, "SELF") }
