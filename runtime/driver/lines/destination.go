package lines

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

// ToStdout returns a destination that writes to standard output.
func ToStdout(s settings.LineOutput) driver.Destination {
	return &destination{settings: s, out: appender{file: os.Stdout}}
}

// ToStderr returns a destination that writes to standard error, between the log's lines.
func ToStderr(s settings.LineOutput) driver.Destination {
	return &destination{settings: s, out: appender{file: os.Stderr}}
}

// ToFile returns a destination that appends to a file.
func ToFile(s settings.FileOutput) driver.Destination { return ToCompressedFile(s, nil) }

// A Compressor writes a file in parts, each of which is whole by itself.
type Compressor interface {
	// Resume makes a file that is not empty fit to be appended to.
	Resume(path string) error
	// Append adds all of text to file, or none.
	Append(file *os.File, text []byte) error
}

// ToCompressedFile returns a destination that appends to a file through c, unless that is nil.
func ToCompressedFile(s settings.FileOutput, c Compressor) driver.Destination {
	return &destination{settings: s.LineOutput, path: s.Path.Text, synced: *s.WithDefaults().Sync, out: appender{compressor: c}}
}

type destination struct {
	settings settings.LineOutput
	path     string // empty for a standard stream
	synced   bool   // a write counts only once it would survive a power cut
	host     *driver.Host
	out      appender
}

func (d *destination) Open(h *driver.Host) error {
	d.host = h
	if d.path == "" {
		return nil
	}
	mode := os.FileMode(0o640)
	if h.DeadLetters {
		mode = 0o600
	}
	return d.out.open(d.path, mode)
}

func (d *destination) Close() error {
	if d.path == "" {
		return nil
	}
	return d.out.file.Close()
}

func (d *destination) Sink() string {
	if d.path == "" {
		return d.out.file.Name()
	}
	return filepath.Clean(d.path)
}

func (d *destination) BodyOnly() bool {
	return d.settings.Format == "body" && d.settings.Body.Func == nil
}

func (d *destination) Send(ctx context.Context, m *message.Message) (*driver.Reply, error) {
	var errs [1]error
	d.SendBatch(ctx, []*message.Message{m}, errs[:])
	return nil, errs[0]
}

// A page is encoded lines, and where each message's line ends.
type page struct {
	text []byte
	ends []int
}

var pages = sync.Pool{New: func() any { return new(page) }}

func (d *destination) SendBatch(_ context.Context, msgs []*message.Message, errs []error) {
	p := pages.Get().(*page)
	defer pages.Put(p)
	p.text, p.ends = p.text[:0], p.ends[:0]
	for i, m := range msgs {
		if text, err := d.appendLine(p.text, m); err == nil {
			p.text = text
		} else {
			errs[i] = err
		}
		p.ends = append(p.ends, len(p.text))
	}
	written, err := d.out.write(p.text)
	if written > 0 && d.synced && d.out.regular {
		if unsynced := d.out.sync(); unsynced != nil {
			written, err = 0, unsynced
		}
	}
	if err == nil {
		return
	}
	err = d.classify(err)
	for i, end := range p.ends {
		if end > written && errs[i] == nil {
			errs[i] = err
		}
	}
}

func (d *destination) appendLine(dst []byte, m *message.Message) ([]byte, error) {
	body, err := d.settings.Body.Body(m)
	if err != nil {
		return nil, driver.TemplateError("body", err)
	}
	if d.settings.Format == "body" {
		body = bytes.TrimRight(body, "\n")
		if bytes.IndexByte(body, '\n') >= 0 {
			return driver.AppendLine(dst, value.View(body))
		}
		return append(append(dst, body...), '\n'), nil
	}
	if d.settings.Body.IsSet() {
		m = m.Copy()
		m.SetBody(body)
	}
	if dst, err = message.AppendWire(dst, m); err != nil {
		return nil, driver.Fail(driver.Permanent, err)
	}
	return append(dst, '\n'), nil
}

func (d *destination) classify(err error) error {
	if d.path == "" && errors.Is(err, syscall.EPIPE) { // its reader has gone for good
		d.host.Fail(fmt.Errorf("destination %q: %w", d.host.Name, err))
		return driver.Refuse(err, "io")
	}
	return driver.Fail(driver.Transient, err, "io")
}
