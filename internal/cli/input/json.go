package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// maxDepth is how deep JSON may nest. The YAML parser has the same limit.
const maxDepth = 10_000

// parseJSON reads JSON objects that follow each other, as jq prints them, and reports whether
// data is that. The YAML parser takes neither such a row nor all of JSON's escapes.
func parseJSON(data []byte) ([]*yaml.Node, bool) {
	if !kubeyaml.IsJSONBuffer(data) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	top := &yaml.Node{}
	open, line := []*yaml.Node{top}, 1
	for len(open) <= maxDepth {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return top.Content, errors.Is(err, io.EOF) && len(open) == 1
		}
		line += bytes.Count(data[start:decoder.InputOffset()], newline)
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		n, parent := nodeOf(token), open[len(open)-1]
		// Values in a row need no mark between them, so no limit on marks would bound their number.
		if parent == top && n.Kind != yaml.MappingNode {
			break
		}
		n.Line = line
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
	return nil, false
}

func nodeOf(token json.Token) *yaml.Node {
	switch token {
	case json.Delim('{'):
		return &yaml.Node{Kind: yaml.MappingNode}
	case json.Delim('['):
		return &yaml.Node{Kind: yaml.SequenceNode}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	}
	if text, ok := token.(string); ok {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}
