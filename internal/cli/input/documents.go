package input

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// A document is the text between two lines with ---.
type document struct {
	data []byte
	// before counts the file's lines above it.
	before int
}

var newline = []byte("\n")

// documents splits a file where kubectl does, and visits the root of each document that can be read.
func (l *loader) documents(data []byte, visit func(root *yaml.Node)) {
	reader, before := kubeyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(data))), 0
	for !l.stopped() {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		if err != nil {
			l.fail(0, "only a comment may follow --- on its line")
			return
		}
		l.document(document{data: part, before: before}, visit)
		// The reader drops the separator that ends a document.
		before += bytes.Count(part, newline) + 1
	}
}

func (l *loader) document(d document, visit func(root *yaml.Node)) {
	if !l.documentFits(d) {
		return
	}
	roots, err := d.parse()
	if err != nil {
		line, cause := explainSyntax(err)
		l.unparsable(d, d.before+line, cause)
		return
	}
	for _, root := range roots {
		shift(root, d.before)
		if !l.aliasesFit(root) {
			return
		}
		if key := keyThatIsNoText(root); key != nil {
			l.unparsable(d, key.Line, "a key must be text, not empty, a list or a map")
			return
		}
		visit(root)
	}
}

// parse returns the document's root, none if it is empty, or several for JSON objects in a row.
func (d document) parse() ([]*yaml.Node, error) {
	if roots, ok := parseJSON(d.data); ok {
		return roots, nil
	}
	decoder := yaml.NewDecoder(bytes.NewReader(d.data))
	var root, rest yaml.Node
	err := decoder.Decode(&root)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	switch err := decoder.Decode(&rest); {
	case err == nil:
		// kubectl would drop the rest without a word.
		return nil, errors.New("several documents need a line with --- between them, and lines that end in LF or CRLF")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return root.Content, nil
}

// explainSyntax takes the line out of the parser's error, which has it only as text, and adds advice.
func explainSyntax(err error) (line int, cause string) {
	line, cause = 1, strings.TrimPrefix(err.Error(), "yaml: ")
	where, rest, _ := strings.Cut(cause, ": ")
	if number, err := strconv.Atoi(strings.TrimPrefix(where, "line ")); err == nil {
		line, cause = number, rest
	}
	switch {
	case strings.Contains(cause, "cannot start any token"), strings.Contains(cause, "tab character"):
		cause += "; indent with spaces, and quote a value that starts with @, % or `"
	case strings.Contains(cause, "UTF-8"), strings.Contains(cause, "control characters"):
		cause += "; save the file as UTF-8 text"
	}
	return line, cause
}

func (l *loader) unparsable(d document, line int, cause string) {
	if action := templateLine(d.data); action > 0 {
		l.fail(d.before+action, unrendered)
		return
	}
	l.fail(line, "not valid YAML or JSON: %s", cause)
}

func shift(n *yaml.Node, lines int) {
	n.Line += lines
	for _, child := range n.Content {
		shift(child, lines)
	}
}
