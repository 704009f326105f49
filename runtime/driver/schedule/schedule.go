// Package schedule is the source that makes a message at set times.
//
// A tick that the relay misses, by being down or full, is not made up for. Every
// replica ticks; on a cron schedule they give the message the same id.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	_ "time/tzdata" // an image has no zone files

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/internal/scalar"
	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/mapping"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// New returns the source.
func New(s settings.Schedule) driver.Source { return &source{settings: s.WithDefaults()} }

type source struct {
	settings settings.Schedule
	name     string
	zone     *time.Location
	cron     *scalar.Schedule
	current  atomic.Pointer[settings.Schedule] // for the body and headers
}

func (s *source) Open(h *driver.Host) (err error) {
	s.name = h.Name
	s.current.Store(&s.settings)
	if s.zone, err = time.LoadLocation(s.settings.Timezone); err != nil {
		return fmt.Errorf("timezone: %w", err)
	}
	if s.settings.Interval >= time.Second {
		return nil
	} else if s.settings.Cron == "" {
		return errors.New("it needs a cron expression, or an interval of at least 1s")
	}
	if s.cron, err = scalar.Cron(s.settings.Cron); err != nil {
		return fmt.Errorf("cron %w", err)
	}
	return nil
}

func (s *source) Reload(next driver.Source) (func(), error) {
	keys := &next.(*source).settings
	if keys.Cron != s.settings.Cron || keys.Timezone != s.settings.Timezone {
		return nil, errors.New("only a restart can change cron or timezone")
	}
	return func() { s.current.Store(keys) }, nil
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	for tick := time.Now(); ; {
		if tick = s.after(tick); tick.IsZero() {
			return errors.New("cron matches no time in its zone")
		}
		for time.Until(tick) > 0 {
			if backoff.Sleep(ctx, min(time.Until(tick), time.Minute)) != nil { // the clock may be set meanwhile
				return nil
			}
		}
		if driver.Submit(ctx, in, s.message(tick), nil) != nil {
			return nil
		}
	}
}

// after returns the first tick after last that is not in the past.
func (s *source) after(last time.Time) time.Time {
	late := max(time.Since(last), 0)
	if s.cron != nil {
		return s.cron.Next(last.Add(late).In(s.zone))
	}
	return last.Add(late.Truncate(s.settings.Interval) + s.settings.Interval)
}

func (s *source) message(tick time.Time) *message.Message {
	keys := s.current.Load()
	m := message.New([]byte(keys.Body))
	m.SetID(s.name + "@" + tick.UTC().Format(time.RFC3339))
	m.Sniff(message.SniffText)
	for _, h := range keys.Headers {
		m.SetHeader(message.CanonicalName(h.Name), h.Value)
	}
	rule := mapping.Text("schedule.cron", keys.Cron)
	if s.cron == nil {
		rule = mapping.Text("schedule.interval", keys.Interval.String())
	}
	m.Attributes = message.Attributes{mapping.Text("schedule.time", tick.In(s.zone).Format(time.RFC3339)), rule}
	return m
}
