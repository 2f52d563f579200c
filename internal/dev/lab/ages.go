package lab

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/providergke/provider-gke/internal/dev/gkesim"
)

// This file remembers when machines and pods started. Kubernetes' own timestamps have only whole seconds.

// A startedMachine is a machine as the lab first saw it.
type startedMachine struct {
	gkesim.Instance

	started time.Time
}

func (l *Lab) noteMachine(machine gkesim.Instance) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.machines[machine.Name] = startedMachine{Instance: machine, started: time.Now()}
}

func (l *Lab) machineOf(node string) (machine startedMachine, known bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	machine, known = l.machines[node]
	return machine, known
}

func (l *Lab) forgetMachine(node string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.machines, node)
}

// ageOf returns how long ago a kubelet first saw a pod, which may be now.
func (l *Lab) ageOf(pod *corev1.Pod) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, known := l.podStarts[pod.UID]; !known {
		l.podStarts[pod.UID] = time.Now()
	}
	return time.Since(l.podStarts[pod.UID])
}

func (l *Lab) forgetPod(pod *corev1.Pod) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.podStarts, pod.UID)
}
