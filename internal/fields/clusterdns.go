package fields

import (
	"cmp"
	"maps"
	"strings"
)

const (
	dnsConfig        = "networkConfig.dnsConfig"
	cloudDNS         = "CLOUD_DNS"
	kubeDNS          = "KUBE_DNS"
	clusterScope     = "CLUSTER_SCOPE"
	vpcScope         = "VPC_SCOPE"
	defaultDNSDomain = "cluster.local"
)

func clusterDNSRow() *Field {
	newNodesOnly := Caveat{
		Doc: "Only nodes that are built afterwards use the new DNS settings, so each pool then needs a newer version or a replacement.",
		Applies: func(_, _ any, s Sides) bool {
			next := s.Live.Object(dnsConfig).Clone()
			maps.Copy(next, s.Spec.Object("dnsConfig"))
			return resolverOf(next) != NodeResolver(s.Live)
		},
	}
	provider := enumRow("clusterDns", "Which service answers.", "PROVIDER_UNSPECIFIED", "PLATFORM_DEFAULT", cloudDNS, kubeDNS)
	scope := enumRow("clusterDnsScope", "From where Cloud DNS records can be resolved.", "DNS_SCOPE_UNSPECIFIED", clusterScope, vpcScope)
	domain := &Field{Name: "clusterDnsDomain", Type: String, Compare: orOmitted(defaultDNSDomain), Doc: "The suffix of Service names."}
	return clusterSetting(dnsConfig, "desiredDnsConfig", autopilotDecides(&Field{
		Name: "dnsConfig", Type: Block, Doc: "How names inside the cluster are resolved.",
		Fields: []*Field{
			provider.withCaveats(newNodesOnly, Caveat{
				Kind: Irreversible, Doc: "Google says that a cluster with VPC scope cannot leave Cloud DNS.",
				Applies: func(_, _ any, s Sides) bool { return s.Live.Text(dnsConfig+".clusterDnsScope") == vpcScope },
			}),
			scope.withCaveats(newNodesOnly, Caveat{
				Kind: Irreversible, Doc: "VPC scope can never be left, and Google says that a scope is fixed once it is set.",
				// Cloud DNS has cluster scope unless it is told otherwise, so naming that scope gives nothing up.
				Applies: func(wanted, live any, _ Sides) bool {
					return strings.EqualFold(asText(wanted), vpcScope) || dnsScopeIsSet(asText(live))
				},
			}),
			domain.withCaveats(newNodesOnly, Caveat{
				Kind: Irreversible, Doc: "A custom domain is fixed for the life of the cluster, and lookups can fail until every node has been rebuilt.",
			}),
			{Name: "additiveVpcScopeDnsDomain", Type: String, Removal: Clear, Doc: "A second suffix under which the whole VPC network can resolve headless Services."},
		},
	}))
}

func dnsScopeIsSet(scope string) bool { return scope != "" && !isUnspecified(scope, Sides{}) }

// NodeResolver names the DNS settings that a node gets if it is built now, and keeps
// for its life. Two spellings of the same settings give the same name.
func NodeResolver(cluster Doc) string { return resolverOf(cluster.Object(dnsConfig)) }

func resolverOf(config Doc) string {
	domain := cmp.Or(config.Text("clusterDnsDomain"), defaultDNSDomain)
	switch {
	case !strings.EqualFold(config.Text("clusterDns"), cloudDNS):
		return kubeDNS + " " + domain
	case strings.EqualFold(config.Text("clusterDnsScope"), vpcScope):
		return vpcScope + " " + domain
	}
	return clusterScope + " " + domain
}
