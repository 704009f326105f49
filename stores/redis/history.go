package redis

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/stores"
)

// A past is the history of one key on one route.
type past struct {
	*store
	route string
	key   tag
}

func (p past) list() string { return p.names.list(p.route, p.key) }

// keys returns the list and the tombstone, which share a slot.
func (p past) keys() []any { return []any{p.list(), p.names.tombstone(p.route, p.key)} }

// run runs a script that has the [indexFunctions].
func (p past) run(ctx context.Context, s script, keys []any, args ...any) (any, error) {
	indexes := ""
	if !p.clustered {
		indexes = p.names.indexes()
	}
	return p.eval(ctx, repeatable, s, keys, append([]any{p.route, string(p.key), indexes}, args...)...)
}

// unindex removes those index entries of records that a list's script cannot.
func (p past) unindex(ctx context.Context, records ...stores.CallRecord) error {
	for _, rec := range records {
		if p.clustered || tagOf(rec.MsgID) != tag(rec.MsgID) {
			if _, err := p.run(ctx, unindexScript, []any{p.names.index(rec.MsgID)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// read returns the newest n records of a list, or all if n is 0, oldest first.
func (s *store) read(ctx context.Context, list string, n int) ([]stores.CallRecord, error) {
	reply, err := s.do(ctx, repeatable, "lrange", list, 0, n-1)
	if err != nil {
		return nil, err
	}
	return decode(texts(reply)), nil
}

func (s *store) Append(ctx context.Context, route, key string, rec stores.CallRecord, o stores.AppendOptions) error {
	rec.MsgID, rec.Route, rec.Key = storedID(rec.MsgID), route, key
	entry, err := encode(rec)
	if err != nil {
		return err
	}
	p, ttl, index := past{s, route, tagOf(key)}, milliseconds(o.TTL), s.names.index(rec.MsgID)
	keys := p.keys()
	// The index goes first: an entry with no record is harmless, a record with no entry cannot be corrected.
	if !s.clustered {
		keys = append(keys, index)
	} else if _, err := p.run(ctx, indexScript, []any{index}, ttl); err != nil {
		return err
	}
	reply, err := p.run(ctx, appendScript, keys,
		entry, idMember(rec.MsgID), timestamp(rec.At), timestamp(time.Now().Add(-o.TTL)), 2*o.MaxEntries, ttl)
	if err != nil {
		return err
	}
	if reply == nil {
		return cmp.Or(p.unindex(ctx, rec), stores.ErrForgotten)
	}
	dropped := decode(texts(reply))
	if o.Dropped != nil {
		for _, old := range slices.Backward(dropped) {
			o.Dropped(old)
		}
	}
	_ = p.unindex(ctx, dropped...) // the record is stored, and these entries expire
	return nil
}

func (s *store) Recent(ctx context.Context, route, key string, w stores.Window) ([]stores.CallRecord, error) {
	records, err := s.read(ctx, s.names.list(route, tagOf(key)), w.MaxEntries)
	return slices.DeleteFunc(records, func(r stores.CallRecord) bool { return w.MaxAge > 0 && time.Since(r.At) > w.MaxAge }), err
}

func (s *store) Feedback(ctx context.Context, msgID string, fb stores.Feedback) (stores.CallRecord, error) {
	records, err := s.Correct(ctx, msgID, fb)
	if err != nil {
		return stores.CallRecord{}, err
	}
	return records[0], nil
}

// Correct is Feedback that returns the record of every route.
func (s *store) Correct(ctx context.Context, msgID string, fb stores.Feedback) (records []stores.CallRecord, err error) {
	msgID = storedID(msgID)
	feedback, err := encodeFeedback(fb)
	if err != nil {
		return nil, err
	}
	index, err := s.do(ctx, repeatable, "hgetall", s.names.index(msgID))
	if err != nil {
		return nil, err
	}
	for field := range slices.Chunk(texts(index), 2) {
		reply, err := s.eval(ctx, repeatable, feedbackScript, []any{s.names.list(field[0], tag(field[1]))}, idMember(msgID), feedback)
		if err != nil {
			return records, err
		}
		if entry, found := reply.(string); found {
			records = append(records, decode([]string{entry})...)
		}
	}
	if records == nil {
		return nil, stores.ErrNotFound
	}
	slices.SortFunc(records, func(a, b stores.CallRecord) int { return cmp.Compare(a.Route, b.Route) })
	return records, nil
}

// Find returns a message's record in every route.
func (s *store) Find(ctx context.Context, msgID string) (found []stores.CallRecord, err error) {
	msgID = storedID(msgID)
	index, err := s.do(ctx, repeatable, "hgetall", s.names.index(msgID))
	if err != nil {
		return nil, err
	}
	for field := range slices.Chunk(texts(index), 2) {
		records, err := s.read(ctx, s.names.list(field[0], tag(field[1])), 0)
		if err != nil {
			return nil, err
		}
		found = append(found, slices.DeleteFunc(records, func(r stores.CallRecord) bool { return r.MsgID != msgID })...)
	}
	slices.SortFunc(found, func(a, b stores.CallRecord) int { return cmp.Compare(a.Route, b.Route) })
	return found, nil
}

func (s *store) Forget(ctx context.Context, route, key string) error {
	_, err := s.Purge(ctx, route, key)
	return err
}

// Purge is Forget that returns the records removed.
func (s *store) Purge(ctx context.Context, route, key string) ([]stores.CallRecord, error) {
	p := past{s, route, tagOf(key)}
	// The index goes first: if that fails, the list is still there to say what is left.
	records, err := s.read(ctx, p.list(), 0)
	if err == nil {
		err = p.unindex(ctx, records...)
	}
	if err != nil {
		return nil, err
	}
	reply, err := p.run(ctx, forgetScript, p.keys(), timestamp(time.Now()), milliseconds(stores.TombstoneTTL))
	if err != nil {
		return nil, err
	}
	records = decode(texts(reply))
	return records, p.unindex(ctx, records...)
}

func (s *store) Records(ctx context.Context, route string, since time.Time, fn func(stores.CallRecord) error) error {
	return s.scan(ctx, s.names.listPattern(route), func(list string) error {
		records, err := s.read(ctx, list, 0)
		for _, rec := range records {
			// The pattern also matches the lists of a relay whose prefix starts with ours.
			if err == nil && !rec.At.Before(since) && strings.HasPrefix(list, s.names.lists(rec.Route)) {
				err = fn(rec)
			}
		}
		return err
	})
}
