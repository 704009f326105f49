package emit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/plan"
)

// partSize is the most items of a list that one function describes. Go takes
// more than twice as long to compile a function that is twice as large.
const partSize = 16

// A part is a function of env that returns a stretch of a list.
type part struct {
	name string
	list plan.Composite
}

// A splitter takes the long lists out of a description.
type splitter struct {
	parts  []part
	counts map[string]int // of the parts with each name
}

// split returns config with its long lists, at any depth, joined from parts.
func split(config plan.Composite) (plan.Node, []part) {
	s := splitter{counts: map[string]int{}}
	joined := s.node("", config)
	return joined, s.parts
}

// node splits n, which stands under the key.
func (s *splitter) node(key string, n plan.Node) plan.Node {
	switch n := n.(type) {
	case plan.Name:
		if n.Of != nil {
			n.Of = s.node(key, n.Of)
		}
		return n
	case plan.Call:
		n.Func, n.Args = s.node(key, n.Func).(plan.Name), slices.Clone(n.Args)
		for i, arg := range n.Args {
			n.Args[i] = s.node(key, arg)
		}
		return n
	case plan.Composite:
		n.Items = slices.Clone(n.Items)
		for i, item := range n.Items {
			n.Items[i].Value = s.node(cmp.Or(item.Key, key), item.Value)
		}
		if n.Type != nil && n.Type.Slice && len(n.Items) > partSize && slices.ContainsFunc(n.Items, computed) {
			return s.join(key, n)
		}
		return n
	}
	return n
}

// computed reports whether an item takes code. A list of constants is data, however long.
func computed(item plan.Item) bool {
	_, constant := item.Value.(plan.Const)
	return !constant
}

func (s *splitter) join(key string, list plan.Composite) plan.Node {
	joined := plan.Call{Func: plan.Name{Package: "slices", Name: "Concat"}}
	for items := range slices.Chunk(list.Items, partSize) {
		s.counts[key]++
		name := fmt.Sprint(strings.ToLower(key), "Part", s.counts[key])
		s.parts = append(s.parts, part{name, plan.Composite{Type: list.Type, Items: items}})
		joined.Args = append(joined.Args, plan.Call{Func: plan.Name{Name: name}, Args: []plan.Node{plan.Name{Name: "env"}}})
	}
	return joined
}
