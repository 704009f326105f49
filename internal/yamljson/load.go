package yamljson

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A Place is a value in a file. A step to something absent stays where it is.
type Place struct {
	path string
	node *yaml.Node
}

// Load decodes a file into the struct that v points to, by its json tags, and
// returns the file's root. It reports every unknown key and value of the wrong shape.
func Load(path string, v any) (Place, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Place{}, err
	}
	text, node, err := parse(data, filepath.Ext(path))
	if err != nil {
		return Place{}, fmt.Errorf("%s: %w", path, err)
	}
	root := Place{path, node}
	if err := root.check(reflect.TypeOf(v).Elem(), "the file"); err != nil {
		return root, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(v); err != nil {
		return root, fmt.Errorf("%s: %w", path, err)
	}
	return root, nil
}

func (p Place) String() string { return fmt.Sprintf("%s:%d:%d", p.path, p.node.Line, p.node.Column) }

// Errorf returns an error that starts with the place.
func (p Place) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s", p, fmt.Sprintf(format, args...))
}

func (p Place) at(n *yaml.Node) Place { return Place{p.path, cmp.Or(n.Alias, n)} }

// Key returns the value under a path of keys.
func (p Place) Key(keys ...string) Place {
	for _, key := range keys {
		for i := 0; p.node.Kind == yaml.MappingNode && i < len(p.node.Content); i += 2 {
			if p.node.Content[i].Value == key {
				p = p.at(p.node.Content[i+1])
				break
			}
		}
	}
	return p
}

// Index returns an item of a list.
func (p Place) Index(i int) Place {
	if p.node.Kind != yaml.SequenceNode || i >= len(p.node.Content) {
		return p
	}
	return p.at(p.node.Content[i])
}

// Item returns the item of a list, or the key of a mapping, that reads text.
func (p Place) Item(text string) Place {
	if i := slices.IndexFunc(p.node.Content, func(n *yaml.Node) bool { return n.Value == text }); i >= 0 {
		return p.at(p.node.Content[i])
	}
	return p
}

func (p Place) check(t reflect.Type, name string) error {
	n := p.node
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[json.RawMessage]() || n.ShortTag() == "!!null":
	case kind == reflect.Struct || kind == reflect.Map:
		return p.checkMapping(t, name)
	case kind == reflect.Slice:
		if n.Kind != yaml.SequenceNode {
			return p.Errorf("%s must be a list, as in [a, b]", name)
		}
		var errs []error
		for _, item := range n.Content {
			errs = append(errs, p.at(item).check(t.Elem(), "an item of "+name))
		}
		return errors.Join(errs...)
	case kind == reflect.Bool:
		if n.ShortTag() != "!!bool" {
			return p.Errorf("%s must be true or false", name)
		}
	case kind == reflect.Int:
		if n.ShortTag() != "!!int" {
			return p.Errorf("%s must be a whole number", name)
		}
	case n.Kind != yaml.ScalarNode || t == reflect.TypeFor[string]() && n.ShortTag() != "!!str":
		return p.Errorf("%s must be text; put it in quotes", name)
	}
	return nil
}

func (p Place) checkMapping(t reflect.Type, name string) error {
	if p.node.Kind != yaml.MappingNode {
		return p.Errorf("%s must be a mapping, as in key: value", name)
	}
	fields := map[string]reflect.Type{}
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			if key := f.Tag.Get("json"); key != "" {
				fields[key] = f.Type
			}
		}
	}
	var errs []error
	for pair := range slices.Chunk(p.node.Content, 2) {
		switch key, v := pair[0].Value, p.at(pair[1]); {
		case pair[0].ShortTag() == "!!merge":
			errs = append(errs, v.checkMerged(t, name))
		case t.Kind() == reflect.Map:
			errs = append(errs, v.check(t.Elem(), strconv.Quote(key)))
		case fields[key] != nil:
			errs = append(errs, v.check(fields[key], strconv.Quote(key)))
		default:
			errs = append(errs, p.at(pair[0]).Errorf("unknown key %q; choose from %s", key, strings.Join(slices.Sorted(maps.Keys(fields)), ", ")))
		}
	}
	return errors.Join(errs...)
}

// checkMerged checks the value of a key <<, which is a mapping or a list of them.
func (p Place) checkMerged(t reflect.Type, name string) error {
	if p.node.Kind != yaml.SequenceNode {
		return p.checkMapping(t, name)
	}
	var errs []error
	for _, item := range p.node.Content {
		errs = append(errs, p.at(item).checkMapping(t, name))
	}
	return errors.Join(errs...)
}
