package mapping

import (
	"cmp"

	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// Spellings maps canonical header names to how they are written, in a protocol where case matters.
type Spellings map[string]string

// Spell returns the spellings of the headers that p sets, and of others.
func Spell(p *settings.Payload, others ...string) Spellings {
	s := Spellings{}
	for _, name := range others {
		s[message.CanonicalName(name)] = name
	}
	for _, h := range p.Headers {
		s[message.CanonicalName(h.Name)] = h.Name
	}
	return s
}

// Of returns how to write a canonical name.
func (s Spellings) Of(name string) string { return cmp.Or(s[name], name) }
