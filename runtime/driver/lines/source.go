// Package lines connects a relay to standard streams and files, one message to a line.
//
// A source keeps no position and takes no ack: a line that was read and not
// delivered when the process was killed is not read again, except that a file
// starts from its top, with the same ids. A destination appends whole lines, and groups those that
// are at hand into one write.
package lines

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const followInterval = 250 * time.Millisecond

// FromStdin returns a source that reads standard input.
func FromStdin(s settings.LineInput) driver.Source {
	return &source{settings: settings.FileInput{LineInput: s}, file: os.Stdin}
}

// FromFile returns a source that reads a file.
func FromFile(s settings.FileInput) driver.Source {
	var seen map[uint64]int
	if s.Follow {
		seen = map[uint64]int{}
	}
	return &source{settings: s, newNamer: func(file *os.File) lineNamer { return newNamer(file, seen) }}
}

type source struct {
	settings settings.FileInput
	file     *os.File
	log      *slog.Logger
	newNamer func(*os.File) lineNamer // nil for stdin, which then links no hash
}

func (s *source) Finite() bool { return !s.settings.Follow }

func (s *source) Open(h *driver.Host) (err error) {
	if s.log = h.Log; s.file == nil {
		s.file, err = os.Open(s.settings.Path)
	}
	return err
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	for {
		p := &pump{in: in, log: s.log, subject: s.settings.Path, envelopes: s.settings.Format == "envelope"}
		if s.newNamer != nil {
			p.namer = s.newNamer(s.file)
		}
		if !s.settings.Follow {
			return p.run(ctx, s.file)
		}
		f := &follower{ctx: ctx, path: s.settings.Path, file: s.file}
		err := p.run(ctx, f)
		if s.file.Close(); err != nil || ctx.Err() != nil {
			return err
		}
		s.file = f.successor
	}
}

// A follower reads a file as it grows. It reaches the end only when the file
// has been truncated or replaced, and then holds the file to read next.
type follower struct {
	ctx       context.Context
	path      string
	file      *os.File
	offset    int64
	successor *os.File
}

func (f *follower) Read(p []byte) (int, error) {
	for {
		n, err := f.file.Read(p)
		if f.offset += int64(n); !errors.Is(err, io.EOF) || f.successor != nil {
			return n, err
		}
		if err := backoff.Sleep(f.ctx, followInterval); err != nil {
			return 0, err
		}
		if truncated := f.look(); truncated && f.successor != nil {
			return 0, io.EOF
		}
	}
}

// look opens the successor if the file was truncated or another has its path.
// A file that was only replaced is still read to its end, and is followed until
// the new one has content, since its writer may not have moved yet.
func (f *follower) look() (truncated bool) {
	current, err := f.file.Stat()
	if err != nil || !current.Mode().IsRegular() {
		return false
	}
	truncated = current.Size() < f.offset
	if named, err := os.Stat(f.path); err == nil && (truncated || !os.SameFile(current, named) && named.Size() > 0) {
		f.successor, _ = os.Open(f.path) // if it has gone again, the next look will tell
	}
	return truncated
}
