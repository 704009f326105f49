package files

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"sync/atomic"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/lineid"
)

// A file is one run of content, under whatever name rotations give it. Its exported fields are stored.
type file struct {
	// Path is the name that its messages bear, and Name the one that it has now.
	Path string      `json:"path"`
	Name string      `json:"name"`
	ID   lineid.File `json:"id,string"`

	Inode    uint64 `json:"inode"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	// First is its first line, Head its first bytes, and Tail the last that were read.
	First sample `json:"first"`
	Head  sample `json:"head"`
	Tail  sample `json:"tail"`
	UTF16 bool   `json:"utf16,omitempty"`

	Finished mark `json:"finished"`
	// Exhausted says that all of it was finished, as Size and Modified found it.
	Exhausted bool `json:"exhausted,omitempty"`
	// Missed is when a scan first failed to find it, or 0.
	Missed int64 `json:"missed,omitempty"`

	input
	content *content // nil while it is closed
	// resume and stop belong to a reading that waits in the middle of the file.
	resume func() (struct{}, bool)
	stop   func()
	err    error     // of the reading that has just ended
	seenAt time.Time // when it was last seen to have changed

	found     bool // by the scan under way
	due       bool // it may have more to read
	final     bool // it is taken to have ended
	ended     bool // it has been read to that end
	truncated bool // its inode holds something else now
	broken    bool // it cannot be read on

	unfinished [][]ack // by batch
	failed     atomic.Bool
	retryAt    time.Time
}

func (f *file) isUnchanged(info os.FileInfo) bool {
	return info.Size() == f.Size && info.ModTime().UnixNano() == f.Modified
}

// observe notes the size and the time of the file.
func (f *file) observe(info os.FileInfo) {
	if !f.isUnchanged(info) {
		f.Size, f.Modified, f.seenAt = info.Size(), info.ModTime().UnixNano(), time.Now()
		f.due, f.final, f.ended, f.Exhausted = !f.broken, false, false, false
	}
}

// poll looks at a file between scans, if it is busy or no scan can find it.
func (s *source) poll(f *file, now time.Time) {
	if f.content != nil && (f.Missed != 0 || now.Sub(f.seenAt) < activeFor) {
		if info, err := f.content.Stat(); err == nil {
			f.observe(info)
		}
	}
	isRotated := f.Name != f.Path || f.Missed != 0
	if isRotated && !f.final && !f.Exhausted && now.Sub(f.seenAt) >= settleTime {
		f.final, f.due = true, !f.broken
	}
}

// visit gives f a turn, and leaves it due if it has more at hand.
func (s *source) visit(ctx context.Context, f *file) error {
	f.due = false
	if f.content == nil {
		if f.Missed != 0 || f.truncated {
			return nil
		}
		c, err := openContent(f.Name, f.Inode)
		if err != nil {
			return s.lose(f, err)
		}
		s.hold(f, c)
	}
	if f.resume == nil {
		f.resume, f.stop = iter.Pull(func(yield func(struct{}) bool) {
			f.err = s.read(ctx, f, func() bool { return yield(struct{}{}) })
		})
	}
	_, waits := f.resume()
	s.flush(ctx)
	if s.positions != nil {
		s.positions.changed = true
	}
	if waits {
		return nil
	}
	f.stopReading()
	if s.held > maxHeld && !f.due && f.Missed == 0 {
		s.drop(f)
	}
	switch err := f.err; {
	case err == nil:
		f.ended = true
	case errors.Is(err, errPaused):
	case errors.Is(err, errMoved):
		f.truncated = true
		return s.lose(f, err)
	case errors.Is(err, io.ErrUnexpectedEOF) && s.settings.Follow && time.Since(time.Unix(0, f.Modified)) < settleTime: // its gzip is being written
	default:
		f.broken = !errors.Is(err, io.ErrUnexpectedEOF)
		return f.explain(err)
	}
	return nil
}

// lose leaves it to a scan to find f again, if there will be one.
func (s *source) lose(f *file, why error) error {
	s.drop(f)
	if !s.settings.Follow {
		return f.explain(why)
	}
	s.rescan = s.rescan || errors.Is(why, errMoved)
	s.trouble(f.Name, why)
	f.Size = -1 // so that it is due when it is found
	return nil
}

// read is one reading of f, from what it has reached. Lines of UTF-8 can be taken up at any
// offset, so their reading ends with each turn. Any other keeps its state, and calls wait.
func (s *source) read(ctx context.Context, f *file, wait func() bool) error {
	from := mark{Offset: f.First.At}
	seeks := s.readsLines() && s.encoding == nil && !f.UTF16
	if seeks {
		from = f.reached
	}
	r := &fileReader{source: s, file: f, offset: from.Offset, wait: wait}
	if f.content.gzipped {
		var err error
		if r.inflated, err = f.content.from(from.Offset); err != nil {
			return err
		}
	} else if seeks {
		r.wait = func() bool { return false }
	}
	turn := r.offset
	return s.consume(ctx, &f.input, s.decode(r, f.UTF16), from, func() bool {
		if r.offset-turn < turnBytes {
			return true
		}
		turn, f.due = r.offset, true
		return r.wait()
	})
}

func (s *source) hold(f *file, c *content) {
	s.drop(f)
	f.content = c
	s.held++
}

// drop closes the file of f.
func (s *source) drop(f *file) {
	f.stopReading()
	if f.content != nil {
		f.content.Close()
		f.content = nil
		s.held--
	}
}

func (f *file) stopReading() {
	if f.stop != nil {
		f.stop()
		f.resume, f.stop = nil, nil
	}
}

// A fileReader reads a file as it grows, and fails with errMoved if it is truncated.
type fileReader struct {
	source   *source
	file     *file
	offset   int64
	inflated io.Reader // nil unless the file is gzip
	wait     func() bool
	paused   bool
}

func (r *fileReader) Read(p []byte) (n int, err error) {
	s := r.source
	for !r.paused && s.host.Stopping.Err() == nil {
		if r.inflated != nil {
			n, err = r.inflated.Read(p)
		} else {
			n, err = r.readPlain(p)
		}
		r.offset += int64(n)
		if !errors.Is(err, io.EOF) || r.inflated != nil || r.file.final || !s.settings.Follow {
			return n, err
		}
		r.paused = !r.wait()
	}
	return 0, errPaused
}

// readPlain checks the samples after it reads, since the read may have begun in the middle of new
// content. The size cannot tell, as the file may have regrown.
func (r *fileReader) readPlain(p []byte) (int, error) {
	f, scratch := r.file, r.source.scratch
	if end, skips := r.source.ends[f.Name]; skips {
		p = p[:min(int64(len(p)), max(end-r.offset, 0))]
	}
	n, err := f.content.ReadAt(p, r.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	head, tail := f.Head, f.Tail
	if end := r.offset + int64(n); end > tail.end() {
		tail = f.sample(scratch, max(end-sampleBytes, head.At), end)
		if head.Length < sampleBytes {
			head = f.sample(scratch, head.At, min(end, head.At+sampleBytes))
		}
	}
	for _, known := range []sample{f.Head, f.Tail} {
		if f.sample(scratch, known.At, known.end()) != known {
			return 0, errMoved
		}
	}
	f.Head, f.Tail = head, tail
	if n > 0 {
		return n, nil
	}
	return 0, cmp.Or(err, io.EOF)
}

func (f *file) sample(scratch []byte, from, to int64) sample {
	n, _ := f.content.ReadAt(scratch[:to-from], from) // a short read gives another sample
	return sampleOf(scratch[:n], from)
}
