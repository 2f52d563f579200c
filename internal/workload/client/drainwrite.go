package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"
	policyv1 "k8s.io/api/policy/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/providergke/provider-gke/internal/drain"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
)

// writesAtOnce is how many of a step's patches or evictions are in flight together.
const writesAtOnce = 10

// Write patches the Nodes, or evicts the pods, of a step. It waits for no pod, and returns the evictions that were turned down.
//
// A Node or a pod that has changed or gone since it was read is passed over, and the next pass looks again.
func (c *Client) Write(ctx context.Context, admitted gate.Admitted) ([]drain.RefusedEviction, error) {
	step := admitted.Step()
	if step == nil || !step.Request.Method.WritesToCluster() {
		return nil, gke.Invalidf("no step for a cluster's API has passed the gate")
	}
	defer notifyIfSlow(ctx)()
	state := c.use(step.Request.Target.InCluster())
	defer c.outdateReads(state)

	api, closeAPI, err := c.openForWrites(ctx, state)
	if err != nil {
		return nil, err
	}
	defer closeAPI()

	var writes errgroup.Group
	writes.SetLimit(writesAtOnce)
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	for _, patch := range step.Patches {
		writes.Go(func() error { return patchNode(ctx, api, patch, giveUp) })
	}
	refusals := make([]drain.RefusedEviction, len(step.Evictions))
	for i, eviction := range step.Evictions {
		writes.Go(func() (err error) {
			refusals[i].Eviction = eviction
			refusals[i].By, err = evict(ctx, api, eviction, giveUp)
			return err
		})
	}
	err = writes.Wait()
	return slices.DeleteFunc(refusals, func(r drain.RefusedEviction) bool { return r.By == "" }), err
}

// outdateReads keeps a check of another step from counting on Nodes as they were before a write.
func (c *Client) outdateReads(state *clusterState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	state.summary.last = nil
}

// openForWrites takes the route by which the same pass has just read the cluster.
func (c *Client) openForWrites(ctx context.Context, state *clusterState) (_ rest.Interface, closeAPI func(), _ error) {
	routes, _, err := c.routesTo(ctx, state)
	if err != nil {
		return nil, nil, err
	}
	s, err := c.open(ctx, routes[0], c.options.Timeout, c.options.Timeout)
	if err != nil {
		return nil, nil, err
	}
	httpClient := &http.Client{
		Transport: transport.NewBearerAuthRoundTripper(s.token, transport.NewUserAgentRoundTripper(s.userAgent, s.transport)),
		Timeout:   c.options.Timeout,
		// A redirect could take the token along.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	// A negative QPS turns client-go's own rate limit off. A warning is the cluster's text, and stays out of the log.
	config := &rest.Config{Host: "https://" + s.route.address, QPS: -1, WarningHandler: rest.NoWarnings{}}
	core, err := corev1client.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, nil, gke.Unavailablef("the cluster's API has no valid address")
	}
	return core.RESTClient(), s.close, nil
}

// errNoReply ends a step. Its other writes would each wait for the same timeout.
var errNoReply = gke.Unavailablef("the cluster's API does not answer")

func patchNode(ctx context.Context, api rest.Interface, patch drain.Patch, giveUp func()) error {
	err := api.Patch(types.MergePatchType).Resource("nodes").Name(patch.Node.Name).Body(patch.JSON()).MaxRetries(0).Do(ctx).Error()
	refusal, hasAnswered := errors.AsType[*kerrors.StatusError](err)
	switch {
	case err == nil, kerrors.IsNotFound(err), kerrors.IsConflict(err):
		return nil
	case !hasAnswered:
		giveUp()
		return errNoReply
	}
	return &gke.Error{Kind: gke.Denied, Message: whoRefuses(refusal) + " refuses a patch of the pool's Nodes"}
}

// evict returns who has refused, or "". client-go's retries are off, since they sleep for as long as the server asks.
func evict(ctx context.Context, api rest.Interface, e drain.Eviction, giveUp func()) (refusedBy string, _ error) {
	eviction := &policyv1.Eviction{
		TypeMeta:      metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"},
		ObjectMeta:    metav1.ObjectMeta{Namespace: e.Workload.Namespace, Name: e.Pod},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &e.UID}},
	}
	err := api.Post().Namespace(e.Workload.Namespace).Resource("pods").Name(e.Pod).SubResource("eviction").Body(eviction).MaxRetries(0).Do(ctx).Error()
	refusal, hasAnswered := errors.AsType[*kerrors.StatusError](err)
	switch {
	case err == nil, kerrors.IsNotFound(err), kerrors.IsConflict(err):
		return "", nil
	case !hasAnswered:
		giveUp()
		return "", errNoReply
	}
	if cause, isOfBudget := kerrors.StatusCause(err, policyv1.DisruptionBudgetCause); isOfBudget {
		if name := budgetInMessage.FindStringSubmatch(cause.Message); name != nil {
			return "PodDisruptionBudget " + e.Workload.Namespace + "/" + name[1], nil
		}
	}
	return whoRefuses(refusal), nil
}

// These take only a name from what the cluster says. The rest of its text could be anything, even the token.
var (
	budgetInMessage  = regexp.MustCompile(`^The disruption budget ([a-z0-9.-]{1,100}) `)
	webhookInMessage = regexp.MustCompile(`^(?:admission|Internal error occurred: failed calling) webhook "([a-z0-9.-]{1,100})"`)
	policyInMessage  = regexp.MustCompile(`ValidatingAdmissionPolicy '([a-z0-9.-]{1,100})'`)
)

func whoRefuses(refusal *kerrors.StatusError) string {
	status := refusal.Status()
	if name := webhookInMessage.FindStringSubmatch(status.Message); name != nil {
		return "webhook " + name[1]
	}
	if name := policyInMessage.FindStringSubmatch(status.Message); name != nil {
		return "ValidatingAdmissionPolicy " + name[1]
	}
	return fmt.Sprintf("the API server (HTTP status %d)", status.Code)
}
