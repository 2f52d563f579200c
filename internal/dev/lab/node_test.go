package lab

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

func TestANodeShowsItsMachine(t *testing.T) {
	for name, c := range map[string]struct{ version, config, want string }{
		// 16,384 MiB, less 364 for the kernel, 2,623 kept back and 100 for eviction.
		"Standard":    {config: `{machineType: e2-standard-4}`, want: "cpu=3920m memory=13297Mi pods=110 cloud.google.com/machine-family=e2 v1.33.5-gke.1200 Container-Optimized"},
		"SharedCore":  {config: `{machineType: e2-medium}`, want: "cpu=940m"},
		"Streaming":   {config: `{machineType: e2-standard-4, gcfsConfig: {enabled: true}}`, want: "memory=13193Mi"},
		"CreatedLate": {version: "1.37.1-gke.100", config: `{machineType: e2-standard-4, imageType: UBUNTU_CONTAINERD}`, want: "memory=13570Mi Ubuntu"},
		"Disk":        {config: `{diskSizeGb: 100}`, want: "ephemeral-storage=49Gi"},
		"Arm":         {config: `{machineType: t2a-standard-4}`, want: "kubernetes.io/arch=arm64 kubernetes.io/arch=arm64:NoSchedule"},
		"Spot":        {config: `{spot: true}`, want: "cloud.google.com/gke-spot=true cloud.google.com/gke-provisioning=spot"},
		"GPU":         {config: `{machineType: g2-standard-24}`, want: "nvidia.com/gpu=2 cloud.google.com/gke-accelerator=nvidia-l4 nvidia.com/gpu=present:NoSchedule"},
	} {
		t.Run(name, func(t *testing.T) {
			w := &world{t: t, sim: gkesim.New(gkesim.Options{})}
			ref := gkesim.Ref{Project: "p", Location: "us-central1-a", Cluster: "c"}
			var config gkesim.Doc
			w.must(yaml.Unmarshal([]byte(c.config), &config))
			w.must(w.sim.AddCluster(ref, gkesim.Doc{"initialClusterVersion": cmp.Or(c.version, gkesim.DefaultVersion)}))
			w.must(w.sim.AddPool(ref.WithPool("first"), nil))
			w.must(w.sim.AddPool(ref.WithPool("a"), gkesim.Doc{"initialNodeCount": 1, "config": config}))
			tracker, err := w.sim.Track(ref)
			w.must(err)

			node := nodeFor(tracker.Instances()[0])
			facts := []string{"", node.Status.NodeInfo.KubeletVersion, node.Status.NodeInfo.OSImage}
			for key, amount := range node.Status.Allocatable {
				facts = append(facts, fmt.Sprintf("%s=%s", key, &amount))
			}
			for key, value := range node.Labels {
				facts = append(facts, key+"="+value)
			}
			for _, taint := range node.Spec.Taints {
				facts = append(facts, taint.ToString())
			}
			got := strings.Join(facts, " ") + " "
			for want := range strings.FieldsSeq(c.want) {
				if !strings.Contains(got, " "+want+" ") {
					t.Errorf("the Node lacks %s:%s", want, got)
				}
			}
		})
	}
}
