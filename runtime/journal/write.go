package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	maxTextBytes   = 1 << 10 // of an error or a key
	maxAnswerBytes = 512
	maxCauseBytes  = 120
	// rowBytes is about what a row and its indexes take beside their texts.
	rowBytes = 300
)

// An entryRow is the sum of a group's changes to one entry.
type entryRow struct {
	entry      *event.Entry
	seq        int64
	isNew      bool
	isResent   bool // so it may have only some of its routes
	message    *message.Message
	routes     []event.Route
	status     event.Status
	error      string
	deliveries []*deliveryRow
	bySlot     map[int64]*deliveryRow // only if there are many
}

type deliveryRow struct {
	*event.Delivery
	key, error, detail string
	status             event.Status
	attempts           []byte
	letter             *event.Letter
}

// write stores a group of changes, all or none.
func (j *Journal) write(ctx context.Context, group []event.Change) error {
	if len(group) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var rows []*entryRow
	err := j.update(ctx, func(s *session) {
		// Those without a Seq come second, since their entries may be among the first.
		rows = j.sum(group, func(e *event.Entry) int64 { return e.Seq })
		bytes := j.store(s, rows)
		located := map[*event.Entry]int64{}
		bytes += j.store(s, j.sum(group, func(e *event.Entry) int64 {
			if _, ok := located[e]; !ok && e.Seq == 0 {
				located[e] = cmp.Or(locate(s, e), -j.nextSeq())
			}
			return located[e]
		}))
		if bytes > 0 && j.database.Size == "" {
			s.exec(`UPDATE journal_meta SET bytes = bytes + ?`, bytes)
		}
	})
	if err != nil {
		return err
	}
	written := 0
	for _, row := range rows {
		if row.isNew {
			row.entry.Stored = true
			written++
		}
	}
	j.host.Metrics.Counter(writtenEntries).Add(float64(written))
	return nil
}

// locate returns the Seq of the entry for a message from the disk buffer, or 0.
func locate(s *session, e *event.Entry) (seq int64) {
	for id := storable(e.ID); ; {
		s.row(`SELECT seq FROM journal_events WHERE id = ? AND received = ? AND status + 0 <> ? ORDER BY seq DESC LIMIT 1`,
			[]any{id, e.ReceivedAt.UnixNano(), int(event.Duplicate)}, &seq)
		end := strings.LastIndexByte(id, '-')
		if seq != 0 || !e.IsPart || end < 0 {
			return seq
		}
		id = id[:end]
	}
}

// sum adds up changes by entry. For an entry that is to be left out, seqOf
// gives 0. For one that the database lacks, it may give a new Seq, negated.
func (j *Journal) sum(group []event.Change, seqOf func(*event.Entry) int64) (rows []*entryRow) {
	var bySeq map[int64]*entryRow
	for i := range group {
		c := &group[i]
		seq := seqOf(c.Entry)
		if seq == 0 {
			continue
		}
		if bySeq == nil {
			bySeq = make(map[int64]*entryRow, len(group)/3)
		}
		row := bySeq[seq]
		if row == nil {
			row = &entryRow{entry: c.Entry, seq: max(seq, -seq), isNew: seq < 0 || c.Entry.Seq != 0 && !c.Entry.Stored}
			bySeq[seq], rows = row, append(rows, row)
		}
		if c.Routes != nil {
			row.routes = withRoutes(row.routes, c.Routes)
			row.isResent = row.isResent || c.Entry.IsResend
		}
		if c.Delivery != nil {
			j.add(row.delivery(c.Delivery), c)
		} else if c.Message != nil || c.Status == event.Refused {
			row.message, row.status, row.error = c.Message, c.Status, c.Error
		}
	}
	return rows
}

