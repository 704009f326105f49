package httpin

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	// smallBody is the most that is read without room reserved in the buffer.
	smallBody = 64 << 10
	// borrowedBody is the most that is read into memory that is used again. What a route keeps of it is copied.
	borrowedBody = 8 << 10
	// reserveWait is how long a large body waits for that room.
	reserveWait = 5 * time.Second
)

var errTooLarge = errors.New("the body is larger than max_body_bytes")

// room reads the body of one request within the source's limit and the buffer's.
// It reserves at most once: waiting for more while holding some could leave
// every reader stuck.
type room struct {
	in       driver.Intake
	limit    int
	reserved func()         // gives the room back
	arena    *message.Arena // set for a borrowed body
}

var arenas = sync.Pool{New: func() any { return new(message.Arena) }}

func (r *room) newMessage(body []byte) *message.Message {
	if r.arena != nil {
		return r.arena.New(body)
	}
	return message.New(body)
}

func tooLarge(limit int) error { return fmt.Errorf("%w (%d)", errTooLarge, limit) }

// overflows reports whether body is over the limit, and keeps none of it.
func (r *room) overflows(body io.Reader) bool {
	_, err := io.CopyN(io.Discard, body, int64(r.limit)+1)
	return err == nil
}

// read returns the body as it was sent. A large one gets its room only when its
// start has arrived, so that merely announcing it takes none from other callers.
func (r *room) read(req *request) ([]byte, error) {
	if r.arena != nil {
		r.arena.Reset()
		return fill(r.arena.Bytes(int(req.Length)), 0, req.Body)
	}
	if 0 <= req.Length && req.Length <= smallBody {
		return fill(make([]byte, req.Length), 0, req.Body)
	}
	inflated := 0
	if isGzip(req) {
		inflated = r.limit
	}
	if req.Length < 0 {
		return r.readPieces(io.LimitReader(req.Body, int64(r.limit)+1), r.limit+inflated)
	}
	start, err := fill(make([]byte, smallBody), 0, req.Body)
	if err == nil {
		err = r.reserve(int(req.Length) + inflated)
	}
	if err != nil {
		return nil, err
	}
	data := make([]byte, req.Length)
	return fill(data, copy(data, start), req.Body)
}

func fill(data []byte, from int, body io.Reader) ([]byte, error) {
	_, err := io.ReadFull(body, data[from:])
	return data, err
}

// readPieces reads to the end of body, and joins what it read only if that is within the limit.
func (r *room) readPieces(body io.Reader, need int) ([]byte, error) {
	var pieces [][]byte
	for size := 0; ; {
		piece, err := io.ReadAll(io.LimitReader(body, smallBody))
		switch size += len(piece); {
		case size > r.limit:
			return nil, tooLarge(r.limit)
		case err == nil && size > smallBody:
			err = r.reserve(need)
		}
		switch pieces = append(pieces, piece); {
		case err != nil:
			return nil, err
		case len(piece) == size && size < smallBody:
			return piece, nil
		case len(piece) < smallBody:
			return bytes.Join(pieces, nil), nil
		}
	}
}

func isGzip(req *request) bool {
	encoding := req.Header.Get("Content-Encoding")
	return strings.EqualFold(encoding, "gzip") || strings.EqualFold(encoding, "x-gzip")
}

// decode undoes the request's Content-Encoding, and removes the headers that described it.
func (r *room) decode(req *request, body []byte) ([]byte, error) {
	switch encoding := req.Header.Get("Content-Encoding"); {
	case encoding == "" || strings.EqualFold(encoding, "identity"):
		return body, nil
	case isGzip(req):
		req.Header = req.Header.Without("Content-Encoding").Without("Content-Length")
		return r.inflate(body)
	}
	return nil, errors.New("the only Content-Encoding accepted is gzip")
}

// inflate measures a large result before it makes room for it, so that a bomb costs no memory.
func (r *room) inflate(body []byte) ([]byte, error) {
	inflated, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("the body is not gzip: %w", err)
	}
	limited := io.LimitReader(inflated, int64(r.limit)+1)
	start, err := io.ReadAll(io.LimitReader(limited, smallBody+1))
	var more int64
	if err == nil && len(start) > smallBody {
		more, err = io.Copy(io.Discard, limited)
	}
	size := len(start) + int(more)
	if size > r.limit {
		return nil, tooLarge(r.limit)
	} else if err != nil || more == 0 {
		return start, err
	}
	if err := r.reserve(size); err != nil {
		return nil, err
	}
	if err := inflated.Reset(bytes.NewReader(body)); err != nil {
		return nil, err
	}
	return fill(make([]byte, size), 0, inflated)
}

func (r *room) reserve(bytes int) (err error) {
	if r.reserved != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), reserveWait)
	defer cancel()
	if r.reserved, err = r.in.Reserve(ctx, bytes); err != nil {
		return driver.ErrBusy
	}
	return nil
}

func (r *room) release() {
	if r.arena != nil {
		arenas.Put(r.arena)
		r.arena = nil
	}
	if r.reserved != nil {
		r.reserved()
		r.reserved = nil
	}
}
