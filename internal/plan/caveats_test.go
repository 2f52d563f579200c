package plan_test

import (
	"strings"
	"testing"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/plan"
)

const (
	toVPCScope = `dnsConfig: {clusterDns: CLOUD_DNS, clusterDnsScope: VPC_SCOPE}`
	toCloudDNS = `dnsConfig: {clusterDns: CLOUD_DNS}`
)

func liveDNS(config string) string { return `networkConfig: {dnsConfig: {` + config + `}}` }

func TestWhatCannotBeUndoneIsHeld(t *testing.T) {
	const betaAPIs = `{enableK8sBetaApis: {enabledApis: [a/v1beta1/x]}}`
	for name, tc := range map[string]struct {
		spec, live string
		hold       plan.Reason
		// sent is the first field of the call that goes all the same.
		sent string
	}{
		"VPCScopeAndTheProviderWithIt": {spec: toVPCScope, live: `{}`, hold: plan.CannotBeUndone},
		"VPCScopeInLowerCase":          {spec: strings.Replace(toVPCScope, "VPC_SCOPE", "vpc_scope", 1), live: `{}`, hold: plan.CannotBeUndone},
		"OtherEditsGoOn":               {spec: `{` + toVPCScope + `, enableLegacyAbac: true}`, live: `{}`, hold: plan.CannotBeUndone, sent: "enableLegacyAbac"},
		"VPCScopeThatIsThereAlready":   {spec: toVPCScope, live: liveDNS(`clusterDns: CLOUD_DNS, clusterDnsScope: VPC_SCOPE`)},
		"ClusterScope":                 {spec: `dnsConfig: {clusterDns: CLOUD_DNS, clusterDnsScope: CLUSTER_SCOPE}`, live: `{}`, sent: "dnsConfig.clusterDns"},
		"AnotherScope":                 {spec: `dnsConfig: {clusterDnsScope: CLUSTER_SCOPE}`, live: liveDNS(`clusterDnsScope: VPC_SCOPE`), hold: plan.CannotBeUndone},
		"AwayFromVPCScope":             {spec: `dnsConfig: {clusterDns: KUBE_DNS}`, live: liveDNS(`clusterDns: CLOUD_DNS, clusterDnsScope: VPC_SCOPE`), hold: plan.CannotBeUndone},
		"ACustomDomain":                {spec: `dnsConfig: {clusterDnsDomain: a.internal}`, live: `{}`, hold: plan.CannotBeUndone},
		"TheDefaultDomain":             {spec: `dnsConfig: {clusterDnsDomain: cluster.local}`, live: `{}`},
		"ANewBetaAPI":                  {spec: `enableK8SBetaApis: {enabledApis: [a/v1beta1/x, a/v1beta1/z]}`, live: betaAPIs, hold: plan.CannotBeUndone},
		"ABetaAPIThatIsOn":             {spec: `enableK8SBetaApis: {enabledApis: [a/v1beta1/x]}`, live: betaAPIs},
		"SubsettingOn":                 {spec: `enableL4IlbSubsetting: true`, live: `{}`, hold: plan.CannotBeUndone},
		"AutopilotDecidesItsDNS":       {spec: toVPCScope, live: `autopilot: {enabled: true}`},
	} {
		t.Run(name, func(t *testing.T) {
			wantDecision(t, clusterStory(t, nil, moment{spec: tc.spec, live: tc.live}), tc.hold, tc.sent)
		})
	}
}

func TestAClusterThatOnlyObservesHoldsNothing(t *testing.T) {
	observe := func(in *plan.Input) { in.Policy = gate.Policy{} }
	wantDecision(t, clusterStory(t, observe, moment{spec: toVPCScope, live: `{}`}), "", "")
}

func TestATokenCoversOnlyTheIrreversibleChangeThatItNames(t *testing.T) {
	withDomain := func(domain string) moment {
		return moment{spec: `dnsConfig: {clusterDns: CLOUD_DNS, clusterDnsScope: VPC_SCOPE, clusterDnsDomain: ` + domain + `}`, live: `{}`}
	}
	token := clusterStory(t, nil, withDomain("a.internal")).FirstHold().Accept
	accept := func(in *plan.Input) { in.Annotations = map[string]string{shared.AnnotationAccept: token} }

	wantDecision(t, clusterStory(t, accept, withDomain("a.internal")), "", "dnsConfig.clusterDns")
	wantDecision(t, clusterStory(t, accept, withDomain("b.internal")), plan.CannotBeUndone, "")
}

