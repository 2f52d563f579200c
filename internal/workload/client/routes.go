package client

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/providergke/provider-gke/internal/gke"
)

// A route is one way to a cluster's API.
type route struct {
	// name is for messages.
	name string
	// address is a host, perhaps with a port, exactly as GKE gave it.
	address string
	// roots is nil for the system's.
	roots *x509.CertPool
}

// endpointsJSON is what a cluster in GKE's JSON says of its API.
type endpointsJSON struct {
	Endpoint   string `json:"endpoint"`
	MasterAuth struct {
		CA string `json:"clusterCaCertificate"`
	} `json:"masterAuth"`
	Config *struct {
		DNS struct {
			Endpoint string `json:"endpoint"`
			IsOpen   bool   `json:"allowExternalTraffic"`
		} `json:"dnsEndpointConfig"`
		IP struct {
			Enabled       *bool  `json:"enabled"`
			PublicEnabled *bool  `json:"enablePublicEndpoint"`
			Public        string `json:"publicEndpoint"`
			Private       string `json:"privateEndpoint"`
		} `json:"ipEndpointsConfig"`
	} `json:"controlPlaneEndpointsConfig"`
}

// routesOf returns a cluster's routes, best first. Public roots sign the DNS endpoint, and the
// cluster's own CA signs the others. Neither is trusted for the other's endpoints, or the token
// could reach whoever has a private address in the provider's own network.
func routesOf(cluster *gke.Cluster, publicRoots *x509.CertPool) []route {
	var endpoints endpointsJSON
	if json.Unmarshal(cluster.JSON, &endpoints) != nil {
		return nil
	}
	// A CA that cannot be read leaves the pool empty, and an empty pool trusts nobody.
	clusterRoots := x509.NewCertPool()
	ca, _ := base64.StdEncoding.DecodeString(endpoints.MasterAuth.CA)
	clusterRoots.AppendCertsFromPEM(ca)

	var routes []route
	add := func(name, address string, roots *x509.CertPool) {
		if isHost(address) {
			routes = append(routes, route{name: name, address: address, roots: roots})
		}
	}
	config := endpoints.Config
	if config == nil {
		add("the endpoint", endpoints.Endpoint, clusterRoots)
		return routes
	}
	if config.DNS.IsOpen {
		add("the DNS endpoint", config.DNS.Endpoint, publicRoots)
	}
	if isOff(config.IP.Enabled) {
		return routes
	}
	if !isOff(config.IP.PublicEnabled) {
		add("the public endpoint", config.IP.Public, clusterRoots)
	}
	add("the private endpoint", config.IP.Private, clusterRoots)
	return routes
}

func isOff(setting *bool) bool { return setting != nil && !*setting }

// isHost reports whether an address has nothing but a host and perhaps a port.
func isHost(address string) bool {
	parsed, err := url.Parse("https://" + address)
	return err == nil && parsed.Hostname() != "" && parsed.Host == address
}

// routesTo returns the routes to try. While one has lately answered, GKE is not asked for the others.
func (c *Client) routesTo(ctx context.Context, state *clusterState) (_ []route, isRemembered bool, _ error) {
	c.mu.Lock()
	remembered, age := state.route, c.options.Clock.Since(state.foundRouteAt)
	c.mu.Unlock()
	if remembered != nil && age >= 0 && age < pollsToRemember*c.options.Poll {
		return []route{*remembered}, true, nil
	}

	cluster, err := c.google.Cluster(ctx, state.name, c.options.Poll)
	if err != nil {
		return nil, false, withoutAnswer("GKE does not tell its address", err)
	}
	routes := routesOf(cluster, c.options.PublicRoots)
	if len(routes) == 0 {
		return nil, false, gke.Unavailablef("cannot read the cluster's API: it has no endpoint that takes requests; allow external traffic to its DNS endpoint")
	}
	return routes, false, nil
}

// withoutAnswer explains an error of Google's that keeps the cluster from being asked at all.
func withoutAnswer(what string, err error) error {
	explained := *gke.AsError(err)
	explained.Message = fmt.Sprintf("cannot read the cluster's API, as %s: %s", what, explained.Message)
	return &explained
}

// visit calls first with one route after another until a call succeeds, and remembers that route.
// The routes share one timeout, so a route that hangs leaves time for the next.
func (c *Client) visit(ctx context.Context, state *clusterState, first func(*session) error) error {
	left := c.options.Timeout
	var failures routeFailures
	for {
		routes, isRemembered, err := c.routesTo(ctx, state)
		if err != nil {
			return err
		}
		for i, r := range routes {
			if failures.has(r) {
				continue
			}
			share := left / time.Duration(len(routes)-i)
			if isRemembered {
				// The other routes are yet to be asked for.
				share = left / 2
			}
			s, err := c.open(ctx, r, share, left)
			if err != nil {
				return err
			}
			err = first(s)
			s.close()
			if err == nil || isFinal(err) {
				c.rememberRoute(state, &r, isRemembered)
				return err
			}
			failures = append(failures, routeFailure{route: r, err: err})
			left -= s.lastWait
			// The caller has taken in pages of this route's list, and so cannot start again by another.
			if s.answered {
				c.rememberRoute(state, nil, false)
				return failures.explain()
			}
		}
		c.rememberRoute(state, nil, false)
		if !isRemembered {
			return failures.explain()
		}
	}
}

func (c *Client) rememberRoute(state *clusterState, r *route, wasRemembered bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !wasRemembered {
		state.route, state.foundRouteAt = r, c.options.Clock.Now()
	}
}

type routeFailure struct {
	route route
	err   error
}

type routeFailures []routeFailure

func (all routeFailures) has(r route) bool {
	for _, f := range all {
		if f.route.address == r.address {
			return true
		}
	}
	return false
}

// explain returns one error for all the routes. It is Denied if any route was, since that route works.
func (all routeFailures) explain() error {
	joined := &gke.Error{Kind: gke.Unavailable}
	var parts []string
	for _, f := range all {
		parts = append(parts, f.route.name+" "+f.err.Error())
		if gke.KindOf(f.err) == gke.Denied {
			joined.Kind = gke.Denied
		}
	}
	joined.Message = "cannot read the cluster's API: " + strings.Join(parts, "; ")
	return joined
}
