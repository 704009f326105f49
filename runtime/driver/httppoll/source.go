// Package httppoll is the source that fetches a URL at intervals.
//
// Polls never overlap, and a full buffer holds the next one back. The
// validators of an answer are kept only once all of its messages are handed
// over, so an answer that was not taken whole is fetched again.
package httppoll

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/httpclient"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// New returns the source. With a nil splitter, each answer is one message.
func New(s settings.HTTPPoll, splitter transform.Split, options ...httpclient.Option) driver.Source {
	return &source{first: &poller{settings: s.WithDefaults(), split: splitter, options: options}}
}

type source struct {
	first    *poller
	current  atomic.Pointer[poller]
	host     *driver.Host
	failures *host.LogSummary
	trouble  atomic.Pointer[error]

	seen validators // belongs to Run
	// undelivered says that a message has failed, so the answer is wanted again even if unchanged.
	undelivered atomic.Bool
}

// validators let a server say that url has not changed.
type validators struct{ url, etag, modified string }

func (s *source) Open(h *driver.Host) error {
	s.host, s.failures = h, h.Warnings("poll failed", "if this goes on, mend what the error names", time.Minute)
	s.current.Store(s.first)
	return s.first.open(h)
}

func (s *source) Reload(next driver.Source) (func(), error) {
	p := next.(*source).first
	if err := p.open(s.host); err != nil {
		return nil, err
	}
	return func() { s.current.Swap(p).client.Close() }, nil
}

// Health returns the error of the last poll.
func (s *source) Health() error {
	if err := s.trouble.Load(); err != nil {
		return *err
	}
	return nil
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	defer func() { s.current.Load().client.Close() }()
	ticks := time.NewTicker(s.first.settings.Interval)
	defer ticks.Stop()
	for ctx.Err() == nil {
		err := s.poll(ctx, s.current.Load(), in)
		if err != nil && ctx.Err() == nil {
			s.failures.Log("error", driver.Explain(err))
		}
		s.trouble.Store(new(s.host.Masker.MaskError(err)))
		select {
		case <-ticks.C:
		case <-ctx.Done():
		}
	}
	return nil
}

func (s *source) poll(ctx context.Context, p *poller, in driver.Intake) error {
	if s.undelivered.Swap(false) || s.seen.url != p.settings.URL {
		s.seen = validators{url: p.settings.URL}
	}
	reply, err := p.fetch(ctx, s.seen, in.MaxBodyBytes(settings.BodyLimit))
	if errors.Is(err, httpclient.ErrTooLarge) {
		in.Reject("too_large", false, err)
		return fmt.Errorf("%w; raise max_body_bytes", err)
	}
	if err != nil || reply.Status == 204 || reply.Status == 304 {
		return err
	}
	messages, err := p.messages(reply, in.Settings().Decode)
	if err != nil {
		in.Reject("invalid", false, err)
		return err
	}
	for m := range messages {
		if p.split != nil {
			m.MarkDecoded()
		}
		m.Subject = p.subject
		m.SetAttribute("url", value.String(p.subject))
		// An answer in hand is passed on even during shutdown: the server may not give it twice.
		if err := driver.Submit(s.host.Work, in, m, s); err != nil {
			err = fmt.Errorf("the rest of an answer was not taken: %w", err)
			in.Reject("interrupted", true, err)
			return err
		}
	}
	s.seen.etag, s.seen.modified = reply.Header.Get("Etag"), reply.Header.Get("Last-Modified")
	return nil
}

// Settle reports that nobody hears: the next answer may hold a failed message again, but need not.
func (s *source) Settle(o driver.Outcome) bool {
	if o.Status == driver.Failed {
		s.undelivered.Store(true)
	}
	return false
}
