package report

import (
	"fmt"
	"slices"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/compiler/internal/spec"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

func (r reader) loses() Verdict {
	disk := r.Buffer.Type == "disk"
	for _, s := range r.sources {
		switch {
		case follows(s) && !acks(s):
			return Verdict{true, fmt.Sprintf("source %q follows a file without positions, and a restart does not read the unfinished lines of one that was rotated or truncated", s.Name)}
		case s.Type == "file" && !acks(s) || s.Type == "openai":
		case !acks(s) && disk:
			return Verdict{true, fmt.Sprintf("source %q takes no ack, so what it has read and not yet written to disk is gone", s.Name)}
		case !acks(s):
			return Verdict{true, fmt.Sprintf("source %q takes no ack, and the buffer is in memory", s.Name)}
		case disk && !*r.Buffer.Sync:
			return Verdict{true, "the buffer is not synced, so a crash of the machine can lose its latest writes"}
		case disk:
		case s.Ack == "accepted":
			return Verdict{true, fmt.Sprintf("source %q acks messages that are only in memory", s.Name)}
		}
	}
	for _, e := range r.endpoints() {
		if file, ok := e.Driver.(*settings.FileOutput); ok && !*file.Sync {
			return Verdict{true, e.String() + " is not synced, so a crash of the machine can lose its latest lines"}
		}
	}
	for _, d := range r.destinations {
		if !d.IsRequired() && !d.Shadow {
			return Verdict{true, fmt.Sprintf("the copy for %q, which is not required; every other is safe", d.Name)}
		}
	}
	switch {
	case !disk || !slices.ContainsFunc(r.sources, acks):
		return Verdict{false, "what was not finished comes again from its source"}
	case slices.ContainsFunc(r.sources, func(s *settings.Source) bool { return s.Type == "openai" }):
		return Verdict{false, "a request to an openai source comes again from its caller, and any other message is on disk before it is acknowledged"}
	}
	return Verdict{false, "a message is on disk before it is acknowledged"}
}

// An endpoint is a destination, a member of a group, or the dead-letter queue.
type endpoint struct {
	*settings.Endpoint
	origin *spec.Origin
	member string // its name, if it is in a group
}

func (e endpoint) String() string {
	if e.member != "" {
		return fmt.Sprintf("member %q of %s", e.member, e.origin.Parent.Owner())
	}
	return e.origin.Owner()
}

func endpointsOf(s *spec.Spec, d *settings.Destination) (all []endpoint) {
	group, ok := d.Driver.(*settings.Group)
	if !ok {
		return []endpoint{{Endpoint: &d.Endpoint, origin: s.Of(d)}}
	}
	for i := range group.Members {
		all = append(all, endpoint{&group.Members[i].Endpoint, s.Of(&group.Members[i]), group.MemberName(d.Name, i)})
	}
	return all
}

// endpoints returns every place where a message of the route can end, but for shadows.
func (r reader) endpoints() (all []endpoint) {
	for _, d := range r.destinations {
		for _, hop := range r.Chain(d) {
			if !d.Shadow {
				all = append(all, endpointsOf(r.Spec, hop)...)
			}
		}
	}
	if r.DeadLetter != nil {
		all = append(all, endpoint{Endpoint: &r.DeadLetter.Endpoint, origin: r.Of(&r.DeadLetter)})
	}
	return all
}

// otherLosses lists what can be lost although the relay does not crash.
func (r reader) otherLosses() []string {
	losses := []string{}
	add := func(format string, args ...any) {
		if loss := fmt.Sprintf(format, args...); !slices.Contains(losses, loss) {
			losses = append(losses, loss)
		}
	}
	for _, s := range r.sources {
		switch {
		case follows(s):
			add("lines of source %q, if its file is deleted, or truncated with no copy, before they are read", s.Name)
		case !canPause(s):
			add("what source %q misses while it is stopped, disconnected or behind", s.Name)
		case row(s).Retention != "":
			add("messages that wait at source %q beyond %s", s.Name, row(s).Retention)
		}
	}
	for _, d := range r.destinations {
		if !d.IsRequired() && !d.Shadow {
			add("the copy for %q, which is not required, if it fails or falls behind", d.Name)
		}
	}
	for _, e := range r.endpoints() {
		if why := r.unconfirmed(e); why != "" {
			add("what is sent to %s, %s", e, why)
		}
	}
	if d := r.DeadLetter; !r.KeepsDeadLetters() || d != nil && (d.Type == "stderr" || d.Type == "stdout") {
		add("dead letters, unless the relay's output is kept")
	}
	return losses
}

// unconfirmed says why a success at e does not prove that a receiver has the message, or returns "".
func (r reader) unconfirmed(e endpoint) string {
	driver, keys := catalog.At(e.origin)
	if driver.Unconfirmed == nil {
		return ""
	}
	return driver.Unconfirmed(r.Spec, keys)
}
