// Package files reads and writes files in all the ways that package lines does not: by
// pattern, through rotations, from a saved position, as CSV or JSON, joined into
// messages of several lines, and through gzip.
//
// With positions, a source saves only what is finished, so a crash may repeat
// messages, with the ids that they had, but does not lose them. One goroutine
// reads all the files of a source in turn.
package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"sync"
	"time"

	"golang.org/x/text/encoding"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver/lines"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	pollInterval = 250 * time.Millisecond
	// A scan is followed by a pause of scanShare times its length, so that many idle files cost little.
	scanShare    = 150
	maxScanPause = 10 * time.Second
	// activeFor is how long after a change a file is polled between scans.
	activeFor = 10 * time.Second
	// settleTime is how long a rotated file must be unchanged before its last line needs no newline.
	settleTime = 5 * time.Second
	// turnBytes is how much of a file is read before the next has its turn.
	turnBytes = 1 << 20
	// maxHeld bounds the files that stay open between turns.
	maxHeld = 2048
)

// FromStdin returns a source that reads standard input. charset may be nil.
func FromStdin(s settings.LineInput, charset encoding.Encoding) driver.Source {
	if s.Format != "csv" && s.Format != "json" && s.Multiline == nil && charset == nil { // as a variable may have it
		return lines.FromStdin(s)
	}
	return &source{settings: settings.FileInput{LineInput: s}.WithDefaults(), stream: os.Stdin, encoding: charset}
}

// FromFile returns a source that reads files. charset may be nil, and buffer is the path of the disk buffer, if any.
func FromFile(s settings.FileInput, charset encoding.Encoding, buffer string) driver.Source {
	return &source{settings: s.WithDefaults(), encoding: charset, buffer: buffer}
}

type source struct {
	settings settings.FileInput
	encoding encoding.Encoding // nil for UTF-8
	buffer   string

	host    *driver.Host
	in      driver.Intake
	limit   int
	starts  *regexp.Regexp // nil without multiline
	maxWait time.Duration
	stream  *os.File // stdin, a pipe or a device, which is read in place of any file
	pattern pattern

	// mu is held by the goroutine that reads, except while it waits.
	mu        sync.Mutex
	state     state
	positions *positions       // nil if none are kept
	held      int              // open files
	rescan    bool             // a file is not where or what it was
	ends      map[string]int64 // the sizes at the start, while start: end skips to them
	troubles  map[string]bool
	out       outbox
	scratch   []byte
}

func (s *source) Finite() bool { return !s.settings.Follow }

func (s *source) Open(h *driver.Host) (err error) {
	s.host, s.scratch = h, make([]byte, sampleBytes+readBytes)
	if m := s.settings.Multiline; m != nil {
		s.maxWait = m.WithDefaults().MaxWait
		if s.starts, err = regexp.Compile(m.Starts); err != nil {
			return fmt.Errorf("multiline.starts: %w", err)
		}
	}
	if s.stream != nil {
		return nil
	}
	if info, err := os.Stat(s.settings.Path); err == nil && info.IsDir() {
		return fmt.Errorf("path %s is a folder; end it with a pattern, such as /*.log", s.settings.Path)
	} else if err == nil && !info.Mode().IsRegular() {
		s.stream, err = os.Open(s.settings.Path)
		return err
	}
	s.state = state{Version: version, Began: time.Now().UnixNano()}
	if path := s.settings.PositionsFile(h.RelayName, h.Name, s.buffer); path != "" {
		if s.positions, err = openPositions(path, &s.state); err != nil {
			return fmt.Errorf("positions: %w", err)
		}
		h.OnClose(s.close)
	}
	if s.pattern, err = newPattern(&s.settings, s.state.Files); err != nil {
		return err
	}
	if s.settings.Start == "end" && (s.positions == nil || s.positions.isNew) {
		s.ends = map[string]int64{}
		for _, c := range s.list(false) {
			s.ends[c.name] = c.info.Size()
		}
	}
	return s.checkPath()
}

