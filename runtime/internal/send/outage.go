package send

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	blockingLimit = settings.BlockingLimit
	// reminderPeriod is how often the log says that an outage goes on.
	reminderPeriod = time.Minute
)

// A blame says whose fault a failed hop was.
type blame uint8

const (
	// blameMessage is a fault that waiting cannot mend.
	blameMessage blame = iota
	// blameUnclear is a fault such as a 500, which is the message's only if others succeed.
	blameUnclear
	// blameReceiver is a fault such as a failed connect, which never counts against a message.
	blameReceiver
)

func blameFor(retry *settings.Retry, err *driver.Error) blame {
	switch {
	case err.Final || err.Answered || score(retry.NeverOn, tagsOf(err)) == exactMatch:
		return blameMessage
	case err.Class == driver.Permanent && !err.Refusal && !Retryable(retry, err):
		return blameMessage
	case err.Class == driver.RateLimited || err.Local:
		return blameReceiver
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET):
		return blameUnclear // it had connected, and the message may be why the receiver hung up
	case slices.Contains(err.Tags, "503") || slices.Contains(err.Tags, "connect") || slices.Contains(err.Tags, "io"):
		return blameReceiver
	}
	return blameUnclear
}

// MayPassLater reports whether it has failed, and at some hop for a reason that need not be its own.
func (it *Item) MayPassLater() bool {
	if o := it.Hop.Outcome; o.Succeeded() || o == Cancelled || driver.IsFinal(it.Hop.Err) {
		return false
	}
	return it.Hop.blame != blameMessage || slices.ContainsFunc(it.Earlier, func(h Hop) bool { return h.blame != blameMessage })
}

// A Standing is how an item has fared over its rounds. A round is one walk along the chain.
type Standing struct {
	// suspect says that a round has had a fault that may be its own. Until then, every failure is like a first one.
	suspect       bool
	began, failed time.Time // of that round, or else of the latest
	roundFailed   time.Time
	unclearSince  time.Time // since when only unclear faults have ended its rounds
	afresh        bool      // another item has succeeded, so its retries count
	strikes       int       // attempts that count against it
	attempts      int       // in earlier rounds
	rounds        int
}

// A Verdict says what is next for an item whose round is over.
type Verdict uint8

const (
	// Over means that it succeeded, or failed for good.
	Over Verdict = iota
	// Again means that it failed while others succeed, and gets another round after a pause.
	Again
	// Wait means that the destination is in an outage.
	Wait
)

// An outage tells a destination that is down from a message that is bad.
type outage struct {
	epoch                time.Time
	passBegan, passEnded atomic.Int64 // of the rounds that succeeded, the latest; since epoch
	active               atomic.Bool

	mu               sync.Mutex
	newest, previous time.Time // when the last two rounds failed for the first time
	since, reminded  time.Time
}

func (o *outage) begin() {
	o.epoch = time.Now()
	o.passBegan.Store(neverPassed)
	o.passEnded.Store(neverPassed)
}

func (o *outage) time(n *atomic.Int64) time.Time { return o.epoch.Add(time.Duration(n.Load())) }

func (o *outage) passed(began, ended time.Time) {
	raise(&o.passBegan, int64(began.Sub(o.epoch)))
	raise(&o.passEnded, int64(ended.Sub(o.epoch)))
}

func raise(n *atomic.Int64, to int64) {
	for old := n.Load(); old < to && !n.CompareAndSwap(old, to); {
		old = n.Load()
	}
}

func (o *outage) firstFailure(at time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.newest, o.previous = at, o.newest
}

// othersSucceeded reports whether the destination has shown that it works since
// s first failed. In a burst it is enough that nothing else failed. The caller holds the lock.
func (o *outage) othersSucceeded(s *Standing) bool {
	alone := o.newest.Equal(s.failed) && o.previous.Before(s.began)
	return !o.time(&o.passBegan).Before(s.failed) || alone && o.time(&o.passEnded).After(s.began)
}

// InOutage reports whether d's chain has failed, and has not answered since.
func (d *Destination) InOutage() bool { return d.outage.active.Load() }

// beginRound resets what the last round left in an item that has had one.
func (d *Destination) beginRound(it *Item) {
	s := it.Standing
	s.attempts, it.Earlier, it.Hop = it.Attempts(), nil, Hop{}
	d.outage.mu.Lock()
	defer d.outage.mu.Unlock()
	if s.suspect && !s.afresh && d.outage.othersSucceeded(s) {
		s.afresh, s.strikes = true, 0
	}
}

// noteAttempt dates the failure of p: by its first unclear fault, or while it has none, by its first of the receiver's.
func (d *Destination) noteAttempt(p *Round, b blame) {
	if b == blameMessage || p.isUnclear || b == blameReceiver && !p.failed.IsZero() {
		return
	}
	p.failed, p.isUnclear = time.Now(), b == blameUnclear
	if s := p.Items[0].Standing; s == nil || p.isUnclear && !s.suspect {
		d.outage.firstFailure(p.failed)
	}
}

// endRound notes how p has fared.
func (d *Destination) endRound(p *Round) {
	succeeded := slices.ContainsFunc(p.Items, func(it *Item) bool { return it.Hop.Outcome == OK })
	if succeeded {
		d.outage.passed(p.began, p.ended)
	}
	answered := succeeded
	for _, it := range p.open {
		if it.MayPassLater() {
			it.noteFailure(p)
		} else if it.Hop.Outcome == Permanent && it.Hop.Attempts > 0 && !slices.Contains(driver.Classify(it.Hop.Err).Tags, "template") {
			answered = true
		} else if it.Hop.Outcome == Exhausted && driver.Classify(it.Hop.Err).Answered {
			answered = true
		}
	}
	if answered && d.InOutage() {
		d.endOutage(p.began)
	}
}

