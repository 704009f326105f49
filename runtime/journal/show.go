package journal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/transform"
)

// ErrNotFound says that no entry has an id.
var ErrNotFound = errors.New("the journal has no entry with that id")

const (
	maxEarlier    = 20
	maxDeliveries = 1000
	redacted      = "[redacted]"
)

// An Event is all that is shown of an entry.
type Event struct {
	Summary
	// Message is the wire form of the message as received, or failing that, of a dead letter.
	Message json.RawMessage `json:"message,omitempty"`
	// BodyKept is false if Message lacks its body.
	BodyKept   bool          `json:"body_kept"`
	Routes     []event.Route `json:"routes"`
	Deliveries []Delivery    `json:"deliveries"`
	// MoreDeliveries says that there are too many to show. Those that did not succeed come first.
	MoreDeliveries bool     `json:"more_deliveries,omitempty"`
	Resends        []Resend `json:"resends,omitempty"`
	Earlier        []Event  `json:"earlier,omitempty"`
}

// A Delivery is what became of the message at one destination, or in a route that failed.
type Delivery struct {
	Route       string `json:"route"`
	Destination string `json:"destination"`
	Key         string `json:"key,omitempty"`
	Part        string `json:"part,omitempty"`
	Status      string `json:"status"`
	Error       string `json:"error,omitempty"`
	// Open says that it has an open dead letter, and Resending that this is queued or under way.
	Open      bool   `json:"open,omitempty"`
	Resending bool   `json:"resending,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Cause     string `json:"cause,omitempty"`
	// PausedBy is "destination" or "key" if it is not over, and such a pause holds.
	PausedBy string          `json:"paused_by,omitempty"`
	Attempts []event.Attempt `json:"attempts"`

	detail string
	isOver bool
}

// Show returns the newest entry with an id, which holds the earlier ones.
func (j *Journal) Show(ctx context.Context, id string) (Event, error) {
	s := j.direct(ctx)
	var all []Event
	for _, seq := range s.numbers(`SELECT seq FROM journal_events WHERE id = ? ORDER BY seq DESC LIMIT ?`, storable(id), maxEarlier+1) {
		if e, ok := j.read(s, seq); ok {
			all = append(all, e)
		}
	}
	if s.err != nil || len(all) == 0 {
		return Event{}, cmp.Or(s.err, ErrNotFound)
	}
	all[0].Earlier = all[1:]
	return all[0], nil
}

func (j *Journal) read(s *session, seq int64) (e Event, found bool) {
	var (
		received       int64
		status         event.Status
		routes, record []byte
	)
	if !s.row(`SELECT id, source, received, status, error, routes, has_body, message FROM journal_events WHERE seq = ?`, []any{seq},
		&e.ID, &e.Source, &received, &status, &e.Error, &routes, &e.BodyKept, &record) {
		return e, false
	}
	e.ReceivedAt, e.Status = timeOf(received), status.String()
	s.fail(json.Unmarshal(routes, &e.Routes))
	e.Deliveries, e.MoreDeliveries = readDeliveries(s, seq)
	e.Resends = readResends(s, seq)
	e.notePauses(s)
	isLetter := !e.BodyKept && s.row(`SELECT message FROM journal_letters WHERE seq = ? LIMIT 1`, []any{seq}, &record)
	e.BodyKept = e.BodyKept || isLetter

	m := message.New(nil)
	if len(record) > 0 {
		var err error
		if m, err = message.ParseRecord(record); err != nil {
			s.fail(err)
			return e, false
		}
	}
	if isLetter {
		m.RemoveDeadLetterRecord()
	}
	shown := j.redact(&e, m, isLetter)
	if len(record) > 0 {
		var err error
		e.Message, err = message.AppendWire(nil, shown)
		s.fail(err)
	}
	return e, true
}

func readDeliveries(s *session, seq int64) (all []Delivery, more bool) {
	all = []Delivery{}
	var d Delivery
	var status event.Status
	var attempts string
	s.each(`SELECT d.route, d.destination, d.customer, d.part, d.status, d.error, d.detail, d.attempts, coalesce(l.reason, ''), coalesce(l.cause, ''),
		EXISTS (SELECT 1 FROM journal_resends r WHERE r.seq = d.seq AND r.slot IN (d.slot, ?))
		FROM journal_deliveries d LEFT JOIN journal_letters l ON l.seq = d.seq AND l.slot = d.slot
		WHERE d.seq = ? AND d.status <> ? ORDER BY d.status DESC LIMIT ?`, []any{rerouteSlot, seq, int(event.Routed), maxDeliveries + 1}, func() {
		d.isOver = status.IsFinal()
		d.Status, d.Open, d.Attempts = status.String(), d.Reason != "", []event.Attempt{}
		for line := range strings.Lines(attempts) {
			var a event.Attempt
			if json.Unmarshal([]byte(line), &a) == nil { // the first of a long series is cut
				d.Attempts = append(d.Attempts, a)
			}
		}
		all = append(all, d)
	}, &d.Route, &d.Destination, &d.Key, &d.Part, &status, &d.Error, &d.detail, &attempts, &d.Reason, &d.Cause, &d.Resending)
	all, more = all[:min(len(all), maxDeliveries)], len(all) > maxDeliveries
	slices.SortFunc(all, func(a, b Delivery) int {
		return cmp.Or(cmp.Compare(a.Route, b.Route), cmp.Compare(len(a.Part), len(b.Part)), cmp.Compare(a.Part, b.Part), cmp.Compare(a.Destination, b.Destination))
	})
	return all, more
}

// redact returns m without its private values, and takes those out of the texts of e that may quote it.
func (j *Journal) redact(e *Event, m *message.Message, isLetter bool) *message.Message {
	steps := j.relay.Redactions(e.Source)
	if paths := j.settings.Redact; len(paths) > 0 && isLetter { // its route may have reshaped it
		steps = append(steps, transform.RedactAfterReshape(paths...).Hide)
	} else if len(paths) > 0 {
		steps = append(steps, transform.Redact(paths...).Hide)
	}
	shown := m.Clone()
	for _, hide := range steps {
		hide(shown)
	}
	hidden := wordsOf(m.BodyText())
	for word := range wordsOf(shown.BodyText()) {
		delete(hidden, word)
	}
	hide := func(text string) string {
		if text != "" && len(steps) > 0 && !e.BodyKept { // nothing says what the values were
			return redacted
		}
		return withoutWords(text, hidden)
	}
	for i := range e.Deliveries {
		d := &e.Deliveries[i]
		if d.Destination == "" && d.detail != "" && e.BodyKept {
			d.Error = hide(d.detail)
		}
		for k := range d.Attempts {
			d.Attempts[k].Answer = hide(d.Attempts[k].Answer)
		}
	}
	for _, r := range e.Routes {
		if r.Decision != nil && len(steps) > 0 {
			r.Decision.Reason, r.Decision.Attributes = hide(r.Decision.Reason), nil
		}
	}
	return shown
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		words[word] = true
	}
	return words
}

func withoutWords(text string, words map[string]bool) string {
	var out strings.Builder
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		var before string
		before, text, _ = strings.Cut(text, word)
		if words[word] || text == "" && isStartOfAny(word, words) { // the text may have been cut short
			word = redacted
		}
		out.WriteString(before + word)
	}
	return out.String() + text
}

func isStartOfAny(start string, words map[string]bool) bool {
	for word := range words {
		if strings.HasPrefix(word, start) {
			return true
		}
	}
	return false
}
