// Package bench measures the provider as a process of its own, against a real
// API server and the simulator. Run it with make bench. It needs Linux.
package bench
