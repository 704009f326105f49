package chat

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A node is a place in a request. Reading one that is absent or null gives the
// zero value. So does one of the wrong kind, and the first of those is kept in err.
type node struct {
	value.Value
	path string
	err  *error
}

func (n node) must(what string) {
	if *n.err == nil {
		*n.err = Refuse("%s must %s", strings.TrimPrefix(n.path, "."), what)
	}
}

func (n node) absent() bool { return n.Kind() == value.KindNull }

func (n node) needed() node {
	if n.absent() {
		n.must("be set")
	}
	return n
}

func (n node) is(kind value.Kind, name string) bool {
	if n.Kind() != kind && !n.absent() {
		n.must("be " + name)
	}
	return n.Kind() == kind
}

func (n node) get(key string) node {
	child := node{path: n.path + "." + key, err: n.err}
	if n.is(value.KindObject, "an object") {
		child.Value, _ = n.Get(key)
	}
	return child
}

func (n node) items() (items []node) {
	if n.is(value.KindArray, "a list") {
		for item := range n.Items() {
			items = append(items, node{item, fmt.Sprintf("%s[%d]", n.path, len(items)), n.err})
		}
	}
	return items
}

func (n node) text() string {
	n.is(value.KindString, "a string")
	return n.Text()
}

func (n node) flag() bool { return n.is(value.KindBool, "true or false") && n.Bool() }

// object keeps the order of keys, which is the order in which a model fills a schema.
func (n node) object() json.RawMessage {
	if !n.is(value.KindObject, "an object") {
		return nil
	}
	text, _ := n.Raw()
	return json.RawMessage(text)
}

func (n node) number(most float64) *float64 {
	if !n.is(value.KindNumber, "a number") {
		return nil
	}
	if n.Float() < 0 || n.Float() > most {
		n.must(fmt.Sprintf("be from 0 to %v", most))
	}
	return new(n.Float())
}

func (n node) count(most int) int {
	f := n.Float()
	if n.is(value.KindNumber, "a number") && (f < 1 || f > float64(most) || f != float64(int(f))) {
		n.must(fmt.Sprintf("be a whole number from 1 to %d", most))
	}
	return int(f)
}
