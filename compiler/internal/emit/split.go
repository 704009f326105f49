package emit

import (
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

// split returns config with its long lists joined from parts.
func split(config plan.Composite) (plan.Composite, []part) {
	var parts []part
	config.Items = slices.Clone(config.Items)
	for i, field := range config.Items {
		list, ok := field.Value.(plan.Composite)
		if !ok || list.Type == nil || !list.Type.Slice || len(list.Items) <= partSize {
			continue
		}
		joined := plan.Call{Func: plan.Name{Package: "slices", Name: "Concat"}}
		for items := range slices.Chunk(list.Items, partSize) {
			name := fmt.Sprint(strings.ToLower(field.Key), "Part", len(joined.Args)+1)
			parts = append(parts, part{name, plan.Composite{Type: list.Type, Items: items}})
			joined.Args = append(joined.Args, plan.Call{Func: plan.Name{Name: name}, Args: []plan.Node{plan.Name{Name: "env"}}})
		}
		config.Items[i].Value = joined
	}
	return config, parts
}
