package transform

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/internal/metric"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// A List is transforms, and what to do when a filter cannot be evaluated.
type List struct {
	steps         []Step
	onFilterError string
	host          *host.Host
	filterErrors  metric.Counter
	warnings      *host.LogSummary
}

// NewList returns the list of a part whose scope is "route" or "destination".
// An empty onFilterError means dead_letter.
func NewList(h *host.Host, scope string, steps []Step, onFilterError string) *List {
	for _, step := range steps {
		if step.Attach != nil {
			step.Attach(h)
		}
	}
	return &List{
		steps: steps, onFilterError: onFilterError, host: h,
		filterErrors: h.Metrics.Counter(metric.FilterErrors, scope, h.Name),
		warnings:     h.Warnings("filter could not be evaluated", "guard a field that may be missing with has(...)", time.Minute),
	}
}

// Empty reports whether Apply would do nothing.
func (l *List) Empty() bool { return len(l.steps) == 0 }

// Waits reports whether any step does I/O.
func (l *List) Waits() bool {
	return slices.ContainsFunc(l.steps, func(s Step) bool { return s.Waits })
}

// Apply edits m, and stops at the first step that drops it or fails.
func (l *List) Apply(ctx context.Context, m *message.Message) (err error) {
	defer l.host.Recover(&err)
	for _, step := range l.steps {
		if err = step.Apply(ctx, m); err == nil {
			continue
		}
		if failed, ok := errors.AsType[*FilterError](err); ok {
			err = l.FilterFailed(m, failed.Err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// FilterFailed reports a filter's error and applies on_filter_error. It marks m
// and returns nil to keep it, [ErrDrop] to drop it, or else the error.
func (l *List) FilterFailed(m *message.Message, err error) error {
	text := l.host.Masker.Mask(err.Error())
	l.filterErrors.Add(1)
	switch l.onFilterError {
	case "keep":
		l.warnings.Log("id", m.ID(), "error", text, "action", "keep")
		m.SetAttribute("transform.filter_error", value.String(text))
		return nil
	case "drop":
		l.warnings.Log("id", m.ID(), "error", text, "action", "drop")
		return ErrDrop
	}
	return &FilterError{Err: err}
}
