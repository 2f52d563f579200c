package harness

import (
	"errors"

	"github.com/providergke/provider-gke/internal/localstack"
)

func startInProcess(*localstack.Stack, localstack.ProviderOptions, runSettings) (*running, error) {
	return nil, errors.New("the provider cannot run in this process yet")
}
