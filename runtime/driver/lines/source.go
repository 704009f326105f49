// Package lines connects a relay to standard streams and single files, one message to a line.
//
// A source keeps no position and takes no ack: a line that was read and not
// delivered when the process was killed is not read again, except that a file
// starts from its top, with the same ids. A destination appends whole lines, and groups those that
// are at hand into one write. Patterns, positions, formats and gzip belong to package files.
package lines

import (
	"context"
	"log/slog"
	"os"

	"github.com/hikyakuc/hikyakuc/runtime/driver/internal/lineid"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// FromStdin returns a source that reads standard input.
func FromStdin(s settings.LineInput) driver.Source {
	return &source{format: s.Format, file: os.Stdin}
}

// FromFile returns a source that reads one file to its end.
func FromFile(s settings.FileInput) driver.Source {
	info, err := os.Stat(s.Path)
	comesAgain := err == nil && info.Mode().IsRegular() // the lines of a pipe or a device never do
	id := lineid.Whole(s.Path)
	return &source{format: s.Format, path: s.Path, label: func(m *message.Message, number int) {
		m.SetAttribute("file.path", value.String(s.Path))
		if comesAgain {
			id.Name(m, number)
		}
	}}
}

type source struct {
	format string
	path   string
	file   *os.File
	log    *slog.Logger
	label  func(m *message.Message, number int) // nil for stdin, which then links no hash
}

func (s *source) Finite() bool { return true }

func (s *source) Open(h *driver.Host) (err error) {
	s.log = h.Log
	if s.file == nil {
		s.file, err = os.Open(s.path)
	}
	return err
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	p := &pump{in: in, log: s.log, subject: s.path, envelopes: s.format == "envelope", label: s.label}
	return p.run(ctx, s.file)
}
