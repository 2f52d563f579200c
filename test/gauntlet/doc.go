// Package gauntlet rolls harmful and harmless changes through a canary and
// prod, past pods that a real scheduler places. It goes by what the lab and the
// simulator saw, so that it can contradict the provider's status.
// The tests named TestDrains do the same for the provider's own drain.
//
// make test runs a few scenarios, and make gauntlet all. docs/reference/gauntlet.md has the method.
package gauntlet