func TestSideEffectsAreSaid(t *testing.T) {
	const (
		auditedLogs = `loggingConfig: {componentConfig: {enableComponents: [SYSTEM_COMPONENTS, APISERVER]}}`
		portClosed  = `nodePoolDefaults: {nodeConfigDefaults: {insecureKubeletReadonlyPortEnabled: "FALSE"}}`
		portOpen    = `nodePoolDefaults: {nodeConfigDefaults: {nodeKubeletConfig: {insecureKubeletReadonlyPortEnabled: true}}}`
	)
	for name, tc := range map[string]struct {
		spec, live string
		reason     plan.Reason
		// says is empty if there must be no such finding.
		says string
	}{
		"ControlPlaneLogsOn":     {`loggingConfig: {enableComponents: [scheduler]}`, `{}`, plan.ControlPlaneRebuild, "down for minutes"},
		"ControlPlaneLogsOff":    {`loggingService: none`, auditedLogs, plan.ControlPlaneRebuild, "down for minutes"},
		"OnlyWorkloadLogs":       {`loggingConfig: {enableComponents: [apiserver, SYSTEM_COMPONENTS, WORKLOADS]}`, auditedLogs, plan.ControlPlaneRebuild, ""},
		"ShieldedNodes":          {`enableShieldedNodes: true`, `{}`, plan.ControlPlaneRebuild, "may fail to register"},
		"ANewDNSProvider":        {toCloudDNS, `{}`, plan.SideEffect, "built afterwards"},
		"TheSameDNSProvider":     {`dnsConfig: {clusterDns: KUBE_DNS}`, `{}`, plan.SideEffect, ""},
		"TheDefaultPort":         {portClosed, portOpen, plan.SideEffect, "created afterwards"},
		"TheDefaultOnAutopilot":  {portClosed, `{autopilot: {enabled: true}, ` + portOpen + `}`, plan.SideEffect, ""},
		"ScheduledUpgradesOff":   {`scheduleUpgradeConfig: {enabled: false}`, `scheduleUpgradeConfig: {enabled: true}`, plan.SideEffect, "gcloud beta"},
		"ASoakBeforeItIsOffered": {`{minMasterVersion: "1.33", rollbackSafeUpgrade: {controlPlaneSoakDuration: 6h}}`, `currentMasterVersion: 1.31.1-gke.1`, plan.InvalidSpec, "the next is to 1.32"},
	} {
		t.Run(name, func(t *testing.T) {
			got := clusterStory(t, nil, moment{spec: tc.spec, live: tc.live}).Find(tc.reason).Message
			if !strings.Contains(got, tc.says) || (got == "") != (tc.says == "") {
				t.Errorf("got %q, want %q", got, tc.says)
			}
		})
	}
}

func TestPoolsNeedRebuildingAfterAChangeOfDNS(t *testing.T) {
	const (
		oldA     = `{name: a, status: RUNNING, version: 1.33.1-gke.1}`
		rollingA = `{name: a, status: RECONCILING, version: 1.33.2-gke.1}`
		newA     = `{name: a, status: RUNNING, version: 1.33.2-gke.1}`
		oldB     = `{name: b, status: RUNNING, version: 1.33.1-gke.1}`
		newC     = `{name: c, status: RUNNING, version: 1.33.1-gke.1}`
	)
	at := func(spec, provider string, pools ...string) moment {
		return moment{spec: spec, live: `{` + liveDNS(`clusterDns: `+provider) + `, nodePools: [` + strings.Join(pools, ", ") + `]}`}
	}
	before, after := at(toCloudDNS, "KUBE_DNS", oldA, oldB), at(toCloudDNS, "CLOUD_DNS", oldA, oldB)
	for name, tc := range map[string]struct {
		moments []moment
		pools   string
	}{
		"AllPoolsOnceGKEHasTheChange":  {[]moment{before, after, after}, "a, b"},
		"NoneOnFirstSight":             {[]moment{after, after}, ""},
		"NotOneThatWasUpgraded":        {[]moment{before, after, at(toCloudDNS, "CLOUD_DNS", newA, oldB)}, "b"},
		"StillOneThatIsBeingUpgraded":  {[]moment{before, after, at(toCloudDNS, "CLOUD_DNS", rollingA)}, "a"},
		"NotANewPool":                  {[]moment{before, after, at(toCloudDNS, "CLOUD_DNS", newC)}, ""},
		"AfterTheFieldLeavesTheSpec":   {[]moment{before, after, at(`{}`, "CLOUD_DNS", oldA)}, "a"},
		"AfterARevertOnlyTheNewerPool": {[]moment{before, after, at(toCloudDNS, "CLOUD_DNS", oldA, newC), at(`dnsConfig: {clusterDns: KUBE_DNS}`, "KUBE_DNS", oldA, newC)}, "c"},
	} {
		t.Run(name, func(t *testing.T) {
			_, rest, _ := strings.Cut(clusterStory(t, nil, tc.moments...).Find(plan.NodesNeedRebuilding).Message, ": ")
			if got, _, _ := strings.Cut(rest, "."); got != tc.pools {
				t.Errorf("got the pools %q, want %q", got, tc.pools)
			}
		})
	}
}
