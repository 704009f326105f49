package segment

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

type log struct {
	store    *store
	name     string
	isCache  bool
	maxBytes int64 // of a cache

	segments  []*segment // oldest first; records are appended to the last
	numbered  uint64     // the highest number that a segment has had
	live      int
	liveBytes int64
	nextDue   int64

	pending, spare batch // only the writer has the spare
}

// A segment is one file of a log.
type segment struct {
	log  *log
	name fileName
	// io is held for reading during a read, and for writing while the file is closed or replaced.
	io   sync.RWMutex
	file *os.File // nil until it is needed

	size    int64
	offsets []uint32 // by index
	// A frame that is not taken is not finished.
	finished, taken bitmap
	live            int
	liveBytes       int64
	firstUntaken    int
	nextDue         int64 // the earliest at which an untaken frame can be taken
	lastDue         int64
	dirty           bool
	sealed          bool // no frame may be added, since the file may not show which indexes are used
	active          bool // something was finished or read since the last chores
}

func (seg *segment) path() string { return filepath.Join(seg.log.store.dir, seg.name.String()) }

// open returns the file. The caller holds the store's lock.
func (seg *segment) open() (_ *os.File, err error) {
	if seg.file == nil {
		seg.file, err = os.OpenFile(seg.path(), os.O_RDWR, 0)
	}
	seg.active = true
	return seg.file, err
}

func (seg *segment) close() error {
	seg.io.Lock()
	defer seg.io.Unlock()
	seg.log.store.mu.Lock()
	file := seg.file
	seg.file = nil
	seg.log.store.mu.Unlock()
	if file == nil {
		return nil
	}
	return file.Close()
}

// takeableAt returns when Take may return r. One with a key must not be passed over.
func takeableAt(r *Record) int64 {
	if r.Key != 0 {
		return 0
	}
	return r.Due
}

// add indexes a frame that has been written. The caller holds the store's lock.
func (seg *segment) add(frame []byte, offset int, taken bool) Position {
	l, index, r := seg.log, frameIndex(frame), peek(frame)
	for len(seg.offsets) < index { // those were finished, and left out of a rewrite
		seg.finished.set(len(seg.offsets))
		seg.taken.set(len(seg.offsets))
		seg.offsets = append(seg.offsets, 0)
	}
	seg.offsets = append(seg.offsets, uint32(offset))
	seg.lastDue = max(seg.lastDue, r.Due)
	if seg.finished.has(index) {
		seg.taken.set(index)
		return Position{}
	}
	seg.live++
	seg.liveBytes += int64(len(frame))
	l.live++
	l.liveBytes += int64(len(frame))
	if taken {
		seg.taken.set(index)
	} else {
		seg.nextDue = min(seg.nextDue, takeableAt(&r))
		l.nextDue = min(l.nextDue, seg.nextDue)
	}
	return Position{seg, uint32(index), uint32(len(frame))}
}

func (l *log) recover(name fileName, data []byte, c *contents) *segment {
	seg := &segment{log: l, name: name, size: int64(c.end), finished: c.finished, nextDue: Never, sealed: true}
	for _, s := range c.frames {
		seg.add(data[s.from:s.to], s.from, false)
	}
	l.segments, l.numbered = append(l.segments, seg), name.number
	if !l.isCache {
		l.store.bytes += seg.liveBytes
	}
	return seg
}

func (l *log) Len() int {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.live
}

func (l *log) Bytes() int64 {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.liveBytes
}

func (l *log) NextDue() int64 {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.nextDue
}

func (l *log) Take(limit int, horizon int64) (entries []Entry, err error) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.nextDue = Never
	for _, seg := range l.segments {
		if seg.nextDue <= horizon && len(entries) < limit && err == nil {
			entries, err = seg.take(entries, limit, horizon)
		}
		l.nextDue = min(l.nextDue, seg.nextDue)
	}
	return entries, err
}

// take reads only the heads of frames. It holds the store's lock, so the file stays as it is.
func (seg *segment) take(entries []Entry, limit int, horizon int64) ([]Entry, error) {
	file, err := seg.open()
	if err != nil {
		return entries, err
	}
	for seg.firstUntaken < len(seg.offsets) && seg.taken.has(seg.firstUntaken) {
		seg.firstUntaken++
	}
	passedOver := int64(Never)
	var head [frameHead + fixedPart]byte
	for i := seg.firstUntaken; i < len(seg.offsets); i++ {
		if seg.taken.has(i) {
			continue
		}
		if len(entries) == limit {
			return entries, nil
		}
		if _, err := file.ReadAt(head[:], int64(seg.offsets[i])); err != nil {
			return entries, fmt.Errorf("%w: %s: %w", ErrDamaged, seg.name, err)
		}
		r := peek(head[:])
		if takeableAt(&r) > horizon {
			passedOver = min(passedOver, r.Due)
			continue
		}
		seg.taken.set(i)
		size := min(frameSize(head[:]), seg.size-int64(seg.offsets[i]))
		entries = append(entries, Entry{Position{seg, uint32(i), uint32(size)}, r.Key, r.Order, r.At, r.Due})
	}
	seg.nextDue = passedOver
	return entries, nil
}

func (l *log) Read(p Position) (Record, error) {
	seg := p.segment
	seg.io.RLock()
	defer seg.io.RUnlock()
	l.store.mu.Lock()
	offset := seg.offsets[p.index]
	file, err := seg.open()
	l.store.mu.Unlock()
	if err != nil {
		return Record{}, err
	}
	data := make([]byte, p.size)
	if _, err := file.ReadAt(data, int64(offset)); err != nil {
		return Record{}, fmt.Errorf("%w: %s: %w", ErrDamaged, seg.name, err)
	}
	if frame := frameAt(data, seg.name.salt); frame != nil {
		return decode(frame)
	}
	if err := l.store.setAside(seg.name, int(offset), data); err != nil {
		l.store.options.Report(err)
	}
	return Record{}, ErrUnreadable
}

func (l *log) Finish(p Position) {
	s, seg := l.store, p.segment
	s.mu.Lock()
	defer s.mu.Unlock()
	seg.finished.set(int(p.index))
	seg.live--
	seg.liveBytes -= p.Size()
	seg.active = true
	l.live--
	l.liveBytes -= p.Size()
	s.bytes -= p.Size()
	s.touch(seg)
	if !s.hasFinishes {
		s.hasFinishes = true
		s.ring()
	}
}

func (l *log) Each(use func(Record)) error {
	l.store.mu.Lock()
	segments := slices.Clone(l.segments)
	l.store.mu.Unlock()
	var data bytes.Buffer
	for _, seg := range segments {
		if err := readInto(&data, seg.path()); os.IsNotExist(err) { // it has just been dropped
			continue
		} else if err != nil {
			return err
		}
		for _, s := range scan(data.Bytes(), seg.name).frames {
			if r, err := decode(data.Bytes()[s.from:s.to]); err == nil {
				use(r)
			}
		}
	}
	return nil
}
