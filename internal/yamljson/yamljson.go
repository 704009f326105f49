// Package yamljson reads the files of a user that are not specs: schemas, tests and cases.
package yamljson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Text returns a JSON or YAML file as compact JSON.
func Text(data []byte, extension string) (string, error) {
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

// Load decodes a file into v, by its json tags. An unknown key is an error.
func Load(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, err := Text(data, filepath.Ext(path))
	if err == nil {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(v)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:] // the rest can name Go's embedded types
		return fmt.Errorf("%s: %s must be %s", path, cmp.Or(key, "the whole file"), shape(wrong.Type))
	}
	if err != nil {
		return fmt.Errorf("%s: %s", path, strings.Replace(err.Error(), "json: unknown field", "unknown key", 1))
	}
	return nil
}

// shape names a type as someone who writes YAML knows it.
func shape(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list, as in [a, b]"
	case reflect.Struct, reflect.Map:
		return "a mapping, as in key: value"
	case reflect.String:
		return "text"
	case reflect.Bool:
		return "true or false"
	default:
		return "a number"
	}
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

func fromYAML(data []byte) (string, error) {
	var documents []yaml.Node
	switch err := yaml.Load(data, &documents, yaml.WithAllDocuments()); {
	case err != nil:
		return "", oneLine(err)
	case len(documents) == 0:
		return "", errors.New("the file holds only comments")
	case len(documents) > 1:
		return "", fmt.Errorf("line %d: a second document starts here; make the file one", documents[1].Line)
	}
	root := &documents[0]
	keepText(root)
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
