package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/hikyakuc/hikyakuc/internal/records"
	"github.com/hikyakuc/hikyakuc/runtime/driver/lines"
	"github.com/hikyakuc/hikyakuc/runtime/value"
)

const readBytes = 64 << 10

// errPaused ends a reading that has not come to the end of its input.
var errPaused = errors.New("there is no more to read for now")

// A mark is a place between two records.
type mark struct {
	// Offset counts the bytes before it, once inflated. It is kept only for lines of UTF-8.
	Offset int64 `json:"offset"`
	// Records counts the records before it. In a text of lines, each line is one.
	Records int `json:"records"`
}

// An input is the progress of one file or stream.
type input struct {
	subject string
	file    *file // nil for a stream
	reached mark
	joined  joined
}

// A record is a message to be.
type record struct {
	text   []byte
	line   int
	number int // stands for it in its id
	after  mark
}

func isUTF16(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\xff\xfe")) || bytes.HasPrefix(start, []byte("\xfe\xff"))
}

func (s *source) readsLines() bool { return s.settings.Format != "csv" && s.settings.Format != "json" }

// decode returns the text of r as UTF-8. A byte-order mark outranks the key charset.
func (s *source) decode(r io.Reader, wide bool) io.Reader {
	switch {
	case s.encoding != nil:
		return transform.NewReader(r, unicode.BOMOverride(s.encoding.NewDecoder()))
	case wide:
		return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	}
	return r
}

// consume makes messages of text, which begins at the mark from, leaving out the records that
// were reached before. It returns nil at the end of text, and errPaused if hasTime says no.
func (s *source) consume(ctx context.Context, in *input, text io.Reader, from mark, hasTime func() bool) error {
	var reader records.Reader
	switch s.settings.Format {
	case "csv":
		reader = records.NewCSV(text, s.settings.CSV, s.limit)
	case "json":
		reader = records.NewJSON(text, s.limit)
	default:
		reader = &lineReader{source: s, text: bufio.NewReaderSize(text, readBytes/4), at: &from}
	}
	for hasTime() {
		text, line, err := reader.Next()
		var bad *records.BadRecord
		if err != nil {
			if errors.Is(err, io.EOF) {
				s.endJoined(ctx, in)
				return nil
			}
			if bad, _ = errors.AsType[*records.BadRecord](err); bad == nil {
				return err
			}
		}
		if from.Records++; from.Records <= in.reached.Records {
			continue
		}
		in.reached = from
		switch r := (record{text, line, from.Records, from}); {
		case s.ends != nil:
		case bad != nil:
			s.endJoined(ctx, in)
			s.reject(in, bad)
		case s.starts != nil:
			s.join(ctx, in, r)
		case !isBlank(text):
			s.emit(ctx, in, r)
		}
	}
	return errPaused
}

func isBlank(text []byte) bool {
	return len(text) == 0 || text[0] != '{' && len(bytes.TrimSpace(text)) == 0
}

func (s *source) reject(in *input, bad *records.BadRecord) {
	reason := "invalid"
	if bad.TooLarge {
		reason = "too_large"
	}
	s.in.Reject(reason, true, in.explain(bad))
}

// explain adds the name of the file to err.
func (in *input) explain(err error) error {
	if in.subject == "" {
		return err
	}
	return fmt.Errorf("%s: %w", in.subject, err)
}

// A lineReader is a [records.Reader] of lines, blank ones too.
type lineReader struct {
	source *source
	text   *bufio.Reader
	at     *mark // it moves the offset, and its caller the count
	long   []byte
}

func (r *lineReader) Next() (text []byte, line int, err error) {
	limit, line := r.source.limit, r.at.Records+1
	text, err = r.text.ReadSlice('\n')
	size := len(text)
	if errors.Is(err, bufio.ErrBufferFull) {
		r.long = append(r.long[:0], text...)
		for errors.Is(err, bufio.ErrBufferFull) {
			text, err = r.text.ReadSlice('\n')
			size += len(text)
			if len(r.long) <= limit+len(value.BOM+"\r\n") {
				r.long = append(r.long, text...)
			}
		}
		text = r.long
	}
	if err != nil && (size == 0 || !errors.Is(err, io.EOF)) {
		return nil, line, err
	}
	r.at.Offset += int64(size)
	text = value.TrimBOM(bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r")))
	if line == 1 {
		r.warn(text, err != nil)
	}
	if len(text) > limit {
		return nil, line, &records.BadRecord{Line: line, Reason: fmt.Sprintf("is longer than max_body_bytes (%d)", limit), TooLarge: true}
	}
	return text, line, nil
}

func (r *lineReader) warn(first []byte, isOnly bool) {
	if r.source.starts == nil {
		lines.WarnOfJSON(r.source.host.Log, first)
	}
	if isOnly && bytes.IndexByte(first, '\r') >= 0 {
		lines.WarnOfCR(r.source.host.Log)
	}
}

// joined is a message of several lines that may have more to come.
type joined struct {
	record
	blanks int       // lines that count only if another follows
	idle   time.Time // when it was first seen with no line to read, or zero
}

func (j *joined) isOverdue(now time.Time, maxWait time.Duration) bool {
	if len(j.text) == 0 {
		return false
	}
	if j.idle.IsZero() {
		j.idle = now
	}
	return now.Sub(j.idle) >= maxWait
}

// join adds a line to the message before it. One that would make that too large begins another.
func (s *source) join(ctx context.Context, in *input, r record) {
	j := &in.joined
	if isBlank(r.text) && !s.starts.Match(r.text) {
		j.blanks++
		return
	}
	if len(j.text) > 0 && len(j.text)+j.blanks+len(r.text) < s.limit && !s.starts.Match(r.text) {
		j.text = append(append(j.text, bytes.Repeat([]byte("\n"), j.blanks+1)...), r.text...)
		j.after, j.blanks, j.idle = r.after, 0, time.Time{}
		return
	}
	spare := j.text[:0]
	s.endJoined(ctx, in)
	if !isBlank(r.text) {
		r.text = append(spare, r.text...)
		j.record = r
	}
}

func (s *source) endJoined(ctx context.Context, in *input) {
	if len(in.joined.text) > 0 {
		s.emit(ctx, in, in.joined.record)
	}
	in.joined = joined{}
}
