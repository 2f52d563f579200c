package lab

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// unrestricted is the group that base.yaml makes cluster-admin. It stands for an IAM role that allows everything.
const unrestricted = "lab:unrestricted"

// A Request is a kind of call that came through the cluster's endpoints.
type Request struct{ Identity, Method, Path string }

// access is who may do what through a cluster's endpoints, and what they did.
type access struct {
	mu sync.Mutex
	// groups has the group of each restricted identity.
	groups   map[string]string
	requests map[Request]int
	// shown is the label selector that is added to each request, if there is one.
	shown string
}

// admit counts a request, and returns the group that the caller is in.
func (a *access) admit(r Request) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.requests[r]++
	if group, restricted := a.groups[r.Identity]; restricted {
		return group
	}
	return unrestricted
}

func (a *access) setGroup(identity, group string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.groups[identity] = group
}

// narrow limits a list to the objects that the cluster shows.
func (a *access) narrow(address *url.URL) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shown == "" {
		return
	}
	query := address.Query()
	query.Set("labelSelector", strings.TrimPrefix(query.Get("labelSelector")+","+a.shown, ","))
	address.RawQuery = query.Encode()
}

// ShowOnly limits the lists that go through the cluster's endpoints to the objects
// with a label. Clusters that share a lab then look separate to their callers.
func (c *Cluster) ShowOnly(key, value string) {
	c.access.mu.Lock()
	defer c.access.mu.Unlock()
	c.access.shown = key + "=" + value
}

// apiHandler passes requests to the API server under the caller's Google identity, so that real RBAC decides.
func (c *Cluster) apiHandler() (http.Handler, error) {
	c.access.groups, c.access.requests = map[string]string{}, map[Request]int{}
	transport, err := rest.TransportFor(c.Config)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to the lab: %w", err)
	}
	server, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, fmt.Errorf("cannot read the lab's address: %w", err)
	}
	return &httputil.ReverseProxy{
		Transport: transport,
		// A caller that hangs up is no news.
		ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(server)
			maps.DeleteFunc(r.Out.Header, func(name string, _ []string) bool {
				return name == "Authorization" || strings.HasPrefix(name, "Impersonate-")
			})
			c.access.narrow(r.Out.URL)
			identity := gkesim.CallerOf(r.In).Identity
			r.Out.Header.Set(authenticationv1.ImpersonateUserHeader, identity)
			r.Out.Header.Set(authenticationv1.ImpersonateGroupHeader, c.access.admit(Request{identity, r.In.Method, r.In.URL.Path}))
		},
	}, nil
}

// Requests counts the calls that came through the cluster's endpoints, refused ones included.
func (c *Cluster) Requests() map[Request]int {
	c.access.mu.Lock()
	defer c.access.mu.Unlock()
	return maps.Clone(c.access.requests)
}

// Restrict leaves a Google identity only these rules, and what other bindings
// give the user of that name. Until then it may do everything. The change holds
// once Restrict returns.
func (c *Cluster) Restrict(ctx context.Context, identity string, rules ...rbacv1.PolicyRule) error {
	// A role of its own each time means that no right lingers in the authorizer's cache.
	name := "lab:" + strings.ToLower(rand.Text())
	marker := &authorizationv1.NonResourceAttributes{Verb: "get", Path: "/" + name}
	meta := metav1.ObjectMeta{Name: name}
	role := &rbacv1.ClusterRole{ObjectMeta: meta, Rules: append([]rbacv1.PolicyRule{{Verbs: []string{marker.Verb}, NonResourceURLs: []string{marker.Path}}}, rules...)}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: name},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.GroupKind, Name: name}},
	}
	if err := errors.Join(c.Client.Create(ctx, role), c.Client.Create(ctx, binding)); err != nil {
		return fmt.Errorf("cannot restrict %s: %w", identity, err)
	}
	err := eventually(ctx, func(ctx context.Context) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{Groups: []string{name}, NonResourceAttributes: marker}}
		if err := c.Client.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return errors.New("the API server does not know the new role")
	})
	if err == nil {
		c.access.setGroup(identity, name)
	}
	return err
}

// Unrestrict lets an identity do everything again.
func (c *Cluster) Unrestrict(identity string) { c.access.setGroup(identity, unrestricted) }
