package memory

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/stores"
)

type routeKey struct{ route, key string }

// A past is what is kept of one key.
type past struct {
	records   []stores.CallRecord // oldest first
	forgotten time.Time
}

func (s *store) past(route, key string) *past {
	if e := s.keys.get(routeKey{route, key}); e != nil {
		return e.value
	}
	return new(past)
}

func (s *store) unindex(records []stores.CallRecord) {
	for _, rec := range records {
		routes := s.index[rec.MsgID]
		if routes[rec.Route] == rec.Key {
			delete(routes, rec.Route)
		}
		if len(routes) == 0 {
			delete(s.index, rec.MsgID)
		}
	}
}

func (s *store) Append(_ context.Context, route, key string, rec stores.CallRecord, o stores.AppendOptions) error {
	rec.Route, rec.Key = route, key
	dropped, err := s.append(rec, o)
	for _, old := range dropped {
		if o.Dropped != nil {
			o.Dropped(old)
		}
	}
	return err
}

func (s *store) append(rec stores.CallRecord, o stores.AppendOptions) (dropped []stores.CallRecord, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, now := s.past(rec.Route, rec.Key), time.Now()
	tombstone := p.forgotten.Add(stores.TombstoneTTL)
	if now.Before(tombstone) && !rec.At.After(p.forgotten) {
		return nil, stores.ErrForgotten
	}
	if i := p.find(rec.MsgID); i < 0 {
		p.records = append(p.records, rec)
	} else if old := p.records[i]; rec.Feedback == nil {
		p.records[i], p.records[i].Feedback = rec, old.Feedback
	} else {
		p.records[i] = rec
	}
	if s.index[rec.MsgID] == nil {
		s.index[rec.MsgID] = map[string]string{}
	}
	s.index[rec.MsgID][rec.Route] = rec.Key

	var kept []stores.CallRecord
	size := 0
	for i, r := range p.records {
		if o.MaxEntries > 0 && len(p.records)-i > 2*o.MaxEntries || now.Sub(r.At) > o.TTL {
			dropped = append(dropped, r)
		} else {
			kept, size = append(kept, r), size+sizeOf(&r)
		}
	}
	p.records = kept
	s.unindex(dropped)
	s.keys.put(routeKey{rec.Route, rec.Key}, p, size, now.Add(max(o.TTL, time.Until(tombstone))))
	return dropped, nil
}

// sizeOf estimates the memory that rec keeps alive.
func sizeOf(rec *stores.CallRecord) int {
	const perAnswer = 40
	size := len(rec.State) + len(rec.Key) + len(rec.Why) + perAnswer*len(rec.Decision) + 5*entryOverhead
	for _, p := range rec.Passed {
		size += len(p.Why) + perAnswer*len(p.Answers) + entryOverhead
	}
	return size
}

func (p *past) find(msgID string) int {
	return slices.IndexFunc(p.records, func(r stores.CallRecord) bool { return r.MsgID == msgID })
}

func (s *store) Recent(_ context.Context, route, key string, w stores.Window) ([]stores.CallRecord, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := slices.DeleteFunc(slices.Clone(s.past(route, key).records), func(r stores.CallRecord) bool {
		return w.MaxAge > 0 && time.Since(r.At) > w.MaxAge
	})
	if w.MaxEntries > 0 {
		records = records[max(len(records)-w.MaxEntries, 0):]
	}
	return records, nil
}

func (s *store) Feedback(ctx context.Context, msgID string, fb stores.Feedback) (stores.CallRecord, error) {
	records, err := s.Correct(ctx, msgID, fb)
	if err != nil {
		return stores.CallRecord{}, err
	}
	return records[0], nil
}

// Correct is Feedback that returns the record of every route.
func (s *store) Correct(_ context.Context, msgID string, fb stores.Feedback) (records []stores.CallRecord, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	routes := s.index[msgID]
	for _, route := range slices.Sorted(maps.Keys(routes)) {
		p := s.past(route, routes[route])
		if i := p.find(msgID); i >= 0 {
			p.records[i].Feedback = &fb
			records = append(records, p.records[i])
		}
	}
	if records == nil {
		return nil, stores.ErrNotFound
	}
	return records, nil
}

// Find returns a message's record in every route.
func (s *store) Find(_ context.Context, msgID string) (records []stores.CallRecord, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	routes := s.index[msgID]
	for _, route := range slices.Sorted(maps.Keys(routes)) {
		p := s.past(route, routes[route])
		if i := p.find(msgID); i >= 0 {
			records = append(records, p.records[i])
		}
	}
	return records, nil
}

func (s *store) Forget(ctx context.Context, route, key string) error {
	_, err := s.Purge(ctx, route, key)
	return err
}

// Purge is Forget that returns the records removed.
func (s *store) Purge(_ context.Context, route, key string) ([]stores.CallRecord, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	records, now := s.past(route, key).records, time.Now()
	s.unindex(records)
	s.keys.put(routeKey{route, key}, &past{forgotten: now}, len(key), now.Add(stores.TombstoneTTL))
	return records, nil
}

func (s *store) Records(_ context.Context, route string, since time.Time, fn func(stores.CallRecord) error) error {
	var all []stores.CallRecord
	s.mu.Lock()
	for key, element := range s.keys.entries {
		if e := element.Value.(*entry[routeKey, *past]); (route == "" || key.route == route) && time.Now().Before(e.expires) {
			all = append(all, e.value.records...)
		}
	}
	s.mu.Unlock()
	slices.SortStableFunc(all, func(a, b stores.CallRecord) int { return a.At.Compare(b.At) })
	for _, rec := range all {
		if rec.At.Before(since) {
			continue
		}
		if err := fn(rec); err != nil {
			return err
		}
	}
	return nil
}
