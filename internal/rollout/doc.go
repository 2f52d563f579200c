// Package rollout decides which NodePools and Clusters are allowed to disrupt
// their nodes now, according to the RolloutPolicies that govern them.
//
// # Members and target values
//
// An object that a policy selects is a member of the policy. The policy and its
// members together are a fleet. The object's own controller writes a report to
// status.rollout, and this package reads it. The report has two lists:
//
//   - Target values. A target value is a disruptive field and the value that the
//     spec asks of it, such as a machine type. Its change ID is a hash of the two,
//     so it is the same on every member. The API and its messages call a target
//     value a "change".
//   - Slot requests. A slot request describes one call to GKE that is ready to go:
//     its change IDs, how many nodes it takes out at once, and for what reasons.
//
// # Slots
//
// A member needs a slot from each of its policies before it makes a disruptive
// call. A policy's budgets limit how many slots it gives out, and how many nodes
// they cover. Members that do not fit wait in a queue, the longest wait first.
// Slots are stored in the policy's status, in one of three states:
//
//   - Granted: the member may start. The grant can still be taken back.
//   - Running: the member has saved the call in its journal and taken the slot.
//   - Kept: the member is between two calls of a pool's replacement.
//
// A Running or Kept slot is freed when the member's journal no longer shows the
// work. No timer frees a slot, because GKE may still be working.
//
// A Cluster whose call takes nodes out of a member's pool is a guest of the policy. It
// needs a slot for that call too, but is not counted among the members (membership.go).
//
// # Stages and proof
//
// A policy may sort its members into stages, such as canary and prod. A target
// value may start in a stage once every earlier stage has proven it. A stage has
// proven a value when all its members that have the value have finished it, and have
// then been seen in good health for the stage soak. [Sightings] says what has been seen.
// Their workloads must also have got through their grace. A proof that tells nothing of
// workloads is blind, and counts unless its stage requires them (evidence.go).
//
// A stage in which no member has the value proves nothing, because the edit may
// not have reached that stage yet. An approval can waive such a stage. A member
// that goes back to the value that it last ran needs no proof.
//
// # Halts
//
// When a member fails at a target value, or breaks before its stage has proven it, the
// value is halted: no other member of the policy may start on it, approved or not.
//
// Halts and proofs are stored in the policy's status, so that they do not come and go with
// the members' reports. Each follows a state machine in states.go.
//
// # Entry points
//
// [Decide] is pure: policies, members and the time go in, and grants, refusals and
// statuses come out. [Round] and [Start] add the order of reads and writes that
// keeps the budgets through crashes, stale caches and a second provider process.
// docs/architecture.md explains that order.
package rollout
