package httpin

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/hikyakuc/hikyakuc/runtime/driver"
)

const (
	// smallBody is the most that is read without room reserved in the buffer.
	smallBody = 64 << 10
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
	reserved func() // gives the room back
}

func (r *room) tooLarge() error { return fmt.Errorf("%w (%d)", errTooLarge, r.limit) }

// overflows reports whether body is over the limit, and keeps none of it.
func (r *room) overflows(body io.Reader) bool {
	_, err := io.CopyN(io.Discard, body, int64(r.limit)+1)
	return err == nil
}

// read returns the body as it was sent. A large one gets its room only when its
// start has arrived, so that merely announcing it takes none from other callers.
func (r *room) read(req *request) ([]byte, error) {
	if 0 <= req.length && req.length <= smallBody {
		return fill(make([]byte, req.length), 0, req.body)
	}
	rest := io.LimitReader(req.body, int64(r.limit)+1)
	start, err := io.ReadAll(io.LimitReader(rest, smallBody+1))
	if len(start) > r.limit {
		return nil, r.tooLarge()
	} else if err != nil || len(start) <= smallBody {
		return start, err
	}
	need := r.limit
	if req.length >= 0 {
		need = int(req.length)
	}
	if isGzip(req) {
		need += r.limit
	}
	if err := r.reserve(need); err != nil {
		return nil, err
	}
	if req.length < 0 {
		return r.readPieces(start, rest)
	}
	data := make([]byte, req.length)
	return fill(data, copy(data, start), rest)
}

func fill(data []byte, from int, body io.Reader) ([]byte, error) {
	_, err := io.ReadFull(body, data[from:])
	return data, err
}

// readPieces reads to the end of rest, and joins what it read only if that is within the limit.
func (r *room) readPieces(start []byte, rest io.Reader) ([]byte, error) {
	pieces, size := [][]byte{start}, len(start)
	for {
		piece, err := io.ReadAll(io.LimitReader(rest, smallBody))
		switch size += len(piece); {
		case size > r.limit:
			return nil, r.tooLarge()
		case err != nil:
			return nil, err
		case len(piece) == 0:
			return bytes.Join(pieces, nil), nil
		}
		pieces = append(pieces, piece)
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
		return nil, r.tooLarge()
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
	if r.reserved != nil {
		r.reserved()
		r.reserved = nil
	}
}
