package history

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/stores"
)

// A Claim is what the history of a message's key has against deciding by its text alone.
type Claim uint8

// The claims, from the weakest.
const (
	Unclaimed Claim = iota
	// Unknown says that the store cannot be read, and that the route then decides nothing.
	Unknown
	// Sticks says that the message follows the last of its key, with no model asked.
	Sticks
	// Corrected says that the key has a correction in its window.
	Corrected
)

// A Witness gives a router with no history of its own the evidence of its route's.
type Witness struct {
	route *route
	// stickyNext says that a sticky router comes before any that asks a model.
	stickyNext bool
}

// NewWitness is for the route that h is opening. Its histories may be opened later.
func NewWitness(h *host.Host, stickyNext bool) Witness { return Witness{routeOf(h), stickyNext} }

// Claim returns the strongest claim on m.
func (w Witness) Claim(ctx context.Context, m *message.Message) (claim Claim) {
	for _, h := range w.route.histories() {
		key := h.key(m)
		if key == "" {
			continue
		}
		records, err := h.recent(ctx, key)
		switch {
		case err != nil && h.Settings.OnStoreError == "fallback":
			claim = max(claim, Unknown)
		case slices.ContainsFunc(records, func(r stores.CallRecord) bool { return r.Feedback != nil }):
			return Corrected
		case w.sticksBy(h) && h.Target(records) != nil:
			claim = Sticks
		}
	}
	return claim
}

func (w Witness) sticksBy(h *History) bool {
	if h.View == nil {
		return w.stickyNext
	}
	return h.Settings.Sticky.Enabled && h.Settings.Sticky.Mode == "always_last" && !h.Shadow
}

// An Explainer returns the words of a record's state that spoke most for its decision.
type Explainer func(stores.CallRecord) []string

type explainerKey struct{ route string }

func explainerOf(r *host.Relay, route string) *atomic.Pointer[Explainer] {
	return host.Shared(r, explainerKey{route}, func() *atomic.Pointer[Explainer] { return new(atomic.Pointer[Explainer]) })
}

// SetExplainer names what explains the learned decisions of the route that h is opening.
func SetExplainer(h *host.Host, explain Explainer) { explainerOf(h.Relay, h.Name).Store(&explain) }

// Words returns the words that counted most, if a learned router decided and the record has the state.
func (r *Registry) Words(rec stores.CallRecord) []string {
	all, err := r.histories(rec.Route)
	if err != nil || rec.Router != "learned" {
		return nil
	}
	if explain := explainerOf(all[0].host.Relay, rec.Route).Load(); explain != nil {
		return (*explain)(rec)
	}
	return nil
}
