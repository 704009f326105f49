package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hikyakuc/hikyakuc/compiler/internal/catalog"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// order says whether every source of the route keeps some order, and which.
func (r reader) order() Verdict {
	all := Verdict{Yes: true}
	var reasons []string
	for _, s := range r.sources {
		own := r.orderOf(s)
		all.Yes = all.Yes && own.Yes
		reasons = append(reasons, fmt.Sprintf("source %q %s", s.Name, own.Why))
	}
	if all.Yes {
		reasons = append(reasons, "a message that is dead-lettered or refused loses its place")
	}
	all.Why = strings.Join(reasons, "; ")
	return all
}

func (r reader) orderOf(s *settings.Source) Verdict {
	scheduled := slices.IndexFunc(r.destinations, func(d *settings.Destination) bool { return d.DeliverAt.IsSet() })
	switch {
	case s.Ordering.IsOn() && s.Ordering.Key.IsSet():
		return Verdict{true, "sends one message at a time for each value of " + r.Public(r.Of(&s.Ordering.Key))}
	case s.Ordering.IsOn():
		return Verdict{true, "sends one message at a time for each partition, connection or the like"}
	case scheduled >= 0:
		return Verdict{false, fmt.Sprintf("has no ordering, and %q sends by deliver_at", r.destinations[scheduled].Name)}
	case catalog.OrdersByKey(s) && s.Type == "postgres":
		return Verdict{true, "keeps the order of its table at each destination"}
	case catalog.OrdersByKey(s):
		return Verdict{true, "keeps the order of each of its broker's keys, and none for messages without one"}
	case readsLines(s) && r.Buffer.Type != "disk" && !slices.ContainsFunc(r.destinations, r.mayReorderLines):
		return Verdict{true, "writes its lines in the order read"}
	}
	return Verdict{false, "has no ordering, so its messages may overtake each other"}
}

func (r reader) mayReorderLines(d *settings.Destination) bool {
	return !isStream(d) || d.DeliverAfter > 0 || d.Batch != nil || d.RateLimit != nil || calling(r.Spec, d.Transforms) > 0
}
