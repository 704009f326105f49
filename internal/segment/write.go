package segment

import (
	"errors"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/durable"
)

const (
	// segmentSize is where a segment is full. A frame is never split.
	segmentSize = 4 << 20
	// temporary ends the name of a segment until its header is whole.
	temporary = ".tmp"
	// maxSpare is the largest buffer that is kept for the next group.
	maxSpare     = 1 << 20
	choresPeriod = time.Second
	// headerPeriod is the least time between two writes of headers that nobody waits for. A
	// crash repeats what was finished since the last, and each write adds a page to a sync.
	headerPeriod = 10 * time.Millisecond
)

// A group is what will be written together.
type group struct {
	logs   []*log // those with pending frames
	bytes  int64  // of those frames, but for a cache's
	done   []func(error)
	synced []func()
}

// A batch is the frames that a group has for one log.
type batch struct {
	data  []byte
	taken []*Position // for each frame
}

// A placement is a run of a batch's frames that has been written to a segment.
type placement struct {
	segment *segment
	isNew   bool
	file    *os.File
	data    []byte
	taken   []*Position
}

func (s *store) Write(appends []Append, done func(error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range appends {
		a := &appends[i]
		l := a.Log.(*log)
		before := len(l.pending.data)
		if before == 0 {
			s.next.logs = append(s.next.logs, l)
		}
		l.pending.data = appendFrame(l.pending.data, &a.Record)
		l.pending.taken = append(l.pending.taken, a.Taken)
		if size := int64(len(l.pending.data) - before); !l.isCache {
			s.next.bytes += size
			s.bytes += size
		}
	}
	s.next.done = append(s.next.done, done)
	s.ring()
}

func (s *store) AfterFinishes(done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.next.synced = append(s.next.synced, done)
	s.ring()
}

func (s *store) ring() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// touch has seg's header written. The caller holds the lock.
func (s *store) touch(seg *segment) {
	if !seg.dirty {
		seg.dirty = true
		s.dirty = append(s.dirty, seg)
	}
}

// A writer is the one goroutine that changes the files.
type writer struct {
	*store
	spare    *group
	placed   []placement
	header   [headerSize]byte
	unsynced map[*segment]bool // whose headers have changed since their last sync
	// resting says that headers have been written within headerPeriod, at whose end rested fires.
	resting bool
	rested  *time.Timer
}

func (s *store) run() {
	defer close(s.stopped)
	w := &writer{store: s, spare: new(group), unsynced: map[*segment]bool{}, rested: time.NewTimer(0)}
	defer w.rested.Stop()
	chores := time.NewTicker(choresPeriod)
	defer chores.Stop()
	for {
		select {
		case <-s.wake:
			runtime.Gosched() // whoever can run now may have something to add
			w.commit()
		case <-w.rested.C:
			w.resting = false
			w.commit()
		case <-chores.C:
			w.commit()
			w.tidy()
		case <-s.stop:
			w.commit()
			w.writeHeaders()
			w.syncHeaders()
			w.dropFinished(0)
			return
		}
	}
}

// commit writes the next group, and tells those who wait for it.
func (w *writer) commit() {
	w.mu.Lock()
	g := w.next
	w.next = w.spare
	for _, l := range g.logs {
		l.pending, l.spare = l.spare, l.pending
	}
	w.mu.Unlock()

	if !w.resting || len(g.synced) > 0 {
		w.writeHeaders() // first, so that they share the sync
	}
	err := w.append(g)
	if err != nil && w.dropFinished(0) { // that may have made room
		err = w.append(g)
	}
	if err != nil {
		w.mu.Lock()
		w.bytes -= g.bytes
		w.mu.Unlock()
	}
	if len(g.synced) > 0 {
		w.syncHeaders()
	}
	for _, done := range g.done {
		done(err)
	}
	for _, done := range g.synced {
		done()
	}
	w.recycle(g)
	w.dropFinished(segmentSize)
}

func (w *writer) recycle(g *group) {
	for _, l := range g.logs {
		clear(l.spare.taken)
		l.spare = batch{l.spare.data[:0], l.spare.taken[:0]}
		if cap(l.spare.data) > maxSpare {
			l.spare.data = nil
		}
	}
	clear(g.done)
	clear(g.synced)
	clear(w.placed)
	*g = group{logs: g.logs[:0], done: g.done[:0], synced: g.synced[:0]}
	w.spare = g
}

// append writes and syncs the frames of g, and only then indexes them. If that fails, it leaves no trace.
func (w *writer) append(g *group) (err error) {
	w.placed = w.placed[:0]
	// A cache comes last, since it may speak of the other records.
	for _, caches := range [...]bool{false, true} {
		first := len(w.placed)
		for _, l := range g.logs {
			if l.isCache == caches && err == nil {
				err = w.place(l)
			}
		}
		for _, p := range w.placed[first:] {
			if err == nil && w.options.Sync && !caches {
				err = syncData(p.file)
				delete(w.unsynced, p.segment)
			}
		}
	}
	if err != nil {
		w.undo()
		return err
	}
	w.index()
	return nil
}

// place writes the batch of l to its last segment, and to as many new ones as it fills.
func (w *writer) place(l *log) error {
	data, taken := l.spare.data, l.spare.taken
	for first := true; len(data) > 0; first = false {
		p, err := w.target(l, first)
		if err != nil {
			return err
		}
		seg, size, n := p.segment, 0, 0
		for ; size < len(data) && seg.size+int64(size) < segmentSize && len(seg.offsets)+n < maxFrames; n++ {
			frame := data[size:][:frameSize(data[size:])]
			seal(frame, len(seg.offsets)+n, seg.name.salt)
			size += len(frame)
		}
		p.data, p.taken, data, taken = data[:size], taken[:n], data[size:], taken[n:]
		w.placed = append(w.placed, p)
		if _, err := p.file.WriteAt(p.data, seg.size); err != nil {
			return err
		}
	}
	return nil
}

// target returns the last segment of l if that may be used and has room, and otherwise a new one.
func (w *writer) target(l *log, mayUseLast bool) (p placement, err error) {
	if n := len(l.segments); mayUseLast && n > 0 && l.segments[n-1].hasRoom() { // only this goroutine changes them
		w.mu.Lock()
		defer w.mu.Unlock()
		p.segment = l.segments[n-1]
		p.file, err = p.segment.open()
		return p, err
	}
	l.numbered++
	seg := &segment{log: l, name: fileName{l.name, l.numbered, rand.Uint32()}, size: headerSize, nextDue: Never}
	encodeHeader(&w.header, seg.name.salt, seg.size, &seg.finished)
	seg.file, err = w.create(seg.path(), w.header[:])
	return placement{segment: seg, isNew: true, file: seg.file}, err
}

func (seg *segment) hasRoom() bool {
	return seg.size < segmentSize && len(seg.offsets) < maxFrames && !seg.sealed
}

// create gives path its contents at once, even across a crash, and returns the open file.
func (w *writer) create(path string, contents []byte) (*os.File, error) {
	file, err := os.OpenFile(path+temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = file.Write(contents)
	if err == nil && w.options.Sync {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(path+temporary, path)
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(path+temporary))
	}
	if w.options.Sync {
		if err := durable.SyncFolder(w.dir); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func (w *writer) undo() {
	for _, p := range w.placed {
		var err error
		if p.isNew {
			err = errors.Join(p.file.Close(), os.Remove(p.segment.path()))
		} else {
			err = p.file.Truncate(p.segment.size)
		}
		if err != nil { // its frames would come back at a restart, and be sent though their senders were refused
			w.options.Report(err)
		}
	}
}

func (w *writer) index() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range w.placed {
		seg, data := p.segment, p.data
		if p.isNew {
			seg.log.segments = append(seg.log.segments, seg)
		}
		for _, taken := range p.taken {
			frame := data[:frameSize(data)]
			position := seg.add(frame, int(seg.size), taken != nil || seg.log.isCache)
			if taken != nil {
				*taken = position
			}
			seg.size += int64(len(frame))
			data = data[len(frame):]
		}
		if !seg.log.isCache { // its length is never vouched for, since it is not synced
			w.touch(seg)
		}
	}
}

// writeHeaders leaves a header that cannot be written for the next time. A crash then only repeats its records.
func (w *writer) writeHeaders() {
	w.mu.Lock()
	dirty := w.dirty
	w.dirty, w.hasFinishes = nil, false
	w.mu.Unlock()
	if len(dirty) > 0 {
		w.resting = true
		w.rested.Reset(headerPeriod)
	}
	for _, seg := range dirty {
		w.mu.Lock()
		seg.dirty = false
		gone := !slices.Contains(seg.log.segments, seg)
		encodeHeader(&w.header, seg.name.salt, seg.size, &seg.finished)
		var file *os.File
		var err error
		if !gone {
			file, err = seg.open()
		}
		w.mu.Unlock()
		if gone {
			continue
		}
		if err == nil {
			_, err = file.WriteAt(w.header[:], 0)
		}
		w.unsynced[seg] = true
		if err != nil {
			w.options.Report(err)
			w.mu.Lock()
			w.touch(seg)
			w.mu.Unlock()
		}
	}
}

func (w *writer) syncHeaders() {
	for seg := range w.unsynced {
		w.mu.Lock()
		file, err := seg.open()
		w.mu.Unlock()
		if err == nil && w.options.Sync {
			err = syncData(file)
		}
		if err != nil {
			w.options.Report(err)
		}
	}
	clear(w.unsynced)
}
