package plan_test

import (
	"cmp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/fields"
	"github.com/providergke/provider-gke/internal/gate"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
	"github.com/providergke/provider-gke/internal/roll"
)

// A rollStory is a pool whose machine type is being rolled from old to new. It stands in for the
// engine and for GKE: each call that a plan chooses is taken, and starts an operation where it would.
type rollStory struct {
	t  *testing.T
	in plan.Input
	// last is the newest plan, and sent are the calls since the roll began.
	last       *plan.Plan
	sent       []string
	operations int
	// refusal, if set, is GKE's answer to every call.
	refusal *gke.Error
}

const oldMachine, newMachine, thirdMachine = "e2-medium", "e2-small", "e2-micro"

func startRoll(t *testing.T, upgradeSettings string) *rollStory {
	live := `{config: {machineType: ` + oldMachine + `}, autoscaling: {enabled: true}, upgradeSettings: {` + upgradeSettings + `}}`
	s := &rollStory{t: t, in: input(t, `{}`, live, 3)}
	s.in.Annotations = map[string]string{}
	if strings.Contains(upgradeSettings, "BLUE_GREEN") {
		s.in.BackingPools[0].Strategy = "BLUE_GREEN"
	}
	s.want(newMachine)
	s.pass()
	s.sent = nil
	return s
}

func (s *rollStory) want(machine string) {
	s.in.Spec = input(s.t, `{for: {nodeConfig: {machineType: `+machine+`}}}`, "").Spec
	s.in.Generation++
}

// pass makes one pass, after every backoff, and stores the journal as the annotation does.
func (s *rollStory) pass() {
	s.in.Now = s.in.Now.Add(time.Hour)
	s.last = decide(s.t, s.in)
	j := s.last.Journal
	s.in.Memory = s.last.Memory
	switch step := s.last.Next.Step(); {
	case step == nil:
	case step.Request.Method.Steers():
		s.sent = append(s.sent, step.Calls[0])
		s.in.Running.Aborting = step.Request.Method == fields.CancelOperation
	default:
		s.sent = append(s.sent, cmp.Or(step.Request.Body.Text("machineType"), step.Calls[0]))
		j = begin(s.last)
		j.Write.Roll = step.Roll
		if s.refusal != nil {
			j = j.Reject(s.refusal, s.in.Now, s.in.Retry)
			break
		}
		s.operations++
		s.in.Running = &gke.Operation{Name: "op-" + strconv.Itoa(s.operations)}
		j = j.Follow(s.in.Running.Name, false)
	}
	var err error
	if s.in.Journal, err = journal.Parse(j.String()); err != nil {
		s.t.Fatal(err)
	}
}

func (s *rollStory) end(op gke.Operation) {
	s.in.Journal, s.in.Running = s.in.Journal.End(&op, s.in.Now, s.in.Retry), nil
}

// do applies one word of a story. Words that are joined by + happen before the same pass.
func (s *rollStory) do(word string) {
	switch word {
	case "wait":
	case "cancel", "resume", "rollback", "complete":
		s.in.Annotations["provider-gke/"+word] = s.in.Journal.Roll.Operation
	case "-cancel", "-resume", "-rollback":
		delete(s.in.Annotations, "provider-gke/"+word[1:])
	case "fleetStop":
		s.in.RolloutDecision = &gate.RolloutDecision{Policies: []string{"stop"}, Stopped: true}
	case "-fleetStop":
		s.in.RolloutDecision = nil
	case "revert":
		s.want(oldMachine)
	case "restore":
		s.want(newMachine)
	case "edit":
		s.want(thirdMachine)
	case "typo":
		s.want("not_a_machine")
	case "otherEdit":
		s.in.Generation++
	case "aborts":
		s.in.Running.Aborting = true
	case "soaks":
		s.in.Running.Stage = gke.PhaseSoaking
	case "deletesBlue":
		s.in.Running.Stage = gke.PhaseDeletingBlue
	case "stops":
		s.end(gke.Operation{Failure: "cancelled", Cause: gke.Cancelled})
	case "fails":
		s.end(gke.Operation{Failure: "it failed", Cause: gke.Other})
	case "succeeds":
		s.end(gke.Operation{})
	case "refuses":
		s.refusal = &gke.Error{Kind: gke.Invalid, Message: "no"}
	case "moreAttempts":
		s.in.Disruption.MaxRollAttempts = new(int64(9))
	case "observeOnly":
		s.in.Policy.Update = false
	default:
		s.t.Fatalf("the story has the unknown word %q", word)
	}
}

