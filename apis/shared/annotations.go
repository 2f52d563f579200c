package shared

// Annotations that the provider writes or reads.
const (
	// AnnotationPool pins a NodePool to the full name of its pool.
	AnnotationPool = "provider-gke/pool"
	// AnnotationCluster pins a Cluster to the full name of its cluster.
	AnnotationCluster = "provider-gke/cluster"
	// AnnotationManagedFields records the paths and keys that we manage.
	AnnotationManagedFields = "provider-gke/managed-fields"
	// AnnotationJournal records the write in flight and the writes that failed
	// or changed nothing.
	AnnotationJournal = "provider-gke/journal"
	// AnnotationClaim records since when the object has had the right to write.
	AnnotationClaim = "provider-gke/claim"
	// AnnotationMemory records what earlier passes saw of the spec and of GKE, from
	// which a later pass tells whether anyone meant a step.
	AnnotationMemory = "provider-gke/memory"
	// AnnotationHistory holds the newest entries of the history, on their way to status.history.
	AnnotationHistory = "provider-gke/history"
	// AnnotationOrigin is OriginCreated or OriginAdopted.
	AnnotationOrigin = "provider-gke/origin"
	// AnnotationRecords ties the annotations above to one object: its UID, a slash,
	// and how often they have changed.
	AnnotationRecords = "provider-gke/records"
	// AnnotationCollect, if "true" when a pool is created, allows the pool to be
	// deleted once its object is gone.
	AnnotationCollect = "provider-gke/collect"
)

// AnnotationAccept lets held steps go ahead. The value is a list of tokens from
// status.findings, separated by commas.
const AnnotationAccept = "provider-gke/accept"

// Annotations that act on a roll or a replacement. The value is status.roll.operation, or status.replacement.id.
const (
	// AnnotationCancel stops the roll where it is.
	AnnotationCancel = "provider-gke/cancel"
	// AnnotationResume lets a halted roll go on.
	AnnotationResume = "provider-gke/resume"
	// AnnotationRollback puts the nodes back as they were.
	AnnotationRollback = "provider-gke/rollback"
	// AnnotationComplete ends the soak of a blue-green roll.
	AnnotationComplete = "provider-gke/complete"
)

// How an object came by its resource.
const (
	OriginCreated = "Created"
	OriginAdopted = "Adopted"
)

// Resource labels that the provider puts on a pool when it creates it.
const (
	// LabelOwner holds the nonce that ties a collectable pool to a ledger entry.
	LabelOwner = "provider-gke-owner"
	// LabelBootstrap marks the first pool of a cluster that is to lose it.
	LabelBootstrap = "provider-gke-bootstrap"
	// LabelLineage holds the external name that a successor answers to.
	LabelLineage = "provider-gke-lineage"
	// LabelGeneration counts replacements.
	LabelGeneration = "provider-gke-generation"
	// LabelSpecHash holds a hash of the immutable fields that a successor was
	// built for.
	LabelSpecHash = "provider-gke-spec"
)
