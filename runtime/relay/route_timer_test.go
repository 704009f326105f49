package relay

import (
	"testing"
	"time"
)

type sum float64

func (s *sum) Add(n float64) { *s += sum(n) }

func TestRouteTimeIsEstimatedFromFewMessages(t *testing.T) {
	const messages, each = 2_000_000, time.Microsecond
	var seconds sum
	timer, timed := &routeTimer{seconds: &seconds}, 0
	for range messages {
		if weight := timer.sample(); weight > 0 {
			timer.add(each, weight)
			timed++
		}
	}
	if seconds < 1.9 || seconds > 2.1 || timed > messages/25 {
		t.Errorf("timed %d messages, and estimated %v seconds of 2", timed, seconds)
	}
}
