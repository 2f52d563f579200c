// Package gkesim is a stateful stand-in for the GKE API, and for the parts of
// Compute and OAuth that its clients need. Google's Go client and the Terraform
// provider talk to it unmodified. It listens on loopback only.
//
// It follows recorded GKE traffic and Google's documentation, and shares no
// code with the provider, so that it can contradict it.
package gkesim

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync"
	"time"
)

// Options apply to a whole simulator. The zero value works.
type Options struct {
	// OperationDuration is how long an operation takes. At zero it is still
	// answered as unfinished, and is done by the next request.
	OperationDuration time.Duration

	// TokenLifetime is how long an access token lasts. The default is an hour.
	TokenLifetime time.Duration

	// LogLimit is how many reads, and how many writes, the request log keeps.
	// The default is 50,000 of each.
	LogLimit int

	// Now replaces the clock that times operations and tokens.
	Now func() time.Time
}

// A Sim is a running simulator. All its methods are safe for concurrent use.
type Sim struct {
	options Options
	address string
	server  *http.Server
	routes  *http.ServeMux
	closed  chan struct{}
	stop    func()

	mu          sync.Mutex
	serial      int
	clusters    map[Ref]*cluster
	groups      map[zoneKey]map[string]*group
	operations  operations
	rules       rules
	facts       map[Ref]*Facts
	disruptions map[Ref]Disruption
	accounts    accounts
	faults      []*fault
	hooks       []*hook
	log         requestLog
}

// Start serves a new simulator on a loopback address. An empty address picks a
// free port.
func Start(address string, o Options) (*Sim, error) {
	host, port, err := net.SplitHostPort(cmp.Or(address, "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("cannot read the listen address: %w", err)
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("cannot listen on %q: the simulator serves loopback only, such as 127.0.0.1:8990", address)
	}
	if host == "localhost" {
		host = "127.0.0.1" // A resolver may map the name to anything.
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("cannot listen: %w", err)
	}

	s := New(o)
	s.address = listener.Addr().String()
	go s.server.Serve(listener) //nolint:errcheck // It ends with Close.
	return s, nil
}

// New returns a simulator that listens nowhere. Clients reach it as their http.RoundTripper.
func New(o Options) *Sim {
	o.TokenLifetime = cmp.Or(o.TokenLifetime, time.Hour)
	if o.LogLimit <= 0 {
		o.LogLimit = 50_000
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	s := &Sim{
		options:     o,
		address:     "127.0.0.1:0",
		closed:      make(chan struct{}),
		clusters:    map[Ref]*cluster{},
		groups:      map[zoneKey]map[string]*group{},
		operations:  operations{byName: map[string]*operation{}, history: map[Ref][]*operation{}},
		facts:       map[Ref]*Facts{},
		disruptions: map[Ref]Disruption{},
		accounts:    accounts{tokens: map[string]grant{}, secrets: map[string]string{}},
		log:         requestLog{limit: o.LogLimit, counts: map[string]map[counter]int{}},
	}
	s.routes = s.newRoutes()
	s.server = &http.Server{Handler: http.HandlerFunc(s.serve), ReadHeaderTimeout: time.Minute}
	s.stop = sync.OnceFunc(func() {
		close(s.closed)
		_ = s.server.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, cl := range s.clusters {
			cl.api.close()
		}
	})
	return s
}

// RoundTrip serves a request in process. A connection that would be dropped is an error.
func (s *Sim) RoundTrip(r *http.Request) (reply *http.Response, err error) {
	defer func() {
		if why := recover(); why == http.ErrAbortHandler { //nolint:errorlint // It is the very value.
			reply, err = nil, cmp.Or(r.Context().Err(), io.ErrUnexpectedEOF)
		} else if why != nil {
			panic(why)
		}
	}()
	w := httptest.NewRecorder()
	r = r.Clone(r.Context())
	r.Body = cmp.Or[io.ReadCloser](r.Body, http.NoBody)
	s.serve(w, r)
	return w.Result(), nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// Close stops serving and drops every connection.
func (s *Sim) Close() { s.stop() }

// URL is the simulator's root, without a trailing slash.
func (s *Sim) URL() string { return "http://" + s.address }

// ContainerEndpoint is the base URL of the GKE API, with its version.
func (s *Sim) ContainerEndpoint() string { return s.URL() + "/v1/" }

// ComputeEndpoint is the base URL of the Compute API, with its version.
func (s *Sim) ComputeEndpoint() string { return s.URL() + "/compute/v1/" }

// IAMCredentialsEndpoint is the base URL of the impersonation API, with its version.
func (s *Sim) IAMCredentialsEndpoint() string { return s.URL() + "/v1/" }

// TokenURL is where keys and refresh tokens are exchanged for access tokens.
func (s *Sim) TokenURL() string { return s.URL() + "/token" }

// STSURL is where federated tokens are exchanged.
func (s *Sim) STSURL() string { return s.URL() + "/v1/token" }

// Env lists the variables, as NAME=value, that point a client at the simulator.
func (s *Sim) Env() []string {
	return []string{
		"GOOGLE_CONTAINER_CUSTOM_ENDPOINT=" + s.ContainerEndpoint(),
		"GOOGLE_COMPUTE_CUSTOM_ENDPOINT=" + s.ComputeEndpoint(),
		"GOOGLE_TOKEN_CUSTOM_ENDPOINT=" + s.TokenURL(),
		"GOOGLE_IAM_CREDENTIALS_CUSTOM_ENDPOINT=" + s.IAMCredentialsEndpoint(),
		"GOOGLE_STS_CUSTOM_ENDPOINT=" + s.URL() + "/v1/",
		"GCE_METADATA_HOST=" + s.address,
	}
}

// lock takes the state and brings it up to the present. Operations move only
// here, so an idle simulator costs nothing.
func (s *Sim) lock() (unlock func()) {
	s.mu.Lock()
	s.tick()
	return s.mu.Unlock
}

func (s *Sim) nextSerial() int {
	s.serial++
	return s.serial
}
