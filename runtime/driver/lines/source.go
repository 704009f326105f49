// Package lines connects a relay to standard streams and files, one message to a line.
//
// A source keeps no position and takes no ack: a line that was read and not
// delivered when the process was killed is not read again, except that a file
// starts from its top, with the same ids. A destination appends whole lines, and groups those that
// are at hand into one write.
package lines

import (
	"context"
	"log/slog"
	"os"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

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
