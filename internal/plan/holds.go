package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/journal"
)

// A hold stops a step that is right only if someone meant it. A person overrules a hold
// by putting its token in the annotation provider-gke/accept. The step must then still
// pass the gate's other checks, so a token waives no budget, RolloutPolicy or deletion protection.
type hold struct {
	reason Reason
	// changes are held back, and the first one is the finding's field. A deletion has none.
	changes Changes
	// subject says exactly what is accepted. It must not contain anything that moves by
	// itself between a plan and its merge, such as the size of an autoscaled pool.
	subject []string
	// danger says what the step would do, and otherwise how to avoid the step.
	danger, otherwise string
}

// tokenDigits makes a token too long to match another change by chance.
const tokenDigits = 10

// tokenShape matches a token in lower case.
var tokenShape = regexp.MustCompile(`^[a-z]+-[0-9a-f]+(-\d+)?$`)

// applyHold holds the changes and reports why, unless a person has accepted them. It
// returns whether they are held. Call it once the changes have their states.
func (p *Plan) applyHold(h hold) bool {
	if p.useToken(h.reason, h.subject) {
		return false
	}
	token, given := p.unspentToken(h.reason, h.subject), p.givenTokens()

	f := Stall(h.reason, "%s. If that is meant, add %s to the annotation %s. Otherwise %s", h.danger, token, shared.AnnotationAccept, h.otherwise)
	f.Accept = token
	if len(h.changes) > 0 {
		f.Field = h.changes[0].Row.Path
	}
	if slices.ContainsFunc(given, func(t string) bool { return strings.HasPrefix(t, strings.ToLower(string(h.reason))) }) {
		f.Message += ". The annotation has a token for " + string(h.reason) + ", but not for this change"
	} else if slices.ContainsFunc(given, func(t string) bool { return !tokenShape.MatchString(t) }) {
		f.Message += ". The annotation has a value that is no token; give the whole token, with its reason"
	}
	held := h.changes.in(Due, Failing)
	held.set(Unaccepted, f)
	p.unaccepted = append(p.unaccepted, held.paths()...)
	p.report(f)
	return true
}

// unspentToken returns the token to ask for. The very same hold can come back, as when GKE upgrades
// a pool a second time. It then gets a token of its own, with a number after the first one.
func (p *Plan) unspentToken(reason Reason, subject []string) string {
	base := p.baseToken(reason, subject)
	token := base
	for n := 2; p.isSpent(token); n++ {
		token = fmt.Sprintf("%s-%d", base, n)
	}
	return token
}

// baseToken returns the token of a hold that has not been accepted before.
func (p *Plan) baseToken(reason Reason, subject []string) string {
	named := append([]string{p.Input.Target.String()}, subject...)
	return fmt.Sprintf("%s-%s", reason, journal.HashText(strings.Join(named, "\n"))[:tokenDigits])
}

// useToken reports whether a person has given a token for a hold, and notes that the token is in use.
func (p *Plan) useToken(reason Reason, subject []string) bool {
	base := strings.ToLower(p.baseToken(reason, subject))
	for _, token := range p.givenTokens() {
		if strings.HasPrefix(token, base) && !p.isSpent(token) {
			p.accepted = append(p.accepted, token)
			return true
		}
	}
	return false
}

// Tokens returns the tokens in the value of an accept annotation, as they are written.
func Tokens(annotation string) []string {
	return strings.FieldsFunc(annotation, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

// givenTokens returns the tokens in the annotation, in lower case.
func (p *Plan) givenTokens() []string {
	return Tokens(strings.ToLower(p.Input.Annotations[shared.AnnotationAccept]))
}

func (p *Plan) isSpent(token string) bool {
	return slices.Contains(p.Input.Memory.Spent, strings.ToLower(token))
}

// spendTokens retires each token whose hold is over. Without that, a token that stays in
// Git would let the same thing happen again, with nobody looking.
func (p *Plan) spendTokens() {
	given := p.givenTokens()
	unfinished := p.waiting || p.Journal.Roll != nil
	var accepted, spent []string
	for _, token := range sortedSet(slices.Concat(p.accepted, p.Memory.Accepted, p.Memory.Spent)) {
		switch {
		case !slices.Contains(given, token):
			// Whoever adds the token again means it again.
		case p.isSpent(token):
			spent = append(spent, token)
		case unfinished, slices.Contains(p.accepted, token):
			accepted = append(accepted, token)
		default:
			spent = append(spent, token)
		}
	}
	p.Memory.Accepted, p.Memory.Spent = accepted, spent
}

// FirstHold returns the first finding that a person may overrule, or a zero one.
// AdoptionDiffers comes before the others, as it holds every write.
func (p *Plan) FirstHold() Finding {
	var first Finding
	if at := slices.IndexFunc(p.Findings, func(f Finding) bool { return f.Accept != "" }); at >= 0 {
		first = p.Findings[at]
	}
	return cmp.Or(p.Find(AdoptionDiffers), first)
}
