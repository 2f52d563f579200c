package bench

import (
	"bufio"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/workload"
)

const (
	fitNodes       = 5000
	fitPools       = 10
	fitPodsPerNode = 30
	fitReplicas    = 25
	fitPageSize    = 500

	// These tell the test binary to work through a file of pages, and whether to check them or only decode them.
	fitPagesVariable = "BENCH_FIT_PAGES"
	fitCheckVariable = "BENCH_FIT_CHECK"
)

var fitZones = []string{"r-a", "r-b"}

// A fitPage is a list in protobuf, which is the cheapest form to decode. It has Nodes or Pods.
type fitPage struct{ Nodes, Pods []byte }

// A fitCost is what a process took to work through the pages.
type fitCost struct {
	CPU time.Duration
	// PeakMiB is above what the process had at its start.
	PeakMiB  float64
	Stranded int
}

// BenchmarkFit checks a change to all pools of a large cluster, which strands some workloads and so needs cures too.
func BenchmarkFit(b *testing.B) {
	if path := os.Getenv(fitPagesVariable); path != "" {
		workThroughPages(b, path, os.Getenv(fitCheckVariable) != "")
		return
	}
	large, tenth := writeFitPages(b, fitNodes), writeFitPages(b, fitNodes/10)
	decoding, check, checkOfTenth := costOfPages(b, large, ""), costOfPages(b, large, "yes"), costOfPages(b, tenth, "yes")
	timesDecoding, timesATenth := float64(check.CPU)/float64(decoding.CPU), float64(check.CPU)/float64(checkOfTenth.CPU)
	b.ReportMetric(check.CPU.Seconds(), "cpu-s")
	b.ReportMetric(timesDecoding, "times-decoding")
	b.ReportMetric(timesATenth, "times-a-tenth")
	b.ReportMetric(check.PeakMiB, "peak-MiB")
	b.ReportMetric(float64(check.Stranded), "stranded")
	if check.Stranded == 0 {
		b.Error("the change strands nothing, so the search for cures was not measured")
	}
	if timesDecoding > 2 || timesATenth > 12 || check.PeakMiB > 150 {
		b.Errorf("a check takes %.1f times the CPU of decoding, %.1f times that of a tenth, and %.0f MiB; the limits are 2, 12 and 150",
			timesDecoding, timesATenth, check.PeakMiB)
	}
}

// costOfPages uses a process of its own, so that the CPU time includes garbage collection and the peak is the work's alone.
func costOfPages(b *testing.B, path, check string) fitCost {
	b.Helper()
	cmd := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkFit$", "-test.benchtime=1x")
	cmd.Env = append(os.Environ(), fitPagesVariable+"="+path, fitCheckVariable+"="+check)
	if out, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	result, err := os.ReadFile(path + ".json")
	must(b, err)
	var cost fitCost
	must(b, json.Unmarshal(result, &cost))
	return cost
}

func ownCPU(b *testing.B) time.Duration {
	b.Helper()
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func workThroughPages(b *testing.B, path string, check bool) {
	b.Helper()
	file, err := os.Open(path)
	must(b, err)
	defer func() { must(b, file.Close()) }()
	start, idleMiB := ownCPU(b), mebibytesOf(b, os.Getpid(), "VmRSS")
	builder := workload.NewBuilder()
	decoder := gob.NewDecoder(bufio.NewReader(file))
	var buffers fitPage
	for {
		page := fitPage{Nodes: buffers.Nodes[:0], Pods: buffers.Pods[:0]}
		err := decoder.Decode(&page)
		if errors.Is(err, io.EOF) {
			break
		}
		buffers = page
		var nodes corev1.NodeList
		var pods corev1.PodList
		must(b, errors.Join(err, nodes.Unmarshal(page.Nodes), pods.Unmarshal(page.Pods)))
		if check {
			must(b, errors.Join(builder.AddNodes(nodes.Items), builder.AddPods(pods.Items)))
		}
	}
	var cost fitCost
	if check {
		cost.Stranded = strandedByHalvingMachines(b, builder)
	}
	cost.CPU, cost.PeakMiB = ownCPU(b)-start, mebibytesOf(b, os.Getpid(), "VmHWM")-idleMiB
	result, err := json.Marshal(cost)
	must(b, errors.Join(err, os.WriteFile(path+".json", result, 0o600)))
}

// strandedByHalvingMachines gives one pool smaller machines, and rolls all the others.
func strandedByHalvingMachines(b *testing.B, builder *workload.Builder) int {
	b.Helper()
	summary, err := builder.Summary()
	must(b, err)
	var before, after []workload.Pool
	for i := range fitPools {
		doc := fields.Doc{"name": fmt.Sprint("pool-", i), "locations": []any{fitZones[0], fitZones[1]}}
		doc.Set("config.machineType", "n2-standard-16")
		doc.Set("config.labels.team", fmt.Sprint("team-", i))
		doc.Set("upgradeSettings.maxSurge", 5)
		pool := workload.DescribePool(doc, nil, gke.Machine{CPUs: 16, MemoryMiB: 65_536}).Resized(int64(len(summary.Nodes) / fitPools / len(fitZones)))
		before = append(before, pool)
		if i == 0 {
			pool.Doc, pool.Machine = doc.Clone(), gke.Machine{CPUs: 8, MemoryMiB: 32_768}
			pool.Doc.Set("config.machineType", "n2-standard-8")
		}
		pool.Rebuilt = true
		after = append(after, pool)
	}
	impacts, err := workload.Fit(summary, before, after, workload.Options{})
	must(b, err)
	return len(slices.DeleteFunc(impacts, func(i workload.Impact) bool { return i.Effect != workload.Stranded }))
}

func writeFitPages(b *testing.B, nodes int) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "pages")
	file, err := os.Create(path)
	must(b, err)
	encoder := gob.NewEncoder(file)
	for first := 0; first < nodes; first += fitPageSize {
		var list corev1.NodeList
		for i := range fitPageSize {
			list.Items = append(list.Items, fitNode(first+i))
		}
		encoded, err := list.Marshal()
		must(b, errors.Join(err, encoder.Encode(fitPage{Nodes: encoded})))
	}
	for first := 0; first < nodes*fitPodsPerNode; first += fitPageSize {
		var list corev1.PodList
		for i := range fitPageSize {
			list.Items = append(list.Items, fitPod(first+i, nodes))
		}
		encoded, err := list.Marshal()
		must(b, errors.Join(err, encoder.Encode(fitPage{Pods: encoded})))
	}
	must(b, file.Close())
	return path
}

