package harness

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape of a provider.
type Metrics struct {
	// Text is the page as it was served.
	Text     string
	families map[string]*dto.MetricFamily
}

// Metrics scrapes the provider. Its series cover the objects of all tests.
func (e *Env) Metrics() Metrics {
	e.t.Helper()
	return (&Provider{env: e, instance: e.suite.provider}).Metrics()
}

// Metrics scrapes this provider.
func (p *Provider) Metrics() Metrics {
	p.env.t.Helper()
	status, text := p.env.HTTPGet(p.Launch().MetricsURL)
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if status != http.StatusOK || err != nil {
		p.env.t.Fatalf("cannot scrape the provider: status %d, %v\n%s", status, err, text)
	}
	return Metrics{Text: text, families: families}
}

// plainClient asks for no compression, which is half of what a scrape costs the provider.
var plainClient = &http.Client{Transport: &http.Transport{DisableCompression: true}}

// HTTPGet returns the status and body of a page.
func (e *Env) HTTPGet(url string) (status int, body string) {
	e.t.Helper()
	resp, err := plainClient.Get(url)
	e.Must(err)
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	content, err := io.ReadAll(resp.Body)
	e.Must(err)
	return resp.StatusCode, string(content)
}

// Sum adds up the series of a metric that have all the labels, each given as
// name=value. A histogram counts as its number of samples. With no such
// series, found is false.
func (m Metrics) Sum(name string, labels ...string) (sum float64, found bool) {
	for _, series := range m.families[name].GetMetric() {
		var has []string
		for _, label := range series.GetLabel() {
			has = append(has, label.GetName()+"="+label.GetValue())
		}
		if slices.ContainsFunc(labels, func(l string) bool { return !slices.Contains(has, l) }) {
			continue
		}
		found = true
		sum += series.GetGauge().GetValue() + series.GetCounter().GetValue() + float64(series.GetHistogram().GetSampleCount())
	}
	return sum, found
}

// WaitMetric waits until Sum finds a metric with the wanted value.
func (e *Env) WaitMetric(want float64, name string, labels ...string) {
	e.t.Helper()
	e.Eventually(func() error {
		if got, found := e.Metrics().Sum(name, labels...); !found || got != want {
			return fmt.Errorf("%s%v is %v (found: %t), want %v", name, labels, got, found, want)
		}
		return nil
	})
}
