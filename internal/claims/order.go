package claims

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/providergke/provider-gke/apis/shared"
	"github.com/providergke/provider-gke/internal/gke"
	"github.com/providergke/provider-gke/internal/journal"
	"github.com/providergke/provider-gke/internal/plan"
)

// A Contender is an object that may write to a resource, as far as claims need it.
type Contender struct {
	UID, Namespace, Name string
	Created              time.Time
	// Config names its ProviderConfig.
	Config      string
	Annotations map[string]string
	// Status and ObservedID are proof, as only the provider writes them. Tried is set
	// once it has written any.
	Status     shared.Status
	ObservedID string
	Tried      bool
	// Deleted is when the object was deleted, or zero if it is live.
	Deleted time.Time
}

func (c Contender) isDeleted() bool { return !c.Deleted.IsZero() }

// HandsOver reports whether the object has been deleted, and gives way to a live one.
func (c Contender) HandsOver() bool { return c.isDeleted() && !c.journal().DeletionBegun() }

func (c Contender) journal() journal.Journal {
	j, _ := journal.Parse(journal.Recall(c.UID, c.Annotations, c.Status)[shared.AnnotationJournal]) // A damaged one counts as none.
	return j
}

// HasClaim reports whether the object has stored its claim on the resource that it is pinned to.
func (c Contender) HasClaim() bool {
	var none Reservations
	_, claimed := none.claimedSince(c, none.target(c))
	return claimed
}

// Reservations cover the time until a winner's records reach the cache. Without them, two
// objects that are applied together would both win. They are kept by UID.
type Reservations map[string]Reservation

// A Reservation is a claim in memory.
type Reservation struct {
	// Names are the object's target, then the real names of its pools.
	Names []gke.Name
	Since time.Time
}

// ConflictingOwner returns whichever of the others comes before the asker: one with a claim,
// then the earliest. The order is total, so all of them agree.
func (g Reservations) ConflictingOwner(asker Contender, target gke.Name, others []Contender) (first Contender, found bool) {
	first = asker
	best, bestClaims := g.seniority(asker, target.String())
	for _, o := range others {
		if o.UID == asker.UID || !g.hasAccess(o, asker) || (!asker.isDeleted() && g.givesWayTo(o, target)) || g.hasTakenOver(asker, o) {
			continue
		}
		if o.isDeleted() && g.hasTakenOver(o, asker) {
			// The heir was deleted before the asker had seen it take over. Only the heir knows what has been done since.
			return o, true
		}
		since, claims := g.seniority(o, g.target(o))
		order := cmp.Or(since.Compare(best), cmp.Compare(o.Namespace, first.Namespace), cmp.Compare(o.Name, first.Name))
		if claims && !bestClaims || claims == bestClaims && order < 0 {
			first, found, best, bestClaims = o, true, since, claims
		}
	}
	return first, found
}

// givesWayTo reports whether a deleted object lets a live one with a target take over now. An heir that names one pool of
// a replacement by its real name would never see the other. So that one first gets its autoscaler and its Nodes back.
func (g Reservations) givesWayTo(former Contender, target gke.Name) bool {
	return former.HandsOver() && (g.target(former) == target.String() || !former.journal().OwesCleanup())
}

// hasTakenOver reports whether an object got its claim after another, which had the resource, was deleted.
func (g Reservations) hasTakenOver(heir, former Contender) bool {
	if !former.HandsOver() {
		return false
	}
	heirsSince, heirClaims := g.seniority(heir, g.target(heir))
	formersSince, formerClaims := g.seniority(former, g.target(former))
	return heirClaims && formerClaims && heirsSince.After(formersSince) && !heirsSince.Before(former.Deleted)
}

// Reserve gives the names to an object that has just read them and has no rival. It
// returns the claim to store.
func (g Reservations) Reserve(c Contender, names []gke.Name, now time.Time) string {
	target := names[0].String()
	since, claimed := g.claimedSince(c, target)
	if !claimed {
		since = now.UTC()
	}
	g[c.UID] = Reservation{Names: names, Since: since}
	return claimHash(c.UID, target) + "@" + since.Format(time.RFC3339Nano)
}

// hasAccess reports whether an object has read its resource, or is yet to try.
func (g Reservations) hasAccess(o, asker Contender) bool {
	// An asker with the same credentials shows that the denial is over.
	if o.Config != asker.Config && slices.ContainsFunc(o.Status.Findings, func(f shared.Finding) bool { return f.Reason == string(plan.AccessDenied) }) {
		return false
	}
	_, reserved := g[o.UID]
	return reserved || !o.Tried || len(o.Status.Records) > 0 || o.ObservedID != "" || o.Status.Operation != nil
}

// target is the name under which an object has its claim, which also covers the
// pools that replaced the first.
func (g Reservations) target(c Contender) string {
	if reservation, ok := g[c.UID]; ok {
		return reservation.Names[0].String()
	}
	records := journal.Recall(c.UID, c.Annotations, c.Status)
	return cmp.Or(records[shared.AnnotationPool], records[shared.AnnotationCluster])
}

// seniority returns when an object claimed its target, or else when it was created.
// The API server vouches for that, so an annotation alone cannot put a newcomer first.
func (g Reservations) seniority(c Contender, target string) (since time.Time, claimed bool) {
	if since, claimed = g.claimedSince(c, target); !claimed || since.Before(c.Created) {
		return c.Created, claimed
	}
	return since, true
}

func (g Reservations) claimedSince(c Contender, target string) (time.Time, bool) {
	if reservation, ok := g[c.UID]; ok && reservation.Names[0].String() == target {
		return reservation.Since, true
	}
	records := journal.Recall(c.UID, c.Annotations, c.Status)
	hash, text, _ := strings.Cut(records[shared.AnnotationClaim], "@")
	since, err := time.Parse(time.RFC3339Nano, text)
	return since, err == nil && hash == claimHash(c.UID, target)
}

// claimHash keeps a claim from carrying over to a copy, or to another resource.
func claimHash(uid, target string) string {
	sum := sha256.Sum256([]byte(uid + target))
	return hex.EncodeToString(sum[:12])
}
