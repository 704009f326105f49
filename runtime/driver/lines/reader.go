package lines

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const (
	chunkBytes = 256 << 10
	chunkLines = 1024
	// growth is steep, so that a long line leaves little garbage. Pages take memory only once they are used.
	growth = 10
)

var (
	errUTF16 = errors.New("the input is UTF-16; set charset: utf-16, or save it as UTF-8")
	errGzip  = errors.New("the input is gzip; read it from a file whose name ends in .gz, or through zcat")
)

// WarnOfCR logs that the lines of the input end in CR alone.
func WarnOfCR(log *slog.Logger) {
	log.Warn("the input seems to have CR line ends, and is read as one line", "help", "save it with LF or CRLF")
}

// WarnOfJSON logs a warning if the first line of an input shows that its lines are not its records.
func WarnOfJSON(log *slog.Logger, first []byte) {
	first = bytes.TrimSpace(first)
	rest, isArray := bytes.CutPrefix(first, []byte("["))
	if rest = bytes.TrimSpace(rest); isArray && (len(rest) == 0 || rest[0] == '{') {
		log.Warn("the input seems to be a JSON array, and is read by lines", "help", "set format: json to get a message for each element")
	} else if string(first) == "{" {
		log.Warn("the input seems to be JSON of several lines, and is read by lines", "help", "set format: json to get a message for each value")
	}
}

// A chunk is whole lines, in memory that is used again for a later chunk.
type chunk struct {
	buf     []byte
	lines   []line
	skipped []error // one for each line over the limit
}

type line struct {
	number int
	text   []byte
}

// A reader cuts a stream into chunks.
type reader struct {
	r      io.Reader
	limit  int
	stride int // the most that is read at once, up to chunkBytes
	log    *slog.Logger

	rest       []byte // read, and not yet in a chunk
	number     int    // of the last line seen
	discarding bool   // inside a line that is over the limit
	warned     bool   // of line ends
	err        error  // from r
}

// next fills c with the lines that are at hand, waiting only if there are none.
// It leaves out blank lines. c may hold lines even if there is an error.
func (r *reader) next(c *chunk) error {
	if cap(c.buf) > 2*growth*chunkBytes && len(c.buf) < 2*chunkBytes {
		c.buf = nil // the long lines are over
	}
	c.buf = append(slices.Grow(c.buf[:0], chunkBytes), r.rest...)
	c.lines, c.skipped = c.lines[:0], c.skipped[:0]
	start, searched := 0, 0
	for len(c.lines) < chunkLines {
		if n := bytes.IndexByte(c.buf[searched:], '\n'); n >= 0 {
			r.add(c, c.buf[start:searched+n])
			start, searched = searched+n+1, searched+n+1
			continue
		}
		if r.err != nil {
			return r.finish(c, c.buf[start:])
		}
		if len(c.lines)+len(c.skipped) > 0 {
			break
		}
		c.buf, start = c.buf[:copy(c.buf, c.buf[start:])], 0
		if len(c.buf) > r.limit+len(value.BOM+"\r") {
			if r.number == 0 && !r.discarding {
				WarnOfJSON(r.log, value.TrimBOM(c.buf))
			}
			c.buf, r.discarding = c.buf[:0], true
		}
		searched = len(c.buf)
		r.fill(c)
		if err := r.checkStart(c.buf); err != nil {
			return err
		}
	}
	r.rest = append(r.rest[:0], c.buf[start:]...)
	return nil
}

// fill reads once, and no more than a chunk, so that little is left over after a long line.
func (r *reader) fill(c *chunk) {
	if len(c.buf) == cap(c.buf) {
		c.buf = append(make([]byte, 0, min(growth*len(c.buf), r.limit+chunkBytes)), c.buf...)
	}
	var n int
	n, r.err = r.r.Read(c.buf[len(c.buf):min(cap(c.buf), len(c.buf)+r.stride)])
	c.buf = c.buf[:len(c.buf)+n]
	if read := c.buf[len(c.buf)-n:]; r.number == 0 && !r.warned && bytes.IndexByte(read, '\n') < 0 && bytes.IndexByte(read[:max(n-1, 0)], '\r') >= 0 {
		r.warned = true
		WarnOfCR(r.log)
	}
}

// finish handles what is left when the stream ends: at a true end, a last line needs no newline.
func (r *reader) finish(c *chunk, last []byte) error {
	r.rest = nil
	if errors.Is(r.err, io.EOF) && (len(last) > 0 || r.discarding) {
		r.add(c, last)
	}
	return r.err
}

// checkStart refuses an input that is no UTF-8 text by its first bytes.
func (r *reader) checkStart(text []byte) error {
	if r.number > 0 || r.discarding || len(text) < 2 {
		return nil
	}
	switch string(text[:2]) {
	case "\xff\xfe", "\xfe\xff":
		return errUTF16
	case "\x1f\x8b":
		return errGzip
	}
	return nil
}

func (r *reader) add(c *chunk, text []byte) {
	if r.number++; r.number == 1 && !r.discarding {
		WarnOfJSON(r.log, value.TrimBOM(text))
	}
	// Files joined by cat have a byte-order mark at the start of each.
	text = value.TrimBOM(bytes.TrimSuffix(text, []byte("\r")))
	switch {
	case r.discarding || len(text) > r.limit:
		r.discarding = false
		c.skipped = append(c.skipped, fmt.Errorf("line %d is longer than max_body_bytes (%d)", r.number, r.limit))
	case len(text) > 0 && (text[0] == '{' || len(bytes.TrimSpace(text)) > 0):
		c.lines = append(c.lines, line{r.number, text})
	}
}
