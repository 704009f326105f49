package transform

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// errNotObject is the error of a step that can only add to an object.
var errNotObject = errors.New("the body is not a JSON object")

// Object returns the body of m, or an error if it is no JSON object.
func Object(m *message.Message) (value.Value, error) {
	doc := m.JSON(nil)
	if !doc.Valid() || doc.Root().Kind() != value.KindObject {
		return value.Null, errNotObject
	}
	return doc.Root(), nil
}

// Put makes the body of m the object root with leaf at path. It adds the objects that path goes through.
func Put(m *message.Message, root value.Value, path []string, leaf value.Value) error {
	whole, err := put(root, path, 0, leaf)
	if err != nil {
		return err
	}
	body, err := m.Render(func(dst []byte, _ *message.Message) ([]byte, error) { return value.Append(dst, whole) })
	if err == nil {
		m.SetBody(body)
	}
	return err
}

// put returns parent, which is what stands at path[:depth], with leaf at the rest of path.
func put(parent value.Value, path []string, depth int, leaf value.Value) (value.Value, error) {
	if depth == len(path) {
		return leaf, nil
	}
	if kind := parent.Kind(); kind != value.KindObject && kind != value.KindNull {
		return value.Null, fmt.Errorf("into: %s is not an object", strings.Join(path[:depth], "."))
	}
	child, _ := parent.Get(path[depth])
	child, err := put(child, path, depth+1, leaf)
	return value.Object(append(slices.Clip(parent.Members()), value.Member{Key: path[depth], Value: child})), err
}
