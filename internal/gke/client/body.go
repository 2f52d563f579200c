package client

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gke"
)

// GKE declares its 32-bit integers as JSON numbers and its 64-bit ones as
// strings. A test checks these keys against the discovery document.
var (
	int32Keys = strings.Fields(`batchNodeCount containerLogMaxFiles containerLogMaxWorkers currentNodeCount dataCacheCount day diskSizeGb
		dmaEntryLimit evictionMaxPodGracePeriodSeconds hours hugepageSize1g hugepageSize2m imageGcHighThresholdPercent
		imageGcLowThresholdPercent initialNodeCount localSsdCount maxNodeCount maxParallelImagePulls maxSurge maxUnavailable
		minNodeCount minNodeCpus minProvisionNodes minTtlMs minutes month nanos nodeCount nodeIpv4CidrSize podIpv4CidrSize seconds
		shutdownGracePeriodCriticalPodsSeconds shutdownGracePeriodSeconds swapSizePercent totalMaxNodeCount totalMinNodeCount year`)
	int64Keys = strings.Fields(`acceleratorCount cpuReservedMillicore diskCount effectiveCpuReservedMillicore effectiveMemoryReservedMib
		ephemeralCapacityGb gcsGeneration maxPodsPerNode maxSharedClientsPerGpu maximum memoryReservedMib minimum podPidsLimit
		provisionedIops provisionedThroughput sizeGb swapSizeGib threadsPerCore`)
	// Users choose the keys inside these, so a label named "day" stays text.
	mapKeys = strings.Fields(`labels metadata resourceLabels sysctls tags`)
)

// encodeBody keeps every false, 0, empty list and unknown field.
func encodeBody(r gke.Request) ([]byte, error) {
	body := r.Body.Clone()
	respell(body)
	// The one key with two spellings: a number everywhere else.
	if size, ok := body["diskSizeGb"].(int64); ok && r.Method == fields.UpdateNodePool {
		body["diskSizeGb"] = strconv.FormatInt(size, 10)
	}
	return json.Marshal(body)
}

// respell writes the integers in v as the API declares them, in place. It
// leaves anything else in an integer's place for GKE to judge.
func respell(v any) {
	items, _ := v.([]any)
	for _, item := range items {
		respell(item)
	}
	object := fields.AsDoc(v)
	for key, value := range object {
		if !slices.Contains(mapKeys, key) {
			respell(value)
		}
		quoted := slices.Contains(int64Keys, key)
		if !quoted && !slices.Contains(int32Keys, key) {
			continue
		}
		text, _ := json.Marshal(value) // Encoding the body reports it.
		if n, err := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64); err == nil && quoted {
			object[key] = strconv.FormatInt(n, 10)
		} else if err == nil {
			object[key] = n
		}
	}
}
