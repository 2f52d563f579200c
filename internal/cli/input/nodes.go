package input

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// member returns a map's key and value, or nils.
func member(n *yaml.Node, name string) (key, value *yaml.Node) {
	for k, v := range members(n) {
		if k.Value == name {
			return k, v
		}
	}
	return nil, nil
}

// members yields a map's own keys and values, and then those merged into it.
func members(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for queue := []*yaml.Node{n}; len(queue) > 0; queue = queue[1:] {
			m := target(queue[0])
			if m == nil || m.Kind != yaml.MappingNode {
				continue
			}
			for i := 0; i < len(m.Content); i += 2 {
				switch key, value := m.Content[i], target(m.Content[i+1]); {
				case key.Tag == mergeTag && value.Kind == yaml.SequenceNode:
					queue = append(queue, value.Content...)
				case key.Tag == mergeTag:
					queue = append(queue, value)
				case !yield(key, value):
					return
				}
			}
		}
	}
}

const mergeTag = "!!merge"

func target(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// textOf returns the text of a map's value, or "".
func textOf(n *yaml.Node, name string) string {
	if _, value := member(n, name); value != nil {
		return value.Value
	}
	return ""
}

// listItems returns the items of a List, or nil if n is none.
func listItems(n *yaml.Node) *yaml.Node {
	if _, items := member(n, "items"); items != nil && items.Kind == yaml.SequenceNode {
		return items
	}
	return nil
}

// repeatedKey returns the first of these keys that a map has twice, or nils.
func repeatedKey(n *yaml.Node, names ...string) (first, again *yaml.Node) {
	seen := map[string]*yaml.Node{}
	for pair := range slices.Chunk(target(n).Content, 2) {
		key := pair[0]
		if seen[key.Value] != nil {
			return seen[key.Value], key
		}
		if slices.Contains(names, key.Value) {
			seen[key.Value] = key
		}
	}
	return nil, nil
}

// keyThatIsNoText returns the first key at or below n that JSON cannot have, or nil. YAML takes {{ .Name }} for one.
func keyThatIsNoText(n *yaml.Node) *yaml.Node {
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if isKey && (target(child).Kind != yaml.ScalarNode || target(child).Tag == "!!null") {
			return child
		}
		if key := keyThatIsNoText(child); key != nil {
			return key
		}
	}
	return nil
}

// mapLargerThan returns the first map at or below n that has more keys than most, or nil.
func mapLargerThan(n *yaml.Node, most int) *yaml.Node {
	if n.Kind == yaml.MappingNode && len(n.Content)/2 > most {
		return n
	}
	for _, child := range n.Content {
		if large := mapLargerThan(child, most); large != nil {
			return large
		}
	}
	return nil
}

// lineOfText returns the first line at or below n that has text for a key or a value, or 0.
func lineOfText(n *yaml.Node, text string) int {
	if n == nil || text == "" {
		return 0
	}
	// A generator's file may be written as KEY=PATH.
	if n.Value == text || strings.HasSuffix(n.Value, "="+text) {
		return n.Line
	}
	for _, child := range n.Content {
		if line := lineOfText(child, text); line > 0 {
			return line
		}
	}
	return 0
}