func (row *entryRow) delivery(of *event.Delivery) *deliveryRow {
	const few = 8
	for _, d := range row.deliveries[:min(len(row.deliveries), few)] {
		if d.Slot == of.Slot {
			return d
		}
	}
	if d := row.bySlot[of.Slot]; d != nil {
		return d
	}
	d := &deliveryRow{Delivery: of, status: event.Accepted}
	if row.deliveries = append(row.deliveries, d); len(row.deliveries) > few {
		if row.bySlot == nil {
			row.bySlot = map[int64]*deliveryRow{}
		}
		row.bySlot[of.Slot] = d
	}
	return d
}

// add follows the same rules as mergeDelivery does in the database.
func (j *Journal) add(d *deliveryRow, c *event.Change) {
	d.key = cmp.Or(c.Key, d.key)
	if c.Status.IsFinal() {
		d.status, d.error, d.detail = c.Status, c.Error, c.Detail
	} else if !d.status.IsFinal() {
		d.status, d.error = max(d.status, c.Status), cmp.Or(c.Error, d.error)
	}
	if c.Letter != nil {
		d.letter = c.Letter
	}
	if c.Attempt != nil {
		d.attempts = j.appendAttempt(d.attempts, *c.Attempt)
	}
}

// mergeDelivery lets no news of a wait replace an outcome, and keeps the latest attempts of a long series.
var mergeDelivery = strings.NewReplacer("{waits}", fmt.Sprintf("IN (%d, %d)", event.Accepted, event.Held), "old.", "journal_deliveries.").Replace(`(seq, slot) DO UPDATE SET
	status = CASE WHEN excluded.status {waits} AND (old.status NOT {waits} OR old.status > excluded.status) THEN old.status ELSE excluded.status END,
	error = CASE WHEN excluded.status {waits} AND excluded.error = '' THEN old.error ELSE excluded.error END,
	detail = CASE WHEN excluded.status {waits} THEN old.detail ELSE excluded.detail END,
	customer = CASE WHEN excluded.customer = '' THEN old.customer ELSE excluded.customer END,
	attempts = CASE WHEN length(old.attempts) > 32000 THEN substr(old.attempts, length(old.attempts) - 24000) ELSE old.attempts END || excluded.attempts`)

// store writes rows, and returns about how many bytes the new entries take.
func (j *Journal) store(s *session, rows []*entryRow) (bytes int64) {
	var letters []any
	events, deliveries := make([]any, 0, 10*len(rows)), make([]any, 0, 10*len(rows))
	j.encoder.reset()
	var changed []int64
	for _, row := range rows {
		hasLetter := slices.ContainsFunc(row.deliveries, func(d *deliveryRow) bool { return d.letter != nil })
		if row.isNew && row.message == nil && row.status != event.Refused && !hasLetter {
			row.isNew = false // the entry was dropped, or has been deleted
			continue
		}
		size := int64(rowBytes)
		if len(row.deliveries) > 0 {
			row.status = event.Routed
		}
		for _, d := range row.deliveries {
			row.status = max(row.status, d.status)
			if row.isNew && d.status == event.Routed {
				continue
			}
			size += rowBytes + int64(len(d.attempts))
			key := j.clean(d.key, maxTextBytes)
			deliveries = append(deliveries, row.seq, d.Slot, d.Route, d.Destination, key, storable(d.Part),
				int64(d.status), j.clean(d.error, maxTextBytes), j.clean(d.detail, maxTextBytes), string(d.attempts))
			if d.letter != nil && d.status != event.Delivered {
				record, err := message.AppendRecord(nil, d.letter.Message)
				s.fail(err)
				letters = append(letters, row.seq, d.Slot, d.Route, d.Destination, key, d.letter.Reason, j.clean(d.letter.Cause, maxCauseBytes), time.Now().UnixNano(), record)
			}
		}
		// A dead letter needs its entry, even if that has been deleted meanwhile.
		if row.isNew || hasLetter {
			status, routes := row.status.OfEntry(), j.routesText(row.routes)
			record, hasBody := j.appendRecord(j.encoder.room(row.message), row.message, status)
			j.encoder.take(record)
			size += int64(len(record) + len(routes))
			events = append(events, row.seq, idOf(row.entry), storable(row.entry.Source), row.entry.ReceivedAt.UnixNano(), int64(status),
				size, hasBody, j.clean(row.error, maxTextBytes), routes, record)
		}
		if row.isNew {
			bytes += size
			continue
		}
		changed = append(changed, row.seq)
		if row.isResent {
			row.routes = withRoutes(storedRoutes(s, row.seq), row.routes)
		}
		if row.routes != nil {
			s.exec(`UPDATE journal_events SET routes = ? WHERE seq = ?`, j.routesText(row.routes), row.seq)
		}
	}
	s.insert("journal_events", 10, events, "DO NOTHING")
	s.insert("journal_deliveries", 10, deliveries, mergeDelivery)
	s.insert("journal_letters", 9, letters, `(seq, slot) DO UPDATE SET reason = excluded.reason, cause = excluded.cause, written = excluded.written, message = excluded.message`)
	j.refresh(s, changed)
	return bytes
}

