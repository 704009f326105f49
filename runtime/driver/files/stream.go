package files

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// readStream reads stdin, a pipe or a device, which has no position.
func (s *source) readStream(ctx context.Context) error {
	in := &input{subject: s.settings.Path}
	pipe := &streamReader{ctx: ctx, source: s, input: in, reads: make(chan read), buf: make([]byte, readBytes)}
	text, err := s.unwrap(pipe)
	if err == nil {
		err = s.consume(ctx, in, text, mark{}, func() bool { return true })
	}
	s.endJoined(ctx, in)
	s.flush(ctx)
	if err == nil || errors.Is(err, errPaused) {
		return nil
	}
	return in.explain(err)
}

// unwrap inflates and decodes a stream, as its first bytes ask.
func (s *source) unwrap(r io.Reader) (io.Reader, error) {
	text := bufio.NewReader(r)
	start, _ := text.Peek(2) // an error comes again with the next read
	if string(start) == gzipStart {
		inflated, err := inflate(text)
		if err != nil {
			return nil, err
		}
		text = bufio.NewReader(inflated)
		start, _ = text.Peek(2)
	}
	return s.decode(text, isUTF16(start)), nil
}

const gzipStart = "\x1f\x8b"

// An inflater names gzip in its errors.
type inflater struct{ gzip *gzip.Reader }

func inflate(r io.Reader) (io.Reader, error) {
	z, err := gzip.NewReader(r)
	return inflater{z}, gzipError(err)
}

func (z inflater) Read(p []byte) (int, error) {
	n, err := z.gzip.Read(p)
	return n, gzipError(err)
}

func gzipError(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("its gzip is damaged or cut short: %w", err)
}

// A streamReader hands over what has been read before it waits for more, and can be stopped in that wait.
type streamReader struct {
	ctx    context.Context
	source *source
	input  *input
	reads  chan read
	buf    []byte
	last   read
}

type read struct {
	text []byte
	err  error
}

func (r *streamReader) Read(p []byte) (int, error) {
	for len(r.last.text) == 0 {
		if r.last.err != nil {
			return 0, r.last.err
		}
		r.last = r.next()
	}
	n := copy(p, r.last.text)
	r.last.text = r.last.text[n:]
	return n, nil
}

func (r *streamReader) next() read {
	s := r.source
	s.flush(r.ctx)
	if r.ctx.Err() != nil {
		return read{err: errPaused}
	}
	go r.fetch()
	var overdue <-chan time.Time
	if len(r.input.joined.text) > 0 {
		overdue = time.After(s.maxWait)
	}
	for {
		select {
		case next := <-r.reads:
			return next
		case <-overdue:
			s.endJoined(r.ctx, r.input)
			s.flush(r.ctx)
		case <-r.ctx.Done():
			return read{err: errPaused}
		}
	}
}

// fetch reads once. It may stay blocked after the source has stopped.
func (r *streamReader) fetch() {
	n, err := r.source.stream.Read(r.buf)
	if errors.Is(err, io.EOF) && r.source.settings.Follow { // a named pipe may get another writer
		err = nil
		time.Sleep(pollInterval)
	}
	select {
	case r.reads <- read{r.buf[:n], err}:
	case <-r.ctx.Done():
		if n > 0 {
			r.source.in.Reject("shutdown", true, fmt.Errorf("%d bytes came after intake had stopped", n))
		}
	}
}
