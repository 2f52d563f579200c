package lab

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// A Write is a call, through the cluster's endpoints, that the API server has carried out.
type Write struct {
	Path string
	Body []byte
}

// interference is what a test does to the calls that come through a cluster's endpoints.
type interference struct {
	isCutOff   atomic.Bool
	afterWrite atomic.Pointer[func(Write)]
}

// CutOff makes the cluster's endpoints hang up on every call, until reconnect. Its Nodes and pods go on.
func (c *Cluster) CutOff() (reconnect func()) {
	c.interference.isCutOff.Store(true)
	return func() { c.interference.isCutOff.Store(false) }
}

// AfterWrite has hook called after each write, before the caller has its answer. It replaces any earlier hook.
func (c *Cluster) AfterWrite(hook func(Write)) { c.interference.afterWrite.Store(&hook) }

func (i *interference) around(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if i.isCutOff.Load() {
			panic(http.ErrAbortHandler)
		}
		hook := i.afterWrite.Load()
		if hook == nil || r.Method == http.MethodGet {
			api.ServeHTTP(w, r)
			return
		}
		sent, _ := io.ReadAll(r.Body) // The API server refuses a body that is cut short.
		r.Body = io.NopCloser(bytes.NewReader(sent))
		answer := httptest.NewRecorder()
		api.ServeHTTP(answer, r)
		if answer.Code < http.StatusMultipleChoices {
			(*hook)(Write{Path: r.URL.Path, Body: sent})
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // A caller that hangs up is no news.
	})
}
