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
type room struct {
	in       driver.Intake
	limit    int
	reserved []func()
}

func (r *room) read(body io.Reader, length int64) ([]byte, error) {
	if length > int64(r.limit) {
		return nil, fmt.Errorf("%w (%d)", errTooLarge, r.limit)
	}
	if length < 0 {
		return r.readUnknown(body)
	}
	if err := r.reserve(int(length)); err != nil {
		return nil, err
	}
	data := make([]byte, length)
	_, err := io.ReadFull(body, data)
	return data, err
}

func (r *room) readUnknown(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, int64(min(smallBody, r.limit))+1))
	if err == nil && len(data) > smallBody {
		if err = r.reserve(r.limit); err == nil {
			data, err = io.ReadAll(io.LimitReader(io.MultiReader(bytes.NewReader(data), body), int64(r.limit)+1))
		}
	}
	if len(data) > r.limit {
		return nil, fmt.Errorf("%w (%d)", errTooLarge, r.limit)
	}
	return data, err
}

// decode undoes the request's Content-Encoding, and removes the headers that described it.
func (r *room) decode(req *request, body []byte) ([]byte, error) {
	switch strings.ToLower(req.header.Get("Content-Encoding")) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
		req.header = req.header.Without("Content-Encoding").Without("Content-Length")
		inflated, err := gzip.NewReader(bytes.NewReader(body))
		if err != nil {
			return nil, fmt.Errorf("the body is not gzip: %w", err)
		}
		r.release() // waiting for more while holding some could leave every reader stuck
		return r.readUnknown(inflated)
	}
	return nil, errors.New("the only Content-Encoding accepted is gzip")
}

func (r *room) reserve(bytes int) error {
	if bytes <= smallBody {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), reserveWait)
	defer cancel()
	release, err := r.in.Reserve(ctx, bytes)
	if err != nil {
		return driver.ErrBusy
	}
	r.reserved = append(r.reserved, release)
	return nil
}

func (r *room) release() {
	for _, release := range r.reserved {
		release()
	}
	r.reserved = nil
}
