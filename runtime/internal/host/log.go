package host

import (
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/secret"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// NewLogger returns a logger on stderr that masks secrets in all it writes.
func NewLogger(s settings.Logs, masker *secret.Masker) *slog.Logger {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "warn": slog.LevelWarn, "error": slog.LevelError}
	options := &slog.HandlerOptions{
		Level: levels[s.Level],
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			switch a.Value.Kind() {
			case slog.KindString, slog.KindAny, slog.KindDuration:
				a.Value = slog.StringValue(masker.Mask(fmt.Sprint(a.Value.Any())))
			}
			return a
		},
	}
	info, err := os.Stderr.Stat()
	if terminal := err == nil && info.Mode()&os.ModeCharDevice != 0; s.Format == "text" || s.Format == "" && terminal {
		return slog.New(slog.NewTextHandler(os.Stderr, options))
	}
	return slog.New(slog.NewJSONHandler(os.Stderr, options))
}

// A LogSummary logs one kind of event at most once in each period. The first is
// written at once; of those that follow, the last is written at the period's
// end, with their number as "repeats". It is safe for concurrent use.
type LogSummary struct {
	write  func(msg string, args ...any)
	msg    string
	help   string
	period time.Duration

	mu      sync.Mutex
	timer   *time.Timer // nil between periods
	repeats int
	last    []any
}

// Summarise returns a LogSummary that logs msg and its help through write, such as a logger's Warn.
func Summarise(write func(msg string, args ...any), msg, help string, period time.Duration) *LogSummary {
	return &LogSummary{write: write, msg: msg, help: help, period: period}
}

// Log notes an event. It keeps args, so they must not be views of a body.
func (s *LogSummary) Log(args ...any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.timer != nil {
		s.repeats, s.last = s.repeats+1, args
		return
	}
	s.write(s.msg, append(args, "help", s.help)...)
	s.timer = time.AfterFunc(s.period, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.flush() {
			s.timer.Reset(s.period)
		} else {
			s.timer = nil
		}
	})
}

// Flush writes the events that wait for the end of the period.
func (s *LogSummary) Flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
}

func (s *LogSummary) flush() bool {
	if s.repeats == 0 {
		return false
	}
	s.write(s.msg, append(s.last, "repeats", s.repeats, "help", s.help)...)
	s.repeats, s.last = 0, nil
	return true
}
