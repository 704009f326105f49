package schemafile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// decode returns a JSON or YAML file as compact JSON.
func decode(data []byte, extension string) (string, error) {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	switch {
	case !utf8.Valid(data):
		return "", errors.New("not UTF-8; save it in that encoding")
	case len(bytes.TrimSpace(data)) == 0:
		return "", errors.New("the file is empty")
	case strings.EqualFold(extension, ".json") || json.Valid(data):
		return fromJSON(data)
	}
	return fromYAML(data)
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

func fromYAML(data []byte) (string, error) {
	var root yaml.Node
	if err := yaml.Load(data, &root); err != nil {
		return "", oneLine(err)
	}
	keepText(&root)
	var tree any
	if err := root.Decode(&tree); err != nil {
		return "", oneLine(err)
	}
	text, err := json.Marshal(tree)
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
