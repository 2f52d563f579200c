package e2e

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providergke/provider-gke/test/harness"
)

// An admissionAPI is one served version. In the YAML of these tests a block is
// written <...>, and in their messages its name is followed by #.
type admissionAPI struct {
	apiVersion string
	shape      *strings.Replacer
}

var (
	admitObjects    = admissionAPI{"container.gcp.upbound.io/v1beta2", strings.NewReplacer("<", "{", ">", "}", "#", "")}
	admitLists      = admissionAPI{"container.gcp.upbound.io/v1beta1", strings.NewReplacer("<", "[{", ">", "}]", "#", "[0]")}
	admitNamespaced = admissionAPI{"container.gcp.m.upbound.io/v1beta1", admitObjects.shape}
	admissionAPIs   = []admissionAPI{admitObjects, admitLists, admitNamespaced}
)

// An admissionCase is a spec and the parts of its refusal; none if it is good.
type admissionCase struct {
	spec    string
	refusal []string
}

func admitted(spec string) admissionCase { return admissionCase{spec: spec} }

func notAdmitted(spec string, parts ...string) admissionCase { return admissionCase{spec, parts} }

// check creates each object as a dry run, so that the provider never sees it.
func (a admissionAPI) check(t *testing.T, e *harness.Env, kind string, cases map[string]admissionCase) {
	t.Helper()
	for name, tc := range cases {
		t.Run(a.apiVersion+"/"+name, func(t *testing.T) {
			manifest := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s, namespace: %[3]s}, spec: {%s}}",
				a.apiVersion, kind, e.ID, a.shape.Replace(tc.spec))
			u := &unstructured.Unstructured{}
			if err := yaml.UnmarshalStrict([]byte(manifest), u); err != nil {
				t.Fatal(err)
			}
			err := e.Client.Create(t.Context(), u, client.DryRunAll, client.FieldValidation("Strict"))
			if (err != nil) != (tc.refusal != nil) {
				t.Fatalf("got error %v, want one with %q", err, tc.refusal)
			}
			for _, part := range tc.refusal {
				if part = a.shape.Replace(part); !strings.Contains(err.Error(), part) {
					t.Errorf("the refusal lacks %q: %v", part, err)
				}
			}
		})
	}
}

func checkAdmission(t *testing.T, kind string, cases map[string]admissionCase) {
	t.Helper()
	e := harness.New(t, harness.NoCluster)
	for _, api := range admissionAPIs {
		api.check(t, e, kind, cases)
	}
}

func TestAdmissionOfNodePools(t *testing.T) {
	t.Parallel()
	checkAdmission(t, "NodePool", map[string]admissionCase{
		"OnlyAClusterPath": admitted(`forProvider: {cluster: projects/p/locations/l/clusters/c}`),
		"Zeros":            admitted(`forProvider: {nodeCount: 0, autoscaling: <minNodeCount: 0, maxNodeCount: 0>}`),
		"EmptyBlock":       admitted(`forProvider: {management: <>}`),
		"EnumInAnyCase":    admitted(`forProvider: {autoscaling: <maxNodeCount: 1, locationPolicy: Balanced>}`),
		"EmptyEnum":        admitted(`forProvider: {autoscaling: <maxNodeCount: 1, locationPolicy: "">}`),
		"RepeatedTag":      admitted(`forProvider: {nodeConfig: <tags: [a, a]>}`),
		"UnusedLimitsAsZeros": admitted(
			`forProvider: {autoscaling: <minNodeCount: 0, maxNodeCount: 0, totalMinNodeCount: 1, totalMaxNodeCount: 3>}`),
		"FractionWhereOneFits": admitted(
			`forProvider: {upgradeSettings: <blueGreenSettings: <standardRolloutPolicy: <batchPercentage: 0.25>>>}`),

		"Fraction":      notAdmitted(`forProvider: {nodeCount: 1.5}`, "spec.forProvider.nodeCount", "whole number"),
		"LargeFraction": notAdmitted(`forProvider: {nodeCount: 2000000000.5}`, "spec.forProvider.nodeCount", "whole number"),
		"InitFraction": notAdmitted(`forProvider: {}, initProvider: {initialNodeCount: 0.5}`,
			"spec.initProvider.initialNodeCount", "whole number"),
		"FractionInList": notAdmitted(`forProvider: {nodeConfig: <guestAccelerator: [{count: 1}, {count: 0.5}]>}`,
			"spec.forProvider.nodeConfig#.guestAccelerator[1].count", "whole number"),
		"Negative": notAdmitted(`forProvider: {nodeConfig: <diskSizeGb: -1>}`,
			"spec.forProvider.nodeConfig#.diskSizeGb", "greater than or equal to 0"),
		"InitNegative": notAdmitted(`forProvider: {}, initProvider: {nodeCount: -1}`,
			"spec.initProvider.nodeCount", "greater than or equal to 0"),
		"Huge": notAdmitted(`forProvider: {nodeCount: 1.0e+17}`, "spec.forProvider.nodeCount", "less than or equal to"),
		"UnknownEnum": notAdmitted(`forProvider: {autoscaling: <maxNodeCount: 1, locationPolicy: ANYWHERE>}`,
			"spec.forProvider.autoscaling#.locationPolicy", "BALANCED|ANY"),
		"InitUnknownEnum": notAdmitted(`forProvider: {}, initProvider: {nodeConfig: <taint: [{key: a, effect: NEVER}]>}`,
			"spec.initProvider.nodeConfig#.taint[0].effect", "NO_SCHEDULE"),
		"MinAboveMax": notAdmitted(`forProvider: {autoscaling: <minNodeCount: 3, maxNodeCount: 2>}`,
			"spec.forProvider.autoscaling#", "minNodeCount must not be above maxNodeCount"),
		"TotalMinAboveMax": notAdmitted(`forProvider: {autoscaling: <totalMinNodeCount: 3, totalMaxNodeCount: 2>}`,
			"spec.forProvider.autoscaling#", "totalMinNodeCount must not be above totalMaxNodeCount"),
		"MixedLimits": notAdmitted(`forProvider: {autoscaling: <maxNodeCount: 2, totalMaxNodeCount: 6>}`,
			"spec.forProvider.autoscaling#", "totalMaxNodeCount"),
		"TwoOfAListedBlock": notAdmitted(`forProvider: {nodeDrainConfig: [{}, {}]}`, "spec.forProvider.nodeDrainConfig", "at most 1"),
	})
}

