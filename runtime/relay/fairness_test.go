package relay_test

import (
	"testing"
	"time"
)

func (l *ledger) arrivedAt(destination string) (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for a := range l.arrivals {
		if a.at == destination {
			n++
		}
	}
	return n
}

// withSlow returns n messages at once on disk, for "out" and for a slow destination.
func withSlow(n int, slow destinationSpec) *scenario {
	s := plain(broker, n, 0)
	slow.Name, slow.Address, slow.Concurrency, slow.Attempts = "slow", "slow", 256, 5
	s.OnDisk, s.BufferSize, s.Sources[0].Accepted = true, 10000, true
	s.Destinations, s.Routes[0].To = append(s.Destinations, slow), []string{"out", "slow"}
	return s
}

func TestSlowDestinationHoldsUpNoOther(t *testing.T) {
	for name, slow := range map[string]destinationSpec{"delay": {Delay: time.Hour}, "rate limit": {PerSecond: 10}} {
		t.Run(name, func(t *testing.T) {
			play(t, withSlow(2500, slow), func(t *testing.T, p *process) {
				time.Sleep(5 * time.Second)
				n := p.ledger.arrivedAt("out")
				if n < 2500 {
					t.Errorf("the fast destination has %d of 2500", n)
				}
			})
		})
	}
}

func TestBacklogOnDiskDelaysNoStop(t *testing.T) {
	s := withSlow(500, destinationSpec{PerSecond: 10})
	s.Script = true // so that play leaves the stop to this test
	play(t, s, func(t *testing.T, p *process) {
		time.Sleep(time.Second)
		began := time.Now()
		p.stop()
		if time.Since(began) > time.Second {
			t.Errorf("the stop took %v", time.Since(began))
		}
	})
}

func TestEachRouteGetsItsShareOfTheBuffer(t *testing.T) {
	s := withSlow(400, destinationSpec{PerSecond: 10})
	s.OnDisk, s.BufferSize = false, 100
	s.Sources = []sourceSpec{{Name: "flood", Kind: broker}, {Name: "in", Kind: caller}}
	s.Routes = []routeSpec{{Name: "flood", From: []string{"flood"}, To: []string{"slow"}}, {Name: "all", From: []string{"in"}, To: []string{"out"}}}
	for i, m := range s.traffic {
		m.source = &s.Sources[0]
		if i >= 380 {
			m.source, m.at = &s.Sources[1], 2*time.Second+time.Duration(i-380)*10*time.Millisecond
		}
	}
	play(t, s, func(t *testing.T, p *process) {
		time.Sleep(4 * time.Second)
		n := p.ledger.arrivedAt("out")
		if n < 20 {
			t.Errorf("the healthy route has had %d of 20", n)
		}
		time.Sleep(time.Minute)
	})
}

func TestDedupeOnDiskOutlastsARestart(t *testing.T) {
	s := plain(caller, 5, 0)
	s.OnDisk, s.Sources[0].Deduped, s.Script = true, true, true
	play(t, s, func(t *testing.T, p *process) {
		time.Sleep(time.Second)
		buffer := p.stop()
		clear(p.ledger.isSafe) // as if no answer had come back
		p = p.start(buffer)
		time.Sleep(time.Second)
		p.stop()
		if p.requests.Load() > 5 {
			t.Errorf("%d requests for 5 messages", p.requests.Load())
		}
	})
}