func storedRoutes(s *session, seq int64) (routes []event.Route) {
	var text []byte
	if s.row(`SELECT routes FROM journal_events WHERE seq = ?`, []any{seq}, &text) {
		_ = json.Unmarshal(text, &routes) // damaged ones are replaced
	}
	return routes
}

// withRoutes returns old, with each of news in the place of the route that has its name.
func withRoutes(old, news []event.Route) []event.Route {
	if len(old) == 0 {
		return news
	}
	all := slices.Clone(old)
	for _, r := range news {
		if i := slices.IndexFunc(all, func(other event.Route) bool { return other.Route == r.Route }); i >= 0 {
			all[i] = r
		} else {
			all = append(all, r)
		}
	}
	return all
}

func idOf(e *event.Entry) string {
	id := storable(e.ID)
	return storable(id[:min(len(id), maxTextBytes)])
}

// refresh gives entries the status that their deliveries now add up to.
func (j *Journal) refresh(s *session, seqs []int64) {
	for some := range slices.Chunk(seqs, 500) {
		in := list(some)
		s.exec(`DELETE FROM journal_deliveries WHERE seq IN ` + in + ` AND NOT EXISTS (SELECT 1 FROM journal_events e WHERE e.seq = journal_deliveries.seq)`)
		// After a crash, the disk buffer may repeat a delivery that has a letter.
		s.exec(`DELETE FROM journal_letters WHERE seq IN `+in+` AND EXISTS
			(SELECT 1 FROM journal_deliveries d WHERE d.seq = journal_letters.seq AND d.slot = journal_letters.slot AND d.status = ?)`, int(event.Delivered))
		byStatus := map[event.Status][]int64{}
		var seq int64
		var was, greatest event.Status
		s.each(`SELECT e.seq, e.status, max(d.status) FROM journal_events e JOIN journal_deliveries d ON d.seq = e.seq WHERE e.seq IN `+in+` GROUP BY e.seq, e.status`, nil, func() {
			if status := greatest.OfEntry(); status != was {
				byStatus[status] = append(byStatus[status], seq)
			}
		}, &seq, &was, &greatest)
		for status, seqs := range byStatus {
			s.exec(`UPDATE journal_events SET status = ? WHERE seq IN `+list(seqs), int(status))
			if j.settings.Bodies == "failed" && !j.keepsBody(status) {
				j.dropBodies(s, seqs)
			}
		}
	}
}

func (j *Journal) dropBodies(s *session, seqs []int64) {
	for _, seq := range seqs {
		var record []byte
		if !s.row(`SELECT message FROM journal_events WHERE seq = ? AND has_body = 1`, []any{seq}, &record) {
			continue
		}
		m, _ := message.ParseRecord(record) // a damaged one is dropped whole
		record, _ = j.appendRecord(nil, m, event.Delivered)
		s.exec(`UPDATE journal_events SET message = ?, has_body = 0 WHERE seq = ?`, record, seq)
	}
}