func (it *Item) noteFailure(p *Round) {
	failed := p.failed
	if failed.IsZero() {
		failed = p.ended
	}
	if it.Standing == nil && it.Attempts() == 0 && it.Hop.Outcome != TransformError {
		return
	}
	if it.Standing == nil {
		it.Standing = new(Standing)
	}
	s := it.Standing
	if !s.suspect {
		s.began, s.failed = p.began, failed
		s.suspect = p.isUnclear || !it.excused()
	}
	s.roundFailed = failed
	s.rounds++
	for _, hop := range it.Hops() {
		s.strikes += int(hop.strikes)
	}
	if it.excused() {
		s.unclearSince = time.Time{}
	} else if s.unclearSince.IsZero() {
		s.unclearSince = failed
	}
}

func (it *Item) excused() bool {
	return slices.ContainsFunc(it.Hops(), func(h Hop) bool { return h.blame == blameReceiver })
}

// Review judges an item whose round is over, and announces an outage if that
// shows one. With blocking, the order lets no other item be tried.
func (d *Destination) Review(it *Item, blocking bool) Verdict {
	if !it.MayPassLater() {
		return Over
	}
	verdict := Wait
	if s := it.Standing; s != nil {
		verdict = d.weigh(it, s)
		if blocking && d.HasDeadLetter && !s.unclearSince.IsZero() && time.Since(s.unclearSince) >= blockingLimit {
			return Over
		}
	}
	if verdict == Wait {
		d.noteOutage(it)
	}
	return verdict
}

func (d *Destination) weigh(it *Item, s *Standing) Verdict {
	o := &d.outage
	o.mu.Lock()
	defer o.mu.Unlock()
	works := !o.time(&o.passBegan).Before(s.roundFailed)
	// A message that fails for the first time after the last success may be the start of an outage.
	quiet := o.newest.Equal(s.failed) || !o.newest.After(o.time(&o.passEnded))
	usedUp := s.strikes >= d.policy.Retry.Attempts || !slices.ContainsFunc(it.Hops(), func(h Hop) bool { return h.Outcome == Exhausted })
	switch {
	case s.afresh && usedUp && !it.excused() && (works || quiet):
		return Over
	case works || !s.afresh && o.othersSucceeded(s):
		return Again
	}
	return Wait
}

// Rounds returns how many of its rounds have failed.
func (s *Standing) Rounds() int {
	if s == nil {
		return 0
	}
	return s.rounds
}

// Excused reports whether it has failed for a reason that never counts against a message, or has had its fresh round.
func (it *Item) Excused() bool { return it.excused() || it.Standing != nil && it.Standing.afresh }

// Pause returns the wait after the nth round in a row has failed, with err as the last error.
func (d *Destination) Pause(n int, err error) time.Duration {
	const shortest = 10 * time.Millisecond
	retry := &d.policy.Retry
	wait := backoff.Wait(max(n, 1), retry.Backoff, retry.MaxBackoff, "equal")
	if *retry.RespectRetryAfter {
		failure, longest := driver.Classify(err), retry.MaxBackoff
		if failure.NotSooner {
			longest = max(longest, backoff.LongestPause)
		}
		wait = max(wait, min(failure.RetryAfter, longest))
	}
	return max(wait, shortest)
}

func (d *Destination) noteOutage(it *Item) {
	o, now := &d.outage, time.Now()
	o.mu.Lock()
	begins := !o.active.Swap(true)
	if begins {
		o.since = now
	}
	due := begins || now.Sub(o.reminded) >= reminderPeriod
	if due {
		o.reminded = now
	}
	since := o.since
	o.mu.Unlock()

	id, why := strings.Clone(it.Message.ID()), d.host.Masker.Mask(it.Hop.Err.Error())
	if due && d.Waits && d.customer == nil {
		d.host.Log.Warn("waiting for "+d.subject()+" to recover", "since", since.UTC().Format(time.RFC3339), "id", id, "error", why,
			"help", "mend what the error names; the messages wait, and go on by themselves")
	}
	if begins {
		d.notify(host.Event{Kind: "outage", Error: why, MessageID: id, Optional: !d.Waits})
	}
	if d.OnOutage != nil {
		d.OnOutage(it, since, d.outage.passEnded.Load() == neverPassed && it.refused())
	}
}

func (d *Destination) subject() string {
	if d.isRoute {
		return "the route's service"
	}
	return "the destination"
}

func (d *Destination) notify(e host.Event) {
	if d.isRoute {
		e.Route = d.Name
	} else {
		e.Destination = d.Name
	}
	if d.host.Notify != nil && d.customer == nil {
		d.host.Notify(e)
	}
}

// neverPassed is long before any round.
const neverPassed = -1 << 62

// refused reports whether every hop that failed it turned the relay itself away.
func (it *Item) refused() bool {
	return !slices.ContainsFunc(it.Hops(), func(h Hop) bool { return h.blame != blameMessage && !driver.Classify(h.Err).Refusal })
}

// endOutage ends it, unless the round that was answered began before it.
func (d *Destination) endOutage(roundBegan time.Time) {
	o := &d.outage
	o.mu.Lock()
	since := o.since
	ends := !roundBegan.Before(since) && o.active.Swap(false)
	o.mu.Unlock()
	if !ends {
		return
	}
	if d.Waits && d.customer == nil {
		d.host.Log.Info(d.subject()+" has recovered", "after", time.Since(since).Round(time.Millisecond))
	}
	d.notify(host.Event{Kind: "recovered", Optional: true})
	if d.OnRecovery != nil {
		d.OnRecovery()
	}
}
