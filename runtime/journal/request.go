package journal

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
)

// A resend has the slot of its dead letter. A negative slot stands for the message as received.
const (
	rerouteSlot = -1
	// firstRefusalSlot lies below every slot of a resend.
	firstRefusalSlot int64 = -1 << 40
)

// slotFor returns the slot for sending the message as received to a destination.
func slotFor(destination string) int64 {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(destination)) // a hash takes all
	return rerouteSlot - 1 - int64(hash.Sum32())
}

// refusalSlot returns the slot of the row that says why the message as received could not be sent
// to a destination, or with none, rerouted. The row has the status Routed, so it is no delivery.
func refusalSlot(destination string) int64 { return firstRefusalSlot + slotFor(destination) }

// A ResendRequest asks for the open dead letters of some entries to be sent again. With To or
// Reroute, it also covers finished entries that have none, if the filter names their ids or their status.
type ResendRequest struct {
	Filter
	// To, if set, gets them in place of their own destinations.
	To string
	// Reroute runs the messages as received through the routes.
	Reroute bool
	DryRun  bool
}

// Resend returns how many resends the request stands for, and how many of those were not queued already.
func (j *Journal) Resend(ctx context.Context, r ResendRequest) (matched, queued int64, err error) {
	if err := j.flush(ctx); err != nil {
		return 0, 0, err
	}
	s := j.direct(ctx)
	enqueue := func(slot, from string, where *conditions, isFree string) {
		var n int64
		s.row(fmt.Sprintf("SELECT count(*) FROM (SELECT DISTINCT e.seq, %s AS slot FROM %s WHERE %s) found", slot, from, where), where.args, &n)
		matched += n
		if r.DryRun || n == 0 {
			return
		}
		queued += s.exec(fmt.Sprintf(`INSERT INTO journal_resends SELECT DISTINCT e.seq, %s, CAST(? AS TEXT), 0, 0 FROM %s WHERE %s
			AND NOT EXISTS (SELECT 1 FROM journal_resends r WHERE r.seq = e.seq AND %s) ORDER BY 1, 2 ON CONFLICT DO NOTHING`, slot, from, where, isFree),
			append([]any{r.To}, where.args...)...)
	}
	from, where := r.letters()
	if r.Reroute {
		where.add("e.has_body = 1")
		enqueue(fmt.Sprint(rerouteSlot), from, where, "1 = 1")
	} else {
		enqueue("d.slot", from, where, fmt.Sprint("r.slot = ", rerouteSlot))
	}
	if (r.Reroute || r.To != "") && !r.wantsLetters() && (len(r.IDs) > 0 || r.Status != nil && *r.Status != event.DeadLettered) {
		slot, from, where := r.finishedEntries()
		enqueue(fmt.Sprint(slot), from, where, fmt.Sprintf("r.slot IN (%d, %d)", slot, rerouteSlot))
	}
	j.resender.bell.Ring()
	return matched, queued, s.err
}

// finishedEntries selects the entries without an open letter that have not gone the way of r yet.
func (r *ResendRequest) finishedEntries() (slot int64, from string, where *conditions) {
	from, where, _ = r.entries()
	where.add("e.has_body = 1 AND e.status + 0 IN (?, ?, ?, ?)", int(event.Filtered), int(event.Delivered), int(event.DeadLettered), int(event.Failed))
	where.add("NOT EXISTS (SELECT 1 FROM journal_letters l WHERE l.seq = e.seq)")
	where.add("NOT EXISTS (SELECT 1 FROM journal_events n WHERE n.id = e.id AND n.seq > e.seq AND n.source || '' = e.source AND n.status + 0 <> ?)", int(event.Duplicate))
	if r.Reroute {
		where.add("(e.status + 0 = ? OR NOT EXISTS (SELECT 1 FROM journal_deliveries x WHERE x.seq = e.seq AND x.slot = ?))", int(event.Filtered), rerouteSlot)
		return rerouteSlot, from, where
	}
	where.add("NOT EXISTS (SELECT 1 FROM journal_deliveries x WHERE x.seq = e.seq AND x.destination = ? AND x.status = ?)", r.To, int(event.Delivered))
	return slotFor(r.To), from, where
}

// Discard closes the open dead letters that f selects, and returns how many those are.
func (j *Journal) Discard(ctx context.Context, f Filter, dryRun bool) (int64, error) {
	if err := j.flush(ctx); err != nil {
		return 0, err
	}
	s := j.direct(ctx)
	from, where := f.letters()
	seqs := s.numbers("SELECT d.seq FROM "+from+" WHERE "+where.String()+" ORDER BY d.seq", where.args...)
	if dryRun {
		return int64(len(seqs)), s.err
	}
	var closed int64
	for some := range slices.Chunk(slices.Compact(seqs), pruneRows) {
		in := list(some)
		s.fail(j.update(ctx, func(s *session) {
			closed += s.exec("DELETE FROM journal_letters WHERE (seq, slot) IN (SELECT d.seq, d.slot FROM "+from+" WHERE d.seq IN "+in+" AND "+where.String()+")", where.args...)
			j.markClosed(s, some, event.Discarded)
		}))
	}
	return closed, s.err
}

// markClosed gives a status to those dead-lettered deliveries of some entries whose letters are gone.
func (j *Journal) markClosed(s *session, seqs []int64, status event.Status) {
	s.exec(`UPDATE journal_deliveries SET status = ? WHERE seq IN `+list(seqs)+` AND status = ?
		AND NOT EXISTS (SELECT 1 FROM journal_letters l WHERE l.seq = journal_deliveries.seq AND l.slot = journal_deliveries.slot)`, int(status), int(event.DeadLettered))
	j.refresh(s, seqs)
}

// Erase deletes the entries that f selects, and returns how many those are.
func (j *Journal) Erase(ctx context.Context, f Filter, dryRun bool) (int64, error) {
	if err := j.flush(ctx); err != nil {
		return 0, err
	}
	s := j.direct(ctx)
	from, where, order := f.entries()
	seqs := s.numbers("SELECT DISTINCT "+order+" FROM "+from+" WHERE "+where.String(), where.args...)
	if dryRun {
		return int64(len(seqs)), s.err
	}
	var erased int64
	for some := range slices.Chunk(seqs, pruneRows) {
		s.fail(j.update(ctx, func(s *session) { erased += j.erase(s, "seq IN "+list(some)) }))
	}
	return erased, s.err
}
