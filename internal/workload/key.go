package workload

import (
	"encoding/binary"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// A key spells out a value, so that a map finds equal values. Each part starts
// with its length, so different values never have the same key.
type key []byte

func (k key) number(n int64) key { return binary.AppendVarint(k, n) }

func (k key) text(texts ...string) key {
	k = k.number(int64(len(texts)))
	for _, text := range texts {
		k = append(k.number(int64(len(text))), text...)
	}
	return k
}

func (k key) labels(labels map[string]string) key {
	// This runs for every pod, and a slice of a constant capacity stays off the heap.
	names := make([]string, 0, 16)
	for name := range labels {
		names = append(names, name)
	}
	slices.Sort(names)
	k = k.number(int64(len(names)))
	for _, name := range names {
		k = k.text(name, labels[name])
	}
	return k
}

func (k key) resources(r Resources) key {
	k = k.number(r.MilliCPU).number(r.Memory).number(r.Storage).number(r.Pods).number(int64(len(r.Extended)))
	if len(r.Extended) > 0 {
		for _, name := range r.names() {
			k = k.text(string(name)).number(r.Of(name))
		}
	}
	return k
}

func (k key) nodeSelector(selector *corev1.NodeSelector) key {
	if selector == nil {
		return k.number(-1)
	}
	k = k.number(int64(len(selector.NodeSelectorTerms)))
	for _, term := range selector.NodeSelectorTerms {
		k = k.requirements(term.MatchExpressions).requirements(term.MatchFields)
	}
	return k
}

func (k key) requirements(requirements []corev1.NodeSelectorRequirement) key {
	k = k.number(int64(len(requirements)))
	for _, r := range requirements {
		k = k.text(r.Key, string(r.Operator)).text(r.Values...)
	}
	return k
}

// nodeRules adds the parts of a shape that choose nodes by their labels and taints.
func (k key) nodeRules(s *Shape) key {
	k = k.labels(s.NodeSelector).nodeSelector(s.NodeAffinity).number(int64(len(s.Tolerations)))
	for _, t := range s.Tolerations {
		k = k.text(t.Key, string(t.Operator), t.Value, string(t.Effect), strconv.FormatBool(t.TolerationSeconds != nil))
	}
	return k
}

func (k key) shape(s *Shape) key {
	k = k.resources(s.Requests).nodeRules(s).text(s.HostPorts...).number(int64(s.Priority))
	k = k.text(s.Unmodelled, strconv.FormatBool(s.Preempts), strconv.FormatBool(s.LocalData))
	k = k.number(int64(len(s.AntiAffinity)))
	for i := range s.AntiAffinity {
		// The generated encoder sorts maps, and has no error to return for this type.
		encoded, _ := s.AntiAffinity[i].Marshal()
		k = k.text(string(encoded))
	}
	return k
}
