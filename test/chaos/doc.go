// Package chaos is the fault sweep. It takes many objects through their lives at
// once, each under its own seeded faults, while the provider is killed again and
// again. docs/reference/resilience.md describes the method.
package chaos
