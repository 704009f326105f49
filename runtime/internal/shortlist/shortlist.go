// Package shortlist says which conditions of a list are worth trying on a message.
package shortlist

import "github.com/hikyakuc/hikyakuc/runtime/message"

// A List belongs to one list of conditions.
type List struct {
	all []int
	by  message.Switch
}

// New is for n conditions. The switch may be nil.
func New(n int, by message.Switch) List {
	l := List{all: make([]int, n), by: by}
	for i := range l.all {
		l.all[i] = i
	}
	return l
}

// For returns indexes in ascending order, which the caller must not change.
func (l *List) For(m *message.Message) []int {
	if l.by != nil {
		if indexes, ok := l.by(m); ok {
			return indexes
		}
	}
	return l.all
}
