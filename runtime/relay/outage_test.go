package relay_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// plain returns the plainest spec, with n messages sent apart by gap.
func plain(kind string, n int, gap time.Duration, outages ...outage) *scenario {
	s := &scenario{
		BufferSize:   100,
		Sources:      []sourceSpec{{Name: "in", Kind: kind}},
		Routes:       []routeSpec{{Name: "all", From: []string{"in"}, To: []string{"out"}}},
		Destinations: []destinationSpec{{Name: "out", Address: "out", Concurrency: 256, Attempts: 5, Outages: outages}},
	}
	for i := range n {
		s.traffic = append(s.traffic, &sent{number: i, source: &s.Sources[0], at: time.Duration(i) * gap, key: i % 4})
	}
	return s
}

// play runs a scenario on the fake clock. The relay is stopped when script returns.
func play(t *testing.T, s *scenario, script func(t *testing.T, p *process)) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		p := newWorld(t, s, dir).start(nil)
		script(t, p)
		if !s.Script {
			p.stop()
		}
		time.Sleep(5 * time.Minute)
		if t.Failed() {
			t.Log(p.log.tail())
		}
	})
}

func (l *ledger) lettered() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var numbers []int
	for _, m := range l.traffic {
		if l.letters[delivery{m, unsplit, "all", "out"}] || l.letters[delivery{m, unsplit, "all", ""}] {
			numbers = append(numbers, m.number)
		}
	}
	return fmt.Sprint(numbers)
}

func TestPlainSpecOutlastsAnOutage(t *testing.T) {
	for _, kind := range []string{broker, caller, lines} {
		for _, status := range []int{noConnection, noAnswer, 401, 429, 500, 503} {
			for _, onDisk := range []bool{false, true} {
				t.Run(fmt.Sprint(kind, ",", status, ",", onDisk), func(t *testing.T) {
					s := plain(kind, 300, 100*time.Millisecond, outage{5 * time.Second, 10 * time.Minute, status})
					s.OnDisk = onDisk
					play(t, s, func(t *testing.T, p *process) {
						time.Sleep(2 * time.Minute)
						before := p.requests.Load()
						time.Sleep(time.Minute)
						if n := p.requests.Load() - before; n == 0 || n > 50 || kind != caller && n > 13 {
							t.Errorf("a minute of the outage had %d probes", n)
						}
						time.Sleep(8 * time.Minute)
						if !p.ledger.complete() || p.ledger.lettered() != "[]" {
							t.Errorf("dead letters: %s; missing: %q", p.ledger.lettered(), p.ledger.missing(false, nil))
						}
						if got := strings.Join(p.alerts(), " "); got != "outage recovered" {
							t.Errorf("alerts: %s", got)
						}
					})
				})
			}
		}
	}
}

func TestBadMessageStopsNoStream(t *testing.T) {
	for _, gap := range []time.Duration{0, 100 * time.Millisecond, time.Minute} {
		for _, onDisk := range []bool{false, true} {
			t.Run(fmt.Sprint(gap, ",", onDisk), func(t *testing.T) {
				s := plain(broker, 10, gap)
				s.OnDisk, s.traffic[2].flaw = onDisk, breaksServer
				want := "[2]"
				if gap > 0 { // two at the end of a burst could be an outage
					s.traffic[3].flaw, want = breaksServer, "[2 3]"
				}
				play(t, s, func(t *testing.T, p *process) {
					time.Sleep(10*gap + 2*time.Minute)
					if !p.ledger.complete() || p.ledger.lettered() != want {
						t.Errorf("dead letters: %s; missing: %q", p.ledger.lettered(), p.ledger.missing(false, nil))
					}
				})
			})
		}
	}
}

func TestThrottledMessageDoesNotShieldABadOne(t *testing.T) {
	s := plain(broker, 4, time.Minute)
	s.Destinations[0].NoBreaker = true
	s.traffic[0].flaw, s.traffic[1].flaw = isThrottled, breaksServer
	play(t, s, func(t *testing.T, p *process) {
		time.Sleep(5 * time.Minute)
		if got := p.ledger.lettered(); got != "[1]" {
			t.Errorf("dead letters: %s", got)
		}
	})
}

