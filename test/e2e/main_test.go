// Package e2e tests the provider through the Kubernetes API, and by the calls
// that the GKE simulator sees. Package harness explains how.
package e2e

import (
	"os"
	"testing"

	"github.com/providergke/provider-gke/test/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
