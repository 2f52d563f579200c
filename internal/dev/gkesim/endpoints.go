package gkesim

import (
	"maps"
	"net/netip"
)

// The endpoint settings are the truth. The older private cluster and authorized
// network fields are translated into them on the way in, and mirror them on the
// way out.
const (
	dnsConfig          = "controlPlaneEndpointsConfig.dnsEndpointConfig"
	ipConfig           = "controlPlaneEndpointsConfig.ipEndpointsConfig"
	authorizedNetworks = ipConfig + ".authorizedNetworksConfig"
	privateEnforcement = authorizedNetworks + ".privateEndpointEnforcementEnabled"
	privateConfig      = "privateClusterConfig"
	privateNodes       = "networkConfig.defaultEnablePrivateNodes"
)

// A Route is one of the ways to a cluster's Kubernetes API.
type Route string

// The routes.
const (
	RouteDNS     Route = "dns"
	RoutePublic  Route = "public"
	RoutePrivate Route = "private"
)

// closedAddresses are the endpoints of a cluster that serves no API. Nothing can
// listen on port 0, so a connection fails at once and no token goes astray.
var closedAddresses = map[Route]string{RouteDNS: "127.0.0.1:0", RoutePublic: "127.0.0.2:0", RoutePrivate: "127.0.0.3:0"}

// addressFields are where a cluster shows each route. The top-level endpoint repeats one of them.
var addressFields = map[string]Route{
	dnsConfig + ".endpoint":            RouteDNS,
	ipConfig + ".publicEndpoint":       RoutePublic,
	privateConfig + ".publicEndpoint":  RoutePublic,
	ipConfig + ".privateEndpoint":      RoutePrivate,
	privateConfig + ".privateEndpoint": RoutePrivate,
}

func (cl *cluster) address(route Route) string {
	if cl.api != nil {
		return cl.api.addresses[route]
	}
	return closedAddresses[route]
}

// replaceAddresses gives the cluster's own address to each endpoint field whose value is selected.
func (cl *cluster) replaceAddresses(d Doc, selected func(address string) bool) {
	mainRoute := RoutePublic
	for path, route := range addressFields {
		if text(d, path) == text(d, "endpoint") {
			mainRoute = route
		}
	}
	fields := maps.Clone(addressFields)
	fields["endpoint"] = mainRoute
	for path, route := range fields {
		if address := text(d, path); address != "" && selected(address) {
			set(d, path, cl.address(route))
		}
	}
}

// mayLeaveLoopback is false only for a loopback IP address with a port. Any name would need a lookup.
func mayLeaveLoopback(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err != nil || !parsed.Addr().IsLoopback()
}

func (cl *cluster) fillEndpoints() {
	d := cl.doc
	set(d, dnsConfig+".endpoint", cl.address(RouteDNS))
	set(d, privateConfig+".publicEndpoint", cl.address(RoutePublic))
	fill(d, authorizedNetworks, d["masterAuthorizedNetworksConfig"])
	fill(d, ipConfig+".enablePublicEndpoint", !isTrue(d, privateConfig+".enablePrivateEndpoint"))
	fill(d, ipConfig+".globalAccess", get(d, privateConfig+".masterGlobalAccessConfig.enabled"))
	fill(d, ipConfig+".privateEndpointSubnetwork", get(d, privateConfig+".privateEndpointSubnetwork"))
	if subnetwork := text(d, ipConfig+".privateEndpointSubnetwork"); subnetwork != "" {
		set(d, ipConfig+".privateEndpointSubnetwork", relativeName(subnetwork, subnetworksOf(cl.ref)))
		fill(d, privateEnforcement, true)
	}
	fill(d, privateNodes, get(d, privateConfig+".enablePrivateNodes"))
}

func (cl *cluster) completeEndpoints(d Doc) {
	fillAll(d, Doc{
		dnsConfig + ".allowExternalTraffic": false, dnsConfig + ".enableK8sCertsViaDns": false,
		dnsConfig + ".enableK8sTokensViaDns": false, ipConfig + ".enabled": true,
	})
	flag(d, privateConfig+".enablePrivateNodes", isTrue(d, privateNodes))
	if !isTrue(d, ipConfig+".enabled") {
		set(d, ipConfig, Doc{"enabled": false})
		set(d, privateConfig+".privateEndpoint", nil)
		delete(d, "masterAuthorizedNetworksConfig")
		d["endpoint"] = text(d, dnsConfig+".endpoint")
		return
	}
	fill(d, ipConfig+".enablePublicEndpoint", true)
	public := isTrue(d, ipConfig+".enablePublicEndpoint")
	// Recorded: a cluster with a subnetwork for its endpoint shows no default here.
	if !has(d, ipConfig+".privateEndpointSubnetwork") {
		fill(d, authorizedNetworks+".gcpPublicCidrsAccessEnabled", public && !isTrue(d, authorizedNetworks+".enabled"))
	}
	set(d, "masterAuthorizedNetworksConfig", get(d, authorizedNetworks))
	flag(d, ipConfig+".globalAccess", isTrue(d, ipConfig+".globalAccess"))
	set(d, privateConfig+".masterGlobalAccessConfig", nil)
	flag(d, privateConfig+".masterGlobalAccessConfig.enabled", isTrue(d, ipConfig+".globalAccess"))
	flag(d, privateConfig+".enablePrivateEndpoint", !public)
	set(d, privateConfig+".privateEndpointSubnetwork", get(d, ipConfig+".privateEndpointSubnetwork"))

	privateAddress := cl.address(RoutePrivate)
	set(d, privateConfig+".privateEndpoint", privateAddress)
	set(d, ipConfig+".privateEndpoint", privateAddress)
	set(d, ipConfig+".publicEndpoint", nil)
	d["endpoint"] = privateAddress
	if public {
		d["endpoint"] = text(d, privateConfig+".publicEndpoint")
		set(d, ipConfig+".publicEndpoint", d["endpoint"])
	}
}

// updateEndpoints keeps the settings that the update leaves out.
func updateEndpoints(d Doc, value any) {
	change, _ := value.(Doc)
	dns := maps.Clone(object(change, "dnsEndpointConfig"))
	delete(dns, "endpoint")
	overlay(d, dnsConfig, dns)
	enforced := get(d, privateEnforcement)
	overlay(d, ipConfig, object(change, "ipEndpointsConfig"))
	fill(d, privateEnforcement, enforced)
}

// updatePrivateCluster changes global access, and private nodes only towards
// on: the field cannot carry an explicit false.
func updatePrivateCluster(d Doc, value any) {
	change, _ := value.(Doc)
	if has(change, "masterGlobalAccessConfig") {
		set(d, ipConfig+".globalAccess", isTrue(change, "masterGlobalAccessConfig.enabled"))
	}
	if isTrue(change, "enablePrivateNodes") {
		set(d, privateNodes, true)
	}
}