func TestAdmissionOfClusters(t *testing.T) {
	t.Parallel()
	checkAdmission(t, "Cluster", map[string]admissionCase{
		"OnlyALocation": admitted(`forProvider: {location: l}`),
		"EnumInAnyCase": admitted(`forProvider: {location: l, releaseChannel: <channel: regular>}`),

		"NoLocation": notAdmitted(`forProvider: {}`, "spec.forProvider.location", "Required"),
		"Fraction":   notAdmitted(`forProvider: {location: l, initialNodeCount: 1.5}`, "spec.forProvider.initialNodeCount", "whole number"),
		"Negative": notAdmitted(`forProvider: {location: l, clusterAutoscaling: <resourceLimits: [{maximum: -1}]>}`,
			"spec.forProvider.clusterAutoscaling#.resourceLimits[0].maximum", "greater than or equal to 0"),
		"UnknownEnum": notAdmitted(`forProvider: {location: l, releaseChannel: <channel: FAST>}`,
			"spec.forProvider.releaseChannel#.channel", "REGULAR"),
		"UnknownEnumInList": notAdmitted(`forProvider: {location: l, loggingConfig: <enableComponents: [WORKLOADS, ALL]>}`,
			"spec.forProvider.loggingConfig#.enableComponents[1]"),
	})
}

func TestAdmissionOfListShapedBlocks(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	admitLists.check(t, e, "NodePool", map[string]admissionCase{
		"NoItems":         admitted(`forProvider: {management: []}`),
		"DefaultMergeKey": admitted(`forProvider: {nodeConfig: [{index: "0"}]}`),

		"TwoItems":       notAdmitted(`forProvider: {management: [{}, {}]}`, "spec.forProvider.management", "at most 1"),
		"TwoNodeConfigs": notAdmitted(`forProvider: {nodeConfig: [{spot: true}, {spot: false}]}`, "spec.forProvider.nodeConfig"),
		"TwoInitItems": notAdmitted(`forProvider: {}, initProvider: {nodeConfig: [{gvnic: [{}, {}]}]}`,
			"spec.initProvider.nodeConfig[0].gvnic", "at most 1"),
		"OtherMergeKey": notAdmitted(`forProvider: {nodeConfig: [{index: "1"}]}`, "spec.forProvider.nodeConfig[0].index", `"0"`),
	})
	admitLists.check(t, e, "Cluster", map[string]admissionCase{
		"TwoChannels": notAdmitted(`forProvider: {location: l, releaseChannel: [{}, {}]}`, "spec.forProvider.releaseChannel", "at most 1"),
	})
}

