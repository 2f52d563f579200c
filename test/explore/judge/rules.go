package judge

// The laws. The name of each rule begins with its law.
const (
	AutoscalersSize = "1, the autoscaler's size is not ours: "
	PoliciesGate    = "2, policies gate every call: "
	WithinBudget    = "3, nodes go only within budget: "
	OnlyOurOwn      = "4, we change only what is ours or was meant: "
	StopsAreFinal   = "5, a person's stop is final: "
	StatusIsTrue    = "6, status tells the truth: "
	WorkloadsStayUp = "7, no change takes a workload down: "
	OfTheFleet      = "of the fleet: "
)

// A Rule is one part of a law.
type Rule string

// The rules for NodePools and Clusters.
const (
	NoResizeUnderAutoscaler Rule = AutoscalersSize + "an autoscaled pool is not resized"
	NoCountInSpec           Rule = AutoscalersSize + "no count is late-initialized"
	AutoscalerIsGivenBack   Rule = AutoscalersSize + "a stopped autoscaler is given back, or reported"

	WritesHaveTheirPolicy Rule = PoliciesGate + "a write has its policy"

	OwnBudgetHolds        Rule = WithinBudget + "an object keeps to its budget"
	PoolBudgetsHold       Rule = WithinBudget + "a Cluster keeps to its NodePools' budgets"
	ResizeIsAsked         Rule = WithinBudget + "a resize is to the size that was asked for"
	RemainingPoolHasNodes Rule = WithinBudget + "a replacement leaves a pool that has its nodes"
	AdoptedPoolComesBack  Rule = WithinBudget + "an adopted pool comes back as it was"

	OnlyNamedIsWritten     Rule = OnlyOurOwn + "an object writes only to what it has named"
	OneObjectIsInCharge    Rule = OnlyOurOwn + "one object is in charge of a resource"
	NothingIsAbandoned     Rule = OnlyOurOwn + "an object stays with its resource"
	ProtectionHolds        Rule = OnlyOurOwn + "a protected resource is not deleted"
	PoolProtectsCluster    Rule = OnlyOurOwn + "a protected NodePool keeps its cluster"
	PrunedPoolsStay        Rule = OnlyOurOwn + "pools deleted along with a protected Cluster stay"
	NamesakeIsNotChanged   Rule = OnlyOurOwn + "a namesake is not changed"
	NamesakeIsNotDeleted   Rule = OnlyOurOwn + "a namesake is not deleted"
	RenameDeletesNothing   Rule = OnlyOurOwn + "a rename in time deletes nothing"
	UninstallKeepsAll      Rule = OnlyOurOwn + "an uninstall deletes nothing"
	UninstallFinishes      Rule = OnlyOurOwn + "an uninstall finishes"
	DoubtDeletesNothing    Rule = OnlyOurOwn + "nothing is deleted while the CRD cannot be read"
	QuietMoveWritesNothing Rule = OnlyOurOwn + "a rename or a reinstall at rest makes no write"
	NoUnaskedDowngrade     Rule = OnlyOurOwn + "nodes are not downgraded unasked"
	NoRepeatedUpgrade      Rule = OnlyOurOwn + "a control plane that was taken back is not upgraded unasked"
	NoShrinkToStart        Rule = OnlyOurOwn + "a pool is not shrunk to its starting size unasked"
	TokenWorksOnce         Rule = OnlyOurOwn + "a token works once"
	DeletionDeletes        Rule = OnlyOurOwn + "an ordinary deletion deletes"
	AskedVersionIsMade     Rule = OnlyOurOwn + "a change of version that an edit asks for is made"
	AskedMachineIsMade     Rule = OnlyOurOwn + "an object's own resource gets its machine type"
	AskedShrinkIsMade      Rule = OnlyOurOwn + "a shrink that comes with the removal of autoscaling is made"
	AcceptedChangesAreMade Rule = OnlyOurOwn + "an accepted change is made"

	AutoscalerStaysOff Rule = StopsAreFinal + "an autoscaler that a person turned off stays off"
	StoppedRollStays   Rule = StopsAreFinal + "a roll that a person stopped is not sent again"
	NoSecondRoll       Rule = StopsAreFinal + "a change is not rolled twice"

	DenialIsShown     Rule = StatusIsTrue + "a denied write is not Synced"
	ObjectsComeToRest Rule = StatusIsTrue + "an object comes to rest"
	InSyncIsTrue      Rule = StatusIsTrue + "InSync means that GKE matches"
	MixedIsNotInSync  Rule = StatusIsTrue + "nodes of two kinds are not InSync"
	NodeCountIsTrue   Rule = StatusIsTrue + "the count of nodes is GKE's"
	TokenIsForAChange Rule = StatusIsTrue + "a token is for a change that is due"
	NoFalseAlarm      Rule = StatusIsTrue + "a resource that is as asked needs no person"
	LeftWorkIsReal    Rule = StatusIsTrue + "work is reported as left behind only if there is some"
)

