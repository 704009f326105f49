package value

import (
	"encoding/json"
	"strconv"
)

// Any returns v as encoding/json would decode it with UseNumber, for libraries
// that take a tree. A computed fraction is a float64. Strings remain views.
func (v Value) Any() any {
	switch v = v.Expand(); v.form {
	case formBool:
		return v.Bool()
	case formInt:
		return json.Number(strconv.FormatInt(int64(v.n), 10))
	case formFloat:
		return v.Float()
	case formDigits:
		return json.Number(v.text())
	case formString, formRawString:
		return v.Text()
	case formArray:
		items := make([]any, v.n)
		for i, item := range v.items() {
			items[i] = item.Any()
		}
		return items
	case formObject:
		members := make(map[string]any, v.n)
		for _, m := range v.members() {
			members[m.Key] = m.Value.Any()
		}
		return members
	}
	return nil
}
