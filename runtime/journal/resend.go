package journal

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	resendsAtOnce = 32
	// A rerouted message waits out a pause or an outage, so those may not take every slot.
	reroutesAtOnce = resendsAtOnce / 2
	pollPeriod     = time.Second
	// lease is how long after a replica's death another takes over its resends.
	lease = 20 * time.Second
	// postponement is the wait of a resend whose destination is paused or in an outage.
	postponement = 3 * time.Second
)

// A resender works off the queued resends, together with those of other replicas.
type resender struct {
	*Journal
	owner int64
	bell  host.Bell
}

type resendKey struct{ seq, slot int64 }

type claim struct {
	resendKey
	to string
}

func (r *resender) open(j *Journal) {
	r.Journal, r.owner, r.bell = j, 1+rand.Int64N(1<<62), host.NewBell()
}

// run returns when the relay is ending, and the resends that it has claimed are over.
func (r *resender) run() {
	running, ended := map[resendKey]bool{}, make(chan resendKey, resendsAtOnce)
	tick := time.NewTicker(pollPeriod)
	defer tick.Stop()
	ending, renewed := r.host.Ending.Done(), time.Now()
	var failed time.Time
	for ending != nil || len(running) > 0 {
		select {
		case <-ending:
			ending = nil
		case key := <-ended:
			delete(running, key)
		case <-tick.C:
		case <-r.bell:
		}
		for len(ended) > 0 {
			delete(running, <-ended)
		}
		ctx, cancel := context.WithTimeout(r.host.Work, lease/4)
		s := r.direct(ctx)
		if len(running) > 0 && time.Since(renewed) > lease/4 {
			s.exec(`UPDATE journal_resends SET lease = ? WHERE lease > 0 AND owner = ?`, time.Now().Add(lease).UnixNano(), r.owner)
			if s.err == nil {
				renewed = time.Now()
			}
		}
		// While the database was away no replica could renew its leases, so they get a moment to do that.
		if ending != nil && len(running) < resendsAtOnce && time.Since(failed) > lease/4 {
			for _, c := range r.claim(s, running) {
				if !running[c.resendKey] {
					running[c.resendKey] = true
					go func() {
						r.resend(c)
						ended <- c.resendKey
					}()
				}
			}
		}
		if time.Since(failed) <= lease/4 { // which counts from when it answers again
			s.row(`SELECT 1`, nil, new(int))
		}
		cancel()
		if s.err != nil && r.host.Work.Err() == nil {
			failed = time.Now()
			r.faults.Log("error", s.err)
		}
	}
}

// claim takes resends that nobody holds, as many as there is room for beside those running.
func (r *resender) claim(s *session, running map[resendKey]bool) []claim {
	if !s.row(`SELECT 1 FROM journal_resends WHERE lease < ? LIMIT 1`, []any{time.Now().UnixNano()}, new(int)) {
		return nil
	}
	room, rerouteRoom := resendsAtOnce-len(running), reroutesAtOnce
	for key := range running {
		if key.slot == rerouteSlot {
			rerouteRoom--
		}
	}
	claims := r.claimWhere(s, fmt.Sprint("slot + 0 = ", rerouteSlot), min(room, rerouteRoom))
	return append(claims, r.claimWhere(s, fmt.Sprint("slot + 0 <> ", rerouteSlot), room-len(claims))...)
}

func (r *resender) claimWhere(s *session, condition string, limit int) (claims []claim) {
	if limit <= 0 {
		return nil
	}
	now := time.Now()
	// The outer condition is tested again on a row that another replica has just taken.
	var c claim
	s.each(`UPDATE journal_resends SET owner = ?, lease = ? WHERE lease + 0 < ? AND (seq, slot) IN
		(SELECT seq, slot FROM journal_resends WHERE lease < ? AND `+condition+` ORDER BY lease, seq LIMIT ?) RETURNING seq, slot, target`,
		[]any{r.owner, now.Add(lease).UnixNano(), now.UnixNano(), now.UnixNano(), limit}, func() { claims = append(claims, c) }, &c.seq, &c.slot, &c.to)
	return claims
}

