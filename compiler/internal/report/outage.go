package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// outage returns the weakest promise for any source and required destination of the route.
func (r reader) outage() Span {
	var spans []Span
	for _, d := range r.destinations {
		for _, s := range r.sources {
			if d.IsRequired() {
				spans = append(spans, r.survived(s, d))
			}
		}
	}
	if spans == nil {
		return Span{Why: "no destination is required"}
	}
	return slices.MinFunc(spans, func(a, b Span) int { return cmp.Compare(a.length(), b.length()) })
}

// survived returns how long d and its fallbacks may refuse connections without harm to the messages of s.
func (r reader) survived(s *settings.Source, d *settings.Destination) Span {
	switch {
	case s.Respond != nil || s.Type == "openai":
		return r.retried(d, fmt.Sprintf("a caller of %q wants a reply, so its request fails after the retries of %q", s.Name, d.Name))
	case !d.Waits(r.Defaults, r.DeadLetter != nil):
		return r.retried(d, fmt.Sprintf("on_outage is dead_letter, so messages get only the retries of %q", d.Name))
	case !slices.ContainsFunc(r.Chain(d), connectIsOutage):
		return r.retried(d, fmt.Sprintf("never_on lists connect, so messages get only the retries of %q", d.Name))
	}

	limit, why := r.waited(s, d)
	if r.isScript() && (limit == 0 || limit > settings.ScriptPatience) {
		return span(settings.ScriptPatience, "the relay reads only stdin or whole files, so it then exits 1 and names the first line not sent")
	}
	if r.KeepsDeadLetters() && (s.Ordering.IsOn() || catalog.OrdersByKey(s)) {
		why += fmt.Sprintf("; a message that holds up its key is dead-lettered after %s of failures other than 429, 503 or a failed connect", brief(settings.BlockingLimit))
	}
	switch {
	case !canPause(s):
		if limit > 0 {
			why += "; at most " + brief(limit)
		}
		return Span{Why: fmt.Sprintf("until the buffer is full, since source %q cannot make its senders wait: %s", s.Name, why), untilFull: true}
	case limit == 0:
		return Span{Unlimited: true, Why: why}
	}
	return span(limit, why)
}

// waited says where the deliveries of a destination that waits are kept, and for how long. 0 is no limit.
func (r reader) waited(s *settings.Source, d *settings.Destination) (limit time.Duration, why string) {
	if r.holds(d) {
		why = fmt.Sprintf("%q holds its messages on disk, in up to half of buffer.max_bytes", d.Name)
		if canPause(s) {
			why += "; past that " + keeper(s)
		}
		limit = d.Hold.Limit(r.KeepsDeadLetters())
		if d.Hold == nil && d.Deadline > 0 && (limit == 0 || d.Deadline < limit) {
			return d.Deadline, fmt.Sprintf("the deadline of %q ends the wait with a dead letter; until then, %s", d.Name, why)
		}
		return limit, why
	}
	why = fmt.Sprintf("messages wait for %q in the buffer", d.Name)
	switch {
	case r.Buffer.Type != "disk" && s.Ack != "accepted" && acks(s):
		why = fmt.Sprintf("while %q is down, %s", d.Name, keeper(s))
	case canPause(s):
		why += "; once that is full " + keeper(s)
	}
	if limit = d.Deadline; limit > 0 {
		why = fmt.Sprintf("the deadline of %q ends the wait with a dead letter; until then, %s", d.Name, why)
	}
	return limit, why
}

// holds reports whether the senders of the messages that wait for d are told that those are safe on disk.
func (r reader) holds(d *settings.Destination) bool {
	return r.Buffer.Type == "disk" && d.Waits(r.Defaults, r.DeadLetter != nil)
}

// keeper says who has the messages that the relay does not take from s.
func keeper(s *settings.Source) string {
	switch {
	case row(s).Answers:
		return fmt.Sprintf("callers of %q get 503 and must send again", s.Name)
	case readsLines(s):
		return fmt.Sprintf("source %q pauses", s.Name)
	}
	return fmt.Sprintf("source %q pauses and its server keeps the messages, within its own limits", s.Name)
}

// retried returns the outage that retries alone are sure to outlast, however many messages fail together.
func (r reader) retried(d *settings.Destination, why string) Span {
	var sure time.Duration
	limiter := ""
	for _, hop := range r.Chain(d) {
		waits := backoffs(hop.Retry)
		switch {
		case waits == 0 || !retriesConnects(hop):
		case *hop.CircuitBreaker.Enabled || *hop.RetryBudget.Enabled:
			limiter = "under load the breaker or the retry budget ends them at once"
		case hop.Retry.Jitter == "full":
			limiter = cmp.Or(limiter, "jitter can shorten them to nothing")
		case hop.Retry.Jitter == "equal":
			sure = min(sure+waits/2, ages)
		default:
			sure = min(sure+waits, ages)
		}
	}
	if len(d.Fallback) > 0 {
		why += " and its fallbacks, if all are down"
	}
	most, _ := r.tries(d)
	if limiter != "" {
		why += fmt.Sprintf("; they may last %s, but %s", brief(most), limiter)
	}
	return span(min(sure, most), why)
}

func connectIsOutage(d *settings.Destination) bool {
	return !slices.Contains(d.Retry.NeverOn, "connect")
}

func retriesConnects(d *settings.Destination) bool {
	return connectIsOutage(d) || slices.Contains(d.Retry.RetryOn, "connect")
}

// isScript reports whether every source of the relay comes to an end.
func (r reader) isScript() bool {
	return !slices.ContainsFunc(r.Sources, func(s settings.Source) bool { return !readsLines(&s) || follows(&s) })
}

// canPause reports whether the messages of s stay with their sender while the relay takes none.
func canPause(s *settings.Source) bool { return acks(s) || readsLines(s) }

func readsLines(s *settings.Source) bool { return s.Type == "stdin" || s.Type == "file" }

func follows(s *settings.Source) bool {
	file, ok := s.Driver.(*settings.FileInput)
	return ok && file.Follow
}

func isStream(d *settings.Destination) bool {
	row, _ := catalog.Destinations.Of(d.Type, d.Driver)
	return row.Stream
}