func TestSteeringARoll(t *testing.T) {
	const noRollback = `strategy: BLUE_GREEN, blueGreenSettings: {autoscaledRolloutPolicy: {}}`
	for name, tc := range map[string]struct {
		// story is what happens once the roll runs, with a pass after each word.
		story, upgradeSettings string
		// sent has the machine type of each roll, and the name of each other call.
		sent  string
		phase roll.Phase
		// says is a part of a finding of the last pass. If it is empty, no annotation is reported and nothing is halted.
		says string
	}{
		"ARevertCancelsAndRollsBack":             {story: "revert stops succeeds", sent: "cancel rollback", phase: roll.Over},
		"ARevertAfterAFailure":                   {story: "fails+revert", sent: "rollback", phase: roll.RollingBack},
		"ARevertAfterACancel":                    {story: "cancel stops revert", sent: "cancel rollback", phase: roll.RollingBack},
		"OurOwnCancelHaltsNothing":               {story: "revert restore stops", sent: "cancel e2-small", phase: roll.Rolling},
		"AThirdValueLetsTheRollFinish":           {story: "edit succeeds", sent: "e2-micro", phase: roll.Rolling},
		"AnObeyedResumeLeavesNoComplaint":        {story: "cancel stops resume succeeds wait", sent: "cancel e2-small", phase: roll.Over},
		"AnObeyedRollbackLeavesNone":             {story: "rollback stops succeeds revert wait", sent: "cancel rollback", phase: roll.Over},
		"AnObeyedCompleteLeavesNone":             {story: "soaks complete succeeds wait", upgradeSettings: "strategy: BLUE_GREEN", sent: "complete", phase: roll.Over},
		"AnObeyedCancelIsNotBlamedForARefusal":   {story: "cancel stops refuses+revert", sent: "cancel rollback", phase: roll.Cancelled},
		"ACancelThatCameTooLateSaysSo":           {story: "cancel+succeeds", phase: roll.Over, says: "there is no roll"},
		"ACancelHalts":                           {story: "cancel stops wait", sent: "cancel", phase: roll.Cancelled, says: "was cancelled, and is halted"},
		"AFleetStopHaltsPastItsLift":             {story: "fleetStop stops -fleetStop wait", sent: "cancel", phase: roll.Cancelled, says: "was cancelled, and is halted"},
		"AFleetStopSparesARollback":              {story: "revert stops fleetStop wait", sent: "cancel rollback", phase: roll.RollingBack},
		"AFleetStopLetsARevertGoBack":            {story: "fleetStop+revert", sent: "cancel", phase: roll.Reverting},
		"AFleetStopNeedsTheUpdatePolicy":         {story: "observeOnly+fleetStop", phase: roll.Rolling},
		"AFleetStopComesTooLateForBlueGreen":     {story: "deletesBlue fleetStop", upgradeSettings: "strategy: BLUE_GREEN", phase: roll.Rolling},
		"RemovingTheCancelLiftsNothing":          {story: "cancel stops -cancel", sent: "cancel", phase: roll.Cancelled, says: "is halted"},
		"ACancelInGKEHalts":                      {story: "stops wait", phase: roll.Cancelled, says: "is halted"},
		"ACancelThatEndsInAnotherError":          {story: "aborts fails", phase: roll.Cancelled, says: "was cancelled"},
		"ARevertDoesNotHideACancelInGKE":         {story: "aborts revert restore stops", phase: roll.Cancelled, says: "was cancelled"},
		"ACancelEndsTheRetries":                  {story: "fails+cancel wait", phase: roll.Cancelled, says: "was cancelled"},
		"AnEditBeforeTheCancelIsSeen":            {story: "edit cancel stops", sent: "cancel", phase: roll.Cancelled, says: "is halted"},
		"AnEditAfterTheCancelGoesOn":             {story: "cancel stops edit wait", sent: "cancel e2-micro", phase: roll.Rolling},
		"AnEditAsTheCancelEndsGoesOn":            {story: "cancel stops+edit", sent: "cancel e2-micro", phase: roll.Rolling},
		"ATypoAndItsCorrectionLiftNoCancel":      {story: "stops typo restore", phase: roll.Cancelled, says: "is halted"},
		"NorDoesAnEditThatGKERefuses":            {story: "stops refuses+edit restore", sent: "e2-micro", phase: roll.Cancelled, says: "is halted"},
		"ATypoGivesNoMoreAttempts":               {story: "fails fails fails typo restore", sent: "e2-small e2-small", phase: roll.Exhausted, says: "is halted"},
		"ATypoDoesNotForgetARollback":            {story: "stops rollback succeeds -rollback+typo restore", sent: "rollback", phase: roll.RolledBack, says: "is halted"},
		"AHaltKeepsItsCauseAfterAnotherEdit":     {story: "fails fails fails otherEdit", sent: "e2-small e2-small", phase: roll.Exhausted, says: "The last failure: it failed"},
		"ARevertAfterACancelledRollbackGoesBack": {story: "stops rollback stops -rollback+revert", sent: "rollback rollback", phase: roll.RollingBack},
		"AnEditBeforeARollbacksCancelIsSeen":     {story: "fails+revert edit stops", sent: "rollback", phase: roll.RollbackCancelled, says: "is halted"},
		"ACancelBesideAnEditWins":                {story: "fails+edit+cancel", phase: roll.Cancelled, says: "is halted"},
		"AResumeGoesOn":                          {story: "cancel stops resume wait", sent: "cancel e2-small", phase: roll.Rolling},
		"AnEarlyResumeLiftsNothing":              {story: "resume cancel stops wait", sent: "cancel", phase: roll.Cancelled, says: "set before the roll stopped"},
		"AHaltAsksForNoResumeThatIsSet":          {story: "resume cancel stops", sent: "cancel", phase: roll.Cancelled, says: "To go on, remove, and then set again"},
		"AResumeBesideACancelIsEarly":            {story: "fails+cancel+resume wait", phase: roll.Cancelled, says: "set before the roll stopped"},
		"AnEarlyResumeCanBeSetAgain":             {story: "resume stops -resume resume", sent: "e2-small", phase: roll.Rolling},
		"AResumeBesideARollbackIsIgnored":        {story: "stops rollback+resume", sent: "rollback", phase: roll.RollingBack, says: "comes first"},
		"ThreeFailuresHalt":                      {story: "fails fails fails wait", sent: "e2-small e2-small", phase: roll.Exhausted, says: "has used its 3 attempts"},
		"AHigherLimitLiftsThatHalt":              {story: "fails fails fails moreAttempts", sent: "e2-small e2-small e2-small", phase: roll.Rolling},
		"AnOrderedRollbackHalts":                 {story: "rollback stops succeeds wait", sent: "cancel rollback", phase: roll.RolledBack, says: "was rolled back, and is halted"},
		"ARevertEndsThatHalt":                    {story: "rollback stops succeeds -rollback+revert", sent: "cancel rollback", phase: roll.Over},
		"AnEditDuringTheRollbackGoesOn":          {story: "rollback stops -rollback+edit succeeds", sent: "cancel rollback e2-micro", phase: roll.Rolling},
		"AFailedRollbackIsTriedAgain":            {story: "fails+revert fails", sent: "rollback rollback", phase: roll.RollingBack},
		"AFailingRollbackHaltsToo": {
			story: "fails+revert fails fails fails wait", sent: "rollback rollback rollback", phase: roll.RollbackExhausted, says: "The rollback of nodeConfig.machineType has used",
		},
		"ACancelledRollbackHalts":        {story: "fails+revert cancel stops wait", sent: "rollback cancel", phase: roll.RollbackCancelled, says: "goes on with the rollback"},
		"AResumedRollbackGoesBack":       {story: "fails+revert stops resume", sent: "rollback rollback", phase: roll.RollingBack},
		"AResumeGivesUpARefusedRollback": {story: "refuses+fails+revert resume", sent: "rollback", phase: roll.Over, says: "given up with no rollback"},
		"AResumeBeforeTheRefusalDoesNot": {story: "stops refuses+revert+resume wait", sent: "rollback rollback", phase: roll.Cancelled, says: "cannot roll the nodes back"},
		"ASoakIsEnded":                   {story: "complete soaks", sent: "complete", phase: roll.Rolling},
		"ASurgeHasNoSoak":                {story: "complete", phase: roll.Rolling, says: "only a blue-green roll"},
		"TooLateToCancel":                {story: "deletesBlue+cancel", phase: roll.Rolling, says: "already deleting the old nodes"},
		"OrdersNeedTheUpdatePolicy":      {story: "observeOnly+cancel", phase: roll.Rolling, says: "needs Update"},
		"AnOrderForAnEarlierAttempt":     {story: "complete fails wait", sent: "e2-small", phase: roll.Rolling, says: "does not name the roll's operation"},
		"ARevertWithNoRollbackRollsOn":   {upgradeSettings: noRollback, story: "revert", phase: roll.Rolling, says: "the roll will finish"},
		"AStoppedOneHalts":               {upgradeSettings: noRollback, story: "fails+revert", phase: roll.Failed, says: "GKE has no rollback"},
		"AndIsFinishedByItsValues":       {upgradeSettings: noRollback, story: "fails+revert restore", sent: "e2-small", phase: roll.Rolling},
	} {
		t.Run(name, func(t *testing.T) {
			s := startRoll(t, cmp.Or(tc.upgradeSettings, "maxSurge: 1"))
			for moment := range strings.FieldsSeq(tc.story) {
				for word := range strings.SplitSeq(moment, "+") {
					s.do(word)
				}
				s.pass()
			}

			phase := roll.Over
			if record := s.in.Journal.Roll; record != nil {
				phase = record.Phase
			}
			if sent := strings.Join(s.sent, " "); sent != tc.sent || phase != tc.phase {
				t.Errorf("sent %q and reached %s, want %q and %s", sent, phase, tc.sent, tc.phase)
			}
			said := ""
			for _, f := range s.last.Findings {
				if tc.says != "" || f.Reason == plan.AnnotationIgnored || f.Reason == plan.RollHalted {
					said += f.Message + "\n"
				}
			}
			if !strings.Contains(said, tc.says) || (said != "") != (tc.says != "") {
				t.Errorf("the findings are %q, want %q", said, tc.says)
			}
		})
	}
}

