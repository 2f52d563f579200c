package input

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// oldBooleans are the words that kubectl reads as booleans, by YAML 1.1, and our parser as text.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// A converter turns one object's nodes into the JSON values that kubectl would send.
// The parser's own decoder reads some of them otherwise, and keeps no lines.
type converter struct {
	*loader

	// line is the object's, and values counts those that it has so far.
	line, values int
	failed       bool
}

// convert returns an object without its status, and where its fields are. It returns nil after an error.
func (l *loader) convert(object *yaml.Node) (map[string]any, *written) {
	c := &converter{loader: l, line: object.Line}
	withoutStatus := &yaml.Node{Kind: yaml.MappingNode}
	for pair := range slices.Chunk(target(object).Content, 2) {
		if pair[0].Value != "status" {
			withoutStatus.Content = append(withoutStatus.Content, pair...)
		}
	}
	at := &written{line: object.Line}
	fields := c.mapping(withoutStatus, at)
	if c.failed || l.stopped() {
		return nil, nil
	}
	return fields, at
}

func (c *converter) invalid(line int, format string, args ...any) {
	if !c.failed {
		c.fail(line, format, args...)
	}
	c.failed = true
}

// value converts n, and fills in at with what n holds.
func (c *converter) value(n *yaml.Node, at *written) any {
	c.values++
	c.usage.values++
	switch {
	case c.values > MaxObjectValues:
		c.stop(c.line, "this object has more than the limit of %d values", MaxObjectValues)
	case c.usage.values > MaxTotalValues:
		c.stop(c.line, "with this object the input has more than the limit of %d values; give less at a time", MaxTotalValues)
	}
	if c.stopped() {
		return nil
	}
	n = target(n)
	switch n.Kind {
	case yaml.MappingNode:
		return c.mapping(n, at)
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		at.isList, at.children = true, make([]written, len(n.Content))
		for i, item := range n.Content {
			at.children[i].line = item.Line
			items[i] = c.value(item, &at.children[i])
		}
		return items
	}
	at.text = n.Value
	value, err := scalar(n)
	if err != nil {
		// The library's message quotes the value, which may be secret.
		c.invalid(n.Line, "JSON has no form for this value; put it in quotes, with no tag")
	}
	return value
}

// mapping lets a later key or merge override an earlier one, as kubectl does.
func (c *converter) mapping(n *yaml.Node, at *written) map[string]any {
	fields, lines := map[string]any{}, map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := pair[0], pair[1]
		if c.stopped() {
			break
		}
		if key.Tag == mergeTag {
			c.merge(value, fields, at)
			continue
		}
		field := written{name: keyName(key), line: key.Line}
		if first, repeated := lines[field.name]; repeated {
			c.invalid(key.Line, "%.80s is already set on line %d; remove one", field.name, first)
		}
		lines[field.name] = key.Line
		fields[field.name] = c.value(value, &field)
		at.children = append(at.children, field)
	}
	return fields
}

// merge adds the fields of a map, or of a list of maps in which the first wins.
func (c *converter) merge(n *yaml.Node, into map[string]any, at *written) {
	sources := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		sources = n.Content
	}
	for _, source := range slices.Backward(sources) {
		var merged written
		fields, ok := c.value(source, &merged).(map[string]any)
		if !ok {
			c.invalid(source.Line, "<< takes a map, or a list of maps")
		}
		maps.Copy(into, fields)
		at.children = append(at.children, merged.children...)
	}
}

// keyName spells a key that is a number or a boolean as kubectl does.
func keyName(key *yaml.Node) string {
	name, err := scalar(target(key))
	if err != nil {
		return target(key).Value
	}
	if fraction, ok := name.(float64); ok {
		return strconv.FormatFloat(fraction, 'g', -1, 32)
	}
	return fmt.Sprint(name)
}

func scalar(n *yaml.Node) (any, error) {
	if value, ok := oldBooleans[n.Value]; ok && n.Style == 0 {
		return value, nil
	}
	if tag := n.ShortTag(); tag == "!!str" || tag == "!!timestamp" {
		return n.Value, nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, err
	}
	switch number := value.(type) {
	case int:
		return int64(number), nil
	case uint64:
		return float64(number), nil
	case float64:
		if math.IsNaN(number) || math.IsInf(number, 0) {
			return nil, errors.New("not a finite number")
		}
		if number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 {
			return int64(number), nil
		}
	}
	return value, nil
}
