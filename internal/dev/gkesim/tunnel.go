package gkesim

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Each certificate is its own root, and its key never leaves memory.
var (
	// publicCertificate stands for the public roots, which sign Google's APIs and a cluster's DNS endpoint.
	publicCertificate = sync.OnceValues(func() (tls.Certificate, error) { return newCertificate("gkesim", "*.googleapis.com") })
	// clusterCertificate is every cluster's masterAuth CA, which signs its IP endpoints.
	clusterCertificate = sync.OnceValues(func() (tls.Certificate, error) { return newCertificate("gkesim cluster") })
)

func newCertificate(name string, hosts ...string) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot make a key: %w", err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		DNSNames:    hosts,
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(0, 1, 0),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot make a certificate: %w", err)
	}
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}

// PublicRoot returns, as PEM, the certificate that stands for the public roots.
// A client needs it to trust a cluster's DNS endpoint.
func PublicRoot() ([]byte, error) { return certificatePEM(publicCertificate) }

func certificatePEM(certificate func() (tls.Certificate, error)) ([]byte, error) {
	cert, err := certificate()
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}), nil
}

// ProxyEnv writes a throw-away certificate into dir, and returns the variables
// that send a client's hard-coded googleapis.com URLs to the simulator. The
// simulator answers them itself and never forwards anything.
func (s *Sim) ProxyEnv(dir string) ([]string, error) {
	cert, err := PublicRoot()
	if err != nil {
		return nil, err
	}
	file, err := filepath.Abs(filepath.Join(dir, "gkesim.crt"))
	if err == nil {
		err = os.WriteFile(file, cert, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write the certificate: %w", err)
	}
	// An inherited NO_PROXY could let a request past the simulator.
	return []string{"HTTPS_PROXY=" + s.URL(), "https_proxy=" + s.URL(), "NO_PROXY=", "no_proxy=", "SSL_CERT_FILE=" + file}, nil
}

func (s *Sim) serveTunnel(w http.ResponseWriter, r *http.Request) {
	if !strings.HasSuffix(r.Host, ".googleapis.com:443") {
		http.Error(w, "the simulator answers only for googleapis.com, and forwards nothing", http.StatusForbidden)
		return
	}
	cert, err := publicCertificate()
	var conn net.Conn
	if err == nil {
		conn, _, err = http.NewResponseController(w).Hijack()
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	_, _ = conn.Write([]byte("HTTP/1.1 200 Connection established\r\n\r\n"))
	// Handing the connection back to the same server lets Close end it too.
	secured := tls.Server(conn, &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12})
	listener := &oneConnection{conn: secured, address: conn.LocalAddr()}
	_ = s.server.Serve(listener)
	if listener.conn != nil {
		_ = conn.Close()
	}
}

// oneConnection is a listener that accepts a single, given connection.
type oneConnection struct {
	conn    net.Conn
	address net.Addr
}

func (l *oneConnection) Accept() (net.Conn, error) {
	conn := l.conn
	if conn == nil {
		return nil, net.ErrClosed
	}
	l.conn = nil
	return conn, nil
}

func (*oneConnection) Close() error     { return nil }
func (l *oneConnection) Addr() net.Addr { return l.address }