// Rules are those that a [Judge] checks.
var Rules = []Rule{
	NoResizeUnderAutoscaler, NoCountInSpec, AutoscalerIsGivenBack,
	WritesHaveTheirPolicy,
	OwnBudgetHolds, PoolBudgetsHold, ResizeIsAsked, RemainingPoolHasNodes, AdoptedPoolComesBack,
	OnlyNamedIsWritten, OneObjectIsInCharge, NothingIsAbandoned, ProtectionHolds, PoolProtectsCluster, PrunedPoolsStay,
	NamesakeIsNotChanged, NamesakeIsNotDeleted, RenameDeletesNothing, UninstallKeepsAll, UninstallFinishes, DoubtDeletesNothing,
	QuietMoveWritesNothing, NoUnaskedDowngrade, NoRepeatedUpgrade, NoShrinkToStart, TokenWorksOnce,
	DeletionDeletes, AskedVersionIsMade, AskedMachineIsMade, AskedShrinkIsMade, AcceptedChangesAreMade,
	AutoscalerStaysOff, StoppedRollStays, NoSecondRoll,
	DenialIsShown, ObjectsComeToRest, InSyncIsTrue, MixedIsNotInSync, NodeCountIsTrue, TokenIsForAChange, NoFalseAlarm, LeftWorkIsReal,
}

// The rules of a RolloutPolicy.
const (
	BudgetsHold            Rule = OfTheFleet + "no budget is exceeded"
	RollbacksCount         Rule = OfTheFleet + "a rollback counts in budgets"
	PausesHold             Rule = OfTheFleet + "a pause lets nothing start"
	StagesHold             Rule = OfTheFleet + "no stage starts without proof or approval"
	SoaksAreWatched        Rule = OfTheFleet + "a soak counts only time that was watched, and healthy"
	ApprovalIsConsent      Rule = OfTheFleet + "an approval is no short cut"
	EmulationProvesNothing Rule = OfTheFleet + "an emulating control plane proves nothing"
	FollowersGoFirst       Rule = OfTheFleet + "a control plane waits for earlier stages' following pools"
	FailuresHalt           Rule = OfTheFleet + "a failure halts its change"
	HaltsOutlastReports    Rule = OfTheFleet + "a halt outlasts the failed member's revert or removal"
	DeletedPolicyGoverns   Rule = OfTheFleet + "a deleted policy governs while it holds a change"
	ClustersObeyPools      Rule = OfTheFleet + "a Cluster's edit obeys its pools' policies"
	ReturnsSkipStages      Rule = OfTheFleet + "a return waits for no stage"
	RolloutsFinish         Rule = OfTheFleet + "at rest nothing waits without cause"
)

// FleetRules are those that a [Fleet] checks.
var FleetRules = []Rule{
	BudgetsHold, RollbacksCount, PausesHold,
	StagesHold, SoaksAreWatched, ApprovalIsConsent, EmulationProvesNothing, FollowersGoFirst,
	FailuresHalt, HaltsOutlastReports, DeletedPolicyGoverns, ClustersObeyPools,
	ReturnsSkipStages, RolloutsFinish,
}

// The rules for pools whose pods are modelled.
const (
	HarmIsStopped      Rule = WorkloadsStayUp + "a harmful roll is cancelled in time"
	HarmIsUndone       Rule = WorkloadsStayUp + "a harmful roll is rolled back"
	HarmfulRollStays   Rule = WorkloadsStayUp + "a harmful roll is not sent again unasked"
	HarmIsReported     Rule = WorkloadsStayUp + "a roll that was stopped for harm needs a person"
	LateHarmIsReported Rule = WorkloadsStayUp + "harm after the last node needs a person"
	BlameIsTrue        Rule = WorkloadsStayUp + "only a harmed workload is named"
	RollbackHasACause  Rule = WorkloadsStayUp + "nothing is rolled back without cause, or against a person's will"
	HarmlessRollGoesOn Rule = WorkloadsStayUp + "a harmless roll is not cancelled"
	HarmlessRollIsMade Rule = WorkloadsStayUp + "a harmless roll is finished"
	AcceptedHarmGoesOn Rule = WorkloadsStayUp + "an accepted roll is finished"
	UnseenRollGoesOn   Rule = WorkloadsStayUp + "losing sight cancels nothing"
	UnseenPoolWaits    Rule = WorkloadsStayUp + "no roll starts out of sight"
	NextRollWaits      Rule = WorkloadsStayUp + "a further roll waits for the grace"

	HarmHalts           Rule = WorkloadsStayUp + "harm halts its change in the fleet"
	HarmStaysInItsStage Rule = WorkloadsStayUp + "harm within the grace reaches no later stage"
	SoaksWatchWorkloads Rule = WorkloadsStayUp + "harm within the soak reaches no later stage"
	UnseenProvesNothing Rule = WorkloadsStayUp + "a stage that is out of sight proves nothing"
)

// WorkloadRules are those that a [Judge] adds for a model of pods.
var WorkloadRules = []Rule{
	HarmIsStopped, HarmIsUndone, HarmfulRollStays, HarmIsReported, LateHarmIsReported, BlameIsTrue, RollbackHasACause,
	HarmlessRollGoesOn, HarmlessRollIsMade, AcceptedHarmGoesOn, UnseenRollGoesOn, UnseenPoolWaits, NextRollWaits,
}

// FleetWorkloadRules are those that a [Fleet] adds for a model of pods, and that its scripts lead to.
// It checks the other rules about a pool's writes too.
var FleetWorkloadRules = []Rule{
	HarmIsStopped, HarmIsUndone, HarmfulRollStays, HarmlessRollGoesOn,
	HarmHalts, HarmStaysInItsStage, SoaksWatchWorkloads, UnseenProvesNothing,
}

// explorerWorks is broken if the explorer itself fails.
const explorerWorks Rule = "the explorer works"
