package message

import (
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// Query returns an object with the first value of each parameter in the attribute http.query, decoded.
// It is no method, since the linker would keep that in every relay.
func Query(m *Message) value.Value {
	query, _ := m.Attributes.Get("http.query")
	var members []value.Member
	seen := map[string]bool{}
	for name, text := range hop.Parameters(query.Text()) {
		if !seen[name] {
			seen[name] = true
			members = append(members, value.Member{Key: name, Value: value.String(text)})
		}
	}
	slices.SortFunc(members, func(a, b value.Member) int { return strings.Compare(a.Key, b.Key) })
	return value.Object(members)
}
