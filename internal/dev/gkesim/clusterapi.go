package gkesim

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"time"
)

// A Caller is who sent a request to a cluster's Kubernetes API, and by which route.
type Caller struct {
	Identity string
	Route    Route
}

type callerKey struct{}

// CallerOf tells a handler given to ServeAPI who sent a request.
func CallerOf(r *http.Request) Caller {
	caller, _ := r.Context().Value(callerKey{}).(Caller)
	return caller
}

// A clusterAPI is a cluster's Kubernetes API, with a listener for each route.
type clusterAPI struct {
	addresses map[Route]string
	servers   []*http.Server
}

func (a *clusterAPI) close() {
	if a == nil {
		return
	}
	for _, server := range a.servers {
		_ = server.Close()
	}
}

// ServeAPI makes a handler a cluster's Kubernetes API, in place of any other,
// and points the cluster's endpoints at it. The IP endpoints are signed by the
// cluster's masterAuth CA, and the DNS endpoint by PublicRoot. The handler gets
// only requests that carry one of the simulator's tokens: see CallerOf.
//
// After stop, or once the cluster is deleted, connections are refused again.
func (s *Sim) ServeAPI(ref Ref, handler http.Handler) (stop func(), err error) {
	defer s.lock()()
	cl, err := s.findCluster(ref)
	if err != nil {
		return nil, err
	}
	api := &clusterAPI{addresses: map[Route]string{}}
	for route := range closedAddresses {
		if err := api.listen(route, s.guardAPI(cl, route, handler)); err != nil {
			api.close()
			return nil, fmt.Errorf("cannot serve the cluster's %s endpoint: %w", route, err)
		}
	}
	cl.setAPI(api)
	return func() {
		defer s.lock()()
		if cl.api == api {
			cl.setAPI(nil)
		}
	}, nil
}

func (cl *cluster) setAPI(api *clusterAPI) {
	cl.api.close()
	cl.api = api
	cl.edit(func(d Doc) { cl.replaceAddresses(d, func(string) bool { return true }) })
	// A stale read must not name a port that has been given up.
	cl.before = nil
}

func (a *clusterAPI) listen(route Route, handler http.Handler) error {
	certificate := clusterCertificate
	if route == RouteDNS {
		certificate = publicCertificate
	}
	cert, err := certificate()
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: time.Minute,
		TLSConfig:         &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12},
		// A client with the wrong roots is told so itself.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	a.addresses[route] = listener.Addr().String()
	a.servers = append(a.servers, server)
	go server.ServeTLS(listener, "", "") //nolint:errcheck // It ends with close.
	return nil
}

// guardAPI refuses what GKE refuses before a request reaches Kubernetes' own authorization.
func (s *Sim) guardAPI(cl *cluster, route Route, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		identity, err := s.identifyBearer(r, s.options.Now())
		dnsOpen := isTrue(cl.doc, dnsConfig+".allowExternalTraffic")
		s.mu.Unlock()
		switch {
		case route == RouteDNS && !dnsOpen:
			writeKubernetesFailure(w, http.StatusForbidden, "The DNS endpoint does not allow external traffic.")
		case err != nil:
			writeKubernetesFailure(w, http.StatusUnauthorized, "Unauthorized")
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, Caller{identity, route})))
		}
	})
}

func writeKubernetesFailure(w http.ResponseWriter, code int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(encode(Doc{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": http.StatusText(code), "message": message, "code": code}))
}
