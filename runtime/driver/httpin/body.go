package httpin

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hikyakuc/hikyakuc/internal/hop"
	"github.com/hikyakuc/hikyakuc/runtime/internal/driver"
	"github.com/hikyakuc/hikyakuc/runtime/message"
)

const (
	// borrowedBody is the most that is read into memory that is used again. What a route keeps of it is copied.
	borrowedBody = 8 << 10
	// reserveWait is how long a large body waits for room in the buffer.
	reserveWait = 5 * time.Second
)

var errTooLarge = errors.New("the body is larger than max_body_bytes")

// A reading is that of one request's body, within the source's limit and the buffer's.
type reading struct {
	driver.Claim
	limit int
	arena *message.Arena // set for a borrowed body
}

var arenas = sync.Pool{New: func() any { return new(message.Arena) }}

func (r *reading) newMessage(body []byte) *message.Message {
	if r.arena != nil {
		return r.arena.New(body)
	}
	return message.New(body)
}

func tooLarge(limit int) error { return fmt.Errorf("%w (%d)", errTooLarge, limit) }

// overflows reports whether body is over the limit, and keeps none of it.
func (r *reading) overflows(body io.Reader) bool {
	_, err := io.CopyN(io.Discard, body, int64(r.limit)+1)
	return err == nil
}

// read returns the body as it was sent.
func (r *reading) read(req *request) ([]byte, error) {
	switch {
	case r.arena != nil:
		r.arena.Reset()
		return fill(r.arena.Bytes(int(req.Length)), req.Body)
	case req.Length < 0:
		return r.readAll(req.Body, r.limit)
	case req.Length <= driver.SmallBody:
		return fill(make([]byte, req.Length), req.Body)
	}
	body, err := r.readAll(req.Body, int(req.Length))
	if err == nil && int64(len(body)) < req.Length {
		err = io.ErrUnexpectedEOF
	}
	return body, err
}

func fill(data []byte, body io.Reader) ([]byte, error) {
	_, err := io.ReadFull(body, data)
	return data, err
}

func (r *reading) readAll(body io.Reader, limit int) ([]byte, error) {
	data, err := r.ReadAll(context.Background(), body, limit)
	if errors.Is(err, driver.ErrTooLarge) {
		return nil, tooLarge(r.limit)
	} else if errors.As(err, new(driver.NoRoomError)) {
		return nil, driver.ErrBusy
	}
	return data, err
}

func isGzip(req *request) bool {
	encoding := req.Header.Get("Content-Encoding")
	return strings.EqualFold(encoding, "gzip") || strings.EqualFold(encoding, "x-gzip")
}

// decode undoes the request's Content-Encoding, and removes the headers that
// described it. signed says that a signature of the bytes received has been checked.
func (r *reading) decode(req *request, body []byte, signed bool) ([]byte, error) {
	switch encoding := req.Header.Get("Content-Encoding"); {
	case encoding == "" || strings.EqualFold(encoding, "identity"):
		return body, nil
	case isGzip(req):
		req.Header = slices.DeleteFunc(req.Header, func(f message.Field) bool {
			// A signature that is neither checked nor of a known sender may be of the inflated body.
			stale := hop.Seals(f.Name) && (signed || hop.KindOf(f.Name) == hop.Descriptive)
			return stale || f.Name == "Content-Encoding" || f.Name == "Content-Length"
		})
		return r.inflate(body)
	}
	return nil, errors.New("the only Content-Encoding accepted is gzip")
}

// inflate measures a large result before it makes room for it, so that a bomb costs no memory.
func (r *reading) inflate(body []byte) ([]byte, error) {
	inflated, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("the body is not gzip: %w", err)
	}
	limited := io.LimitReader(inflated, int64(r.limit)+1)
	start, err := io.ReadAll(io.LimitReader(limited, driver.SmallBody+1))
	var more int64
	if err == nil && len(start) > driver.SmallBody {
		more, err = io.Copy(io.Discard, limited)
	}
	size := len(start) + int(more)
	if size > r.limit {
		return nil, tooLarge(r.limit)
	} else if err != nil || more == 0 {
		return start, err
	}
	if both := len(body) + size; r.Cover(context.Background(), both, both) != nil {
		return nil, driver.ErrBusy
	}
	if err := inflated.Reset(bytes.NewReader(body)); err != nil {
		return nil, err
	}
	return fill(make([]byte, size), inflated)
}

func (r *reading) release() {
	if r.arena != nil {
		arenas.Put(r.arena)
		r.arena = nil
	}
	r.Release()
}
