package client

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/providergke/provider-gke/internal/gke"
)

type metrics struct {
	requests *prometheus.CounterVec
	duration *prometheus.HistogramVec
	errors   *prometheus.CounterVec
}

func newMetrics(r prometheus.Registerer) *metrics {
	with := promauto.With(r)
	return &metrics{
		requests: with.NewCounterVec(prometheus.CounterOpts{
			Name: "provider_gke_api_requests_total",
			Help: `Requests to GKE and Compute, by method and HTTP status. The code is "none" if no reply came.`,
		}, []string{"method", "code"}),
		duration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "provider_gke_api_request_duration_seconds",
			Help:    "Time from sending a request to GKE or Compute to the end of its reply.",
			Buckets: []float64{0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30},
		}, []string{"method"}),
		errors: with.NewCounterVec(prometheus.CounterOpts{
			Name: "provider_gke_api_errors_total",
			Help: "Calls to GKE and Compute that failed, for want of a token too, by method and kind of error.",
		}, []string{"method", "kind"}),
	}
}

// countRequest counts a request that was sent. Its status is 0 if no reply came.
func (m *metrics) countRequest(method string, status int, took time.Duration) {
	code := "none"
	if status != 0 {
		code = strconv.Itoa(status)
	}
	m.requests.WithLabelValues(method, code).Inc()
	m.duration.WithLabelValues(method).Observe(took.Seconds())
}

// countFailure counts a call that failed. Pending is no failure: the caller only has to come back.
func (m *metrics) countFailure(method string, kind gke.Kind) {
	if kind != gke.Pending {
		m.errors.WithLabelValues(method, kind.String()).Inc()
	}
}
