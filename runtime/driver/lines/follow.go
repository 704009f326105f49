package lines

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
)

const (
	followInterval = 250 * time.Millisecond
	// tailBytes is how much of what it has read a follower compares with the file.
	tailBytes = 4 << 10
)

// A follower reads a file as it grows. It reaches the end only when the file
// has been truncated or replaced, and then holds the file to read next.
type follower struct {
	ctx       context.Context
	path      string
	file      *os.File
	offset    int64
	tail      []byte // what was read just before offset
	successor *os.File
}

func (f *follower) Read(p []byte) (int, error) {
	for {
		n, err := f.file.Read(p)
		switch {
		case f.truncated(): // this comes after the read, which may have begun in the middle of new content
			if f.openSuccessor(); f.successor != nil {
				return 0, io.EOF
			}
		case !errors.Is(err, io.EOF) || f.successor != nil:
			f.advance(p[:n])
			return n, err
		}
		if err := backoff.Sleep(f.ctx, followInterval); err != nil {
			return 0, err
		}
		if f.replaced() {
			f.openSuccessor()
		}
	}
}

func (f *follower) advance(read []byte) {
	f.offset += int64(len(read))
	f.tail = append(f.tail, read[max(len(read)-tailBytes, 0):]...)
	f.tail = f.tail[max(len(f.tail)-tailBytes, 0):]
}

// truncated reports whether the file has lost what was last read of it. Its size cannot tell, as it may have regrown.
func (f *follower) truncated() bool {
	if info, err := f.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return false
	}
	now := make([]byte, len(f.tail))
	if _, err := f.file.ReadAt(now, f.offset-int64(len(now))); err != nil {
		return errors.Is(err, io.EOF)
	}
	// A writer that does not append goes on at its old offset, behind a hole, and nothing is missed.
	isHole := len(bytes.TrimLeft(now, "\x00")) == 0
	return !isHole && !bytes.Equal(now, f.tail)
}

// replaced reports whether another file has the path. An empty one does not
// count, since the writer may not have moved to it yet.
func (f *follower) replaced() bool {
	current, err := f.file.Stat()
	if err != nil || !current.Mode().IsRegular() {
		return false
	}
	named, err := os.Stat(f.path)
	return err == nil && !os.SameFile(current, named) && named.Size() > 0
}

func (f *follower) openSuccessor() {
	if f.successor == nil {
		f.successor, _ = os.Open(f.path) // if it has gone again, the next look will tell
	}
}
