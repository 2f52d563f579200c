// Package health tells whether a change of nodes has made workloads worse. It is pure.
//
// A [Baseline] is taken before the change, and is small enough to store. While the change runs, and
// for a while after it, someone reads [Vitals]: the nodes that it has reached, and the pods on them.
// [Compare] then finds the regressions. A regression is something that was well at the baseline, and
// now fails on the changed nodes and not on others.
package health
