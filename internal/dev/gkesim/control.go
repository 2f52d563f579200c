package gkesim

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// An action is a driver, served as POST /sim/NAME with its arguments in JSON.
type action func(s *Sim, body []byte) (any, error)

// takes decodes an action's arguments, and refuses any that it does not have.
func takes[T any](run func(*Sim, T) (any, error)) action {
	return func(s *Sim, body []byte) (any, error) {
		var arguments T
		if body = bytes.TrimPrefix(body, []byte("\ufeff")); len(body) > 0 {
			decoder := json.NewDecoder(bytes.NewReader(body))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&arguments); err != nil {
				return nil, badRequest("Cannot read the arguments: %v.", err)
			}
			if decoder.InputOffset() < int64(len(body)) {
				return nil, badRequest("Cannot read the arguments: text follows the JSON object.")
			}
		}
		return run(s, arguments)
	}
}

// tries is an action that answers only whether it worked.
func tries[T any](run func(*Sim, T) error) action {
	return takes(func(s *Sim, arguments T) (any, error) { return Doc{}, run(s, arguments) })
}

// does is an action that always works.
func does[T any](run func(*Sim, T)) action {
	return tries(func(s *Sim, arguments T) error {
		run(s, arguments)
		return nil
	})
}

// reports is an action that answers with one named value.
func reports[T, R any](name string, run func(*Sim, T) R) action {
	return takes(func(s *Sim, arguments T) (any, error) { return Doc{name: run(s, arguments)}, nil })
}

// forIdentity is an action on an account.
func forIdentity(run func(*Sim, string) (any, error)) action {
	return takes(func(s *Sim, a struct{ Identity string }) (any, error) {
		if a.Identity == "" {
			return nil, errors.New("identity is required")
		}
		return run(s, a.Identity)
	})
}

// The arguments of actions. JSON names are these, in lower camel case.
type (
	idArguments   struct{ ID int }
	specArguments struct {
		Ref
		Spec Doc
	}
	patchArguments struct {
		Ref
		Patch Doc
	}
	sizeArguments struct {
		Ref
		Sizes []int64
	}
	preemptArguments struct {
		Ref
		Left int64
	}
	codeArguments struct {
		Ref
		Code string
	}
	versionArguments struct {
		Ref
		Version string
	}
	stepArguments struct {
		Ref
		Steps int
	}
	ageArguments struct {
		Ref
		By textDuration
	}
	messageArguments struct {
		Ref
		Message string
	}
	statusArguments struct {
		Ref
		Status, Message string
	}
	stockArguments struct {
		Ref
		Zone, Status string
	}
	settingsArguments struct {
		Ref
		Settings
		Duration textDuration `json:"operationDuration"`
		Step     textDuration `json:"stepDuration"`
	}
	faultArguments struct {
		Fault
		Retry textDuration `json:"retryAfter"`
		Wait  textDuration `json:"delay"`
	}
)

