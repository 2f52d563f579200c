package client

import (
	"net/http"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// A route is where a write is sent: to the path of a resource, followed by a suffix.
type route struct {
	verb     string
	resource func(gke.Request) string
	suffix   string
}

func toLocation(r gke.Request) string  { return r.Target.InCluster().Parent() }
func toCluster(r gke.Request) string   { return r.Target.InCluster().String() }
func toPool(r gke.Request) string      { return r.Target.String() }
func toOperation(r gke.Request) string { return operationPath(r.Target.InCluster(), r.Operation) }

var writeRoutes = map[fields.Method]route{
	fields.CreateNodePool:         {http.MethodPost, toCluster, "/nodePools"},
	fields.UpdateNodePool:         {http.MethodPut, toPool, ""},
	fields.DeleteNodePool:         {http.MethodDelete, toPool, ""},
	fields.SetNodePoolSize:        {http.MethodPost, toPool, ":setSize"},
	fields.SetNodePoolAutoscaling: {http.MethodPost, toPool, ":setAutoscaling"},
	fields.SetNodePoolManagement:  {http.MethodPost, toPool, ":setManagement"},
	fields.RollbackNodePool:       {http.MethodPost, toPool, ":rollback"},
	fields.CompleteUpgrade:        {http.MethodPost, toPool, ":completeUpgrade"},
	fields.CancelOperation:        {http.MethodPost, toOperation, ":cancel"},
	fields.CreateCluster:          {http.MethodPost, toLocation, "/clusters"},
	fields.UpdateCluster:          {http.MethodPut, toCluster, ""},
	fields.DeleteCluster:          {http.MethodDelete, toCluster, ""},
	fields.SetResourceLabels:      {http.MethodPost, toCluster, ":setResourceLabels"},
	fields.SetMaintenancePolicy:   {http.MethodPost, toCluster, ":setMaintenancePolicy"},
	fields.SetNetworkPolicy:       {http.MethodPost, toCluster, ":setNetworkPolicy"},
	fields.SetLegacyAbac:          {http.MethodPost, toCluster, ":setLegacyAbac"},
}

// writeCall turns a write into an HTTP request, or returns Invalid.
func (c *Client) writeCall(request gke.Request) (apiCall, error) {
	route, known := writeRoutes[request.Method]
	if !known {
		return apiCall{}, gke.Invalidf("%q is not a GKE method", request.Method)
	}
	if err := validateTarget(request); err != nil {
		return apiCall{}, err
	}
	cluster := request.Target.InCluster()
	call := c.containerCall(string(request.Method), cluster, route.resource(request)+route.suffix)
	call.verb = route.verb
	call.quota = c.writeQuota(cluster)
	if route.verb == http.MethodDelete {
		if len(request.Body) != 0 {
			return apiCall{}, gke.Invalidf("%s takes no body", request.Method)
		}
		return call, nil
	}
	body, err := encodeBody(request)
	if err != nil {
		return apiCall{}, gke.Invalidf("cannot encode the %s request: %v", request.Method, err)
	}
	call.body = body
	return call, nil
}

// validateTarget checks that a write names the kind of resource that its method acts on,
// and that no name could alter the request's path.
func validateTarget(request gke.Request) error {
	if request.Target == nil {
		return gke.Invalidf("%s has no target", request.Method)
	}
	targetIsPool := request.Target.PoolID() != ""
	if strings.HasPrefix(string(request.Method), "nodePools.") && !targetIsPool {
		return gke.Invalidf("%s needs a node pool as its target", request.Method)
	}
	if request.Method == fields.DeleteCluster && targetIsPool {
		// Whoever names a pool does not mean to lose its cluster.
		return gke.Invalidf("%s cannot have a node pool as its target", request.Method)
	}
	if request.Method == fields.CancelOperation {
		if err := gke.ValidateOperation(request.Operation); err != nil {
			return err
		}
	}
	return request.Target.Validate()
}