func cpuAndMemory(milliCPU, mebibytes int) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(fmt.Sprint(milliCPU, "m")),
		corev1.ResourceMemory: resource.MustParse(fmt.Sprint(mebibytes, "Mi")),
	}
}

func fitNode(i int) corev1.Node {
	name := fmt.Sprintf("gke-cluster-pool-%d-0a1b2c3d-%04d", i%fitPools, i)
	labels := map[string]string{
		corev1.LabelHostname: name, workload.LabelPool: fmt.Sprint("pool-", i%fitPools), "team": fmt.Sprint("team-", i%fitPools),
		corev1.LabelTopologyZone: fitZones[i/fitPools%len(fitZones)], corev1.LabelInstanceTypeStable: "n2-standard-16", corev1.LabelOSStable: "linux",
	}
	for n := range 18 {
		labels[fmt.Sprint("cloud.google.com/gke-feature-", n)] = "true"
	}
	offered := cpuAndMemory(15_890, 58_000)
	offered[corev1.ResourcePods] = resource.MustParse("110")
	return corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status: corev1.NodeStatus{
			Allocatable: offered, Capacity: offered, Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
}

// fitPod is a pod of a Deployment with a sidecar. Two in three Deployments select their team's pool.
func fitPod(i, nodes int) corev1.Pod {
	deployment := i / fitReplicas
	pool := deployment % fitPools
	node := (deployment/fitPools*fitReplicas+i%fitReplicas)*fitPools%nodes + pool
	name := fmt.Sprint("service-", deployment)
	container := func(name string, requests corev1.ResourceList) corev1.Container {
		c := corev1.Container{
			Name: name, Image: "registry.example/shop/" + name + ":1.2.3", Args: []string{"--port=8080", "--log-level=info"},
			Resources:    corev1.ResourceRequirements{Requests: requests, Limits: requests},
			Ports:        []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
			VolumeMounts: []corev1.VolumeMount{{Name: "config", MountPath: "/etc/config"}},
		}
		for n := range 6 {
			c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", n), Value: "a value of ordinary length"})
		}
		return c
	}
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fmt.Sprint("namespace-", deployment/20), Name: fmt.Sprintf("%s-5d8f7c9b6-%05d", name, i%fitReplicas),
			Labels:          map[string]string{"app": name, "version": "1.2.3", "part-of": "shop", "pod-template-hash": "5d8f7c9b6"},
			Annotations:     map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": "8080"},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: name + "-5d8f7c9b6", Controller: ptr.To(true)}},
		},
		Spec: corev1.PodSpec{
			NodeName: fmt.Sprintf("gke-cluster-pool-%d-0a1b2c3d-%04d", pool, node),
			Containers: []corev1.Container{
				container("main", cpuAndMemory(100*(1+deployment%7), 256*(1+deployment%11))), container("proxy", cpuAndMemory(50, 64)),
			},
			Volumes: []corev1.Volume{{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}}},
		},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, PodIP: "10.0.0.1"},
	}
	if deployment%3 != 0 {
		pod.Spec.NodeSelector = map[string]string{"team": fmt.Sprint("team-", pool)}
	}
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, corev1.Toleration{
			Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: ptr.To[int64](300),
		})
	}
	for _, condition := range []corev1.PodConditionType{corev1.PodScheduled, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		pod.Status.Conditions = append(pod.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()})
	}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
		})
	}
	return pod
}
