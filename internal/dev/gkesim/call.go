package gkesim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxBody is the largest request body that the simulator reads.
const maxBody = 4 << 20

// A call is a request on its way through the simulator.
type call struct {
	*Request

	http    *http.Request
	name    string // The operation, instance group or the like that the URL names.
	raw     []byte
	body    Doc
	mask    mask
	fault   fault
	invalid error // Why the body cannot be used.
	refused error // Why the caller is not let in.
}

func (s *Sim) serveCall(w http.ResponseWriter, r *http.Request, rt route) {
	c := readCall(w, r, rt)
	s.admit(c)
	s.runHooks(Before, c.Request)
	if c.fault.Kind == FaultHang && !s.hang(c) {
		panic(http.ErrAbortHandler)
	}
	status, reply := s.apply(c, rt)
	s.runHooks(After, c.Request)

	if c.fault.Kind == FaultLostReply {
		if c.fault.Status == 0 {
			panic(http.ErrAbortHandler)
		}
		status, reply = errorReply(c.fault.statusError())
	}
	if c.fault.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(c.fault.RetryAfter.Seconds()))))
	}
	length := len(reply)
	if c.fault.Kind == FaultTruncated {
		reply = reply[:length/2]
	}
	send(w, status, length, reply)
}

func send(w http.ResponseWriter, status, length int, reply []byte) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.Header().Set("Content-Length", strconv.Itoa(length))
	w.WriteHeader(status)
	_, _ = w.Write(reply)
}

func readCall(w http.ResponseWriter, r *http.Request, rt route) *call {
	c := &call{http: r, name: r.PathValue("name"), Request: &Request{
		Ref:         Ref{r.PathValue("project"), r.PathValue("location"), r.PathValue("cluster"), r.PathValue("pool")},
		Method:      rt.method,
		Path:        strings.Replace(r.URL.Path, "/:", ":", 1),
		Mutating:    r.Method != http.MethodGet && !rt.method.isAuth(),
		UserProject: r.Header.Get("X-Goog-User-Project"),
		UserAgent:   r.UserAgent(),
	}}
	if r.Method == http.MethodGet {
		c.mask, c.invalid = parseMask(r.URL.Query().Get("fields"))
		return c
	}
	if c.raw, c.invalid = readBody(w, r); c.invalid != nil || rt.message == nil {
		return c
	}
	var body Doc
	if len(c.raw) > 0 {
		if err := json.Unmarshal(c.raw, &body); err != nil {
			c.invalid = malformed("Invalid JSON payload received. %v", err)
			return c
		}
		c.Body = c.raw
	}
	c.Cluster = cmp.Or(c.Cluster, text(body, "cluster.name"))
	c.Pool = cmp.Or(c.Pool, text(body, "nodePool.name"), text(body, "update.desiredNodePoolId"))
	c.body, c.invalid = rt.parse(body)
	return c
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	raw, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return nil, badRequest("Cannot read the request, which may hold at most %d bytes: %v.", maxBody, err)
	}
	return bytes.TrimSpace(raw), nil
}

// admit learns who calls and about what, logs the request and draws its fault.
func (s *Sim) admit(c *call) {
	defer s.lock()()
	c.Time = s.options.Now()
	c.Project = s.projectID(c.Project)
	c.Identity, c.refused = s.identify(c)
	if op := s.operations.byName[c.name]; op != nil && op.ref.place() == c.place() {
		c.Ref = op.ref
	}
	if g := s.groups[zoneKey{c.Project, c.Location}][c.name]; g != nil {
		c.Ref = g.pool.ref
	}
	if c.refused == nil {
		c.fault = s.drawFault(c.Request)
		c.Fault = c.fault.Kind
	}
	s.log.add(c.Request)
}

// hang reports whether the request should still be served.
func (s *Sim) hang(c *call) bool {
	var served <-chan time.Time
	if c.fault.Delay > 0 {
		served = time.After(c.fault.Delay)
	}
	select {
	case <-served:
		return true
	case <-c.fault.removed:
		return served != nil
	case <-c.http.Context().Done():
	case <-s.closed:
	}
	return false
}

func (s *Sim) apply(c *call, rt route) (status int, reply []byte) {
	defer s.lock()()
	var result any
	err := cmp.Or(c.refused, c.fault.refusal(c.Request), c.invalid)
	if err == nil {
		result, err = rt.handle(s, c)
	}
	switch raw, encoded := result.(json.RawMessage); {
	case err != nil:
		c.Status, reply = errorReply(err)
	case encoded:
		c.Status, reply = http.StatusOK, raw
	default:
		c.Status, reply = http.StatusOK, encode(result)
	}
	return c.Status, reply
}

// listReply joins encoded items without parsing them again, which keeps large
// lists cheap. Like GKE, it leaves an empty list out.
func listReply(rest Doc, key string, list []json.RawMessage) json.RawMessage {
	tail := encode(rest)
	if len(list) == 0 {
		return tail
	}
	size := len(key) + len(tail) + 8
	for _, item := range list {
		size += len(item) + 1
	}
	out := append(make([]byte, 0, size), `{"`+key+`":[`...)
	for _, item := range list {
		out = append(append(out, item...), ',')
	}
	out[len(out)-1] = ']'
	if len(rest) > 0 {
		out = append(out, ',')
	}
	return append(out, tail[1:]...)
}
