package router

import "github.com/hikyakuc/hikyakuc/runtime/message"

// A Shortlist belongs to one list of conditions.
type Shortlist struct {
	all []int
	by  message.Switch
}

// NewShortlist is for n conditions. The switch may be nil.
func NewShortlist(n int, by message.Switch) Shortlist {
	l := Shortlist{all: make([]int, n), by: by}
	for i := range l.all {
		l.all[i] = i
	}
	return l
}

// For returns indexes in ascending order, which the caller must not change.
func (l *Shortlist) For(m *message.Message) []int {
	if l.by != nil {
		if indexes, ok := l.by(m); ok {
			return indexes
		}
	}
	return l.all
}