func (r *resender) resend(c claim) {
	var (
		entry             = &event.Entry{Seq: c.seq, IsResend: true, Stored: true}
		record            []byte
		received, written int64
		replaced          []int64 // when the letters that are now open were written
		found             bool
	)
	loaded := r.persist(func(ctx context.Context) error {
		s := r.direct(ctx)
		if c.slot >= 0 {
			found = s.row(`SELECT e.id, e.source, e.received, l.written, l.message FROM journal_letters l JOIN journal_events e ON e.seq = l.seq WHERE l.seq = ? AND l.slot = ?`,
				[]any{c.seq, c.slot}, &entry.ID, &entry.Source, &received, &written, &record)
			replaced = []int64{written}
			return s.err
		}
		found = s.row(`SELECT id, source, received, message FROM journal_events WHERE seq = ? AND has_body = 1`,
			[]any{c.seq}, &entry.ID, &entry.Source, &received, &record)
		replaced = nil
		s.each(`SELECT written FROM journal_letters WHERE seq = ?`, []any{c.seq}, func() { replaced = append(replaced, written) }, &written)
		return s.err
	})
	if !loaded {
		return
	}
	if !found { // it has been closed meanwhile
		r.conclude(c, func(*session) {})
		return
	}
	entry.ReceivedAt = timeOf(received)
	status := event.Failed
	m, err := message.ParseRecord(record)
	if err == nil {
		status, err = r.relay.Resend(event.Resend{Entry: entry, Message: m, IsLetter: c.slot >= 0, To: c.to})
	}
	switch {
	case err != nil:
		r.host.Log.Warn("a message cannot be resent", "id", entry.ID, "error", err,
			"help", "if its destination has gone, resend with --to; if it failed before it was routed, without")
		r.host.Metrics.Counter(resends, "invalid").Add(1)
		r.conclude(c, func(s *session) { r.noteRefusal(s, c, err) })
	case status == event.Failed:
		r.persist(func(ctx context.Context) error {
			s := r.direct(ctx)
			s.exec(`UPDATE journal_resends SET owner = 0, lease = ? WHERE seq = ? AND slot = ? AND owner = ?`, time.Now().Add(postponement).UnixNano(), c.seq, c.slot, r.owner)
			return s.err
		})
	default:
		r.host.Metrics.Counter(resends, status.String()).Add(1)
		r.conclude(c, func(s *session) {
			s.exec(`DELETE FROM journal_deliveries WHERE seq = ? AND slot = ?`, c.seq, refusalSlot(c.to))
			r.closeLetters(s, c, status, replaced)
		})
	}
}

// noteRefusal records why a resend could not be made: as an attempt of its letter's delivery, or else in a row of its own.
func (r *resender) noteRefusal(s *session, c claim, err error) {
	why := r.clean("it cannot be resent: "+err.Error(), maxTextBytes)
	attempt := string(r.appendAttempt(nil, event.Attempt{At: time.Now().UTC(), Endpoint: c.to, Error: why}))
	if c.slot >= 0 {
		s.exec(`UPDATE journal_deliveries SET attempts = attempts || ? WHERE seq = ? AND slot = ?`, attempt, c.seq, c.slot)
		return
	}
	s.exec(`INSERT INTO journal_deliveries VALUES (?, ?, '', ?, '', '', ?, '', '', ?) ON CONFLICT (seq, slot) DO UPDATE SET attempts = excluded.attempts`,
		c.seq, refusalSlot(c.to), c.to, int(event.Routed), attempt)
}

// closeLetters closes the letters that a resend has replaced, which it knows by the times when they were written.
// A letter with any other time is an outcome of the resend, even if a clock has made that earlier.
func (r *resender) closeLetters(s *session, c claim, status event.Status, replaced []int64) {
	switch {
	case c.slot == rerouteSlot:
		for some := range slices.Chunk(replaced, 500) {
			s.exec(`DELETE FROM journal_letters WHERE seq = ? AND written IN `+list(some), c.seq)
		}
		s.exec(`INSERT INTO journal_deliveries VALUES (?, ?, '', '', '', '', ?, '', '', '') ON CONFLICT DO NOTHING`, c.seq, rerouteSlot, int(event.Routed))
	case c.slot >= 0 && (c.to == "" || status == event.Delivered):
		s.exec(`DELETE FROM journal_letters WHERE seq = ? AND slot = ? AND written = ?`, c.seq, c.slot, replaced[0])
	}
	r.markClosed(s, []int64{c.seq}, event.Resent)
}

// conclude takes a resend off the queue, together with what work changes.
func (r *resender) conclude(c claim, work func(*session)) {
	r.persist(func(ctx context.Context) error {
		if err := r.flush(ctx); err != nil {
			return err
		}
		return r.update(ctx, func(s *session) {
			work(s)
			s.exec(`DELETE FROM journal_resends WHERE seq = ? AND slot = ?`, c.seq, c.slot)
		})
	})
}

// persist repeats work until it succeeds, or the relay gives up.
func (r *resender) persist(work func(context.Context) error) bool {
	for {
		ctx, cancel := context.WithTimeout(r.host.Work, patience)
		err := work(ctx)
		cancel()
		if err == nil {
			return true
		}
		r.faults.Log("error", err)
		if backoff.Sleep(r.host.Work, pollPeriod) != nil {
			return false
		}
	}
}
