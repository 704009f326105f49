package journal

import (
	"context"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
)

const (
	prunePeriod = 5 * time.Second
	// pruneRows is how many entries one transaction deletes, so that writes get their turn.
	pruneRows = 500
)

func (j *Journal) pruneRegularly(ctx context.Context) {
	for backoff.Sleep(ctx, prunePeriod) == nil {
		if err := j.prune(ctx, time.Now()); err != nil && ctx.Err() == nil {
			j.faults.Log("error", err)
		}
	}
}

// prune deletes the entries that are older than keep, and then the oldest finished ones past max_bytes.
func (j *Journal) prune(ctx context.Context, now time.Time) error {
	const isClosed = ` AND NOT EXISTS (SELECT 1 FROM journal_letters l WHERE l.seq = journal_events.seq)
		AND NOT EXISTS (SELECT 1 FROM journal_resends r WHERE r.seq = journal_events.seq)`
	s := j.direct(ctx)
	sweep := func(more func() bool, condition string, args ...any) {
		for after := int64(-1); s.err == nil && more(); {
			seqs := s.numbers(`SELECT seq FROM journal_events WHERE seq > ? AND `+condition+isClosed+` ORDER BY seq LIMIT ?`, append(append([]any{after}, args...), pruneRows)...)
			if len(seqs) == 0 {
				return
			}
			after = seqs[len(seqs)-1]
			s.fail(j.update(ctx, func(s *session) { j.erase(s, `seq IN `+list(seqs)+isClosed) }))
		}
	}
	sweep(func() bool { return true }, `seq < ?`, seqAt(now.Add(-j.settings.Keep)))
	sweep(func() bool { return j.bytes(s) > int64(j.settings.MaxBytes) }, `status + 0 NOT IN (?, ?)`, int(event.Accepted), int(event.Held))
	return s.err
}

func (j *Journal) bytes(s *session) (n int64) {
	query := j.database.Size
	if query == "" {
		query = `SELECT bytes FROM journal_meta`
	}
	s.row(query, nil, &n)
	return n
}

// erase deletes the entries that meet a condition, and all that belongs to them.
func (j *Journal) erase(s *session, condition string) int64 {
	var seqs []int64
	var seq, size, bytes int64
	s.each(`DELETE FROM journal_events WHERE `+condition+` RETURNING seq, size`, nil, func() {
		seqs, bytes = append(seqs, seq), bytes+size
	}, &seq, &size)
	if len(seqs) == 0 {
		return 0
	}
	for _, table := range []string{"journal_deliveries", "journal_letters", "journal_resends"} {
		s.exec(`DELETE FROM ` + table + ` WHERE seq IN ` + list(seqs))
	}
	if j.database.Size == "" {
		s.exec(`UPDATE journal_meta SET bytes = bytes - ?`, bytes)
	}
	return int64(len(seqs))
}
