package client

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"strings"
)

const (
	containerVariable = "GOOGLE_CONTAINER_CUSTOM_ENDPOINT"
	computeVariable   = "GOOGLE_COMPUTE_CUSTOM_ENDPOINT"
)

// Endpoints are the base URLs of Google's APIs. An empty one means Google's.
type Endpoints struct {
	// Container ends in /v1/.
	Container string
	// Compute ends in /compute/v1/.
	Compute string
}

// EndpointsFromEnv reads GOOGLE_CONTAINER_CUSTOM_ENDPOINT and
// GOOGLE_COMPUTE_CUSTOM_ENDPOINT. Only the operator may choose an endpoint,
// since it receives every credential's tokens.
func EndpointsFromEnv() (Endpoints, error) { return EndpointsFrom(os.Getenv) }

// EndpointsFrom is EndpointsFromEnv for a given environment.
func EndpointsFrom(getenv func(string) string) (Endpoints, error) {
	return Endpoints{Container: getenv(containerVariable), Compute: getenv(computeVariable)}.resolve()
}

// resolve fills in the defaults, and checks each endpoint.
func (e Endpoints) resolve() (Endpoints, error) {
	container, containerErr := resolveEndpoint(containerVariable, e.Container, "https://container.googleapis.com", "/v1/")
	compute, computeErr := resolveEndpoint(computeVariable, e.Compute, "https://compute.googleapis.com", "/compute/v1/")
	if err := cmp.Or(containerErr, computeErr); err != nil {
		return Endpoints{}, err
	}
	return Endpoints{Container: container, Compute: compute}, nil
}

// resolveEndpoint returns a base URL that ends in versionPath. An empty value means Google's host.
func resolveEndpoint(variable, value, googleHost, versionPath string) (string, error) {
	googleEndpoint := googleHost + versionPath
	value = cmp.Or(strings.TrimSpace(value), googleEndpoint)
	value = strings.TrimRight(value, "/") + "/"
	if !isBaseURL(value, versionPath) {
		// The value is not quoted, because a URL can hold a password.
		return "", fmt.Errorf("%s must be an http or https URL that ends in %s and has no user or query, such as %s", variable, versionPath, googleEndpoint)
	}
	return value, nil
}

// isBaseURL reports whether a resource's path can be appended to value.
func isBaseURL(value, versionPath string) bool {
	parsed, err := url.Parse(value)
	if err != nil {
		return false
	}
	isHTTP := parsed.Scheme == "http" || parsed.Scheme == "https"
	hasOnlyHost := parsed.Host != "" && parsed.User == nil
	hasQueryOrPlaceholder := strings.ContainsAny(value, "?#{}")
	return isHTTP && hasOnlyHost && !hasQueryOrPlaceholder && strings.HasSuffix(parsed.Path, versionPath)
}
