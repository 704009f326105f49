// Package yamljson reads the files of a user that are not specs: schemas, tests and cases.
package yamljson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Text returns a JSON or YAML file as compact JSON.
func Text(data []byte, extension string) (string, error) {
	text, _, err := parse(data, extension)
	return text, err
}

// parse returns a file as compact JSON, and as a tree that has positions.
func parse(data []byte, extension string) (string, *yaml.Node, error) {
	data = value.TrimBOM(data)
	switch {
	case !utf8.Valid(data):
		return "", nil, errors.New("not UTF-8; save it in that encoding")
	case len(bytes.TrimSpace(data)) == 0:
		return "", nil, errors.New("the file is empty")
	}
	root, err := tree(data)
	if strings.EqualFold(extension, ".json") || json.Valid(data) {
		if err != nil { // YAML lacks some of JSON's escapes
			root = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1, Column: 1}
		}
		text, err := fromJSON(data)
		return text, root, err
	}
	if err != nil {
		return "", nil, err
	}
	text, err := fromYAML(root)
	return text, root, err
}

// A Scalar is text that may be written as a number or a boolean too.
type Scalar string

// UnmarshalJSON keeps the spelling of whatever is not a string.
func (s *Scalar) UnmarshalJSON(text []byte) error {
	if strings.IndexByte(`"{[n`, text[0]) >= 0 {
		return json.Unmarshal(text, (*string)(s))
	}
	*s = Scalar(text)
	return nil
}

func fromJSON(data []byte) (string, error) {
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return "", err
	}
	var compact bytes.Buffer
	err := json.Compact(&compact, data)
	return compact.String(), err
}

// tree returns the root of a file's one document.
func tree(data []byte) (*yaml.Node, error) {
	var documents []yaml.Node
	switch err := yaml.Load(data, &documents, yaml.WithAllDocuments()); {
	case err != nil:
		return nil, oneLine(err)
	case len(documents) == 0:
		return nil, errors.New("the file holds only comments")
	case len(documents) > 1:
		return nil, fmt.Errorf("line %d: a second document starts here; make the file one", documents[1].Line)
	}
	root := &documents[0]
	keepText(root)
	if root.Kind == yaml.DocumentNode {
		return root.Content[0], nil
	}
	return root, nil
}

func fromYAML(root *yaml.Node) (string, error) {
	var decoded any
	if err := root.Decode(&decoded); err != nil {
		return "", oneLine(err)
	}
	text, err := json.Marshal(decoded)
	return string(text), err
}

// keepText makes strings of keys and dates, for which JSON has no other type.
func keepText(n *yaml.Node) {
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		if tag := child.ShortTag(); child.Kind == yaml.ScalarNode && (tag == "!!timestamp" || isKey && tag != "!!merge") {
			child.Tag = "!!str"
		}
		keepText(child)
	}
}

func oneLine(err error) error { return errors.New(strings.Join(strings.Fields(err.Error()), " ")) }