func TestAStoppedRollGoesOnAfterAChangeOfZones(t *testing.T) {
	s := startRoll(t, "maxSurge: 1")
	s.end(gke.Operation{Failure: "no machines", Cause: gke.StockOut})
	s.in.Spec.For["nodeLocations"] = []any{"us-central1-a", "us-central1-b"}
	// The roll backs off, and the zones go first.
	s.in.Now = s.in.Now.Add(-time.Hour)
	s.pass()
	if j := s.in.Journal; !j.Roll.MovesZones() || j.Overtaken == nil || j.Overtaken.Phase != roll.Failed {
		t.Fatalf("got the journal %s", j)
	}
	s.end(gke.Operation{})
	if j := s.in.Journal; j.Roll == nil || j.Roll.State() != shared.RollFailed || j.Overtaken != nil {
		t.Errorf("afterwards the journal is %s", j)
	}
}

func TestAnOrderEndsOnlyTheRollsOwnBackoff(t *testing.T) {
	s := startRoll(t, "maxSurge: 1")
	s.do("fails")
	s.do("rollback")
	s.in.Spec.For.Set("nodeConfig.tags", []any{"web"})
	tags := fields.NodePool().Row("nodeConfig.tags").Call.Name
	s.in.Journal.Calls[tags] = journal.CallHistory{Generation: s.in.Generation, Result: journal.Failed, Error: "no", RetryAt: s.in.Now.Add(time.Minute)}

	calls := decide(t, s.in).Journal.Calls
	if _, kept := calls[tags]; !kept || len(calls) != 1 {
		t.Errorf("the journal keeps %v, want only the failure of the tags", calls)
	}
}
