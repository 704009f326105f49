package journal

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/event"
)

// A Filter selects entries. A zero field selects all.
type Filter struct {
	IDs                             []string
	Status                          *event.Status
	Source, Destination, Key, Route string
	Since, Until                    time.Time
	// Open selects the entries with an open dead letter, as Reason and Cause also do.
	// Destination, Key and Route are then those of the letter.
	Open          bool
	Reason, Cause string
}

func (f *Filter) wantsLetters() bool { return f.Open || f.Reason != "" || f.Cause != "" }

// conditions are the terms of a WHERE clause.
type conditions struct {
	terms []string
	args  []any
}

func (c *conditions) add(term string, args ...any) {
	c.terms, c.args = append(c.terms, term), append(c.args, args...)
}

// equal adds nothing for an empty text.
func (c *conditions) equal(column, text string) {
	if text != "" {
		c.add(column+" = ?", storable(text))
	}
}

func (c *conditions) String() string { return strings.Join(c.terms, " AND ") }

// ofEntry returns the conditions on an entry e. Those on time are put to the column seq.
// An expression in place of a column keeps the database from choosing the worse index.
func (f *Filter) ofEntry(seq string) *conditions {
	c := new(conditions)
	c.add(seq+" >= ?", seqAt(f.Since))
	if !f.Until.IsZero() {
		c.add(seq+" < ?", seqAt(f.Until))
	}
	status, source := "e.status", "e.source"
	if len(f.IDs) > 0 {
		status, source = "e.status + 0", "e.source || ''"
		c.add("e.id IN (" + marks(len(f.IDs)) + ")")
		for _, id := range f.IDs {
			c.args = append(c.args, storable(id))
		}
	} else if f.hasRareStatus() {
		source = "e.source || ''"
	} else if f.Source != "" {
		status = "e.status + 0"
	}
	if f.Status != nil {
		c.add(status+" = ?", int(*f.Status))
	}
	c.equal(source, f.Source)
	return c
}

func (f *Filter) hasRareStatus() bool {
	return f.Status != nil && *f.Status != event.Delivered && *f.Status != event.Filtered
}

// ofDelivery adds the conditions on a delivery or a letter d.
func (f *Filter) ofDelivery(c *conditions) {
	c.add("d.seq = e.seq")
	if f.Key == "" {
		c.equal("d.destination", f.Destination)
	} else {
		c.add("d.customer <> ''") // as the index says
		c.equal("d.customer", f.Key)
		c.equal("d.destination || ''", f.Destination)
	}
	c.equal("d.route", f.Route)
	c.equal("d.reason", f.Reason)
	c.equal("d.cause", f.Cause)
}

// letters returns the FROM and WHERE clauses for the open dead letters d of entries e.
func (f *Filter) letters() (string, *conditions) {
	c := f.ofEntry("d.seq")
	f.ofDelivery(c)
	if len(f.IDs) > 0 {
		return "journal_events e CROSS JOIN journal_letters d", c
	}
	return "journal_letters d CROSS JOIN journal_events e", c
}

// entries returns the FROM and WHERE clauses for entries e, which may repeat, and
// the column by which to order them. The table that narrows them most comes first.
func (f *Filter) entries() (from string, c *conditions, seq string) {
	switch {
	case f.wantsLetters():
		from, c = f.letters()
		return from, c, "d.seq"
	case f.Destination == "" && f.Key == "" && f.Route == "":
		return "journal_events e", f.ofEntry("e.seq"), "e.seq"
	case len(f.IDs) == 0 && (f.Key != "" || f.Destination != "" && !f.hasRareStatus()):
		from, seq = "journal_deliveries d CROSS JOIN journal_events e", "d.seq"
	default:
		from, seq = "journal_events e CROSS JOIN journal_deliveries d", "e.seq"
	}
	c = f.ofEntry(seq)
	f.ofDelivery(c)
	return from, c, seq
}

// A Summary is an entry in a list.
type Summary struct {
	ID         string    `json:"id"`
	Source     string    `json:"source"`
	ReceivedAt time.Time `json:"received_at"`
	Status     string    `json:"status"`
	// Error says why a request was refused.
	Error string `json:"error,omitempty"`
}

// A Page is part of a list. Its cursor is empty if it is the last.
type Page struct {
	Events []Summary `json:"events"`
	Cursor string    `json:"cursor"`
}

// List returns up to limit entries, newest first, that come after a cursor unless that is 0.
func (j *Journal) List(ctx context.Context, f Filter, cursor int64, limit int) (Page, error) {
	from, where, order := f.entries()
	if cursor != 0 {
		where.add(order+" < ?", cursor)
	}
	var (
		page                = Page{Events: []Summary{}}
		next                Summary
		seq, last, received int64
		status              event.Status
	)
	s := j.direct(ctx)
	query := "SELECT DISTINCT " + order + ", e.id, e.source, e.received, e.status, e.error FROM " + from + " WHERE " + where.String() + " ORDER BY " + order + " DESC LIMIT ?"
	s.each(query, append(where.args, limit+1), func() {
		if len(page.Events) == limit {
			page.Cursor = strconv.FormatInt(last, 10)
			return
		}
		next.ReceivedAt, next.Status, last = timeOf(received), status.String(), seq
		page.Events = append(page.Events, next)
	}, &seq, &next.ID, &next.Source, &received, &status, &next.Error)
	return page, s.err
}

func timeOf(nanoseconds int64) time.Time { return time.Unix(0, nanoseconds).UTC() }

// A Group is the open dead letters that failed alike.
type Group struct {
	Destination string    `json:"destination"`
	Route       string    `json:"route"`
	Reason      string    `json:"reason"`
	Cause       string    `json:"cause"`
	Count       int64     `json:"count"`
	Oldest      time.Time `json:"oldest"`
	Newest      time.Time `json:"newest"`
}

// DeadLetters returns the 500 largest groups, largest first.
func (j *Journal) DeadLetters(ctx context.Context) ([]Group, error) {
	groups, s := []Group{}, j.direct(ctx)
	var g Group
	var oldest, newest int64
	s.each(`SELECT destination, route, reason, cause, count(*), min(written), max(written) FROM journal_letters
		GROUP BY destination, route, reason, cause ORDER BY 5 DESC, 1, 2, 3, 4 LIMIT 500`, nil, func() {
		g.Oldest, g.Newest = timeOf(oldest), timeOf(newest)
		groups = append(groups, g)
	}, &g.Destination, &g.Route, &g.Reason, &g.Cause, &g.Count, &oldest, &newest)
	return groups, s.err
}
