package relay

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/segment"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/router"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// A source is the [driver.Intake] of one source.
type source struct {
	name     string
	relay    *relay
	host     *host.Host
	settings settings.Source
	driver   driver.Source
	dedupe   Deduper // may be nil
	// replier is the destination in its respond, if any.
	replier *destination
	current atomic.Pointer[[]*route]
	wanting router.Shortlist // of its routes
	// waiting holds the messages whose key an earlier one has.
	waiting *queue
	// catchingUp lasts from a start with messages in that queue until it is empty.
	catchingUp atomic.Bool
	load       amount // what it holds of the buffer, whose lock guards this

	waitsForReply, polls bool // its driver is a [driver.ReplySource], or a [driver.Poller]
	// One of its routes does I/O, keeps history, or could let a line overtake another on a stream.
	routesWait, keepsHistory, streamsWait bool

	received, backpressure metric.Counter
	acked                  [driver.Failed + 1]metric.Counter
	nacks, unordered       *host.LogSummary
}

func (r *relay) newSource(h *host.Host, c Source) *source {
	s := &source{
		name: h.Name, relay: r, host: h, settings: c.Settings, driver: c.Driver, dedupe: c.Dedupe,
		received:     h.Metrics.Counter(metric.Received, h.Name),
		backpressure: h.Metrics.Counter(metric.Backpressure, h.Name),
		nacks:        h.Warnings("message failed, and is left to its sender", "mend what the error names; the sender must retry", 10*time.Second),
		unordered: h.Warnings("ordering.key failed, so the message is not ordered",
			"correct the key, which is read before any transform or split", time.Minute),
	}
	for status := range s.acked {
		s.acked[status] = h.Metrics.Counter(metric.Acked, h.Name, driver.Status(status).String())
	}
	h.Metrics.Counter(metric.Unrouted, h.Name) // dashboards may still ask for it
	_, s.waitsForReply = c.Driver.(driver.ReplySource)
	_, s.polls = c.Driver.(driver.Poller)
	if c.Settings.Respond != nil {
		s.replier = r.byName[c.Settings.Respond.From]
	}
	s.findRoutes()
	s.wanting = router.NewShortlist(len(s.routes()), c.Switch)
	s.planOrder()
	s.waiting = r.newQueue(h.Name, nil)
	s.waiting.routes, s.waiting.handle = true, s.routeInTurn
	return s
}

func (r *relay) addSources() error {
	for _, c := range r.config.Sources {
		s := r.newSource(r.Part("source", c.Settings.Name), c)
		r.attachLog(s.waiting, segment.FromSource+"."+s.name)
		s.catchingUp.Store(!s.waiting.isIdle())
		r.sources = append(r.sources, s)
		if s.dedupe == nil {
			continue
		}
		if err := s.dedupe.Open(s.host, r.disk, s.polls); err != nil {
			return r.explainDisk(err)
		}
	}
	unmetered := r.Part("source", "")
	unmetered.Metrics = metric.Off
	r.noSource = r.newSource(unmetered, Source{})
	return nil
}

// source returns nil if none has the name.
func (r *relay) source(name string) *source {
	if i := slices.IndexFunc(r.sources, func(s *source) bool { return s.name == name }); i >= 0 {
		return r.sources[i]
	}
	return nil
}

func (s *source) findRoutes() { s.current.Store(new(s.relay.table.Load().bySource[s.name])) }

func (s *source) routes() []*route { return *s.current.Load() }

func (s *source) Settings() *settings.Source { return &s.settings }

func (s *source) MaxBodyBytes(fallback int) int {
	return cmp.Or(int(min(s.settings.MaxBodyBytes, math.MaxInt32/2)), fallback)
}

// stamp names the source in m. An envelope that was read back keeps its protocol.
func (s *source) stamp(m *message.Message) {
	m.Source = cmp.Or(s.name, m.Source)
	m.Protocol = cmp.Or(m.Protocol, s.settings.Type)
	if s.settings.ID.Func != nil {
		s.setID(m)
	}
}

// reportFailure logs a message that is neither delivered nor dead-lettered. With heard, its sender knows.
func (s *source) reportFailure(id string, o driver.Outcome, heard bool) {
	switch {
	case s.relay.script.hasGivenUp(): // the log will say where
	case !heard:
		s.relay.lost.Add(1)
		s.host.Log.Error("message lost: it was neither delivered nor dead-lettered", "id", id, "error", o.Err,
			"help", "send it again from its origin, and add a dead_letter.fallback or a disk buffer")
	case !o.Waiting && !s.relay.isStopping.Load():
		s.nacks.Log("id", id, "error", o.Err)
	}
}

func (s *source) Reserve(ctx context.Context, bytes int) (func(), error) {
	release, err := s.relay.buffer.reserve(ctx, int64(bytes))
	if err != nil {
		s.backpressure.Add(1)
	}
	return release, err
}

func (s *source) Reject(reason string, lost bool, err error) {
	s.host.Metrics.Counter(metric.Rejected, s.name, reason).Add(1)
	if j := s.relay.journal; j != nil {
		j.refused(s.name, reason, err)
	}
	if lost {
		s.relay.lost.Add(1)
		s.host.Log.Error("input rejected", "reason", reason, "error", err, "help", "mend what the error names, and send that input again")
	} else {
		s.host.Log.Debug("input rejected", "reason", reason, "error", err)
	}
}

// watchLease has the queues let go of a source's messages when another replica takes them over.
func (r *relay) watchLease(lease context.Context) {
	if _, known := r.leases.Load(lease); known {
		return
	}
	if _, known := r.leases.LoadOrStore(lease, true); !known {
		context.AfterFunc(lease, func() {
			r.recall()
			r.leases.Delete(lease)
		})
	}
}