var actions = map[string]action{
	"addCluster":  tries(func(s *Sim, a specArguments) error { return s.AddCluster(a.Ref, a.Spec) }),
	"addPool":     tries(func(s *Sim, a specArguments) error { return s.AddPool(a.Ref, a.Spec) }),
	"autoscale":   tries(func(s *Sim, a sizeArguments) error { return s.Autoscale(a.Ref, a.Sizes...) }),
	"autoUpgrade": tries(func(s *Sim, a versionArguments) error { return s.AutoUpgrade(a.Ref, a.Version) }),
	"patch":       tries(func(s *Sim, a patchArguments) error { return s.Patch(a.Ref, a.Patch) }),
	"setStatus":   tries(func(s *Sim, a statusArguments) error { return s.SetStatus(a.Ref, a.Status, a.Message) }),
	"delete":      tries((*Sim).Delete),
	"stockOut":    takes(controlStockOut),
	"preempt":     tries(func(s *Sim, a preemptArguments) error { return s.Preempt(a.Ref, a.Left) }),
	"failScaleUp": tries(func(s *Sim, a codeArguments) error { return s.FailScaleUp(a.Ref, a.Code) }),
	"ageDrains":   reports("aged", func(s *Sim, a ageArguments) int { return s.AgeDrains(a.Ref, time.Duration(a.By)) }),
	"restock":     does((*Sim).Restock),
	"configure": does(func(s *Sim, a settingsArguments) {
		a.OperationDuration, a.StepDuration = time.Duration(a.Duration), time.Duration(a.Step)
		s.Configure(a.Ref, a.Settings)
	}),

	"hold":     does((*Sim).Hold),
	"release":  does((*Sim).Release),
	"busy":     tries((*Sim).Busy),
	"advance":  reports("moved", func(s *Sim, a stepArguments) int { return s.Advance(a.Ref, max(1, a.Steps)) }),
	"finish":   reports("moved", (*Sim).Finish),
	"fail":     reports("moved", func(s *Sim, a messageArguments) int { return s.Fail(a.Ref, a.Message) }),
	"cancel":   reports("moved", (*Sim).Cancel),
	"rollback": tries((*Sim).Rollback),
	"failNext": does(func(s *Sim, a messageArguments) { s.FailNext(a.Ref, a.Message) }),

	"inject":      takes(controlInject),
	"fired":       reports("fired", func(s *Sim, a idArguments) int { return s.Fired(a.ID) }),
	"remove":      does(func(s *Sim, a idArguments) { s.Remove(a.ID) }),
	"clearFaults": does((*Sim).ClearFaults),

	"key": forIdentity(func(s *Sim, email string) (any, error) {
		key, err := s.Key(email)
		return json.RawMessage(key), err
	}),
	"userCredentials": forIdentity(func(s *Sim, email string) (any, error) { return json.RawMessage(s.UserCredentials(email)), nil }),
	"token":           forIdentity(func(s *Sim, identity string) (any, error) { return Doc{"token": s.Token(identity)}, nil }),
	"expireTokens":    forIdentity(func(s *Sim, identity string) (any, error) { s.ExpireTokens(identity); return Doc{}, nil }),
	"revoke":          forIdentity(func(s *Sim, identity string) (any, error) { s.Revoke(identity); return Doc{}, nil }),

	"healthz":    reports("ok", func(*Sim, struct{}) bool { return true }),
	"get":        takes(controlGet),
	"pools":      reports("pools", func(s *Sim, scope Ref) []Ref { return append([]Ref{}, s.Pools(scope)...) }),
	"sizes":      reports("sizes", (*Sim).Sizes),
	"nodes":      reports("nodes", (*Sim).Nodes),
	"running":    reports("running", (*Sim).Running),
	"mixed":      reports("mixed", (*Sim).Mixed),
	"disruption": reports("disruption", (*Sim).Disruption),
	"facts":      reports("facts", (*Sim).Facts),
	"operations": reports("operations", (*Sim).Operations),
	"requests":   reports("requests", func(s *Sim, m Match) []Request { return append([]Request{}, s.Requests(m)...) }),
	"counts":     reports("counts", (*Sim).Counts),
}

func controlGet(s *Sim, ref Ref) (any, error) {
	d, ok := s.Get(ref)
	if !ok {
		return nil, notFound("Not found: %s.", ref.Path())
	}
	return d, nil
}

func controlStockOut(s *Sim, a stockArguments) (any, error) {
	if !slices.Contains([]string{"", failed, runningWithError}, a.Status) {
		return nil, badRequest("The status must be %s or %s.", failed, runningWithError)
	}
	s.StockOut(a.Ref, a.Zone, a.Status)
	return Doc{}, nil
}

func controlInject(s *Sim, a faultArguments) (any, error) {
	a.RetryAfter, a.Delay = time.Duration(a.Retry), time.Duration(a.Wait)
	id, err := s.Inject(a.Fault)
	return Doc{"id": id}, err
}

func (s *Sim) serveControl(w http.ResponseWriter, r *http.Request) {
	status, reply := http.StatusOK, []byte(nil)
	if result, err := s.control(w, r); err != nil {
		status, reply = errorReply(err)
	} else {
		reply = encode(result)
	}
	send(w, status, len(reply), reply)
}

func (s *Sim) control(w http.ResponseWriter, r *http.Request) (any, error) {
	name := r.PathValue("action")
	run, known := actions[name]
	switch {
	// The API has no password, so a web page must not reach it through a browser.
	case r.Header.Get("Origin") != "" || !isLoopback((&url.URL{Host: r.Host}).Hostname()):
		return nil, refuse(http.StatusForbidden, "The control API serves local programs only.")
	case !known:
		return nil, notFound("There is no action %q. Use one of %v.", name, slices.Sorted(maps.Keys(actions)))
	case r.Method != http.MethodPost && name != "healthz":
		return nil, badRequest("Use POST.")
	}
	body, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	return run(s, body)
}
