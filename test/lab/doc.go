// Package lab compares workload.Fit with what the real scheduler does, on seeded clusters and edits.
package lab