// checkPath reports a path that gives nothing to read. A followed file may yet appear.
func (s *source) checkPath() error {
	var err error
	if s.pattern.literal {
		var file *os.File
		if file, err = os.Open(s.settings.Path); err == nil {
			return file.Close()
		}
	} else if len(s.list(false)) == 0 {
		err = fmt.Errorf("path %s: %w", s.settings.Path, os.ErrNotExist)
	}
	if s.settings.Follow && errors.Is(err, os.ErrNotExist) {
		s.host.Log.Warn("no file has this path yet", "path", s.settings.Path,
			"help", "if the file exists, check the path, the working directory and the mount")
		return nil
	}
	return err
}

func (s *source) Run(ctx context.Context, in driver.Intake) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.in, s.limit = in, in.MaxBodyBytes(settings.BodyLimit)
	if s.stream != nil {
		return s.readStream(ctx)
	}
	defer s.release(ctx)
	if err := s.begin(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	if s.settings.Follow {
		return s.follow(ctx)
	}
	return s.readAll(ctx)
}

// begin finds the files, and where to start in each.
func (s *source) begin(ctx context.Context) error {
	s.scan(true)
	for _, f := range s.state.Files {
		if s.ends[f.Name] > 0 {
			for f.due && ctx.Err() == nil {
				_ = s.visit(ctx, f) // nothing in it was asked for
			}
			f.Finished, f.due, f.ended = f.reached, !f.broken, false
		}
	}
	s.ends = nil
	if s.positions == nil || ctx.Err() != nil {
		return nil
	}
	s.positions.keepSaving(s)
	return s.save()
}

// readAll reads each file to its end. One bad file of several does not stop the rest.
func (s *source) readAll(ctx context.Context) error {
	for _, f := range s.state.Files {
		for f.due && ctx.Err() == nil {
			if err := s.visit(ctx, f); err != nil && s.pattern.literal {
				return err
			} else if err != nil {
				s.in.Reject("invalid", true, err)
			}
		}
		s.drop(f)
	}
	return nil
}

func (s *source) follow(ctx context.Context) error {
	nextScan := time.Now().Add(pollInterval)
	for ctx.Err() == nil {
		if !s.readDue(ctx) && !s.rescan {
			s.unlocked(func() { _ = backoff.Sleep(ctx, pollInterval) })
		}
		began := time.Now()
		if !s.rescan && began.Before(nextScan) {
			continue
		}
		adopted := s.scan(false)
		nextScan = began.Add(min(max(scanShare*time.Since(began), pollInterval), maxScanPause))
		if adopted && s.positions != nil { // the ids of their lines must survive a crash
			if err := s.save(); err != nil {
				return err
			}
		}
	}
	return nil
}

// readDue gives a turn to each file that has something to read, and reports whether any has more.
func (s *source) readDue(ctx context.Context) (more bool) {
	now := time.Now()
	behind := map[string]bool{} // the paths whose older files are not finished
	for _, f := range s.state.Files {
		if ctx.Err() != nil || behind[f.Path] {
			continue
		}
		if f.failed.Load() {
			s.rewind(f, now)
			continue
		}
		s.poll(f, now)
		if f.due {
			if err := s.visit(ctx, f); err != nil {
				s.in.Reject("invalid", true, err)
			}
		}
		if f.due {
			behind[f.Path], more = true, true
		} else if f.joined.isOverdue(now, s.maxWait) {
			s.endJoined(ctx, &f.input)
			s.flush(ctx)
		}
	}
	return more
}

// release closes the files. A message that may have more lines is left for the next start, if that will find it.
func (s *source) release(ctx context.Context) {
	for _, f := range s.state.Files {
		if s.positions == nil {
			s.endJoined(ctx, &f.input)
			s.flush(ctx)
		}
		s.drop(f)
	}
}

func (s *source) unlocked(wait func()) {
	s.mu.Unlock()
	defer s.mu.Lock()
	wait()
}

// trouble reports, once, why a file or a folder cannot be read.
func (s *source) trouble(path string, err error) {
	if s.in == nil || s.troubles[path] || errors.Is(err, errMoved) || errors.Is(err, os.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) {
		return
	}
	if s.troubles == nil || len(s.troubles) > maxHeld {
		s.troubles = map[string]bool{}
	}
	s.troubles[path] = true
	s.in.Reject("invalid", true, fmt.Errorf("cannot read %s: %w", path, err))
}