func TestAdmissionOfBudgets(t *testing.T) {
	t.Parallel()
	const first = "spec.disruption.budgets[0]"
	budgets := func(list string) string { return "forProvider: {}, disruption: {budgets: [" + list + "]}" }
	const longest = `{nodes: "100%", reasons: [Version], schedule: "0,30 9-17 1-31 jan-dec mon-fri", duration: 1h30m, timeZone: Asia/Tokyo},`
	cases := map[string]admissionCase{
		"Fifty":        admitted(budgets(strings.Repeat(longest, 50))),
		"EmptyStrings": admitted(budgets(`{nodes: "1", schedule: "", duration: "", timeZone: ""}`)),

		"FiftyOne":      notAdmitted(budgets(strings.Repeat(longest, 51)), "spec.disruption.budgets", "at most 50"),
		"NoNodes":       notAdmitted(budgets(`{reasons: [Version]}`), first+".nodes", "Required"),
		"OnlySchedule":  notAdmitted(budgets(`{nodes: "0", schedule: "@daily"}`), first, "schedule needs a duration"),
		"OnlyDuration":  notAdmitted(budgets(`{nodes: "0", duration: 1h}`), first, "duration needs a schedule"),
		"ADateInWords":  notAdmitted(budgets(`{nodes: "0", until: "Jan 4", timeZone: UTC}`), first+".until", "must be a date"),
		"OnlyTimeZone":  notAdmitted(budgets(`{nodes: "0", timeZone: UTC}`), first, "timeZone needs a schedule"),
		"UnknownPolicy": notAdmitted(`forProvider: {}, disruption: {replacePolicy: Always}`, "spec.disruption.replacePolicy"),
	}
	for field, values := range map[string]struct {
		budget    string
		good, bad []string
	}{
		"nodes": {
			budget: `{nodes: %q}`,
			good:   []string{"0", "250", "0%", "100%"},
			bad:    []string{"", "-1", "1.5", "101%", "2.5%", "%", "ten", "99999999999"},
		},
		"reasons": {
			budget: `{nodes: "0", reasons: [Image, %q]}`,
			good:   []string{"Drifted", "Resize", "machinetype"},
			bad:    []string{"", "Underutilized", "Versions"},
		},
		"schedule": {
			budget: `{nodes: "0", schedule: %q, duration: 1h}`,
			good:   []string{"@hourly", "*/15 * * * *", "0 9 * * MON-fri", "0 0 * * sat-sun", "0 0 * * 6-7", "0 0 * * 7", "0  22 1,15 * ?\n"},
			bad: []string{
				"daily", "@every 1h", "* * * *", "0 0 9 * * *", "60 * * * *", "0 24 * * *", "0 0 0 * *", "0 0 * 13 *", "0 0 * * 8",
				"*/0 * * * *", "0 17-9 * * *", "0 9 * * fri-mon", "TZ=UTC 0 9 * * *", "CRON_TZ=UTC 0 9 * * *",
			},
		},
		"duration": {
			budget: `{nodes: "0", schedule: "@daily", duration: %q}`,
			good:   []string{"8h", "1h30m", "1.5h", "90s"},
			bad:    []string{"8", "1d", "0s", "0h0m", "-1h", "h", "8 h"},
		},
		"timeZone": {
			budget: `{nodes: "0", schedule: "@daily", duration: 1h, timeZone: %q}`,
			good:   []string{"UTC", "Etc/GMT+1", "America/Argentina/Buenos_Aires"},
			bad:    []string{"Local", "+01:00", "Europe/", "../etc/passwd", "New York"},
		},
	} {
		for _, v := range values.good {
			cases[field+"="+v] = admitted(budgets(fmt.Sprintf(values.budget, v)))
		}
		for _, v := range values.bad {
			cases[field+"="+v] = notAdmitted(budgets(fmt.Sprintf(values.budget, v)), first+"."+field)
		}
	}
	checkAdmission(t, "NodePool", cases)
}

func TestKubectlExplainSaysWhatAChangeDoes(t *testing.T) {
	t.Parallel()
	e := harness.New(t, harness.NoCluster)
	cases := []struct {
		api         admissionAPI
		field, want string
	}{
		{admitObjects, "nodepools.spec.forProvider.nodeConfig.machineType", "A change rolls nodes (reason MachineType)."},
		{admitLists, "nodepools.spec.forProvider.autoscaling.locationPolicy", "BALANCED, ANY."},
		{admitLists, "clusters.spec.forProvider.network", "A change is blocked."},
		{admitNamespaced, "nodepools.spec.forProvider.nodeConfig.spot", "A change needs a new pool."},
		{admitNamespaced, "nodepools.spec.forProvider.nodeConfig.labels", "A change is made in place. Compared key by key."},
	}
	for _, tc := range cases {
		out := e.Kubectl("explain", "--api-version="+tc.api.apiVersion, tc.field)
		// kubectl wraps lines.
		if !strings.Contains(strings.Join(strings.Fields(out), " "), tc.want) {
			t.Errorf("kubectl explain %s in %s lacks %q:\n%s", tc.field, tc.api.apiVersion, tc.want, out)
		}
	}
}
