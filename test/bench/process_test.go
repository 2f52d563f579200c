package bench

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/internal/dev/localstack"
)

// A process is a running provider, watched from outside.
type process struct {
	*localstack.Provider
	poll    time.Duration
	started time.Time
}

// start runs a provider with its default flags, but for --poll.
func (f *fleet) start(b *testing.B, poll time.Duration) *process {
	b.Helper()
	started := time.Now()
	p, err := f.StartProvider(b.Context(), localstack.ProviderOptions{
		Binary: f.binary, Flags: []string{"--poll=" + poll.String()},
		Env: []string{"GOGC="}, // Our own setting would replace the provider's default.
	})
	must(b, err)
	return &process{Provider: p, poll: poll, started: started}
}

// cpu returns the user and system time so far.
func (p *process) cpu(b *testing.B) time.Duration {
	b.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID()))
	must(b, err)
	_, rest, _ := strings.Cut(string(stat), ") ")
	var ticks int64
	for _, field := range strings.Fields(rest)[11:13] {
		n, err := strconv.ParseInt(field, 10, 64)
		must(b, err)
		ticks += n
	}
	return time.Duration(ticks) * 10 * time.Millisecond
}

// mebibytes returns a size from /proc, such as VmHWM, the peak resident one.
func (p *process) mebibytes(b *testing.B, name string) float64 {
	b.Helper()
	return mebibytesOf(b, p.PID(), name)
}

func mebibytesOf(b *testing.B, pid int, name string) float64 {
	b.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(b, err)
	_, rest, _ := strings.Cut(string(status), name+":")
	kib, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	must(b, err)
	return kib / 1024
}

// reportMemory also tells how much of the peak is the binary's own pages, which
// the kernel may drop at any time.
func (p *process) reportMemory(b *testing.B) (peak float64) {
	b.Helper()
	peak = p.mebibytes(b, "VmHWM")
	b.ReportMetric(peak, "peak-MiB")
	b.ReportMetric(p.mebibytes(b, "RssFile"), "file-backed-MiB")
	return peak
}

// A tally is what one scrape of the provider's metrics says.
type tally struct{ passes, reads, writes, known, conversions, converting float64 }

func (p *process) tally(b *testing.B) tally {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), http.MethodGet, p.MetricsURL, http.NoBody)
	must(b, err)
	response, err := http.DefaultClient.Do(request)
	must(b, err)
	defer func() { must(b, response.Body.Close()) }()
	var t tally
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		line := lines.Text()
		value, _ := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
		switch name, labels, _ := strings.Cut(line, "{"); {
		case name == "controller_runtime_reconcile_total" && strings.Contains(labels, "managed/nodepool"):
			t.passes += value
		case name == "rest_client_requests_total" && strings.Contains(labels, `method="GET"`):
			t.reads += value
		case name == "rest_client_requests_total":
			t.writes += value
		case name == "controller_runtime_webhook_requests_total":
			t.conversions += value
		case name == "controller_runtime_webhook_requests_in_flight":
			t.converting += value
		case name == "provider_gke_node_pool_nodes":
			t.known++
		}
	}
	must(b, lines.Err())
	return t
}

// settle waits until each of n pools has its size in status, and until a while
// has then gone by without a write to Kubernetes. Conversions must be over too:
// the API server's watch cache asks for each changed object as v1beta1, late.
func (p *process) settle(b *testing.B, n int) {
	b.Helper()
	last := tally{writes: -1}
	await(b, min(max(p.poll+p.poll/5, 5*time.Second), 25*time.Second), func() bool {
		before := last
		last = p.tally(b)
		return last.known == float64(n) && last.writes == before.writes && last.conversions == before.conversions && last.converting == 0
	})
}
