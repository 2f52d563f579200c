package localstack

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A ControlPlane is a real kube-apiserver, with RBAC on, and its etcd. It has
// no controller manager, so nothing acts on owner references and a deleted
// namespace stays Terminating.
type ControlPlane struct {
	// Dir holds its files and logs, and tls.crt and tls.key: a certificate for
	// loopback that the API server, webhooks and proxies share.
	Dir string
	// Assets is the folder that its programs come from.
	Assets string
	// Config, Kubeconfig (a path) and Client have an administrator's rights.
	Config     *rest.Config
	Kubeconfig string
	Client     client.WithWatch

	apiServerFlags  []string
	etcd, apiServer *Process
}

// StartControlPlane starts a control plane in a new temporary folder. The
// flags go to kube-apiserver after the defaults, which they override.
func StartControlPlane(ctx context.Context, apiServerFlags ...string) (*ControlPlane, error) {
	assets, err := Assets()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "provider-gke-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the control plane: %w", err)
	}
	c := &ControlPlane{Dir: dir, Assets: assets}
	if err := c.start(ctx, apiServerFlags); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *ControlPlane) start(ctx context.Context, extraFlags []string) error {
	addresses, err := FreeAddresses(3)
	if err != nil {
		return err
	}
	etcdURL, peerURL, server := "http://"+addresses[0], "http://"+addresses[1], addresses[2]
	c.etcd, err = c.Run("etcd", "--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--quota-backend-bytes=8589934592",
		"--listen-client-urls="+etcdURL, "--advertise-client-urls="+etcdURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
		// The one member still waits for an election, which may not be shorter than five heartbeats. Quicker heartbeats cost CPU.
		"--heartbeat-interval=80", "--election-timeout=400")
	if err != nil {
		return err
	}
	if err := c.writeCredentials("https://" + server); err != nil {
		return err
	}
	if err := c.etcd.WaitServing(ctx, http.DefaultClient, etcdURL+"/health"); err != nil {
		return err
	}
	c.apiServerFlags = append(c.defaultFlags(etcdURL, server), extraFlags...)
	if err := c.StartAPIServer(ctx); err != nil {
		return err
	}
	return c.connect(ctx)
}

func (c *ControlPlane) defaultFlags(etcdURL, address string) []string {
	host, port, _ := net.SplitHostPort(address) // A listener made the address.
	return []string{
		"--etcd-servers=" + etcdURL,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--tls-cert-file=" + c.path("tls.crt"), "--tls-private-key-file=" + c.path("tls.key"),
		"--authorization-mode=RBAC", "--token-auth-file=" + c.path("tokens.csv"),
		"--service-account-issuer=https://" + address,
		"--service-account-key-file=" + c.path("sa.key"), "--service-account-signing-key-file=" + c.path("sa.key"),
		// A Service's address is then on loopback too, where the API server can reach it.
		"--service-cluster-ip-range=127.0.1.0/24", "--endpoint-reconciler-type=none",
		// The watch cache would call the conversion webhook on every write, and after
		// each restart of the provider refuse lists until its back-off ends.
		"--watch-cache=false",
		"--enable-priority-and-fairness=false", "--max-requests-inflight=0", "--max-mutating-requests-inflight=0",
		"--profiling=false",
	}
}

func (c *ControlPlane) writeCredentials(server string) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return fmt.Errorf("cannot make a certificate: %w", err)
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return fmt.Errorf("cannot make a signing key: %w", err)
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "sa.key": signingKey,
		"tokens.csv": []byte(token + ",admin,admin,system:masters\n"),
	} {
		if err := os.WriteFile(c.path(name), content, 0o600); err != nil {
			return fmt.Errorf("cannot write credentials: %w", err)
		}
	}
	c.Config = &rest.Config{Host: server, BearerToken: token, QPS: -1, TLSClientConfig: rest.TLSClientConfig{CAData: certificate}}
	c.Kubeconfig = c.path("kubeconfig")
	return WriteKubeconfig(c.Kubeconfig, c.Config)
}

func (c *ControlPlane) connect(ctx context.Context) error {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme)); err != nil {
		return fmt.Errorf("cannot build a scheme: %w", err)
	}
	config := rest.CopyConfig(c.Config)
	config.WarningHandler = rest.NoWarnings{}
	var err error
	if c.Client, err = client.NewWithWatch(config, client.Options{Scheme: scheme}); err != nil {
		return fmt.Errorf("cannot connect to the API server: %w", err)
	}
	// The API server makes this namespace itself, at times just after it reports ready.
	return retry(ctx, func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Name: corev1.NamespaceDefault}, &corev1.Namespace{})
	})
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.Dir, name) }

// Run starts a program from Assets, logging to PROGRAM.log in Dir.
func (c *ControlPlane) Run(program string, args ...string) (*Process, error) {
	return StartProcess(exec.Command(filepath.Join(c.Assets, program), args...), logFile(c.path(program+".log")))
}

// KillAPIServer ends the API server at once, as a crash would. Its data stays.
func (c *ControlPlane) KillAPIServer() { c.apiServer.Kill() }

// StartAPIServer starts the API server again after KillAPIServer, at the same address.
func (c *ControlPlane) StartAPIServer(ctx context.Context) error {
	probe, err := rest.HTTPClientFor(c.Config)
	if err != nil {
		return fmt.Errorf("cannot make a client for the API server: %w", err)
	}
	if c.apiServer, err = c.Run("kube-apiserver", c.apiServerFlags...); err != nil {
		return err
	}
	return c.apiServer.WaitServing(ctx, probe, c.Config.Host+"/readyz")
}

// Kubectl runs the real kubectl as an administrator and returns all it printed.
func (c *ControlPlane) Kubectl(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(c.Assets, "kubectl"), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.path("kubectl-cache"), "KUBERC=off")
	cmd.Stdin = bytes.NewBufferString(stdin)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return string(out), fmt.Errorf("kubectl %v failed: %w: %s", args, err, out)
	}
	return string(out), nil
}

// Stop ends both programs and removes Dir.
func (c *ControlPlane) Stop() error {
	for _, p := range []*Process{c.apiServer, c.etcd} {
		if p != nil {
			p.Kill() // The data is about to go, so a slow, orderly stop would save nothing.
		}
	}
	return os.RemoveAll(c.Dir)
}

// WriteKubeconfig saves the server, certificate and token of config as a kubeconfig.
func WriteKubeconfig(path string, config *rest.Config) error {
	const name = "provider-gke"
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
	if err != nil {
		return fmt.Errorf("cannot write a kubeconfig: %w", err)
	}
	return nil
}
