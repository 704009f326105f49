package bucket

import "sync"

type state uint8

const (
	unread    state = iota
	busy            // it is being read, or its messages are in flight
	delivered       // only its deletion, move or record is left to do
	refused         // it cannot be read, which has been logged
)

// A ledger holds what a source knows of objects that are still in the bucket, by their records.
type ledger struct {
	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	state, before state
	listed        bool // since the last sweep
}

// claim notes that an object is listed, and makes it busy if there is anything to do with it.
func (l *ledger) claim(record string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.entries == nil {
		l.entries = map[string]*entry{}
	}
	e := l.entries[record]
	if e == nil {
		e = new(entry)
		l.entries[record] = e
	}
	e.listed = true
	if e.state == busy || e.state == refused {
		return false
	}
	e.state, e.before = busy, e.state
	return true
}

// wasDelivered reports whether an object that is claimed need not be read again.
func (l *ledger) wasDelivered(record string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.entries[record].before == delivered
}

// release ends a claim.
func (l *ledger) release(record string, s state) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.entries[record].state = s
	if s == unread {
		delete(l.entries, record)
	}
}

// sweep forgets the objects that a whole listing did not have.
func (l *ledger) sweep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for record, e := range l.entries {
		if !e.listed && e.state != busy {
			delete(l.entries, record)
		}
		e.listed = false
	}
}