func TestMessageThatBlocksItsKeyGetsAnHour(t *testing.T) {
	for name, c := range map[string]struct {
		hasDeadLetter, onDisk bool
		status                int
		want                  string
	}{
		"with a dead_letter":  {true, false, 500, "[0]"},
		"on disk":             {true, true, 500, "[0]"},
		"with none":           {false, false, 500, "[]"},
		"503 never counts":    {true, false, 503, "[]"},
		"nor does no connect": {true, true, noConnection, "[]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := plain(broker, 3, time.Second, outage{0, 24 * time.Hour, c.status})
			s.HasDeadLetter, s.OnDisk, s.Sources[0].Ordered, s.Destinations[0].OnOutage = c.hasDeadLetter, c.onDisk, true, "wait"
			for _, m := range s.traffic {
				m.key, m.flaw = 0, breaksServer
			}
			play(t, s, func(t *testing.T, p *process) {
				time.Sleep(59 * time.Minute)
				early := p.ledger.lettered()
				time.Sleep(30 * time.Minute)
				if got := p.ledger.lettered(); early != "[]" || got != c.want || !strings.Contains(p.log.tail(), "waiting for the destination") {
					t.Errorf("dead letters: %s, and then %s", early, got)
				}
			})
		})
	}
}

func TestDeadlineEndsTheWait(t *testing.T) {
	for _, onDisk := range []bool{false, true} {
		s := plain(broker, 3, 20*time.Second, outage{0, time.Hour, 503})
		s.OnDisk, s.Destinations[0].Deadline = onDisk, time.Minute
		play(t, s, func(t *testing.T, p *process) {
			time.Sleep(85 * time.Second)
			if got := p.ledger.lettered(); got != "[0 1]" {
				t.Errorf("on disk %v: dead letters: %s", onDisk, got)
			}
		})
	}
}

func TestStopInAnOutageIsQuickAndLeavesAllToTheBroker(t *testing.T) {
	s := plain(broker, 30, 0, outage{0, time.Hour, 503})
	s.Script = true // so that play leaves the stop to this test
	play(t, s, func(t *testing.T, p *process) {
		time.Sleep(time.Minute)
		began := time.Now()
		p.stop()
		if time.Since(began) > time.Second || len(p.ledger.isSafe) > 0 || p.ledger.lettered() != "[]" {
			t.Errorf("it took %v, acked %d and dead-lettered %s", time.Since(began), len(p.ledger.isSafe), p.ledger.lettered())
		}
	})
}

func TestScriptGivesUpAndNamesItsLine(t *testing.T) {
	for name, c := range map[string]struct {
		outage outage
		onDisk bool
		after  time.Duration
		line   int
	}{
		"refused from the start": {outage{0, time.Hour, 401}, false, 0, 1},
		"refused later":          {outage{2500 * time.Millisecond, time.Hour, 401}, false, 15 * time.Minute, 4},
		"down from the start":    {outage{0, time.Hour, noConnection}, false, 15 * time.Minute, 1},
		"on disk":                {outage{2500 * time.Millisecond, time.Hour, 503}, true, 15 * time.Minute, 4},
	} {
		t.Run(name, func(t *testing.T) {
			s := plain(lines, 200, time.Second, c.outage)
			s.Script, s.OnDisk = true, c.onDisk
			play(t, s, func(t *testing.T, p *process) {
				status := <-p.status
				took := time.Since(p.began)
				named := strings.Contains(p.log.tail(), fmt.Sprintf("line %d is the first that was not sent", c.line))
				if status != 1 || took < c.after || took > c.after+time.Minute || !named || p.ledger.lettered() != "[]" {
					t.Errorf("status %d after %v, with the dead letters %s", status, took, p.ledger.lettered())
				}
			})
		})
	}
}
