package segment

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/durable"
)

// keptSize is how large the last segment of an idle log may stay when all of it is finished.
const keptSize = 256 << 10

// tidy gives back space and descriptors.
func (w *writer) tidy() {
	w.dropFinished(keptSize)
	w.mu.Lock()
	var idle, sparse []*segment
	for _, l := range w.logs {
		for i, seg := range l.segments {
			switch {
			case seg.active || seg.dirty:
			case seg.liveBytes < seg.size/8 && seg.size > keptSize && !l.isCache:
				sparse = append(sparse, seg)
			case seg.file != nil && i+1 < len(l.segments):
				idle = append(idle, seg)
			}
			seg.active = false
		}
	}
	w.mu.Unlock()
	for _, seg := range idle {
		w.report(seg.close())
	}
	for _, seg := range sparse {
		w.report(w.rewrite(seg))
	}
}

func (w *writer) report(err error) {
	if err != nil {
		w.options.Report(err)
	}
}

// dropFinished deletes the segments that hold nothing of use, and reports whether
// there were any. It keeps the last of a log if that is smaller than keep.
func (w *writer) dropFinished(keep int64) bool {
	var dropped []*segment
	w.mu.Lock()
	for _, l := range w.logs {
		dropped = l.dropFinished(dropped, keep)
	}
	w.mu.Unlock()
	for _, seg := range dropped {
		delete(w.unsynced, seg)
		w.report(errors.Join(seg.close(), os.Remove(seg.path())))
	}
	// A segment that came back after a power cut would repeat its records out of order.
	if len(dropped) > 0 && w.options.Sync {
		w.report(durable.SyncFolder(w.dir))
	}
	return len(dropped) > 0
}

func (l *log) dropFinished(dropped []*segment, keep int64) []*segment {
	if len(l.segments) == 0 {
		return dropped
	}
	last, over := l.segments[len(l.segments)-1], -l.maxBytes
	if l.isCache {
		for _, seg := range l.segments[:len(l.segments)-1] {
			over += seg.size
		}
	}
	l.segments = slices.DeleteFunc(l.segments, func(seg *segment) bool {
		spent := seg.live == 0
		if l.isCache {
			spent = over > 0 || seg.lastDue < time.Now().UnixNano()
		}
		if !spent || seg == last && seg.size < keep {
			return false
		}
		over -= seg.size
		l.live -= seg.live
		dropped = append(dropped, seg)
		return true
	})
	return dropped
}

// rewrite replaces a segment that holds only stragglers with one that has just those.
func (w *writer) rewrite(seg *segment) error {
	var old bytes.Buffer
	if err := readInto(&old, seg.path()); err != nil {
		return err
	}
	w.mu.Lock()
	finished, offsets := seg.finished, slices.Clone(seg.offsets)
	w.mu.Unlock()
	data := make([]byte, headerSize)
	for i, offset := range offsets {
		if finished.has(i) {
			continue
		}
		frame := frameAt(old.Bytes()[min(int(offset), old.Len()):], seg.name.salt)
		if frame == nil { // its reader will set it aside
			return nil
		}
		offsets[i], data = uint32(len(data)), append(data, frame...)
	}
	encodeHeader((*[headerSize]byte)(data), seg.name.salt, int64(len(data)), &finished)

	seg.io.Lock()
	defer seg.io.Unlock()
	w.mu.Lock() // Take reads the file under this lock
	defer w.mu.Unlock()
	if seg.file != nil { // Windows replaces no file that is open
		w.report(seg.file.Close())
		seg.file = nil
	}
	file, err := w.create(seg.path(), data)
	if info, statErr := os.Stat(seg.path()); statErr == nil && info.Size() == int64(len(data)) {
		seg.file, seg.offsets, seg.size, seg.sealed = file, offsets, info.Size(), true
	}
	return err
}
