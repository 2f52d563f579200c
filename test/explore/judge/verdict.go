package judge

import "fmt"

// A Breach is a rule that was broken.
type Breach struct {
	Rule Rule
	How  string
}

// A Verdict is what a run has come to so far.
type Verdict struct {
	// Breach is the run's first, or nil.
	Breach *Breach
	// Applied holds the rules that the run gave a chance to fail.
	Applied map[Rule]bool
	// Excused holds the rules that would have had such a chance, but for an exception.
	Excused map[Rule]bool
	// Writes counts the writes that GKE has accepted.
	Writes int
}

// A Tracer adds a line to the story of a run.
type Tracer func(format string, args ...any)

// A ruling keeps the verdict of one run.
type ruling struct {
	verdict Verdict
	trace   Tracer
}

func newRuling(trace Tracer) ruling {
	return ruling{trace: trace, verdict: Verdict{Applied: map[Rule]bool{}, Excused: map[Rule]bool{}}}
}

// Verdict returns the verdict so far.
func (r *ruling) Verdict() Verdict { return r.verdict }

// Must fails the run on an error of the explorer's own.
func (r *ruling) Must(err error) { r.check(explorerWorks, err == nil, "%v", err) }

func (r *ruling) applies(rule Rule) { r.verdict.Applied[rule] = true }

// appliesUnless counts a rule as applied or as excused, and reports whether it applies.
func (r *ruling) appliesUnless(rule Rule, excused bool) bool {
	if excused {
		r.verdict.Excused[rule] = true
		return false
	}
	r.applies(rule)
	return true
}

// check fails the run unless a rule holds. The format says what happened instead.
func (r *ruling) check(rule Rule, holds bool, format string, args ...any) {
	if !holds && r.verdict.Breach == nil {
		r.verdict.Breach = &Breach{Rule: rule, How: fmt.Sprintf(format, args...)}
	}
}

// require is check for a place where the rule has a real chance to fail.
func (r *ruling) require(rule Rule, holds bool, format string, args ...any) {
	r.applies(rule)
	r.check(rule, holds, format, args...)
}
