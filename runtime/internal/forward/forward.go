// Package forward decides which headers pass through a relay.
//
// A listener's caller must not leave its credentials behind, steer a proxy, or
// add to a request that carries the relay's own credentials. The same holds for
// a reply on its way back. What a step sets is sent, and so is all that one
// broker gives for another.
package forward

import (
	"slices"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// queryAttribute holds the query of a listener's request.
const queryAttribute = "http.query"

// A Policy belongs to one destination. It is safe for concurrent use.
type Policy struct {
	settings.HeaderUse
	forwarded []string
	// records is set for a stream, which writes a message down and has no connection of its own to describe.
	records bool

	inRequests, inReplies notices
}

type policyKey struct{ destination string }

// Of returns the policy of a destination. Until [New] has been called for that, it is the default one.
func Of(r *host.Relay, destination string) *Policy {
	return host.Shared(r, policyKey{destination}, func() *Policy { return new(Policy) })
}

// New returns the policy of a destination, whose driver (for a group, the first member's) is open.
func New(h *host.Host, s settings.Destination, d driver.Destination) *Policy {
	p := Of(h.Relay, h.Name)
	if s.Name != h.Name { // a keeper of dead letters, which must not change the policy of its namesake
		p = new(Policy)
	}
	p.HeaderUse, p.forwarded = s.HeaderUse, s.ForwardHeaders
	p.inRequests.open(h, "a header is kept back; list it in forward_headers to pass it on")
	p.inReplies.open(h, "a header of the reply is kept back; list it in forward_headers to pass it on")
	_, p.records = d.(driver.Stream)
	if keyed, ok := d.(driver.Keyed); ok {
		switch keys := keyed.Keys().(type) {
		case *settings.HTTP:
			p.Requests = true
			p.Credentials = p.Credentials || hasCredentials(keys)
		case *settings.GRPC:
			p.Requests = true
		}
	}
	return p
}

// hasCredentials finds those that the compiler cannot: in a URL from the environment, and on the dead-letter queue.
func hasCredentials(s *settings.HTTP) bool {
	isCredential := func(h settings.Entry[settings.Template]) bool {
		return hop.KindOf(message.CanonicalName(h.Name)) == hop.Credential
	}
	return hop.URLHasCredentials(s.URL.Text) || s.OAuth2 != nil || s.Sign != nil || slices.ContainsFunc(s.Headers, isCredential)
}

// Apply edits a hop's own copy of a message, after the hop's transforms. The
// headers that may go on lose the caller's mark. The others are removed, unless
// the destination's templates read them: those are marked [driver.Withheld].
func (p *Policy) Apply(m *message.Message) {
	if query, ok := m.Attributes.Get(queryAttribute); ok {
		setQuery(m, query.Text(), hop.WithoutCredentials(query.Text(), p.readsParameter))
	}
	changed := m.BodyChanged()
	if !slices.ContainsFunc(m.Header, func(f message.Field) bool { return f.FromCaller() || !p.passes(f, changed) }) {
		return
	}
	header := make(message.Header, 0, len(m.Header))
	for _, f := range m.Header {
		switch {
		case p.passes(f, changed):
			if f.FromCaller() {
				f.Wire = nil
			}
			header = append(header, f)
		case hop.Matches(p.Reads, f.Name):
			f.Wire = driver.Withheld
			header = append(header, f)
		}
	}
	m.Header = header
}

func (p *Policy) readsParameter(name string) bool { return slices.Contains(p.Parameters, name) }

func setQuery(m *message.Message, old, query string) {
	switch query {
	case old:
	case "":
		m.Attributes = slices.DeleteFunc(slices.Clone(m.Attributes), func(a value.Member) bool { return a.Key == queryAttribute })
	default:
		m.SetAttribute(queryAttribute, value.String(query))
	}
}

// SetByStep reports whether a step may have set a header, of those that [settings.HeaderUse] lists.
func (p *Policy) SetByStep(name string) bool { return slices.Contains(p.Sets, name) }

func (p *Policy) passes(f message.Field, bodyChanged bool) bool {
	switch {
	case !f.FromCaller() && p.SetByStep(f.Name):
		return true
	case bodyChanged && hop.Seals(f.Name):
		return false
	case f.FromCaller():
		return p.passesFromCaller(f.Name)
	case !p.Requests:
		return true
	}
	// What was data to a broker would be an instruction in a request.
	switch kind := hop.KindOf(f.Name); {
	case kind == hop.Connection:
		return false
	case kind == hop.Steering || hop.Only(f.Name) || f.Name == "Content-Encoding":
		return p.excepts(f.Name, &p.inRequests)
	}
	return true
}

func (p *Policy) passesFromCaller(name string) bool {
	switch kind := hop.KindOf(name); {
	case kind == hop.Connection:
		return p.records
	case kind == hop.Descriptive, kind == hop.Other && !p.Credentials:
		return true
	}
	return p.excepts(name, &p.inRequests)
}

// excepts reports whether forward_headers lists a header that would be kept back, and otherwise logs its name.
func (p *Policy) excepts(name string, log *notices) bool {
	if hop.Matches(p.forwarded, name) {
		return true
	}
	log.note(name)
	return false
}

// Reply returns the headers of the destination's reply that its caller may have.
func (p *Policy) Reply(header message.Header) message.Header {
	kept := make(message.Header, 0, len(header))
	for _, f := range header {
		if message.ValidName(f.Name) && driver.ValidValue(f.Value) && p.passesInReply(f.Name) {
			kept = append(kept, f)
		}
	}
	return kept
}

func (p *Policy) passesInReply(name string) bool {
	switch name {
	case "Content-Encoding":
		return false
	case "Date", "Location", "Link", "Cache-Control", "Expires", "Age", "Vary", "Retry-After", "X-Content-Type-Options":
		return true
	}
	switch kind := hop.KindOf(name); {
	case kind == hop.Connection:
		return false
	case kind == hop.Descriptive, kind == hop.Other && !p.Credentials:
		return true
	}
	return p.excepts(name, &p.inReplies)
}
