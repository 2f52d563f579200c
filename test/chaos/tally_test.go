package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
)

// The groups of a tally.
const (
	actions    = "Steps"
	faults     = "Faults that took effect"
	upsets     = "Done to the whole process"
	killPoints = "Requests at which the provider was killed"
)

// A tally counts what a sweep really did, as opposed to what its scripts hold.
type tally struct {
	mu     sync.Mutex
	groups map[string]map[string]int
}

func newTally() *tally {
	return &tally{groups: map[string]map[string]int{actions: {}, faults: {}, upsets: {}, killPoints: {}}}
}

func (t *tally) add(group, name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.groups[group][name] += n
}

// sum adds up the counts whose names start with prefix.
func (t *tally) sum(group, prefix string) (total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for name, n := range t.groups[group] {
		if strings.HasPrefix(name, prefix) {
			total += n
		}
	}
	return total
}

func (t *tally) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var out strings.Builder
	for _, group := range []string{actions, faults, upsets, killPoints} {
		fmt.Fprintf(&out, "%s:\n", group)
		for _, name := range slices.Sorted(maps.Keys(t.groups[group])) {
			fmt.Fprintf(&out, "%7d  %s\n", t.groups[group][name], name)
		}
	}
	return out.String()
}
