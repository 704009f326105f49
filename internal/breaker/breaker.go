// Package breaker stops calls to something that keeps failing.
package breaker

import (
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/window"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

// State is the position of a breaker. Its number is the value of the metric.
type State int

// A closed breaker allows calls, a half-open one a few trials, an open one none.
const (
	Closed State = iota
	HalfOpen
	Open
)

func (s State) String() string { return [...]string{"closed", "half_open", "open"}[s] }

// Verdict is how a call went.
type Verdict int

// Abandoned is for a call that was cancelled or never made: it proves nothing.
const (
	Passed Verdict = iota
	Failed
	Abandoned
)

// A Permit ties a call to the state that allowed it, so that a late verdict
// cannot count in a later one.
type Permit struct{ epoch uint64 }

// A Breaker is safe for concurrent use. A nil Breaker allows everything.
type Breaker struct {
	settings settings.CircuitBreaker
	changed  func(State)

	mu       sync.Mutex
	state    State
	epoch    uint64
	calls    window.Window // failures are marked
	openedAt time.Time
	trials   int
	passed   int
}

// New returns a closed breaker, or nil if s disables it. Every key of s must be
// set. It calls changed, which must not call back, on each change of state.
func New(s settings.CircuitBreaker, changed func(State)) *Breaker {
	if !*s.Enabled {
		return nil
	}
	return &Breaker{settings: s, changed: changed, calls: window.New(s.Window)}
}

// Allow reports whether a call may be made. If so, [Breaker.Report] must follow.
func (b *Breaker) Allow() (Permit, bool) {
	if b == nil {
		return Permit{}, true
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch b.current() {
	case Open:
		return Permit{}, false
	case HalfOpen:
		if b.trials == b.settings.HalfOpenMax {
			return Permit{}, false
		}
		b.trials++
	}
	return Permit{b.epoch}, true
}

// Report records how an allowed call went.
func (b *Breaker) Report(p Permit, v Verdict) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case p.epoch != b.epoch:
	case b.state == HalfOpen:
		b.reportTrial(v)
	case v == Passed:
		b.judge(b.calls.Add(window.Counts{All: 1}))
	case v == Failed:
		b.judge(b.calls.Add(window.Counts{All: 1, Marked: 1}))
	}
}

// ReportMany records an allowed call that counts as several, of which some failed.
func (b *Breaker) ReportMany(p Permit, all, failed int) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case p.epoch != b.epoch:
	case b.state != HalfOpen:
		b.judge(b.calls.Add(window.Counts{All: all, Marked: failed}))
	case failed > 0:
		b.reportTrial(Failed)
	default:
		b.reportTrial(Passed)
	}
}

func (b *Breaker) judge(c window.Counts) {
	if c.All >= b.settings.MinRequests && float64(c.Marked) >= b.settings.FailureRatio*float64(c.All) {
		b.move(Open)
	}
}

func (b *Breaker) reportTrial(v Verdict) {
	switch v {
	case Abandoned:
		b.trials--
	case Failed:
		b.move(Open)
	case Passed:
		if b.passed++; b.passed == b.settings.HalfOpenMax {
			b.move(Closed)
		}
	}
}

// Reset closes b, for a caller that knows better.
func (b *Breaker) Reset() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.state != Closed {
		b.move(Closed)
	}
}

// State returns the present state.
func (b *Breaker) State() State {
	if b == nil {
		return Closed
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.current()
}

func (b *Breaker) current() State {
	if b.state == Open && time.Since(b.openedAt) >= b.settings.OpenFor {
		b.move(HalfOpen)
	}
	return b.state
}

func (b *Breaker) move(to State) {
	b.state, b.trials, b.passed = to, 0, 0
	b.epoch++
	b.openedAt, b.calls = time.Now(), window.New(b.settings.Window)
	b.changed(to)
}
