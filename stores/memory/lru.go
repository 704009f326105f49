package memory

import (
	"container/list"
	"time"
)

// entryOverhead is roughly what an entry costs beside its contents.
const entryOverhead = 160

// An lru is a map whose entries expire, bounded in bytes. It holds history.
type lru[K comparable, V any] struct {
	maxBytes int
	// evicted, if set, hears of each entry that is pushed out before it expires.
	evicted func()
	lost    func(V) // hears of a value that expires or is pushed out
	entries map[K]*list.Element
	order   list.List // of *entry, the most recently used first
	bytes   int
}

type entry[K comparable, V any] struct {
	key     K
	value   V
	size    int
	expires time.Time
}

func newLRU[K comparable, V any](maxBytes int, lost func(V)) *lru[K, V] {
	return &lru[K, V]{maxBytes: maxBytes, lost: lost, entries: map[K]*list.Element{}}
}

func (l *lru[K, V]) get(key K) *entry[K, V] {
	element := l.entries[key]
	if element == nil {
		return nil
	}
	e := element.Value.(*entry[K, V])
	if !time.Now().Before(e.expires) {
		l.lose(e)
		return nil
	}
	l.order.MoveToFront(element)
	return e
}

func (l *lru[K, V]) put(key K, value V, size int, expires time.Time) {
	l.remove(key)
	l.entries[key] = l.order.PushFront(&entry[K, V]{key, value, size + entryOverhead, expires})
	l.bytes += size + entryOverhead
	for now := time.Now(); l.order.Len() > 1; {
		oldest := l.order.Back().Value.(*entry[K, V])
		live := now.Before(oldest.expires)
		if live && l.bytes <= l.maxBytes {
			break
		}
		if live && l.evicted != nil {
			l.evicted()
		}
		l.lose(oldest)
	}
}

func (l *lru[K, V]) remove(key K) {
	if element := l.entries[key]; element != nil {
		l.bytes -= l.order.Remove(element).(*entry[K, V]).size
		delete(l.entries, key)
	}
}

func (l *lru[K, V]) lose(e *entry[K, V]) {
	l.remove(e.key)
	l.lost(e.value)
}
